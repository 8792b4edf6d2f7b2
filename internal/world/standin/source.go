package standin

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/har"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/openapi"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/reply"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Fake names the source that needs no file.
const Fake = "fake"

const maxFileBytes = 64 << 20

// Source is where answers come from when no step says otherwise. Stand-ins may share one.
type Source struct {
	pins []scenario.UpstreamAnswer
	// At most one of these is set.
	archive     *har.Archive
	description *openapi.Description
	recorder    *har.Recorder
}

// Load reads a source: Fake, a HAR file or an OpenAPI file. The pins come before it.
func Load(spec string, pins []scenario.UpstreamAnswer) (*Source, error) {
	for i, pin := range pins {
		if err := CheckAnswer(pin); err != nil {
			return nil, fmt.Errorf("upstream answer %d: %w", i+1, err)
		}
	}
	source := &Source{pins: slices.Clone(pins)}
	if spec == Fake {
		return source, nil
	}
	tree, err := readTree(spec)
	switch {
	case err != nil:
	case har.Is(tree):
		source.archive, err = har.Read(tree)
	case openapi.Is(tree):
		source.description, err = openapi.Read(tree)
	default:
		err = tree.Errorf(`this is neither a HAR file nor an OpenAPI one: it has no "log", "openapi" or "swagger"`)
	}
	if err != nil {
		return nil, err
	}
	return source, nil
}

func readTree(path string) (*textfile.Node, error) {
	info, err := os.Stat(path)
	switch {
	case os.IsNotExist(err):
		return nil, fmt.Errorf("there is no file %s; use %q, or a local HAR or OpenAPI file", path, Fake)
	case err == nil && info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is larger than %d MiB; keep only the API's entries or paths", path, maxFileBytes>>20)
	}
	return textfile.ReadTree(path)
}

// Record returns the only source that reaches real hosts: it passes each request on through a transport,
// or Go's default one if that is nil. Save then adds the exchanges to a HAR file, without the secrets.
func Record(
	path string, pins []scenario.UpstreamAnswer, secrets *secret.Set, transport http.RoundTripper,
) (*Source, error) {
	source, err := Load(Fake, pins)
	if err != nil {
		return nil, err
	}
	if transport == nil {
		transport = http.DefaultTransport
	}
	if source.recorder, err = har.NewRecorder(path, secrets, transport); err != nil {
		return nil, err
	}
	return source, nil
}

// Save writes what a source from Record has recorded, and returns the number of exchanges. For any other
// source it does nothing.
func (s *Source) Save() (int, error) {
	if s.recorder == nil {
		return 0, nil
	}
	return s.recorder.Save()
}

// bodyLimit is how much of a request's body the source needs.
func (s *Source) bodyLimit() int64 {
	if s.recorder != nil {
		return har.MaxBody
	}
	return maxReadBody
}

// answer returns the response to a request, whose body is whole unless it passed the limit.
func (s *Source) answer(ctx context.Context, call *scenario.UpstreamCall, whole bool) reply.Reply {
	switch {
	case s.archive != nil:
		return s.archive.Answer(call)
	case s.description != nil:
		return s.description.Answer(call)
	case s.recorder != nil && whole:
		return s.recorder.Forward(ctx, call)
	case s.recorder != nil:
		return reply.Failure(http.StatusRequestEntityTooLarge, "The request is too large for Shakedown to record")
	}
	return fake.Answer(call)
}
