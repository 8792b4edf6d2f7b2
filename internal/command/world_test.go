package command

import (
	"fmt"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

func TestInheritWorld(t *testing.T) {
	confined := reproducer.Target{AllTools: true, Upstream: "/api.har", PassPorts: []int{5432}}
	stateful := reproducer.Target{State: []string{"/data"}}
	for want, test := range map[string]struct {
		given    target.Spec
		recorded reproducer.Target
		trusted  bool
	}{
		"true /api.har [] [5432]": {target.Spec{}, confined, true},
		"true fake [] []":         {target.Spec{}, confined, false},
		"false /api.har [/a] []":  {target.Spec{State: []string{"/a"}}, confined, true},
		"false  [/data] []":       {target.Spec{}, stateful, true},
		"false  [] []":            {target.Spec{}, stateful, false},
	} {
		spec := test.given
		spec.Command = []string{"server"}
		inheritWorld(&spec, test.recorded, test.trusted)
		if got := fmt.Sprintf("%v %s %v %v", spec.AllTools, spec.Upstream, spec.State, spec.PassPorts); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
