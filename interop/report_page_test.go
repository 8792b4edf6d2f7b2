package interop

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

const hostileMarkup = `</title></code></details><script>document.title='owned'</script><img src=x onerror="document.title='owned'">`

// poison adds markup to the server's name, a tool's name and each finding of a stored run.
func poison(t *testing.T, dir string) {
	escaped := strings.Trim(string(must(json.Marshal(hostileMarkup))(t)), `"`)
	replacer := strings.NewReplacer("shakedown-lab", "shakedown-lab"+escaped, "count_words", "count_words"+escaped, `"evidence": "`, `"evidence": "`+escaped)
	for _, name := range []string{"run.json", "findings.json"} {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(replacer.Replace(string(must(os.ReadFile(path))(t)))), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestReportPageInABrowser(t *testing.T) {
	jail := newJail(t)
	lab := []string{"--", shakedown(t), "lab", "--spec", "2025-11-25", "--defect", "null-arguments-crash,output-breaks-schema,unknown-method-code-zero"}
	run := campaign(t, jail, "run", append([]string{"--cases", "400", "--rule", "crash.*", "--rule", "tools.output-schema-honoured", "--rule", "jsonrpc.method-not-found"}, lab...)...)
	poison(t, run.Dir)
	if result := inJail(t, jail, "report", run.Dir, "--format", "html", "--out", "page.html"); result.Code != 0 {
		t.Fatal(result.Stderr)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	evaluate := func(expression string) string {
		return must(chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")")))(t)
	}
	after := func(what, expression, want string, actions ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		if err := chromedp.Do(ctx, actions...); err != nil {
			t.Fatalf("%s: %v", what, err)
		}
		if got := evaluate(expression); got != want {
			t.Errorf("%s: %s is %q, want %q", what, expression, got, want)
		}
	}
	const (
		visible    = `[...document.querySelectorAll(".finding")].filter(f => f.checkVisibility()).length`
		background = `getComputedStyle(document.body).backgroundColor`
		lowChip    = chromedp.CSS(`.chip[data-severity="low"]`)
	)
	after("loading", `verdict.textContent`, "Failed", chromedp.Navigate("file://"+filepath.Join(jail.Dir, "page.html")))
	after("the script passes the page's own policy", `shown.textContent`, "3 of 3 shown")
	after("markup stays text", `[document.scripts.length, document.images.length, document.title.startsWith("Failed")]`, "1,0,true")
	after("markup is shown", `document.querySelector(".got code").textContent.startsWith("</title>")`, "true")
	after("nothing is fetched", `performance.getEntriesByType("resource").length`, "0")
	after("charts are drawn", `[".stack i", ".histogram i[style]", ".meter i", ".matrix a.high"].every(s => document.querySelector(s).offsetHeight > 0)`, "true")
	after("a severity is filtered out", visible, "2", chromedp.Click(lowChip))
	after("j moves to a finding", `document.activeElement.tagName`, "SUMMARY", chromedp.Click(lowChip), chromedp.KeyEvent("j"))
	after("Enter closes it", `document.activeElement.parentElement.open`, "false", chromedp.KeyEvent("\r"))
	after("light", background, "rgb(246, 247, 249)")
	after("dark", background, "rgb(14, 17, 22)", chromedp.KeyEvent("t"))
	after("a failed cell leads to its findings", visible, "1", chromedp.Click(chromedp.CSS(`.matrix a[data-area="tools"]`)))
	after("/ moves to the filter", `document.activeElement.id`, "search", chromedp.KeyEvent("/"))
	evaluate(`search.value = ""`)
	after("typing filters", visible, "1", chromedp.KeyEvent("process-exit"))
	after("a long chart is folded", `document.querySelector(".extra").checkVisibility()`, "false")
	after("and unfolds", `document.querySelector(".extra").checkVisibility()`, "true", chromedp.Click(chromedp.CSS(".unfold")))
	after("a phone needs no sideways scrolling", `document.documentElement.scrollWidth <= innerWidth`, "true", chromedp.EmulateViewport(380, 800))

	// A colleague who has only the page can replay a finding on their own server.
	_, encoded, _ := strings.Cut(evaluate(`document.querySelector(".finding:not([hidden]) a[download]").href`), ",")
	if err := os.WriteFile(filepath.Join(jail.Dir, "sent.repro.json"), must(base64.StdEncoding.DecodeString(encoded))(t), 0o644); err != nil {
		t.Fatal(err)
	}
	if result := inJail(t, jail, append([]string{"replay", "sent.repro.json"}, lab...)...); result.Code != 1 {
		t.Errorf("the page's reproducer: exit %d\n%s", result.Code, result.Stderr)
	}
}
