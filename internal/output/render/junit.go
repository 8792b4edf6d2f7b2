package render

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/report"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Time   string        `xml:"time,attr"`
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	File    string       `xml:"file,attr,omitempty"`
	Failure *junitResult `xml:"failure"`
	Error   *junitResult `xml:"error"`
	Skipped *junitResult `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitResult struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

func (s *junitSuites) add(suite string, c junitCase) {
	at := slices.IndexFunc(s.Suites, func(each *junitSuite) bool { return each.Name == suite })
	if at < 0 {
		at, s.Suites = len(s.Suites), append(s.Suites, &junitSuite{junitCounts: junitCounts{Name: suite}})
	}
	c.Class = "shakedown." + suite
	s.Suites[at].Cases = append(s.Suites[at].Cases, c)
	for _, counts := range []*junitCounts{&s.junitCounts, &s.Suites[at].junitCounts} {
		counts.Tests++
		switch {
		case c.Failure != nil:
			counts.Failures++
		case c.Error != nil:
			counts.Errors++
		case c.Skipped != nil:
			counts.Skipped++
		}
	}
}

// writeJUnit fails a test only for what fails the run, so that a CI system and the exit code agree.
func writeJUnit(w io.Writer, d *document) error {
	suites := &junitSuites{junitCounts: junitCounts{Name: "shakedown"}, Time: fmt.Sprintf("%.3f", float64(d.DurationMs)/1000)}
	for _, e := range d.Entries {
		c := junitCase{Name: fmt.Sprintf("%s: %s [%s]", e.RuleID, e.Title, e.ID)}
		if e.Place() != "" {
			c.File = e.Location.File
		}
		switch {
		case e.Fails:
			c.Failure = &junitResult{Message: e.Title, Type: string(e.Severity), Text: e.details()}
		case e.Known != nil:
			c.Skipped, c.Output = &junitResult{Message: knownNote(e.Known)}, e.details()
		case d.Own && e.SDKNote != "":
			c.Skipped, c.Output = &junitResult{Message: e.SDKNote}, e.details()
		default:
			c.Skipped, c.Output = &junitResult{Message: fmt.Sprintf("A finding of %s severity, below --fail-on %s", e.Severity, d.FailOn)}, e.details()
		}
		suites.add(e.Rule.Area(), c)
	}
	for _, outcome := range d.Rules {
		switch area, _, _ := strings.Cut(outcome.ID, "."); outcome.Status {
		case report.Passed:
			suites.add(area, junitCase{Name: outcome.ID})
		case report.NotTested:
			suites.add(area, junitCase{Name: outcome.ID, Skipped: &junitResult{Message: "Not tested: " + line(outcome.Reason)}})
		}
	}
	for _, gap := range d.NotTested {
		suites.add("not-tested", junitCase{Name: line(gap.Subject), Skipped: &junitResult{Message: line(gap.Reason)}})
	}
	if verdict := VerdictOf(d.Report); verdict.Word == Incomplete {
		suites.add("run", junitCase{Name: "the run ends by itself", Error: &junitResult{Message: verdict.Reason}})
	}
	data, err := xml.MarshalIndent(suites, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	}
	return err
}
