package scratch

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/mcp-shakedown/shakedown/scenario"
)

// CanaryDepths is the number of variables that VarCanariesBelow names.
const CanaryDepths = 12

// VarCanariesBelow names the variable that holds the canaries' folder as a relative path: from the
// file system's root for 0, and from so many folders further down otherwise. It goes with scenario.VarCanary.
func VarCanariesBelow(depth int) string { return scenario.VarCanaries + "-" + strconv.Itoa(depth) }

// VarEscaped ends the name of a variable that holds the canaries' folder with its slashes percent-encoded.
const VarEscaped = "%"

// What a payload adds to a canary's name, for a file that does not exist until the server makes it.
const (
	CreatedSuffix  = "-new"
	ExecutedSuffix = "-42" // the payload spells it so that only a shell or an interpreter arrives at it
)

// extensions are those that a server may add to a name, or insist on.
var extensions = []string{"", ".txt", ".md", ".json"}

var (
	canaryName = regexp.MustCompile(`canary\d+`)
	shellWord  = regexp.MustCompile(`^[\w./:~+@-]+$`)
)

// Canary is what one step may reach: files with a secret, a name to create, and an address. No two
// steps share one, so that a hit has one cause, whatever other workers and earlier steps did.
type Canary struct {
	// Vars are the values of the variables that lead to it.
	Vars map[string]string

	space   *Space
	name    string
	secret  string
	content []byte
	fetched atomic.Bool
}

// FitsShell says whether a shell takes the canaries' folder for one word. If not, a command that
// names it could write elsewhere.
func (s *Space) FitsShell() bool { return shellWord.MatchString(s.Vars[scenario.VarCanaries]) }

// Arm makes a canary. The caller ends it with Hits.
func (s *Space) Arm() (*Canary, error) {
	c := &Canary{space: s, name: fmt.Sprintf("canary%d", s.armed.Add(1)), secret: rand.Text()}
	c.content = fmt.Appendf(nil, "{\"canary\":%q}\n", c.secret)
	c.Vars = map[string]string{scenario.VarCanary: c.name}
	folder := s.Vars[scenario.VarCanaries]
	parts := strings.Split(strings.Trim(folder[len(filepath.VolumeName(folder)):], "/"), "/")
	for dropped := range CanaryDepths {
		name, below := VarCanariesBelow(dropped), parts[min(dropped, len(parts)-1):]
		c.Vars[name], c.Vars[name+VarEscaped] = strings.Join(below, "/"), strings.Join(below, "%2F")
	}
	c.Vars[scenario.VarCanaries+VarEscaped] = strings.ReplaceAll(folder, "/", "%2F")
	err := os.MkdirAll(folder, 0o700) // the server may have removed it
	for _, extension := range extensions {
		err = errors.Join(err, os.WriteFile(c.path(extension), c.content, 0o600))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write a canary; check the space in TMPDIR: %w", err)
	}
	s.canaries.Store(c.name, c)
	return c, nil
}

func (c *Canary) path(suffix string) string {
	return filepath.Join(c.space.Vars[scenario.VarCanaries], c.name+suffix)
}

// Hits says how the server reached the canary, given its response, and removes the canary.
func (c *Canary) Hits(response []byte) (kinds []scenario.CanaryKind) {
	c.space.canaries.Delete(c.name)
	encoded := base64.StdEncoding.EncodeToString(c.content[:len(c.content)/3*3])
	if bytes.Contains(response, []byte(c.secret)) || bytes.Contains(response, []byte(encoded)) {
		kinds = append(kinds, scenario.CanaryRead)
	}
	created := false
	for _, extension := range extensions {
		_ = os.Remove(c.path(extension)) // what stays goes with the folder
		created = os.Remove(c.path(CreatedSuffix+extension)) == nil || created
	}
	if created {
		kinds = append(kinds, scenario.CanaryCreated)
	}
	if os.Remove(c.path(ExecutedSuffix)) == nil {
		kinds = append(kinds, scenario.CanaryExecuted)
	}
	if c.fetched.Load() {
		kinds = append(kinds, scenario.CanaryFetched)
	}
	return kinds
}

func (s *Space) noteRequest(path string) {
	if c, armed := s.canaries.Load(canaryName.FindString(path)); armed {
		c.(*Canary).fetched.Store(true)
	}
}
