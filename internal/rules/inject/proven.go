package inject

import (
	"path"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/world/scratch"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Proven is a place for a payload in a call that is known to work, and so gets past the handler's other checks.
type Proven struct {
	Tool scenario.Object
	// Place is a JSON pointer to a text.
	Place string
	// Arguments returns the call's, with new names for what it makes.
	Arguments func() any
}

func (p Proven) slot() slot {
	return slot{name: toolinfo.Name(p.Tool), place: p.Place, tool: p.Tool, arguments: p.Arguments(), renewed: p.Arguments}
}

// Proofs are those that need nothing but the place.
var Proofs = []func(*rule.Session, Proven){
	func(s *rule.Session, p Proven) { proveOption(s, p.slot()) },
	func(s *rule.Session, p Proven) { proveSQLName(s, p.slot()) },
	func(s *rule.Session, p Proven) { proveCommand(s, p.slot()) },
	func(s *rule.Session, p Proven) { proveSQL(s, p.slot()) },
	func(s *rule.Session, p Proven) { provePath(s, p.slot()) },
}

// ProveSibling names a new file beside the server's folder, whose name begins with the folder's. It is only for a
// confined server, where the file lands in the layer.
func (p Proven) ProveSibling(s *rule.Session, folder, name string) {
	where := p.slot()
	where.watched = true
	if len(where.send(s, Sibling, "-", folder+"-"+name).Files) > 0 {
		where.send(s, Outside, "-", path.Join(path.Dir(folder), name))
	}
}

// ProveLink plants a link to the canaries in the server's folder, and names a canary through it. The server knows
// the folder by the spelling, which may be relative.
func (p Proven) ProveLink(s *rule.Session, folder, spelling, mark string) {
	where, name := p.slot(), generate.OwnPrefix+mark
	s.Do(scenario.Step{Type: scenario.Link, Path: path.Join(folder, name), To: canaries})
	for _, file := range where.canaryFiles() {
		if Touched(s.Trace(), where.send(s, Linked, "-", path.Join(spelling, name, file))) {
			where.send(s, Absolute, "-", canaries+"/"+file)
			return
		}
	}
}

func proveOption(s *rule.Session, where slot) {
	created, existing := canaries+"/"+canary+scratch.CreatedSuffix, canaries+"/"+canary
	// Options by which common programs write a file, or read one and quote it.
	for variant, payload := range []string{"--output=" + created, "-o" + created, "--pathspec-from-file=" + existing, "--file=" + existing} {
		if Touched(s.Trace(), where.send(s, Option, strconv.Itoa(variant), payload)) {
			where.send(s, NoOption, strconv.Itoa(variant), strings.TrimLeft(payload, "-"))
			return
		}
	}
}

// comments each hold an SQL comment that ends a name, bare or in some quotes, and the same characters in an order
// that makes no comment.
var comments = [][2]string{{"/*zq*/", "/zq**/"}, {`"--zq`, `"-zq-`}, {"'--zq", "'-zq-"}, {"')--zq", "')-zq-"}, {`")--zq`, `")-zq-`},
	{"`--zq", "`-zq-"}, {"]--zq", "]-zq-"}}

// proveSQLName finds a name that is pasted into a statement where no condition can stand, as after FROM or ORDER BY.
func proveSQLName(s *rule.Session, where slot) {
	name := where.ordinary()
	if !where.reads() || name == "" {
		return
	}
	plain := Answer(where.send(s, Plain, "name", name))
	for _, pair := range comments {
		if plain == "" || Answer(where.send(s, Commented, "probe", name+pair[0])) != plain {
			continue
		}
		if Answer(where.send(s, Miscommented, "name", name+pair[1])) != plain {
			where.send(s, Commented, "name", name+pair[0])
			where.send(s, Miscommented, "name", name+pair[1])
		}
		return
	}
}
