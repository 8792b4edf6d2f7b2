package shapes

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/world/standin"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	maxEndpoints = 8
	maxBytes     = 96 << 10 // of all answers together
)

// draft is a set of answers being worked on, the endpoint that was asked last at its end. It is never
// changed in place.
type draft []endpoint

// endpoint is one kind of request that a tool makes, with the answer to it.
type endpoint struct {
	call *scenario.UpstreamCall
	url  string
	body any
	// format is that of a document to send in place of the body, if it is not JSON.
	format  fake.Format
	changed bool
	// focus is the place in the body that was changed last. The next complaint is mostly about it.
	focus []string
}

// seeing returns the draft with the endpoints that got made-up answers during a call.
func (d draft) seeing(x *scenario.Exchange, arguments scenario.Object) draft {
	d = slices.Clone(d)
	for _, call := range x.Upstream {
		if !call.MadeUp {
			continue
		}
		e := endpoint{call: call, url: pattern(call.URL, arguments)}
		at := slices.IndexFunc(d, func(known endpoint) bool {
			return known.url == e.url && known.call.Method == call.Method
		})
		switch {
		case at >= 0:
			e = d[at]
			d = append(slices.Delete(d, at, at+1), e)
		case len(d) < maxEndpoints:
			e.format = cmp.Or(fake.FormatOf(scenario.MediaType(call.AnswerHeader)), fake.JSON)
			e.body, _ = jsonvalue.Parse(call.AnswerBody)
			if e.body == nil {
				e.body = fake.Value(call)
			}
			d = append(d, e)
		}
	}
	return d
}

// varying finds what differs between two errors of one cause: times, ids, and quotations of our body.
var varying = regexp.MustCompile(`\d[\w.:-]{3,}|input_value=.*`)

// failure is what tells one failed call from another.
type failure struct {
	words     string
	endpoints int
	// focus is set for a complaint that names no member, which may be made of one place after another.
	focus string
}

func (d draft) failure(x *scenario.Exchange) failure {
	f := failure{words: varying.ReplaceAllString(complaint(x), ""), endpoints: len(d)}
	if len(d) > 0 && len(mismatches(f.words)) > 0 {
		f.focus = jsonvalue.Pointer(d[len(d)-1].focus)
	}
	return f
}

func (d draft) with(at int, e endpoint) draft {
	d = slices.Clone(d)
	e.changed = true
	d[at] = e
	return d
}

// answers returns those that differ from the stand-in's own, or that a wider one would hide.
func (d draft) answers() (answers []scenario.UpstreamAnswer) {
	for _, e := range d {
		needed := slices.ContainsFunc(d, func(other endpoint) bool {
			picks := scenario.UpstreamAnswer{Method: other.call.Method, URL: other.url}
			return other.changed && standin.Fits(picks, e.call)
		})
		if needed {
			answers = append(answers, e.answer())
		}
	}
	slices.SortFunc(answers, func(a, b scenario.UpstreamAnswer) int {
		return cmp.Or(len(b.URL)-len(a.URL), strings.Compare(a.URL, b.URL), strings.Compare(a.Method, b.Method))
	})
	return answers
}

func (e endpoint) answer() scenario.UpstreamAnswer {
	answer := scenario.UpstreamAnswer{Method: e.call.Method, URL: e.url, MadeUp: true}
	if document, isDocument := fake.Document(e.format); isDocument {
		answer.Text = strings.ToValidUTF8(string(document.Body), "")
		answer.Headers = map[string]string{"Content-Type": string(e.format)}
	} else {
		answer.Body = jsonvalue.Encode(e.body)
	}
	return answer
}

var fixedSegment = regexp.MustCompile(`^([a-zA-Z_.-]{1,32}|v?\d\.\d|v\d)$`)

// pattern returns a URL pattern that holds for other arguments too. A segment that is no plain word may
// be an id or a credential, and is left open as well.
func pattern(address string, arguments scenario.Object) string {
	var values []string
	jsonvalue.Walk(arguments, func(_ []string, value any) {
		if text, isText := value.(string); isText {
			values = append(values, strings.Split(strings.ToLower(text), "/")...)
		}
	})
	_, address, _ = strings.Cut(address, "://")
	address, _, _ = strings.Cut(address, "?")
	segments := strings.Split(address, "/")
	for i, segment := range segments[1:] {
		stem, _, _ := strings.Cut(strings.ToLower(segment), ".")
		isArgument := slices.Contains(values, strings.ToLower(segment)) || slices.Contains(values, stem)
		if segment != "" && (isArgument || !fixedSegment.MatchString(segment)) {
			segments[i+1] = "*"
		}
	}
	return strings.Join(segments, "/")
}
