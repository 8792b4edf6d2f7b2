package action

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

var (
	messageEscapes  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscapes = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotate writes one workflow command. The location may be empty.
func Annotate(log io.Writer, level, title, message string, at report.Location) {
	properties := "title=" + propertyEscapes.Replace(render.Inert(title))
	if at.File != "" && at.Basis != report.EntryPoint {
		properties += fmt.Sprintf(",file=%s,line=%d", propertyEscapes.Replace(render.Inert(at.File)), at.Line)
	}
	_, _ = fmt.Fprintf(log, "::%s %s::%s\n", level, properties, messageEscapes.Replace(render.InertLines(message)))
}

// AnnotateFindings makes an error of what fails the run, and says nothing of known findings.
func AnnotateFindings(log io.Writer, r *report.Report) {
	if r.NoToolCalled() {
		Annotate(log, "warning", "No tool was called", "Only tools marked readOnlyHint are called unasked; name others in the input allow_tools.", report.Location{})
	}
	byLevel := map[string][]*rule.Finding{}
	for _, f := range r.BySeverity() {
		level := "warning"
		switch {
		case r.Known(f) != nil:
			continue
		case r.Fails(f):
			level = "error"
		case !f.Severity.AtLeast(rule.Medium):
			level = "notice"
		}
		byLevel[level] = append(byLevel[level], f)
	}
	for _, level := range []string{"error", "warning", "notice"} {
		annotateLevel(log, level, r, byLevel[level])
	}
}

// maxAnnotations is how many findings of a level get an annotation each. GitHub shows ten of a level
// in a step and silently drops the rest. One is kept for the other findings, and two for a scan and a contract.
const maxAnnotations = 7

func annotateLevel(log io.Writer, level string, r *report.Report, findings []*rule.Finding) {
	var rest []string
	for i, f := range findings {
		title := f.Title + " (" + f.RuleID + ")"
		if i >= maxAnnotations {
			rest = append(rest, render.Inert(title))
			continue
		}
		message := strings.TrimSpace(f.Message + "\n" + f.Evidence + "\n" + render.ReplayCommand(r, f))
		Annotate(log, level, title, message, r.Locations[f.ID])
	}
	if rest != nil {
		title := render.Count(len(rest), "more finding") + "; see the job summary"
		Annotate(log, level, title, strings.Join(rest, "\n"), report.Location{})
	}
}

// SetReportOutputs sets the outputs that describe a stored run.
func SetReportOutputs(r *report.Report) error {
	dir, err := filepath.Abs(r.Dir)
	errs := []error{err, SetOutput("finding_count", len(r.Findings)), SetOutput("seed", r.Seed),
		SetOutput("report_directory", dir), SetOutput("sarif_path", filepath.Join(dir, render.SARIFFile))}
	for _, severity := range []rule.Severity{rule.High, rule.Medium, rule.Low, rule.Info} {
		errs = append(errs, SetOutput(string(severity)+"_count", r.Count(severity)))
	}
	return errors.Join(errs...)
}

// SetOutput sets one of the step's outputs.
func SetOutput(name string, value any) error {
	text := fmt.Sprint(value)
	if strings.ContainsAny(text, "\r\n") {
		return fmt.Errorf("the output %s would hold a line break", name)
	}
	return appendTo("GITHUB_OUTPUT", name+"="+text+"\n")
}

// Summarize adds Markdown to the job summary.
func Summarize(markdown string) error { return appendTo("GITHUB_STEP_SUMMARY", markdown+"\n") }

// appendTo writes to one of the runner's files. Outside a runner there is none, and nothing to do.
func appendTo(variable, text string) error {
	path := os.Getenv(variable)
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return fmt.Errorf("cannot write to $%s: %w", variable, err)
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
