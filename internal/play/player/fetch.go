package player

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// fetch asks for a document. It may be another server's, so a failure says nothing of the target.
func (p *Player) fetch(step scenario.Step) *scenario.Exchange {
	address, method, own := step.URL, cmp.Or(step.Method, http.MethodGet), strings.HasPrefix(step.URL, "/")
	if err := guard.CheckFetch(method, own); err != nil {
		p.current.err = err
		return refused(step)
	}
	if own {
		address = oauth.Origin(p.config.Target.URL) + address
	}
	response, err := p.config.Web().Do(p.ctx, method, address, http.Header{}, "")
	x := &scenario.Exchange{Step: step, Outcome: scenario.Answered, HTTP: response}
	if err != nil {
		x.Outcome, x.HTTP = scenario.Dropped, &scenario.HTTPExchange{Err: err.Error(), Cause: err}
	}
	p.Trace().Fetched = append(p.Trace().Fetched, x)
	return x
}

// withToken fills the placeholder of the user's bearer token in a query. It fails if there is none.
func (c *Config) withToken(changes *scenario.HTTP) (*scenario.HTTP, bool) {
	placeholder := scenario.Placeholder(scenario.VarToken)
	if changes == nil || !strings.Contains(changes.Query, placeholder) {
		return changes, true
	}
	token, isBearer := strings.CutPrefix(c.Credentials("", "").Get("Authorization"), "Bearer ")
	filled := *changes
	filled.Query = strings.ReplaceAll(changes.Query, placeholder, url.QueryEscape(token))
	return &filled, isBearer
}
