package fake

import (
	"fmt"
	"net/http"
	"regexp"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/world/standin/reply"
)

// queryCall matches an operation's name, which no credential resembles, and the date of the API's version.
var queryCall = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[A-Z][a-z]+[A-Z][A-Za-z]{1,60} \d{4}-\d\d-\d\d$`)
})

// queryResponse answers the Query protocol of AWS and its imitators, whose clients look for elements that
// are named after the operation.
func (r *request) queryResponse() (answer reply.Reply, isQuery bool) {
	action := r.parameters.Get("Action")
	if r.json != nil || r.parameters.Has("Format") || !queryCall().MatchString(action+" "+r.parameters.Get("Version")) {
		return reply.Reply{}, false
	}
	const document = `<%[1]sResponse><%[1]sResult/><ResponseMetadata><RequestId>1</RequestId></ResponseMetadata></%[1]sResponse>`
	return reply.Of(http.StatusOK, string(XML), fmt.Appendf(nil, document, action)), true
}
