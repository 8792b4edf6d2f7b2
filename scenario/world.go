package scenario

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// UpstreamFault is a way in which the stand-in fails to give a whole HTTP response.
type UpstreamFault string

// The faults.
const (
	UpstreamReset   UpstreamFault = "reset"   // the connection is reset once the request is read
	UpstreamSilence UpstreamFault = "silence" // nothing is sent, for as long as the answer is in force
	UpstreamEmpty   UpstreamFault = "empty"   // the status comes with no body
	UpstreamCut     UpstreamFault = "cut"     // the connection ends halfway through the body
	UpstreamGateway UpstreamFault = "gateway" // an HTML error page, with 502 unless Status says
)

// UpstreamAnswer says how the stand-in answers some of the server's own HTTP requests. With no Status,
// Body, Text or Fault it answers as it would have, so that an answer can be a mere delay.
type UpstreamAnswer struct {
	// Method and URL pick the requests; empty means any. In URL a * stands for any text, and the scheme
	// and the query may be left out.
	Method string `json:"method,omitempty"`
	URL    string `json:"url,omitempty"`

	Status  int               `json:"status,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Body is sent as JSON, and Text as it is.
	Body  json.RawMessage `json:"body,omitempty"`
	Text  string          `json:"text,omitempty"`
	Fault UpstreamFault   `json:"fault,omitempty"`
	// MadeUp says that Body or Text is Shakedown's guess, and not what the user knows the API to send.
	MadeUp bool `json:"madeUp,omitempty"`

	DelayMs int `json:"delayMs,omitempty"`
	// Gather holds each answer until so many requests wait, or DelayMs has passed, which makes calls overlap.
	Gather int `json:"gather,omitempty"`
	// Times, if positive, is how many requests get this answer.
	Times int `json:"times,omitempty"`
}

// UpstreamCall is a request that the server made of the stand-in.
type UpstreamCall struct {
	Method string
	// URL is absolute, with the path and the query as they travelled.
	URL    string
	Header http.Header
	// Body is the start of the request's body.
	Body []byte
	At   time.Time

	// Status is 0 if none was sent.
	Status       int
	Fault        UpstreamFault
	AnswerHeader http.Header
	// AnswerBody is the start of the response's body.
	AnswerBody []byte
	// MadeUp is true if the answer's shape was a guess, so that a tool may rightly choke on it.
	MadeUp bool
	// Described is true if the API's description has the request's method and path.
	Described bool
	// Secrets names the variables and options whose secret values the request carried.
	Secrets []string
	// Violations are what the API's description forbids in the request.
	Violations []string
}

// Failed says whether the request got anything but a whole response with a status below 400.
func (c *UpstreamCall) Failed() bool { return c.Fault != "" || c.Status >= http.StatusBadRequest }

// String words the request and its answer.
func (c *UpstreamCall) String() string {
	_, place, _ := strings.Cut(c.URL, "://")
	outcome := strconv.Itoa(c.Status)
	if c.Status == 0 {
		outcome = string(c.Fault)
	} else if c.Fault != "" {
		outcome += " (" + string(c.Fault) + ")"
	}
	return c.Method + " " + place + "  ⇠ " + outcome
}

// FileOperation is what happened to a file.
type FileOperation string

// The operations.
const (
	FileCreated FileOperation = "created"
	FileChanged FileOperation = "changed"
	FileDeleted FileOperation = "deleted"
)

// FileChange is a difference in the server's stored state across one exchange.
type FileChange struct {
	// Path is absolute, as the server sees it.
	Path      string
	Operation FileOperation
	Folder    bool
}

// World is what Shakedown supplies around a server.
type World struct {
	// StandIn is true if the server's outgoing HTTP goes to the stand-in.
	StandIn bool
	// Confined is true if the server has no other network, and its writes land in a layer.
	Confined bool
	// Clean is true if each fresh server starts from the same stored state.
	Clean bool
	// Watched is true if a step with Watch learns which files changed.
	Watched bool
	// Program is the path of the server's program.
	Program string
	// HasSecrets is true if the server was given a key, a token or a password.
	HasSecrets bool
	// Arguments are the words of the server's command line after the program, and Variables the values
	// that the user passed in its environment, without those that look secret.
	Arguments []string
	Variables map[string]string
	// Dir is the server's working folder.
	Dir string
}
