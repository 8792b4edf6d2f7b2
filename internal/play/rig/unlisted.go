package rig

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// ListError says why a list that the server declares could not be read to its end, or returns nil.
// The trace is the one that Describe left.
func ListError(trace *scenario.Trace, server *scenario.Server, listing protocol.Listing) error {
	if !server.Declares(listing.Capability) {
		return nil
	}
	for _, x := range slices.Backward(trace.Exchanges) {
		if x.Method == listing.Method && !x.Automatic {
			return pageError(trace, x, server.Revision, listing)
		}
	}
	return nil
}

func pageError(trace *scenario.Trace, x *scenario.Exchange, revision string, listing protocol.Listing) error {
	failure := &target.UnavailableError{}
	var cause string
	switch _, listed := x.Result()[listing.Member].([]any); {
	case listed, listing == protocol.Templates && x.Reply.HasCode(jsonrpc.MethodNotFound): // the usual way of having no templates
		return nil
	case x.Status() == http.StatusUnauthorized || x.Status() == http.StatusForbidden:
		cause = fmt.Sprintf("HTTP %d; pass credentials that may read the list, with --header or --oauth", x.Status())
	case x.Result() != nil:
		cause = fmt.Sprintf("the result has no array %q", listing.Member)
	case x.Reply != nil:
		cause = fmt.Sprintf("%.300s", rule.Evidence(x))
	case trace.Limit != "":
		cause = trace.Limit
	case trace.Exit != nil:
		cause, failure.Stderr = fmt.Sprintf("the server ended (%s)", trace.Exit.Status), trace.Exit.Stderr
	case x.Outcome == scenario.Answered || x.Outcome == scenario.Dropped:
		cause = fmt.Sprintf("%.300s", rule.Evidence(x))
	default:
		cause = "no response; raise --timeout if the server is slow"
	}
	failure.Reason = fmt.Sprintf("%s failed in revision %s: %s", listing.Method, revision, cause)
	return failure
}
