// Command defects scores Shakedown on real defects in released servers. Each server gets one ordinary
// run that knows nothing of its defect. A defect counts when a finding matches it, and its reproducer
// fails on that server and passes on the fixed release, if there is one.
//
//	go run ./defects [-quick] [-rivals DIR] [DEFECT_ID...]
package main

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/bench/internal/recipe"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

const runLimit = 6 * time.Minute

var (
	quick  = flag.Bool("quick", false, "use the quick profile, not the standard one")
	rivals = flag.String("rivals", "", "instead, run mcp-fuzzer and the official conformance suite, and keep their output in this folder")
)

// defect is an entry of defects.json. Rule, Shows and Sends are patterns for the finding's rule, its
// JSON and a message of its reproducer. Without a Rule the server cannot start, and the error must match Shows.
type defect struct{ ID, Target, Fixed, Rule, Shows, Sends string }

type server struct {
	recipe.Server
	// OverHTTP are the arguments that make a stdio server serve HTTP, for the suite that needs it.
	OverHTTP []string
}

type benchmark struct {
	shakedown, sources string
	servers            []*server
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := score(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func score(ids []string) error {
	root, err := peers.Root()
	here := filepath.Join(root, "bench", "defects")
	b := &benchmark{sources: filepath.Join(here, "testdata")}
	var defects []defect
	if err = errors.Join(err, recipe.ReadJSON(filepath.Join(here, "servers.json"), &b.servers), recipe.ReadJSON(filepath.Join(here, "defects.json"), &defects)); err != nil {
		return err
	}
	if b.shakedown, err = peers.Shakedown(); err != nil {
		return err
	}
	defects = slices.DeleteFunc(defects, func(d defect) bool { return len(ids) > 0 && !slices.Contains(ids, d.ID) })
	found := 0
	for _, s := range b.servers {
		own := slices.DeleteFunc(slices.Clone(defects), func(d defect) bool { return d.Target != s.Name })
		if len(own) == 0 {
			continue
		}
		n, err := 0, s.Install(b.sources)
		if err == nil && *rivals != "" {
			err = runRivals(s)
		} else if err == nil {
			n, err = b.test(s, own)
		}
		if found += n; err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	if *rivals != "" {
		return nil
	}
	if fmt.Printf("%d of %d defects found\n", found, len(defects)); found < len(defects) {
		return errors.New("some were missed")
	}
	return nil
}

func (b *benchmark) test(s *server, defects []defect) (found int, err error) {
	jail, err := peers.NewJail()
	if err != nil {
		return 0, err
	}
	defer func() { _ = jail.Close() }()
	profile := map[bool]string{true: "quick", false: "standard"}[*quick]
	run, err := jail.Run(runLimit, append([]string{b.shakedown, "run", "--profile", profile, "--seed", "1", "--report-dir", "report"}, s.TargetFlags(jail)...)...)
	if err != nil {
		return 0, err
	}
	findings, _ := recipe.Findings(filepath.Join(jail.Dir, "report")) // a server that cannot start has none
	for _, d := range defects {
		detected := run.Code == 3 && regexp.MustCompile(d.Shows).MatchString(run.Stderr)
		if d.Rule != "" {
			detected = slices.ContainsFunc(findings, func(f recipe.Finding) bool { return b.proves(jail, d, f) })
		}
		if detected {
			found++
		}
		fmt.Println(map[bool]string{true: "found ", false: "MISSED"}[detected], d.ID)
	}
	return found, nil
}

func (b *benchmark) proves(jail *peers.Jail, d defect, f recipe.Finding) bool {
	reproducer := filepath.Join(jail.Dir, "report", f.Reproducer)
	if !regexp.MustCompile("^(?:"+d.Rule+")").MatchString(f.RuleID) || !regexp.MustCompile(d.Shows).MatchString(fmt.Sprint(f)) ||
		d.Sends != "" && !slices.ContainsFunc(sent(reproducer), regexp.MustCompile(d.Sends).MatchString) {
		return false
	}
	for _, s := range b.servers {
		want, concerned := map[string]int{d.Target: 1, d.Fixed: 0}[s.Name]
		if !concerned {
			continue
		}
		code, err := 0, s.Install(b.sources)
		if err == nil {
			code, err = s.Replay(jail, b.shakedown, reproducer)
		}
		if err != nil || code != want {
			log.Printf("%s on %s: exit %d, want %d (%v)", f.RuleID, s.Name, code, want, err)
			return false
		}
	}
	return true
}

// sent returns what each step of a reproducer puts on the wire.
func sent(path string) (frames []string) {
	var file struct {
		Scenario struct {
			Steps []struct {
				Message     json.RawMessage
				BytesBase64 string
			}
		}
	}
	_ = recipe.ReadJSON(path, &file) // one that cannot be read sends nothing, and so proves nothing
	for _, step := range file.Scenario.Steps {
		raw, _ := base64.StdEncoding.DecodeString(step.BytesBase64)
		compact, _ := json.Marshal(step.Message)
		frames = append(frames, string(raw), string(compact))
	}
	return frames
}
