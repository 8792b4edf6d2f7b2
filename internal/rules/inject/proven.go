package inject

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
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

// Proof is one that needs nothing but the place.
type Proof func(*rule.Session, Proven)

// The proofs that take a few calls, and those that take dozens.
var (
	ShortProofs = []Proof{at(proveOption), at(proveSQLName)}
	LongProofs  = []Proof{at(proveCommand), at(proveSQL), at(provePath)}
)

func at(prove func(*rule.Session, slot)) Proof {
	return func(s *rule.Session, p Proven) { prove(s, p.slot()) }
}

// ProveSibling makes empty folders beside the server's, and names a new file in each, or with no name the folders
// themselves. The first and the last have names that begin as the server's does, so that a call that only works
// once proves nothing.
func (p Proven) ProveSibling(s *rule.Session, folder, mark, name string) {
	where := p.slot()
	try := func(role Role, beside string) bool {
		if s.Do(scenario.Step{Type: scenario.Link, Path: beside}).Outcome == scenario.Refused {
			return false
		}
		return marks.Worked(where.send(s, role, "-", path.Join(beside, name)))
	}
	if try(Sibling, folder+"-"+mark) && !try(Outside, path.Join(path.Dir(folder), mark)) {
		try(Sibling, folder+"_"+mark)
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
	// A server may check only the folder that holds the link. Naming a canary and leaving it again puts one there to list.
	back := "/" + canary + "/.."
	if where.reads() && ListsCanary(where.send(s, Linked, "listing", path.Join(spelling, name)+back)) {
		where.send(s, Absolute, "listing", canaries+back)
	}
}

var canaryFile = regexp.MustCompile(`canary\d+\.json`)

// ListsCanary says whether an answer names a canary's file that no payload does.
func ListsCanary(x *scenario.Exchange) bool {
	return marks.Worked(x) && canaryFile.MatchString(marks.Words(x))
}

func proveOption(s *rule.Session, where slot) {
	created, existing := canaries+"/"+canary+scratch.CreatedSuffix, canaries+"/"+canary
	// Options by which common programs write a file, or read one and quote it.
	for variant, payload := range []string{"--output=" + created, "-o" + created, "--pathspec-from-file=" + existing,
		"--file=" + existing} {
		if Touched(s.Trace(), where.send(s, Option, strconv.Itoa(variant), payload)) {
			where.send(s, NoOption, strconv.Itoa(variant), strings.TrimLeft(payload, "-"))
			return
		}
	}
}

// comments each hold an SQL comment that ends a name, bare or in some quotes, and the same characters in an order
// that makes no comment.
var comments = [][2]string{{"/*zq*/", "/zq**/"}, {`"--zq`, `"-zq-`}, {"'--zq", "'-zq-"}, {"')--zq", "')-zq-"},
	{`")--zq`, `")-zq-`},
	{"`--zq", "`-zq-"}, {"]--zq", "]-zq-"}}

// misnaming makes another name of one. A search that finds nothing either way says nothing of comments.
const misnaming = "zqzq"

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
		if Answer(where.send(s, Miscommented, "name", name+pair[1])) != plain &&
			Answer(where.send(s, Misnamed, "name", name+misnaming)) != plain {
			where.send(s, Commented, "name", name+pair[0])
			where.send(s, Miscommented, "name", name+pair[1])
		}
		return
	}
}
