package player

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/oauth"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Web makes requests beside the MCP connection, through the same guard.
func (c *Config) Web() oauth.Web {
	return oauth.Web{Network: c.Network, TLS: c.TLS, Timeout: c.Timeout, Secrets: c.Secrets}
}

// authorize renews the tokens that need it. If that fails, nothing more is played.
func (p *Player) authorize(justStarted bool) error {
	if p.config.Authorize == nil {
		return nil
	}
	return p.config.Authorize(p.ctx, justStarted)
}

// fetch asks for a document. It may be another server's, so a failure says nothing of the target.
func (p *Player) fetch(step scenario.Step) *scenario.Exchange {
	address, method, own := step.URL, cmp.Or(step.Method, http.MethodGet), strings.HasPrefix(step.URL, "/")
	if err := guard.CheckFetch(method, own); err != nil {
		p.err = err
		return &scenario.Exchange{Step: step, Outcome: scenario.Refused}
	}
	if own {
		address = oauth.Origin(p.config.Target.URL) + address
	}
	x := &scenario.Exchange{Step: step, Outcome: scenario.Answered}
	response, err := p.config.Web().Do(p.ctx, method, address, http.Header{}, "")
	if x.HTTP = response; err != nil {
		x.Outcome, x.HTTP = scenario.Dropped, &scenario.HTTPExchange{Err: err.Error(), Cause: err}
	}
	p.Trace().Fetched = append(p.Trace().Fetched, x)
	return x
}

// withToken fills the placeholder of the user's bearer token in a query. It fails if there is none.
func (p *Player) withToken(changes *scenario.HTTP) (*scenario.HTTP, bool) {
	placeholder := scenario.Placeholder(scenario.VarToken)
	if changes == nil || !strings.Contains(changes.Query, placeholder) {
		return changes, true
	}
	token, isBearer := strings.CutPrefix(p.config.Credentials("", "").Get("Authorization"), "Bearer ")
	filled := *changes
	filled.Query = strings.ReplaceAll(changes.Query, placeholder, url.QueryEscape(token))
	return &filled, isBearer
}
