package proxy

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/proxy/fault"
	"github.com/mcp-shakedown/shakedown/internal/proxy/journal"
	"github.com/mcp-shakedown/shakedown/internal/wire/eventstream"
	"github.com/mcp-shakedown/shakedown/internal/wire/lines"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const maxSessions = 1024

var hopByHop = []string{"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Te", "Trailer", "Transfer-Encoding", "Upgrade"}

func dropHopByHop(header http.Header) {
	for _, name := range hopByHop {
		header.Del(name)
	}
}

// httpRelay is a reverse proxy that knows MCP.
type httpRelay struct {
	*Proxy
	lifetime context.Context
	server   http.RoundTripper

	mu sync.Mutex
	// sessions holds the connections by session id. Clients without one share that of "".
	sessions map[string]*connection
}

func (h *httpRelay) session(id string) *connection {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.sessions[id] == nil {
		h.keep(id, h.newConnection())
	}
	return h.sessions[id]
}

func (h *httpRelay) keep(id string, c *connection) {
	if len(h.sessions) >= maxSessions {
		maps.DeleteFunc(h.sessions, func(key string, old *connection) bool { return key != "" && old.id < c.id-maxSessions/2 })
	}
	h.sessions[id] = c
}

// exchange is one HTTP request and its response.
type exchange struct {
	*lane
	relay   *httpRelay
	w       http.ResponseWriter
	request *http.Request
	calls   []*call
}

func (h *httpRelay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{relay: h, w: w, request: r.Clone(r.Context())}
	dropHopByHop(x.request.Header)
	body, whole := x.holdBody()
	if !h.passive() && !x.admit(body, whole) {
		return
	}
	response, err := h.server.RoundTrip(x.request)
	if err != nil {
		http.Error(w, h.Secrets.Redact(syntheticPrefix+"cannot reach the server: "+err.Error()), http.StatusBadGateway)
		return
	}
	defer func() { _ = response.Body.Close() }()
	dropHopByHop(response.Header)
	maps.Copy(w.Header(), response.Header)
	if x.opens() {
		h.mu.Lock()
		h.keep(response.Header.Get(protocol.HeaderSession), x.connection)
		h.mu.Unlock()
	}
	switch mediaType := scenario.MediaType(response.Header); {
	case x.lane != nil && mediaType == eventstream.MediaType:
		err = x.relayEvents(response)
	case x.lane != nil && mediaType == "application/json" && len(x.calls) > 0:
		err = x.relayBody(response)
	default:
		w.WriteHeader(response.StatusCode)
		err = x.copy(response.Body)
	}
	if err != nil {
		panic(http.ErrAbortHandler) // the client must see the response break off, and not end
	}
}

func (x *exchange) opens() bool {
	return len(x.calls) == 1 && x.calls[0].request.Method == "initialize"
}

// holdBody reads the request's body before it is relayed. Answering the client closes the body, and if
// it were still being read for the server, that would break off the server's response.
func (x *exchange) holdBody() (body []byte, whole bool) {
	r := x.request
	body, whole = readBounded(r.Body)
	switch {
	case !whole:
		r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
	case len(body) == 0:
		r.Body = http.NoBody
	default:
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	return body, whole
}

// admit notes the request, and returns false if a fault has turned it away.
func (x *exchange) admit(body []byte, whole bool) bool {
	r, id := x.request, x.request.Header.Get(protocol.HeaderSession)
	r.Header.Del("Accept-Encoding") // the response has to be read
	for name, values := range r.Header {
		public := strings.HasPrefix(name, "Mcp-") || strings.HasPrefix(name, "Idempotency")
		if x.relay.Journal != nil && !public && !strings.Contains(x.relay.Secrets.Redact(values[0]), secret.Mask) {
			x.relay.Secrets.AddHeader(name, values[0])
		}
	}
	c := x.relay.session(id)
	if id == "" && bytes.Contains(body, []byte("initialize")) && jsonrpc.Parse(body).Method == "initialize" {
		c = x.relay.newConnection()
	}
	x.lane = c.newLane()
	forMCP := r.URL.Path == Path || r.URL.Path == "/" || bytes.Contains(body, []byte(`"jsonrpc"`))
	switch {
	case r.Method == http.MethodDelete:
		x.Journal.Saw(x.id, nil, journal.Disconnected, "ended the session")
	case r.Method == http.MethodGet && r.Header.Get("Last-Event-ID") != "":
		x.Journal.Saw(x.id, nil, journal.Reconnected, "asked to resume a stream")
	case r.Method == http.MethodPost && whole && forMCP:
		x.calls = x.fromClient(body)
	}
	refusal := x.refusal(id != "")
	if refusal == nil {
		return true
	}
	if refusal.RetryAfter != "" {
		x.w.Header().Set("Retry-After", refusal.RetryAfter)
	}
	http.Error(x.w, http.StatusText(refusal.Status), refusal.Status)
	return false
}

func (x *exchange) refusal(inSession bool) *fault.Effect {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.expired {
		return &fault.Effect{Status: http.StatusNotFound}
	}
	for _, c := range x.calls {
		if effect := c.injection.Refusal(); effect != nil && (inSession || !effect.ExpireSession) {
			x.expired = effect.ExpireSession
			x.record(c, effect, false)
			return effect
		}
	}
	return nil
}

// readBounded reads up to maxFrame bytes, and says whether that was all.
func readBounded(source io.Reader) ([]byte, bool) {
	data, err := io.ReadAll(io.LimitReader(source, maxFrame))
	return data, err == nil && len(data) < maxFrame
}

// Write sends at once.
func (x *exchange) Write(data []byte) (int, error) {
	n, err := x.w.Write(data)
	return n, errors.Join(err, http.NewResponseController(x.w).Flush())
}

func (x *exchange) send(data []byte) error {
	_, err := x.Write(data)
	return err
}

func (x *exchange) copy(body io.Reader) error {
	if x.w.Header().Get("Content-Length") != "" {
		_, err := io.Copy(x.w, body)
		return err
	}
	if err := x.send(nil); err != nil {
		return err
	}
	_, err := io.Copy(x, body)
	return err
}

func (x *exchange) relayBody(response *http.Response) error {
	body, whole := readBounded(response.Body)
	var deliveries []delivery
	touched := false
	if whole && len(body) > 0 {
		deliveries, touched = x.fromServer(body)
	}
	if !touched {
		defer x.passed(deliveries...)
		x.w.WriteHeader(response.StatusCode)
		if _, err := x.Write(body); err != nil || whole {
			return err
		}
		return x.copy(response.Body)
	}
	x.w.Header().Del("Content-Length")
	if d := deliveries[0]; len(deliveries) == 1 && len(d.Frames) <= 1 {
		return x.deliver(d, func(frame []byte, _ bool) error {
			x.w.WriteHeader(response.StatusCode)
			return x.send(frame)
		})
	}
	// Only a stream can carry several messages.
	x.w.Header().Set("Content-Type", eventstream.MediaType)
	return x.deliverEvents(deliveries, "")
}

func (x *exchange) relayEvents(response *http.Response) error {
	x.w.Header().Del("Content-Length")
	x.w.WriteHeader(response.StatusCode)
	source, err := bufio.NewReader(response.Body), x.send(nil)
	for err == nil {
		block, readErr := readBlock(source)
		var deliveries []delivery
		touched := false
		event, parseErr := eventstream.NewReader(bytes.NewReader(block), maxFrame).Next()
		if parseErr == nil && eventstream.CarriesMessage(event) {
			deliveries, touched = x.fromServer(event.Data)
		}
		if touched {
			err = x.deliverEvents(deliveries, event.ID)
		} else {
			err = x.send(block)
			x.passed(deliveries...)
		}
		if errors.Is(readErr, io.EOF) {
			return err
		}
		err = errors.Join(err, readErr)
	}
	return err
}

// readBlock returns the bytes of an event, up to its blank line.
func readBlock(source *bufio.Reader) (block []byte, err error) {
	for {
		line, err := lines.Read(source, maxFrame-len(block))
		block = append(block, line...)
		if err != nil {
			return block, err
		}
		block = append(block, '\n')
		if len(bytes.TrimSuffix(line, []byte("\r"))) == 0 {
			return block, nil
		}
	}
}

func eventOf(frame []byte) []byte {
	return append(append([]byte("event: message\ndata: "), oneLine(frame)...), "\n\n"...)
}

func (x *exchange) deliverEvents(deliveries []delivery, eventID string) error {
	for _, d := range deliveries {
		err := x.deliver(d, func(frame []byte, cut bool) error {
			event := eventOf(frame)
			if eventID != "" {
				event, eventID = append([]byte("id: "+eventID+"\n"), event...), ""
			}
			if cut {
				event = bytes.TrimRight(event, "\n")
			}
			return x.send(event)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *exchange) deliver(d delivery, write func(frame []byte, cut bool) error) error {
	ctx := x.request.Context()
	if len(d.Frames) == 0 && d.Delay == 0 {
		<-ctx.Done()
	}
	if !x.await(ctx, d) {
		x.hungUp(d.incident)
		return ctx.Err()
	}
	defer x.passed(d)
	for _, frame := range d.Frames {
		if err := write(frame, d.Cut); err != nil {
			return err
		}
	}
	if d.Cut || len(d.Frames) == 0 {
		return ErrCut
	}
	return nil
}

// hungUp notes that the client closed a response that a fault held. From 2026-07-28 that is how it cancels.
func (x *exchange) hungUp(incident *journal.Incident) {
	reaction := journal.Disconnected
	if protocol.Modern(x.request.Header.Get(protocol.HeaderVersion)) {
		reaction = journal.Cancelled
	}
	if incident != nil && x.relay.lifetime.Err() == nil {
		x.Journal.Saw(x.id, incident, reaction, "closed the HTTP response")
	}
}
