package har

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/reply"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// request is what tells one request from another. Headers do not, and neither do credentials.
type request struct {
	method, host string
	segments     []string
	// fields holds the parameters of the query, and those of a form or the values in a JSON body.
	fields map[string]string
}

func newRequest(method, address string, body []byte) request {
	address, _, _ = strings.Cut(address, "#")
	_, address, _ = strings.Cut(address, "://")
	address, query, _ := strings.Cut(address, "?")
	host, path, _ := strings.Cut(address, "/")
	host = strings.ToLower(host[strings.LastIndex(host, "@")+1:])
	r := request{
		method: strings.ToUpper(method),
		host:   strings.TrimSuffix(strings.TrimSuffix(host, ":443"), ":80"),
		fields: map[string]string{},
	}
	for segment := range strings.SplitSeq(strings.TrimSuffix(path, "/"), "/") {
		if decoded, err := url.PathUnescape(segment); err == nil {
			segment = decoded
		}
		r.segments = append(r.segments, segment)
	}
	r.addForm("?", query)
	if value, err := jsonvalue.Parse(body); err == nil {
		jsonvalue.Walk(value, func(path []string, value any) {
			isScalar := jsonvalue.Object(value) == nil && jsonvalue.Array(value) == nil
			if isScalar && !slices.ContainsFunc(path, signs.SecretMember) {
				r.fields[jsonvalue.Pointer(path)] = jsonvalue.Text(value)
			}
		})
	} else {
		r.addForm("&", string(body))
	}
	return r
}

func (r request) addForm(prefix, encoded string) {
	for pair := range strings.SplitSeq(encoded, "&") {
		if decoded, err := url.QueryUnescape(pair); err == nil {
			pair = decoded
		}
		name, value, _ := strings.Cut(pair, "=")
		if pair != "" && !isCredential(name) {
			r.fields[prefix+name] += value + "\n"
		}
	}
}

// isCredential says whether a parameter of a query or a form is named like one. A page's token is none.
func isCredential(name string) bool {
	ofPaging := strings.Contains(strings.ToLower(name), "page") || fake.LeadsOn(name)
	return (signs.SecretOption(name) || signs.SecretMember(name)) && !ofPaging
}

// same compares a recorded text, in which a mask stands for any secret, with a live one.
func same(recorded, live string) bool {
	start, _, masked := strings.Cut(recorded, secret.Mask)
	if !masked {
		return recorded == live
	}
	end := recorded[strings.LastIndex(recorded, secret.Mask)+len(secret.Mask):]
	return strings.HasPrefix(live, start) && strings.HasSuffix(live, end)
}

// distance counts the segments and the fields in which a live request differs from a recorded one. It
// returns false if the two are not alike at all.
func (r request) distance(live request) (segments, fields int, alike bool) {
	if r.method != live.method || !same(r.host, live.host) || len(r.segments) != len(live.segments) {
		return 0, 0, false
	}
	for i, segment := range r.segments {
		if !same(segment, live.segments[i]) {
			segments++
		}
	}
	for name, value := range r.fields {
		if other, present := live.fields[name]; !present || !same(value, other) {
			fields++
		}
	}
	for name := range live.fields {
		if _, present := r.fields[name]; !present {
			fields++
		}
	}
	// The first segment names the API or the kind of thing, and is no argument.
	return segments, fields, same(r.segments[0], live.segments[0]) && 3*segments <= 2*len(r.segments)
}

// Answer returns the response to the last recorded request that equals this one. Failing that, it
// returns the successful response to the nearest, or one from nothing; both count as made up.
func (a *Archive) Answer(call *scenario.UpstreamCall) reply.Reply {
	live := newRequest(call.Method, call.URL, call.Body)
	var nearest *entry
	var least []int
	for _, e := range slices.Backward(a.entries) {
		segments, fields, alike := e.request.distance(live)
		if alike && segments+fields == 0 {
			return e.reply()
		}
		distance := []int{segments, fields}
		succeeded := e.response.Status < http.StatusMultipleChoices
		if alike && succeeded && (nearest == nil || slices.Compare(distance, least) < 0) {
			nearest, least = &e, distance
		}
	}
	if nearest == nil {
		return fake.Answer(call)
	}
	answer := nearest.reply()
	answer.Body, answer.MadeUp = fake.Paged(call, answer.Body), true
	return answer
}

func (e entry) reply() reply.Reply {
	answer := e.response
	answer.Header = answer.Header.Clone()
	return answer
}
