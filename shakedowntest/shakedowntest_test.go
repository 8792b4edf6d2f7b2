package shakedowntest_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/shakedowntest"
)

func TestMain(m *testing.M) { labtest.Main(m) }

var small = shakedown.Options{Suites: []shakedown.Suite{shakedown.Fuzz}, Cases: 40, Revision: "2025-11-25"}

func TestHandler(t *testing.T) {
	server, err := lab.New(lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if r := shakedowntest.Handler(t, server.Handler(), small); r.Cases == 0 {
		t.Error("nothing was played")
	}
}

// A subtest that fails can only be watched from another process.
func TestFindingIsAFailingSubtest(t *testing.T) {
	const inner = "SHAKEDOWNTEST_INNER"
	if os.Getenv(inner) != "" {
		shakedowntest.Command(t, labtest.Command(lab.Options{Defects: []string{"output-breaks-schema"}}), small)
		return
	}
	command := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), inner+"=1")
	output, err := command.CombinedOutput()
	if err == nil || !strings.Contains(string(output), "--- FAIL: "+t.Name()+"/tools.") || !strings.Contains(string(output), "→ count_words") {
		t.Errorf("%v\n%s", err, output)
	}
}
