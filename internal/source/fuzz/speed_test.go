package fuzz

import (
	"runtime"
	"testing"

	"github.com/mcp-shakedown/shakedown/scenario"
)

// BenchmarkCase measures drawing, encoding and learning from one case, and the parrot's parsing of it.
func BenchmarkCase(b *testing.B) {
	for _, generator := range Generators() {
		p := newParrot(ticketTools, says("Here is ticket t_42"))
		if source := generator.Plan(p.setting); source.Draw != nil {
			b.Run(generator.Name, func(b *testing.B) {
				b.ReportAllocs()
				for n := 0; b.Loop(); n++ {
					p.draw(source, n, n+1)
				}
			})
		}
	}
}

func TestMemoryStaysFlatAndLargeMessagesRare(t *testing.T) {
	if testing.Short() {
		t.Skip("a long proof without concurrency")
	}
	const cases = 10_000
	p, large := newParrot(ticketTools, says("Here is ticket t_42")), 0
	p.hear = func(x *scenario.Exchange) {
		if len(x.Sent.Raw) > 4000 {
			large++
		}
	}
	held := func() int {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return int(memory.HeapAlloc)
	}
	source := p.run(toolCalls(Selection{}), cases/5)
	before := held()
	p.draw(source, cases/5, cases)
	if grown := held() - before; grown > 100_000 {
		t.Errorf("%d bytes more are held after %d cases", grown, cases)
	}
	if runtime.KeepAlive(source); large == 0 || large > cases/200 {
		t.Errorf("%d of %d cases were large", large, cases)
	}
}
