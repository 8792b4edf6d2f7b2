package campaign_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
)

func TestAToolThatNeverSucceedsIsQuoted(t *testing.T) {
	r := on(tool("lookup", func(c *scripted.Call, n int) {
		if n == 0 {
			c.Fail("n is required")
		} else {
			c.Fail(fmt.Sprintf("No account %d in /srv/accounts", n))
		}
	})).run(t)
	const want = `It said "No account … in …". Give arguments that work under examples:`
	if len(r.NotTested) != 1 || !strings.Contains(r.NotTested[0].Reason, want) {
		t.Errorf("got %+v", r.NotTested)
	}
}
