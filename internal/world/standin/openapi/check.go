package openapi

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Check says whether a request's operation is described, and what the description forbids in the request.
// It names only what no other value of an argument could mend, so it leaves out formats, patterns, ranges
// and enumerations. The body is judged only if it is whole.
func (d *Description) Check(call *scenario.UpstreamCall, whole bool) (described bool, violations []string) {
	found := d.route(call.Method, call.URL)
	switch {
	case found.sure:
	case found.operation != nil || !found.own:
		return false, nil
	case found.allowed != nil:
		slices.Sort(found.allowed)
		return false, []string{fmt.Sprintf("the path takes %s, not %s", strings.Join(found.allowed, ", "), call.Method)}
	default:
		return false, []string{"the description has no such path"}
	}
	o := found.operation
	violations = d.missingParameters(o, call)
	if whole && call.Header.Get("Content-Encoding") == "" {
		if flaw := d.bodyFlaw(o, call); flaw != "" {
			violations = append(violations, flaw)
		}
	}
	for i, violation := range violations {
		violations[i] = fmt.Sprintf("%s %s: %s", o.method, o.path, violation)
	}
	return true, violations
}

func (d *Description) missingParameters(o *operation, call *scenario.UpstreamCall) (violations []string) {
	_, query, _ := strings.Cut(call.URL, "?")
	for _, parameter := range o.parameters {
		name, node := jsonvalue.String(parameter, "name"), d.resolve(parameter["schema"])
		hasDefault := parameter["default"] != nil || node["default"] != nil
		if !jsonvalue.True(parameter, "required") || hasDefault {
			continue
		}
		switch parameter["in"] {
		case "query":
			// An object travels as its members, under their own names, and an empty list not at all.
			spread := slices.ContainsFunc(strings.Fields("properties items oneOf anyOf allOf"), func(key string) bool {
				return node[key] != nil || parameter[key] != nil
			})
			if !spread && node["type"] != "object" && !hasField(query, name) {
				violations = append(violations, fmt.Sprintf("the required query parameter %q is missing", name))
			}
		case "header":
			// OpenAPI says to ignore definitions of the first three, and the last two are not among a call's headers.
			ignored := strings.Fields("accept content-type authorization host content-length")
			if !slices.Contains(ignored, strings.ToLower(name)) && call.Header.Values(name) == nil {
				violations = append(violations, fmt.Sprintf("the required header %q is missing", name))
			}
		case "formData":
			if scenario.MediaType(call.Header) == form && !hasField(string(call.Body), name) {
				violations = append(violations, fmt.Sprintf("the required form field %q is missing", name))
			}
		}
	}
	return violations
}

const form = "application/x-www-form-urlencoded"

// hasField says whether a query or a form has a name, alone or as in name[0] or name.part.
func hasField(encoded, name string) bool {
	name = strings.TrimSuffix(name, "[]")
	return slices.ContainsFunc(strings.Split(encoded, "&"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		key, _ = url.QueryUnescape(key)
		return key == name || strings.HasPrefix(key, name+"[") || strings.HasPrefix(key, name+".")
	})
}

// requestBody returns an operation's body in the form of OpenAPI 3, or nil.
func (d *Description) requestBody(o *operation) map[string]any {
	for _, parameter := range o.parameters {
		if parameter["in"] == "body" {
			content := map[string]any{}
			for _, mediaType := range d.mediaTypes(o, "consumes", "*/*") {
				content[mediaType] = parameter
			}
			return map[string]any{"required": parameter["required"], "content": content}
		}
	}
	return d.resolve(o.definition["requestBody"])
}

func (d *Description) bodyFlaw(o *operation, call *scenario.UpstreamCall) string {
	body := d.requestBody(o)
	content := jsonvalue.Object(body, "content")
	if len(call.Body) == 0 || len(content) == 0 {
		// An empty form has no bytes.
		if len(call.Body) == 0 && jsonvalue.True(body, "required") && content[form] == nil {
			return "the required body is missing"
		}
		return ""
	}
	sent, offered := scenario.MediaType(call.Header), jsonvalue.Keys(content)
	family, _, _ := strings.Cut(sent, "/")
	at := slices.IndexFunc(offered, func(name string) bool { return bare(name) == sent })
	if at < 0 {
		at = slices.IndexFunc(offered, func(name string) bool { return name == "*/*" || name == family+"/*" })
	}
	if at < 0 {
		return fmt.Sprintf("the body must be %s, not %q", strings.Join(offered, " or "), sent)
	}
	node := jsonvalue.Get(content[offered[at]], "schema")
	switch {
	case sent == form:
		for _, name := range jsonvalue.Array(d.resolve(node), "required") {
			if name, isText := name.(string); isText && !hasField(string(call.Body), name) {
				return fmt.Sprintf("the required form field %q is missing", name)
			}
		}
	case isJSON(sent):
		value, err := jsonvalue.Parse(call.Body)
		if err != nil {
			return "the body is not JSON"
		}
		return d.flaw(node, value, true)
	}
	return ""
}
