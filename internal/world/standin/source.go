package standin

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/reply"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Fake names the source that needs no file.
const Fake = "fake"

// Source is where answers come from when no step says otherwise. Stand-ins may share one.
type Source struct {
	pins []scenario.UpstreamAnswer
}

// Load reads a source: Fake, a HAR file or an OpenAPI file. The pins come before it.
func Load(spec string, pins []scenario.UpstreamAnswer) (*Source, error) {
	for i, pin := range pins {
		if err := CheckAnswer(pin); err != nil {
			return nil, fmt.Errorf("upstream answer %d: %w", i+1, err)
		}
	}
	if spec != Fake {
		return nil, fmt.Errorf("cannot answer from %s; use %s", spec, Fake)
	}
	return &Source{pins: slices.Clone(pins)}, nil
}

func (s *Source) bodyLimit() int64 { return maxReadBody }

func (s *Source) check(*scenario.UpstreamCall, bool) []string { return nil }

func (s *Source) answer(_ context.Context, call *scenario.UpstreamCall, _ bool) reply.Reply {
	return fake.Answer(call)
}
