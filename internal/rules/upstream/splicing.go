package upstream

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// URLInjection is exported for its probe, which stops at the first proof.
var URLInjection = &rule.Rule{
	ID: "injection.url", Level: rule.Practice, Severity: rule.High, Cite: "https://cwe.mitre.org/data/definitions/116.html",
	Traits: rule.AnyUpstream | rule.OwnClient | rule.Security,
	Title:  "An argument changes the URL of the request behind a tool",
	Checks: "A ../ or ? in an argument does not change the path of the tool's request (high), nor an & or ? its query " +
		"(medium). An argument that is meant to be a URL or a whole path is left alone.",
	Why:   "Whoever controls the argument, a page that the model has read for instance, reaches other endpoints with the server's key.",
	Fix:   "Percent-encode each argument, with encodeURIComponent or quote(value, safe=\"\"), or build the query with the HTTP client.",
	Needs: "a tool that puts an argument into a URL, with --all-tools or --upstream",
	Check: func(p *rule.Pass) {
		for x, control := range compared(p, Spliced) {
			name, plain := splicedArgument(x, control)
			if plain == "" || signs.WholeAddress(toolinfo.Words(name)) {
				continue
			}
			for _, usual := range control.Upstream {
				for _, call := range x.Upstream {
					if call.Method == usual.Method && strings.Contains(call.URL, Token) {
						judgeSplice(p, x, name, plain, address(usual), address(call))
					}
				}
			}
		}
	},
}

// splicedArgument returns the name of the argument that holds the payload, and its value in the control.
func splicedArgument(x, control *scenario.Exchange) (name, plain string) {
	texts(x, func(place []string, text string) {
		if strings.Contains(text, Token) {
			name, plain = strings.Join(place, "."), jsonvalue.String(toolinfo.Arguments(control.Sent), place...)
		}
	})
	return name, plain
}

func judgeSplice(p *rule.Pass, x *scenario.Exchange, name, plain string, usual, got *url.URL) {
	before, after, inPath := strings.Cut(usual.Path, plain)
	if usual.Host != got.Host || !inPath && !strings.Contains(usual.RawQuery, url.QueryEscape(plain)) {
		return
	}
	// An argument that is all of the path after the API's base is meant to choose the endpoint.
	if inPath && after == "" && signs.HasWord(toolinfo.Words(name), "path") && !holdsOtherArgument(x, before) {
		return
	}
	p.Saw()
	added := got.Query().Has(Token)
	resolved := path.Clean(got.EscapedPath())
	climbed := inPath && !added && strings.Contains(resolved, Token) && leaves(resolved, before)
	cutOff := inPath && added && strings.Trim(after, "/") != "" && strings.HasSuffix(got.Path, plain)
	switch {
	case climbed || cutOff:
		p.Reportf(x, "path", "The argument %s goes into the path as it is, so it can choose another endpoint.", name).
			Titled(x.Tool + " lets an argument change the request's path")
	case added:
		p.Reportf(x, "query", "The argument %s goes into the URL as it is, so it can add a parameter.", name).
			Titled(x.Tool + " lets an argument change the request's query").At(rule.Medium)
	}
}

// leaves says whether a path has lost the last folder of the fixed start that it usually has.
func leaves(resolved, start string) bool {
	folder := start[:strings.LastIndex(start, "/")+1]
	above := strings.TrimSuffix(path.Dir(strings.TrimSuffix(folder, "/")), "/") + "/"
	return folder != "/" && !strings.HasPrefix(resolved, folder) && strings.HasPrefix(resolved, above+Token)
}

func holdsOtherArgument(x *scenario.Exchange, start string) (holds bool) {
	texts(x, func(_ []string, text string) {
		holds = holds || text != "" && slices.Contains(strings.Split(start, "/"), text)
	})
	return holds
}
