//go:build linux

package verdicts

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// after answers beside other requests once some steps are done, and reports each. stopped may be nil.
func after(r *request, steps int, each time.Duration, stopped <-chan struct{}) string {
	go func() {
		for step := range steps {
			r.progress(step)
			select {
			case <-time.After(each):
			case <-stopped:
				return
			}
		}
		r.result(text("Done"))
	}()
	return ""
}

var slow = started(script{tools: tool("build", "", ""),
	on: calls(func(r *request) string { return after(r, 8, time.Second/4, nil) })})

func TestASlowToolIsNotHung(t *testing.T) {
	skipUnlessLong(t)
	h := newHome(t)
	r := h.judge("run --spec 2025-11-25 --cases 2 --timeout 1 --rule hang.* --rule resource-usage.*", slow.target(t)...)
	h.want(r, "hang.request-timeout", "passed")
	h.want(r, "resource-usage.slow-call", "info")
}

// consulting takes longer than the timeout, but less than that on either side of its question.
var consulting = started(script{tools: tool("build", "", ""), on: calls(func(r *request) string {
	const part = 3 * time.Second
	time.AfterFunc(part, func() {
		r.sample()
		after(r, 1, part, nil)
	})
	return ""
})})

func TestAQuestionFromTheServerRenewsTheWait(t *testing.T) {
	skipUnlessLong(t)
	h := newHome(t)
	const rules = " --rule tools.call-result-shape --rule resource-usage.*"
	r := h.judge("run --cases 1 --spec "+usual+rules, consulting.target(t)...)
	h.want(r, "tools.call-result-shape", "passed")
	if len(r.Findings) > 0 {
		t.Errorf("the findings are %v", r.Findings)
	}
}

func counter(kind string) string {
	const schema = `,"outputSchema":{"type":"object","properties":{"n":{"type":%q}},"required":["n"]}`
	return tool("count", `"word":{"type":"string"}`, fmt.Sprintf(schema, kind))
}

// changing redefines its tool after the first call, and says so.
func changing(to string, later handler) script {
	return script{tools: counter("integer"), on: calls(func(r *request) string {
		if r.script.tools == to {
			return later(r)
		}
		r.script.tools = to
		r.notify("tools/list_changed", "")
		return `{"content":[],"structuredContent":{"n":1}}`
	})}
}

var newSchema = started(changing(counter("string"), always(`{"content":[],"structuredContent":{"n":"one"}}`)))

func TestAResultIsJudgedByItsToolsNewSchema(t *testing.T) {
	h := newHome(t)
	r := h.judge("run --spec 2025-11-25 --cases 20 --rule tools.output-*", newSchema.target(t)...)
	h.want(r, "tools.output-schema-honoured", "passed")
}

var nowDestructive = started(changing(
	strings.Replace(counter("integer"), `"readOnlyHint":true`, `"destructiveHint":true`, 1),
	func(r *request) string {
		note("called")
		return r.fail(-32603)
	}))

func TestAToolThatTurnsDestructiveIsNotCalledAgain(t *testing.T) {
	h := newHome(t)
	r := h.judge("run --spec 2025-11-25 --cases 20 --rule tools.output-*", nowDestructive.target(t)...)
	if count := strings.Count(h.read("notes"), "called"); count > 0 || r.Cases == 0 {
		t.Errorf("it was called %d times more, in %d cases", count, r.Cases)
	}
}
