package har

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// cleaner writes exchanges without secrets: those that the user passed, and those that the traffic shows,
// such as a token that the server got by logging in.
type cleaner struct{ given, seen *secret.Set }

func newCleaner(given *secret.Set, exchanges []exchange) cleaner {
	c := cleaner{given: given, seen: &secret.Set{}}
	for _, x := range exchanges {
		for _, header := range []http.Header{x.call.Header, x.response.Header} {
			c.learnHeader(header)
		}
		// What is masked by name in one place is masked by value in all.
		c.address(x.call.URL)
		c.body(x.call.Header, x.call.Body)
		c.body(x.response.Header, x.response.Body)
	}
	return c
}

func (c cleaner) learnHeader(header http.Header) {
	for name, values := range header {
		for _, value := range values {
			switch name {
			case "Www-Authenticate", "Access-Control-Allow-Credentials":
			case "Set-Cookie":
				cookie, _, _ := strings.Cut(value, ";")
				c.seen.AddHeader("Cookie", cookie)
			default:
				c.seen.AddHeader(name, value)
			}
		}
	}
	if _, password, isBasic := (&http.Request{Header: header}).BasicAuth(); isBasic {
		c.seen.Add(password)
	}
}

func (c cleaner) text(text string) string { return c.seen.Redact(c.given.Redact(text)) }

func (c cleaner) address(address string) string {
	if start, query, hasQuery := strings.Cut(address, "?"); hasQuery {
		address = start + "?" + c.form(query)
	}
	return c.text(address)
}

func (c cleaner) form(encoded string) string {
	pairs := strings.Split(encoded, "&")
	for i, pair := range pairs {
		name, written, _ := strings.Cut(pair, "=")
		value, _ := url.QueryUnescape(written)
		if written != "" && (isCredential(name) || signs.SecretValue(value)) {
			c.seen.Add(value)
			pairs[i] = name + "=" + secret.Mask
		}
	}
	return strings.Join(pairs, "&")
}

func (c cleaner) body(header http.Header, body []byte) string {
	if scenario.MediaType(header) == "application/x-www-form-urlencoded" {
		return c.text(c.form(string(body)))
	}
	value, _ := jsonvalue.Parse(body)
	masked, changed := value, false
	jsonvalue.Walk(value, func(path []string, member any) {
		text, _ := member.(string)
		named := len(path) > 0 && isSecretMember(path[len(path)-1])
		if text != "" && (named || signs.SecretValue(text)) {
			c.seen.Add(text)
			masked, changed = jsonvalue.With(masked, path, secret.Mask), true
		}
	})
	if changed {
		body = jsonvalue.Encode(masked)
	}
	return c.text(string(body))
}

// isSecretMember is isCredential for JSON, where a "key" is mostly a thing's name.
func isSecretMember(name string) bool {
	return isCredential(name) && (signs.SecretMember(name) || !strings.HasSuffix(strings.ToLower(name), "key"))
}

func (c cleaner) headers(header http.Header, keep func(name string) bool) []any {
	pairs := []any{}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			if keep(name) {
				pairs = append(pairs, map[string]any{"name": name, "value": c.address(value)})
			}
		}
	}
	return pairs
}

// entry returns an exchange in the archive's format. Of the request's headers, where credentials go by
// any name, it keeps only those that tell the format.
func (c cleaner) entry(x exchange) map[string]any {
	message := func(members map[string]any) map[string]any {
		members["httpVersion"], members["cookies"] = "HTTP/1.1", []any{}
		members["headersSize"], members["bodySize"] = -1, -1
		return members
	}
	tellsFormat := func(name string) bool { return name == "Accept" || name == "Content-Type" }
	request := message(map[string]any{
		"method": x.call.Method, "url": c.address(x.call.URL), "queryString": []any{},
		"headers": c.headers(x.call.Header, tellsFormat),
	})
	if len(x.call.Body) > 0 {
		posted := strings.ToValidUTF8(c.body(x.call.Header, x.call.Body), "\uFFFD")
		request["postData"] = map[string]any{"mimeType": x.call.Header.Get("Content-Type"), "text": posted}
	}
	body := c.body(x.response.Header, x.response.Body)
	content := map[string]any{"size": len(body), "mimeType": x.response.Header.Get("Content-Type"), "text": body}
	if !utf8.ValidString(body) {
		content["encoding"], content["text"] = "base64", base64.StdEncoding.EncodeToString([]byte(body))
	}
	response := message(map[string]any{
		"status": x.response.Status, "statusText": http.StatusText(x.response.Status), "content": content,
		"redirectURL": c.address(x.response.Header.Get("Location")),
		"headers":     c.headers(x.response.Header, func(name string) bool { return !signs.MaybeSecret(name) }),
	})
	took := x.took.Milliseconds()
	return map[string]any{
		"startedDateTime": x.call.At.UTC().Format(time.RFC3339Nano), "time": took,
		"request": request, "response": response,
		"cache": map[string]any{}, "timings": map[string]any{"send": 0, "wait": took, "receive": 0},
	}
}
