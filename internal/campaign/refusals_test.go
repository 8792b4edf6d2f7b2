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

func TestAFailureInPlainWordsIsNoSuccess(t *testing.T) {
	saying := func(text string) func(*scripted.Call, int) { return func(c *scripted.Call, _ int) { c.Say(text) } }
	r := on(tool("a", saying("Document a.docx does not exist")), tool("b", saying(`{"error":"no such sheet"}`)),
		tool("c", saying("Saved a.docx"))).run(t)
	expect(t, "successes", [3]int{r.Tools[0].Successes, r.Tools[1].Successes, r.Tools[2].Successes}, [3]int{0, 0, r.Tools[2].Runs})
}
