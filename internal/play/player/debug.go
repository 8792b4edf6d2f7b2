package player

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"

	"github.com/mcp-shakedown/shakedown/transport"
)

// debugSent leaves out the request's headers, as they hold credentials.
func (c *Config) debugSent(link *link, frame transport.Frame) {
	switch {
	case c.Debug == nil:
	case link.http == nil:
		c.debugf("→ %s", bytes.TrimSuffix(frame.Data, []byte("\n")))
	case frame.HTTP != nil:
		c.debugf("→ #%d %s %s", frame.Seq, cmp.Or(frame.HTTP.Method, http.MethodPost), frame.Data)
	default:
		c.debugf("→ #%d POST %s", frame.Seq, frame.Data)
	}
}

func (c *Config) debugReceived(event transport.Event, stream *outgoing) {
	if c.Debug == nil {
		return
	}
	arrow := "←"
	if event.Seq != 0 {
		arrow = fmt.Sprintf("← #%d", event.Seq)
	}
	failed := stream != nil && stream.Status() >= http.StatusMultipleChoices
	switch {
	case event.Err != nil:
		c.debugf("%s %v", arrow, event.Err)
	case event.Kind == transport.Head:
		c.debugf("%s HTTP %d %s", arrow, event.HTTP.Status, event.HTTP.MediaType())
	case event.Kind == transport.Closed:
		c.debugf("· the connection ended")
	case event.Kind == transport.Message, event.Kind == transport.Body && len(event.Data) > 0 && failed:
		c.debugf("%s %s", arrow, event.Data)
	}
}
