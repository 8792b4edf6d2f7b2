package world

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

func TestSecretsIn(t *testing.T) {
	spec := target.Spec{Command: []string{"server", "--token", "opt-4471-abc", "--db=postgres://me:hunter2222@localhost/notes", "/data"},
		Env: map[string]string{"API_KEY": "anything", "SLACK_TOKEN": "made/up+4471", "JIRA_PROJECT_KEY": "SHAKE2026", "SHORT_KEY": "a1",
			"AUTH_MODE": "oauth2-pkce", "MAP_TOKEN": "pk.eyJ1Ijo0NDcx", "GOOGLE_APPLICATION_CREDENTIALS": "/etc/google/key.json"}}
	w := &World{secrets: givenSecrets(spec)}
	for text, want := range map[string]string{
		"GET /a?key=anything failed":                      "[API_KEY]",
		`{\"API_KEY\": \"anything\"}`:                     "[API_KEY]",
		"token: pk.eyJ1Ijo0NDcx":                          "[]",
		"Ask me anything":                                 "[]",
		"token made%2Fup%2B4471":                          "[SLACK_TOKEN]",
		"opt-4471-abc hunter2222":                         "[--token --db]",
		"SHAKE2026 a1 oauth2-pkce /etc/google/key.json":   "[]",
		"cannot reach postgres://me:***@localhost/notes.": "[]",
	} {
		if got := fmt.Sprint(w.SecretsIn([]byte(text))); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	arguments, variables := publicSettings(spec)
	if shown := fmt.Sprint(arguments, variables); strings.Contains(shown, "4471") || strings.Contains(shown, "hunter") || !strings.Contains(shown, "/data") {
		t.Errorf("sources are told %s", shown)
	}
}

func TestFlagsThatContradict(t *testing.T) {
	started := []string{"server"}
	for want, spec := range map[string]target.Spec{
		"--all-tools needs a server that Shakedown starts": {URL: "http://127.0.0.1:1", AllTools: true},
		"--state needs a server that Shakedown starts":     {URL: "http://127.0.0.1:1", State: []string{"data"}},
		"leave out --sandbox-write":                        {Command: started, AllTools: true, SandboxWrite: []string{"."}},
		"--pass-port needs --all-tools":                    {Command: started, PassPorts: []int{5432}},
		"must touch nothing":                               {Command: started, AllTools: true, RecordUpstream: "a.har"},
	} {
		if err := checkFlags(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
