package har

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/base/version"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/reply"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The bounds of a recording, in bytes.
const (
	MaxBody     = 8 << 20
	maxRecorded = 32 << 20
)

// Recorder passes requests on to their real hosts, and keeps the exchanges. It is safe for concurrent use.
type Recorder struct {
	path      string
	earlier   []any
	transport http.RoundTripper
	secrets   *secret.Set

	mu        sync.Mutex
	exchanges []exchange
	bytes     int
}

type exchange struct {
	call     scenario.UpstreamCall
	response reply.Reply
	took     time.Duration
}

// NewRecorder returns a recorder that adds to the archive at a path, if there is one.
func NewRecorder(path string, secrets *secret.Set, transport http.RoundTripper) (*Recorder, error) {
	r := &Recorder{path: path, transport: transport, secrets: secrets}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return r, os.MkdirAll(filepath.Dir(path), 0o755)
	}
	tree, err := textfile.ReadTree(path)
	if err == nil {
		tree, err = entriesOf(tree)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; to record anew, remove the file or name another", err)
	}
	r.earlier = jsonvalue.Array(tree.Value())
	return r, nil
}

// Forward makes a request of its real host. A failure to reach it becomes a 502, and is not recorded.
func (r *Recorder) Forward(ctx context.Context, call *scenario.UpstreamCall) reply.Reply {
	start := time.Now()
	response, err := r.roundTrip(ctx, call)
	if err != nil {
		cause := r.secrets.Redact(err.Error())
		return reply.Failure(http.StatusBadGateway, "Shakedown could not pass the request on: "+cause)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bytes += len(call.URL) + len(call.Body) + len(response.Body) + 1<<10
	if r.bytes <= maxRecorded {
		kept := response
		kept.Header = response.Header.Clone()
		r.exchanges = append(r.exchanges, exchange{*call, kept, time.Since(start)})
	}
	return response
}

func (r *Recorder) roundTrip(ctx context.Context, call *scenario.UpstreamCall) (reply.Reply, error) {
	request, err := http.NewRequestWithContext(ctx, call.Method, call.URL, bytes.NewReader(call.Body))
	if err != nil {
		return reply.Reply{}, errors.New("its URL is not valid")
	}
	request.Header = withoutConnection(call.Header)
	// The transport then asks for what it can uncompress, so that secrets in the body can be found.
	request.Header.Del("Accept-Encoding")
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return reply.Reply{}, err
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxBody+1))
	if len(body) > MaxBody {
		err = fmt.Errorf("the response is larger than %d MiB", MaxBody>>20)
	}
	return reply.Reply{Status: response.StatusCode, Header: withoutConnection(response.Header), Body: body}, err
}

func withoutConnection(header http.Header) http.Header {
	header = header.Clone()
	for _, name := range ofTheConnection {
		header.Del(name)
	}
	return header
}

// Save writes the archive, and returns how many exchanges it added. Each replaces the earlier entries
// for the same request.
func (r *Recorder) Save() (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.exchanges) == 0 {
		return 0, nil
	}
	clean := newCleaner(r.secrets, r.exchanges)
	identity := func(entry any) [3]string {
		text := func(path ...string) string { return jsonvalue.String(jsonvalue.Get(entry, "request"), path...) }
		return [3]string{text("method"), text("url"), text("postData", "text")}
	}
	var added []any
	replaced := map[[3]string]bool{}
	for _, x := range r.exchanges {
		entry := clean.entry(x)
		added = append(added, entry)
		replaced[identity(entry)] = true
	}
	kept := slices.DeleteFunc(slices.Clone(r.earlier), func(entry any) bool { return replaced[identity(entry)] })
	data, err := jsonvalue.Indent(map[string]any{"log": map[string]any{
		"version": "1.2",
		"creator": map[string]any{"name": "Shakedown", "version": version.Version},
		"entries": append(kept, added...),
	}})
	if err == nil {
		err = atomicfile.Write(r.path, data, 0o644)
	}
	if err == nil && r.bytes > maxRecorded {
		err = fmt.Errorf("%s holds only the first %d MiB; record fewer calls at a time", r.path, maxRecorded>>20)
	}
	return len(added), err
}
