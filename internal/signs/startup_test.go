package signs

import (
	"slices"
	"testing"
)

func TestMissingCode(t *testing.T) {
	for log, want := range map[string]Missing{
		"Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'zod' imported from /a/b.js": {"zod", "node", false},
		"Error: Cannot find module '/srv/dist/index.js'":                                {"/srv/dist/index.js", "node", true},
		"ModuleNotFoundError: No module named 'mcp.server'":                             {"mcp.server", "python", false},
		"python3: can't open file '/srv/s.py': [Errno 2] No such file or directory":     {"/srv/s.py", "python", true},
		"all is well": {},
	} {
		if got, _ := MissingCode(log); got != want {
			t.Errorf("%s: got %v", log, got)
		}
	}
}

func TestMissingVariables(t *testing.T) {
	for log, want := range map[string][]string{
		"KeyError: 'API_KEY'":                                        {"API_KEY"},
		"Please set SLACK_BOT_TOKEN and SLACK_TEAM_ID":               {"SLACK_BOT_TOKEN", "SLACK_TEAM_ID"},
		"using LOG_LEVEL=2\nDB_URL environment variable is required": {"DB_URL"},
		"code: 'MODULE_NOT_FOUND', missing":                          nil,
	} {
		if got := MissingVariables(log); !slices.Equal(got, want) {
			t.Errorf("%s: got %v", log, got)
		}
	}
}

func TestListeningAt(t *testing.T) {
	for log, want := range map[string]string{
		"INFO: Uvicorn running on http://0.0.0.0:8000 (Press CTRL+C to quit)": "http://127.0.0.1:8000",
		"MCP server listening on port 3001":                                   "http://127.0.0.1:3001",
		"Server running on stdio":                                             "",
	} {
		if got := ListeningAt(log); got != want {
			t.Errorf("%s: got %q", log, got)
		}
	}
}
