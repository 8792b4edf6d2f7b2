package judge_test

import (
	"slices"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/rule"
)

func TestAPortIsMaskedAlsoWhereItIsEscaped(t *testing.T) {
	f := &rule.Finding{Upstream: rule.NewTexts([]string{
		"GET http://localhost:4501/a", "GET /?to=127.0.0.1%3A45607%2Fa", "GET /?to=127.0.0.1%253a45607", "GET /?at=12%3A30",
	})}
	judge.Steady(f, nil, &secret.Set{})
	want := []string{"GET http://localhost:…/a", "GET /?to=127.0.0.1%3A…%2Fa", "GET /?to=127.0.0.1%253a…", "GET /?at=12%3A30"}
	if got := f.Upstream.All(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
