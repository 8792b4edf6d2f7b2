package player

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"

	"github.com/mcp-shakedown/shakedown/transport"
)

func (p *Player) debugf(format string, args ...any) {
	if p.config.Debug != nil {
		p.config.Debug(fmt.Sprintf(format, args...))
	}
}

// debugSent leaves out the request's headers, as they hold credentials.
func (p *Player) debugSent(frame transport.Frame) {
	switch {
	case p.config.Debug == nil:
	case p.link.http == nil:
		p.debugf("→ %s", bytes.TrimSuffix(frame.Data, []byte("\n")))
	case frame.HTTP != nil:
		p.debugf("→ #%d %s %s", frame.Seq, cmp.Or(frame.HTTP.Method, http.MethodPost), frame.Data)
	default:
		p.debugf("→ #%d POST %s", frame.Seq, frame.Data)
	}
}

func (p *Player) debugReceived(event transport.Event) {
	if p.config.Debug == nil {
		return
	}
	arrow := "←"
	if event.Seq != 0 {
		arrow = fmt.Sprintf("← #%d", event.Seq)
	}
	switch {
	case event.Err != nil:
		p.debugf("%s %v", arrow, event.Err)
	case event.Kind == transport.Head:
		p.debugf("%s HTTP %d %s", arrow, event.HTTP.Status, event.HTTP.MediaType())
	case event.Kind == transport.Closed:
		p.debugf("· the connection ended")
	case event.Kind == transport.Message, event.Kind == transport.Body && len(event.Data) > 0 && p.link.streams[event.Seq] != nil && p.link.streams[event.Seq].Status() >= 300:
		p.debugf("%s %s", arrow, event.Data)
	}
}
