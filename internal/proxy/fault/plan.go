package fault

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// maxCounters bounds the names whose calls are counted apart.
const maxCounters = 10_000

// Plan draws the fault of each request. It is safe for concurrent use.
type Plan struct {
	Faults []*Fault
	// Only lists the methods to aim at. Without it, each fault aims at tools/call or tools/list.
	Only        []string
	Probability float64
	Seed        uint64

	mu       sync.Mutex
	matched  map[*Fault]int
	calls    map[uint64]uint64
	listings int
}

// Aims says whether a fault is meant for a method.
func (p *Plan) Aims(f *Fault, method string) bool {
	switch {
	case f.Listing && method != listTools, f.tool != "" && method != callTool:
		return false
	case p.Only != nil:
		return slices.Contains(p.Only, method)
	}
	return f.Listing || method == callTool
}

// Draw returns the fault for a request, or nil. The draw rests on the seed, the method, the tool and how
// often that tool has been called, so it does not change with the order in which tools are called or answer.
func (p *Plan) Draw(request *scenario.Message) *Injection {
	if len(p.Faults) == 0 {
		return nil
	}
	tool := ""
	if request.Method == callTool {
		tool = request.Text("params", "name")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.matched == nil {
		p.matched, p.calls = map[*Fault]int{}, map[uint64]uint64{}
	}
	if request.Method == listTools && request.Get("params", "cursor") == nil {
		p.listings++
	}
	var fitting []*Fault
	aimed := false
	for _, f := range p.Faults {
		if !p.Aims(f, request.Method) || f.tool != "" && !guard.MatchAny([]string{f.tool}, tool) {
			continue
		}
		p.matched[f]++
		aimed = true
		if p.matched[f] >= f.first && (f.last == 0 || p.matched[f] <= f.last) {
			fitting = append(fitting, f)
		}
	}
	if !aimed {
		return nil
	}
	random := p.stream(request.Method + "\x00" + tool)
	if len(fitting) == 0 || random.Float64() >= p.Probability {
		return nil
	}
	return &Injection{Fault: fitting[random.IntN(len(fitting))], listing: p.listings, random: random}
}

func (p *Plan) stream(name string) *rand.Rand {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name))
	key := hash.Sum64()
	if _, counted := p.calls[key]; !counted && len(p.calls) >= maxCounters {
		key = 0
	}
	p.calls[key]++
	return rand.New(rand.NewPCG(p.Seed, key+p.calls[key]*0x9e3779b97f4a7c15))
}
