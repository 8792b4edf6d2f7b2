package standin

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// AnswerKeys are the keys of an answer as a person writes it.
var AnswerKeys = strings.Fields("method url status headers body text fault delayMs times")

// ReadAnswer reads an answer from a YAML or JSON file. Its errors have their place.
func ReadAnswer(node *textfile.Node) (a scenario.UpstreamAnswer, err error) {
	if err := node.Expect("an upstream answer", textfile.Map); err != nil {
		return a, err
	}
	if err := node.CheckKeys(AnswerKeys...); err != nil {
		return a, err
	}
	text := func(value *textfile.Node, what string) string {
		if !value.Absent() && !value.Scalar() {
			err = cmp.Or(err, value.Errorf("%s must be a text", what))
		}
		if !value.Scalar() {
			return ""
		}
		return value.Text
	}
	number := func(key string) int {
		parsed, failure := strconv.Atoi(cmp.Or(text(node.Get(key), key), "0"))
		if failure != nil {
			err = cmp.Or(err, node.Get(key).Errorf("%s must be a whole number", key))
		}
		return parsed
	}
	a.Method, a.URL, a.Text = text(node.Get("method"), "method"), text(node.Get("url"), "url"), text(node.Get("text"), "text")
	a.Status, a.DelayMs, a.Times = number("status"), number("delayMs"), number("times")
	a.Fault = scenario.UpstreamFault(text(node.Get("fault"), "fault"))
	if body := node.Get("body"); body != nil {
		a.Body = jsonvalue.Encode(body.Value())
	}
	if headers := node.Get("headers"); !headers.Absent() {
		err, a.Headers = cmp.Or(err, headers.Expect("headers", textfile.Map)), map[string]string{}
		for _, header := range headers.Members {
			a.Headers[header.Key] = text(header.Value, header.Key)
		}
	}
	if failure := CheckAnswer(a); err == nil && failure != nil {
		err = node.Errorf("%v", failure)
	}
	return a, err
}
