package render

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

var (
	//go:embed page/report.html.tmpl
	pageSource string
	//go:embed page/report.css
	pageStyle string
	//go:embed page/report.js
	pageScript string
)

// maxEmbeddedReproducer keeps the page small enough to mail.
const maxEmbeddedReproducer = 64 << 10

// foldAt is how many rows of a table show before the reader asks for all. Rows with trouble come first.
const foldAt = 12

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"inert": line, "count": Count, "percent": percent, "cellText": cellText, "knownNote": knownNote, "lower": strings.ToLower,
		"tested": Tested, "sdkIssues": sdkIssues,
		"foldAt": func() int { return foldAt },
		"number": func(n int) string { return strings.Fields(Count(n, ""))[0] },
		"json":   func(value any) string { data, _ := jsonvalue.Indent(value); return InertLines(string(data)) },
		"share":  func(rate *float64) float64 { return 100 * *cmp.Or(rate, new(float64)) },
	}).Parse(pageSource))
})

// htmlPage is what the template sees.
type htmlPage struct {
	*document
	Verdict                 Verdict
	Name, Headline, Seconds string
	Severities              []rule.Severity
	Layers                  any
	Charts                  []chart
	BaselineNotes           []string

	Policy string
	Style  template.CSS
	Script template.JS
}

func writeHTML(w io.Writer, d *document) error {
	// A browser hashes the script after it has turned CRLF into LF.
	script := strings.ReplaceAll(pageScript, "\r\n", "\n")
	hash := sha256.Sum256([]byte(script))
	name := strings.TrimSpace(cmp.Or(d.Server.Name, "unnamed server") + " " + d.Server.Version)
	return pageTemplate().Execute(w, htmlPage{
		document: d, Verdict: VerdictOf(d.Report), Name: Inert(jsonvalue.Clip(name, 120)),
		Headline: line(strings.TrimPrefix(Headline(d.Report), name+" · ")), Seconds: fmt.Sprintf("%.1f", float64(d.DurationMs)/1000),
		Severities: []rule.Severity{rule.High, rule.Medium, rule.Low, rule.Info}, Layers: layerTitles, BaselineNotes: BaselineNotes(d.Report),
		Charts: slices.DeleteFunc([]chart{newChart("tools", "Tools", d.Tools), newChart("messages", "Protocol messages", d.Types)},
			func(c chart) bool { return len(c.Rows) == 0 }),
		// Were escaping ever to fail, the page could still load nothing and run nothing but its own script.
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-" +
			base64.StdEncoding.EncodeToString(hash[:]) + "'",
		Style: template.CSS(pageStyle), Script: template.JS(script),
	})
}

// Download is the finding's reproducer as a link, for a reader who has only this page. It names no target.
func (e entry) Download() template.URL {
	if e.Scenario == nil {
		return ""
	}
	data, err := jsonvalue.Indent(reproducer.Portable(e.Finding))
	if err != nil || len(data) > maxEmbeddedReproducer {
		return ""
	}
	return template.URL("data:application/json;base64," + base64.StdEncoding.EncodeToString(data))
}

// UnnamedTool is the finding's tool, unless the title names it.
func (e entry) UnnamedTool() string {
	if tool := line(e.Tool); !strings.Contains(e.Title, tool) {
		return tool
	}
	return ""
}

type matrixRow struct {
	report.MatrixRow
	// Worst is the area's most severe finding, if it has one.
	Worst *rule.Finding
}

// MatrixRows lists the areas with findings first, then the others by how many rules they passed.
func (d *document) MatrixRows() (rows []matrixRow) {
	for _, row := range d.Matrix().Rows {
		rows = append(rows, matrixRow{MatrixRow: row})
		if at := slices.IndexFunc(d.Entries, func(e entry) bool { return e.Rule.Area() == row.Area }); at >= 0 {
			rows[len(rows)-1].Worst = d.Entries[at].Finding
		}
	}
	rank := func(row matrixRow) (passed int) {
		if row.Worst != nil {
			return math.MaxInt
		}
		for _, cell := range row.Cells {
			passed += cell.Passed
		}
		return passed
	}
	slices.SortStableFunc(rows, func(a, b matrixRow) int { return cmp.Compare(rank(b), rank(a)) })
	return rows
}

type ruleRow struct {
	report.RuleOutcome
	Title, Link string
}

// RuleRows lists the rules that have an outcome, the failed ones first.
func (d *document) RuleRows() (rows []ruleRow) {
	for _, status := range []report.Status{report.Failed, report.Passed} {
		for _, outcome := range d.Rules {
			if described := cmp.Or(d.rules[outcome.ID], &rule.Rule{}); outcome.Status == status {
				rows = append(rows, ruleRow{outcome, cmp.Or(described.Checks, described.Title), described.Link()})
			}
		}
	}
	return rows
}
