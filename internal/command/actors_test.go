package command

import (
	"regexp"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab/authlab"
)

const twoActors = "--actor alice=MCPRIFT_AUTH_TOKEN --actor bob=MCPRIFT_BOB_TOKEN"

func TestBadActorsAreAnErrorBeforeAnyTest(t *testing.T) {
	p := newProject(t)
	p.exportLabTokens()
	url := p.serve(authlab.New(nil))
	p.write("typo.yaml", "actors: {alice: {token_evn: A}}")
	for flags, want := range map[string]string{
		"--actor alice=MCPRIFT_AUTH_TOKEN --actor bob=ABSENT":                "ABSENT is not set",
		"--actor alice=MCPRIFT_AUTH_TOKEN --actor bob=MCPRIFT_AUTH_TOKEN":    "the same credentials",
		"--actor alice=MCPRIFT_AUTH_TOKEN --actor bob=MCPRIFT_EXPIRED_TOKEN": "refuses the actor bob with HTTP 401",
		"--actor alice=MCPRIFT_AUTH_TOKEN --actor alice=MCPRIFT_BOB_TOKEN":   "a name of its own",
		"--actor alice=mcprift-lab-alice":                                    "the name of a variable",
		"--read-only-actor bob=MCPRIFT_BOB_TOKEN":                            "add that one with --actor",
		"--config typo.yaml": `did you mean "token_env"`,
	} {
		e := p.expect(2, strings.Fields("run --url "+url+" "+flags)...)
		p.holds(e.stderr, want)
		p.lacks(e.stderr+e.stdout, "mcprift-lab-", "cases in")
	}
}

func TestALeakBetweenActorsIsReplayedAndDrafted(t *testing.T) {
	p := newProject(t)
	p.exportLabTokens()
	leaky, fixed := p.serve(authlab.New([]string{"cross-user-resource"})), p.serve(authlab.New(nil))
	p.write("shakedown.yaml", "actors: {alice: MCPRIFT_AUTH_TOKEN, bob: {token_env: MCPRIFT_BOB_TOKEN}}")
	run := p.expect(1, "run", "--cases", "1", "--spec", "2025-11-25", "--rule", "isolation.*", "--url", leaky)
	reproducer := regexp.MustCompile(`shakedown replay (\S+)`).FindStringSubmatch(run.stdout)[1]
	p.expect(1, "replay", reproducer, "--config", "none")
	p.expect(0, "replay", reproducer, "--config", "none", "--url", fixed)

	p.holds(p.expect(0, strings.Fields("auth init c.yaml --url "+leaky+" "+twoActors)...).stderr, "marked as suspect")
	p.holds(p.read("c.yaml"), "given:", "suspect:")
	p.holds(p.expect(1, "auth", "run", "c.yaml").stderr, "is marked as suspect")
	p.failsExactly("", "auth", "run", "c.yaml", "--url", fixed)
}
