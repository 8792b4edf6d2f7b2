package openapi

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

var variable = regexp.MustCompile(`\{[^{}]*\}`)

// template is a path or a host with variables.
type template struct {
	// fixed counts the characters outside the variables, and start holds those before the first.
	fixed int
	start string
	// strict lets a variable be one segment, and loose any text.
	strict, loose func() *regexp.Regexp
}

func newTemplate(text string) template {
	text, _, _ = strings.Cut(strings.ReplaceAll(text, "#", "?"), "?")
	parts := variable.Split(strings.Trim(text, "/"), -1)
	t := template{fixed: len(strings.Join(parts, "")), start: parts[0]}
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	with := func(value string) func() *regexp.Regexp {
		expression := "^" + strings.Join(parts, value) + "$"
		return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	}
	t.strict, t.loose = with(`[^/]+`), with(`.*`)
	return t
}

func (t template) fits(path string, loosely bool) bool {
	if !strings.HasPrefix(path, t.start) {
		return false
	}
	if loosely {
		return t.loose().MatchString(path)
	}
	return t.strict().MatchString(strings.TrimSuffix(path, "/"))
}

// server is where an API lives.
type server struct {
	// host is empty if the description leaves it to the user. A * stands for a variable.
	host string
	// base holds the segments of the path before each operation's. One with a variable is "*".
	base []string
}

// servers returns those of the innermost of some levels that names any.
func servers(root any, levels ...any) (all []server) {
	addresses := []string{"//" + jsonvalue.String(root, "host") + "/" + jsonvalue.String(root, "basePath")}
	for _, level := range append([]any{root}, levels...) {
		if named := jsonvalue.Array(level, "servers"); len(named) > 0 {
			addresses = nil
			for _, one := range named {
				addresses = append(addresses, filledAddress(one))
			}
		}
	}
	for _, address := range addresses {
		var s server
		if _, rest, hasHost := strings.Cut(address, "//"); hasHost {
			s.host, address, _ = strings.Cut(rest, "/")
		}
		s.host, _, _ = strings.Cut(strings.ToLower(s.host), ":")
		if strings.Trim(s.host, "*.") == "" || s.host == "localhost" || s.host == "127.0.0.1" {
			s.host = ""
		}
		s.base = strings.FieldsFunc(address, func(r rune) bool { return r == '/' })
		all = append(all, s)
	}
	return all
}

// filledAddress returns a server's URL with * for each variable, or its default where that spans several parts.
func filledAddress(server any) string {
	return variable.ReplaceAllStringFunc(jsonvalue.String(server, "url"), func(name string) string {
		value := jsonvalue.String(server, "variables", strings.Trim(name, "{}"), "default")
		if strings.Contains(value, "/") {
			return value
		}
		return "*"
	})
}

// rest returns what follows the server's base in a request's path, or false if the request goes elsewhere.
func (s server) rest(host, path string) (string, bool) {
	parts := strings.Split(s.host, "*")
	endsFit := strings.HasPrefix(host, parts[0]) && strings.HasSuffix(host, parts[len(parts)-1])
	ownHost := host == s.host || len(parts) > 1 && endsFit
	if s.host != "" && !ownHost {
		return "", false
	}
	for _, wanted := range s.base {
		var segment string
		segment, path, _ = strings.Cut(path, "/")
		if segment != wanted && !strings.Contains(wanted, "*") {
			return "", false
		}
	}
	return strings.TrimLeft(path, "/"), true
}

// route is what a description says of a request's method and address.
type route struct {
	operation *operation
	// sure is false if the operation fits only with slashes in a variable, or with an empty one.
	sure bool
	// allowed holds the methods of the path, if the request's is not among them.
	allowed []string
	// own is true if the request goes to a host and a base that the description names.
	own bool
}

func (d *Description) route(method, address string) (found route) {
	_, address, _ = strings.Cut(address, "://")
	address, _, _ = strings.Cut(address, "?")
	host, path, _ := strings.Cut(address, "/")
	host, _, _ = strings.Cut(host, ":")
	for _, loosely := range []bool{false, true} {
		for _, o := range d.operations {
			for _, s := range o.servers {
				rest, goesThere := s.rest(host, path)
				found.own = found.own || goesThere && s.host != ""
				switch {
				case !goesThere || !o.template.fits(rest, loosely):
				case o.method == method || o.method == "GET" && method == "HEAD":
					return route{operation: o, sure: !loosely}
				case !loosely && !slices.Contains(found.allowed, o.method):
					found.allowed = append(found.allowed, o.method)
				}
			}
		}
	}
	isLogin := slices.ContainsFunc(d.logins, func(login string) bool { return strings.HasSuffix(login, "/"+path) })
	found.own = found.own && !isLogin
	return found
}
