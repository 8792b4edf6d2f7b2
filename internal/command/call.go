package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/source/script"
	"github.com/mcp-shakedown/shakedown/internal/source/written"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// callTimeout is as long as the official SDKs' clients wait.
const callTimeout = 60 * time.Second

type callFlags struct {
	script            scriptFlags
	resource, prompt  string
	save, out         string
	asJSON, unchecked bool
}

func (a *app) callCommand() *cobra.Command {
	var flags callFlags
	cmd := &cobra.Command{
		Use:   "call TOOL [NAME=VALUE... | JSON | @FILE | -] [flags] [-- COMMAND...]",
		Short: "Call one tool, and show and judge the answer; exit 1 if it is an error",
		Example: "  shakedown call search query=oslo limit=3 -- node server.js\n" +
			"  shakedown call search query=oslo --save shakedown-tests/search.yaml -- node server.js\n" +
			"  shakedown call --resource notes://inbox --url http://127.0.0.1:3000/mcp",
		RunE: func(cmd *cobra.Command, args []string) error { return a.call(cmd, args, &flags) },
	}
	flags.script.add(cmd, callTimeout)
	set := cmd.Flags()
	set.StringVar(&flags.resource, "resource", "", "read the resource at this `URI`, and call no tool")
	set.StringVar(&flags.prompt, "prompt", "", "get the prompt of this `name`, and call no tool")
	set.BoolVar(&flags.asJSON, "json", false, "print the exact result, or the error, as JSON")
	set.StringVar(&flags.save, "save", "", "append the call and its answer to this `file`, as a test")
	set.StringVar(&flags.out, "out", ".shakedown/media", "save the images and other bytes of the answer in this `folder`")
	set.BoolVar(&flags.unchecked, "unchecked", false,
		"send it even if the name is not listed, or an argument is unknown or missing")
	cmd.MarkFlagsMutuallyExclusive("resource", "prompt")
	return cmd
}

func (a *app) call(cmd *cobra.Command, args []string, flags *callFlags) error {
	words, _ := splitAtDash(cmd, args)
	request, err := a.readRequest(words, flags)
	if err != nil {
		return err
	}
	options, err := flags.script.options(a, cmd, args)
	if err == nil && flags.save != "" {
		err = written.CheckSavable(flags.save)
	}
	if err != nil {
		return err
	}
	if request.method == "tools/call" {
		options.AllowTools = append(options.AllowTools, request.name)
	}
	options.Heard = func(m *scenario.Message) {
		if line := render.Notification(m); line != "" {
			a.notef("%s", line)
		}
	}
	failed := false
	r, err := campaign.RunScript(cmd.Context(), options, func(stage script.Stage) (err error) {
		failed, err = a.playRequest(stage, request, flags)
		return err
	})
	if r != nil && err == nil {
		// What is wrong with other tools, or with their list, is for run to tell.
		r.Findings = slices.DeleteFunc(atLeast(r.Findings, lowestShown(r.FailOn)), func(f *rule.Finding) bool {
			return f.Tool != request.name && (f.Tool != "" || strings.HasPrefix(f.RuleID, "host."))
		})
		_, _ = fmt.Fprint(a.stderr, a.secrets.RedactCut(render.BriefFindings(a.stderr, r.Findings)))
		failed = failed || r.Failed()
	}
	if err == nil && failed {
		return exitCode(exitFindings)
	}
	return err
}

// playRequest sends the request and shows its answer at once, before the server is stopped.
func (a *app) playRequest(stage script.Stage, request *typedRequest, flags *callFlags) (failed bool, err error) {
	server, described := stage.Describe(flags.script.target.revision)
	if described.Err != nil {
		return false, described.Err
	}
	params, err := request.params(described.Trace, server, flags.unchecked)
	if err != nil {
		return false, err
	}
	step := written.NewStep(request.method, params)
	if err := checkAllowed(stage, step.Tool()); err != nil {
		return false, err
	}
	var answer *written.Answer
	played := stage.Play(server, func(s *rule.Session) { answer = step.Send(s, a.secrets.Redact) })
	if played.Err != nil {
		return false, played.Err
	}
	if answer.Result == nil && answer.Error == nil {
		a.notef("%s", written.Unanswered(played.Trace, answer.Exchange))
		return true, nil
	}
	if near := request.nearResource(server); near != "" && answer.Failed() {
		a.notef("%s is not listed; did you mean %q?", request.name, near)
	}
	if err := a.showAnswer(answer, flags); err != nil || flags.save == "" {
		return answer.Failed(), err
	}
	name, err := written.Save(flags.save, step, answer, a.secrets.Redact)
	if err == nil {
		a.notef("saved %q in %s", name, flags.save)
	}
	return answer.Failed(), err
}

// checkAllowed returns an error for a tool that the guard refuses though it was named.
func checkAllowed(stage script.Stage, tools ...string) error {
	for _, tool := range tools {
		if verdict := stage.Rig().Tools.Judge(tool); tool != "" && !verdict.Allowed {
			advice := ""
			if verdict.Flag != "" {
				advice = "; allow it with " + verdict.Flag
			}
			return errors.New(tool + " is not called: " + verdict.Reason + advice)
		}
	}
	return nil
}

func (a *app) showAnswer(answer *written.Answer, flags *callFlags) error {
	if flags.asJSON && answer.Error != nil {
		return a.printJSON(scenario.Object{"error": answer.Error})
	}
	if flags.asJSON {
		return a.printJSON(answer.Result)
	}
	text := render.Answer(answer, func(mediaType, encoded string) string {
		return saveMedia(flags.out, mediaType, encoded)
	})
	switch {
	case answer.Failed() && answer.Error == nil:
		a.notef("the tool answered with isError:")
	case text == "":
		a.notef("the answer is empty")
	}
	return a.print(text)
}
