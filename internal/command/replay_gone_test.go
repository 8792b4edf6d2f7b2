package command

import (
	"fmt"
	"testing"
)

func TestAFindingIsGoneOnlyIfItsStepsWerePlayed(t *testing.T) {
	t.Parallel()
	const (
		file = `{"formatVersion":1,"specRevision":"2025-11-25","finding":{"id":"0","ruleId":%q,"severity":"high"},
			"scenario":{"formatVersion":1,"id":"0","specRevision":"2025-11-25","steps":[
			{"type":"send","opening":true,"wait":true,"message":{"jsonrpc":"2.0","id":1,"method":"initialize","params":
				{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"a","version":"1"}}}},
			{"type":"send","opening":true,"message":{"jsonrpc":"2.0","method":"notifications/initialized"}},%s]}}`
		ping = `{"type":"send","name":"first","wait":true,"message":{"jsonrpc":"2.0","id":2,"method":"ping"}}`
		next = `{"type":"send","wait":true,"refs":[{"name":"c","step":"first","pointer":"/result/nextCursor"}],
			"message":{"jsonrpc":"2.0","id":3,"method":"tools/list","params":{"cursor":"‹c›"}}}`
		noise = `{"type":"send","wait":true,"message":{"jsonrpc":"2.0","id":4,"method":1}}`
		rule  = "jsonrpc.method-not-found"
	)
	for name, c := range map[string]struct {
		rule, steps, defect string
		code                int
		says                string
	}{
		"all are played":         {rule, ping, "", 0, "did not recur"},
		"an answer has changed":  {rule, ping + "," + next, "", 0, "no longer has the value"},
		"an HTTP step on stdio":  {rule, `{"type":"http","http":{"method":"GET"}}`, "", 2, "cannot take a step"},
		"an HTTP rule on stdio":  {"http.origin-403", ping, "", 2, "does not apply to stdio"},
		"the server dies before": {rule, noise + "," + ping, "malformed-line-exit", 3, "the server ended"},
	} {
		t.Run(name, func(t *testing.T) {
			p, lab := newProject(t), labWords()
			if c.defect != "" {
				lab = labWords(c.defect)
			}
			p.write("a.repro.json", fmt.Sprintf(file, c.rule, c.steps))
			p.holds(p.expect(c.code, append([]string{"replay", "a.repro.json", "--"}, lab...)...).stderr, c.says)
		})
	}
}
