package recipe

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

const runLimit = 6 * time.Minute

// watched runs a command, then lists what is still alive in the jail beside the shell and its timeout.
const watched = `"$@"; code=$?; sleep 0.2
for p in /proc/[0-9]*; do
  case ${p#/proc/} in 1|$$) ;; *) grep -qs '^State:.[RSD]' $p/status && tr '\0' ' ' <$p/cmdline && echo ;; esac
done >left-running; exit $code`

// Examination gives each of many servers one default run, and replays its findings.
type Examination struct {
	// Out keeps each server's report, in a folder of its name.
	Out string
	// Binary is the program under test; by default this checkout is built.
	Binary string
	// Earlier, if set, is another program, which gets each server right after Binary.
	Earlier                          string
	Jobs                             int
	InstallOnly, NoReplay, TableOnly bool
}

// Outcome is what an examination learned of one server, beyond its report.
type Outcome struct {
	Exit        int
	Seconds     float64
	LeftRunning string
	NotReplayed []string
}

// ExaminationFlags declares the flags of a command that examines servers.
func ExaminationFlags(command string) *Examination {
	e := &Examination{}
	flag.StringVar(&e.Out, "out", filepath.Join(os.TempDir(), "shakedown-"+command), "keep each server's report in this folder")
	flag.StringVar(&e.Binary, "binary", "", "test with this program, and not with a build of the checkout")
	flag.IntVar(&e.Jobs, "jobs", 1, "servers to test at once")
	flag.BoolVar(&e.InstallOnly, "install", false, "install the servers, and test none")
	flag.BoolVar(&e.NoReplay, "no-replay", false, "do not replay the reproducers")
	flag.BoolVar(&e.TableOnly, "table", false, "print the table of the reports already in -out")
	return e
}

// Run installs and tests servers. Sources is the folder that holds each one's Source.
func (e *Examination) Run(servers []*Server, sources string) (err error) {
	if e.TableOnly {
		return nil
	}
	if e.Binary == "" && !e.InstallOnly {
		if e.Binary, err = peers.Shakedown(); err != nil {
			return err
		}
	}
	failures, slots := make([]error, len(servers)), make(chan struct{}, e.Jobs)
	var running sync.WaitGroup
	for i, server := range servers {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			err := server.Install(sources)
			if err == nil && !e.InstallOnly {
				err = e.test(server)
			}
			if err == nil && !e.InstallOnly && e.Earlier != "" {
				err = e.OfEarlier().test(server)
			}
			if err != nil {
				failures[i] = fmt.Errorf("%s: %w", server.Name, err)
			}
		})
	}
	running.Wait()
	return errors.Join(failures...)
}

// OfEarlier returns the examination by the earlier program.
func (e *Examination) OfEarlier() *Examination {
	return &Examination{Out: filepath.Join(e.Out, "earlier"), Binary: e.Earlier, NoReplay: true}
}

func (e *Examination) test(server *Server) error {
	jail, err := peers.NewJail()
	if err != nil {
		return err
	}
	defer func() { _ = jail.Close() }()
	if err := server.Prepare(jail); err != nil {
		return err
	}
	command := []string{"sh", "-c", watched, "sh", e.Binary, "run", "--seed", "1", "--report-dir", "report"}
	result, err := jail.Run(runLimit, slices.Concat(command, server.TargetFlags(jail))...)
	if err != nil {
		return err
	}
	report, kept := filepath.Join(jail.Dir, "report"), filepath.Join(e.Out, server.Name)
	left, _ := os.ReadFile(filepath.Join(jail.Dir, "left-running")) // absent only if the run was killed, which Exit shows
	outcome := Outcome{Exit: result.Code, Seconds: result.Took.Seconds(), LeftRunning: strings.TrimSpace(string(left))}
	findings, _ := Findings(report) // absent if the server would not start, which Exit shows
	for _, f := range findings {
		if e.NoReplay {
			break
		}
		code, err := server.Replay(jail, e.Binary, filepath.Join(report, f.Reproducer))
		if err != nil || code != 1 {
			outcome.NotReplayed = append(outcome.NotReplayed, f.RuleID+" "+f.ID)
		}
	}
	log.Printf("%-20s exit %d in %3.0f s, %d findings; not replayed: %v; left running: %q",
		server.Name, outcome.Exit, outcome.Seconds, len(findings), outcome.NotReplayed, outcome.LeftRunning)
	summary, err := json.Marshal(outcome)
	return errors.Join(err, os.RemoveAll(kept), os.MkdirAll(report, 0o755), os.CopyFS(kept, os.DirFS(report)),
		os.WriteFile(filepath.Join(kept, "output.txt"), []byte(result.Stdout+result.Stderr), 0o644),
		os.WriteFile(filepath.Join(kept, "outcome.json"), summary, 0o644))
}

// Read returns what is kept of a server, and reads its run.json into run.
func (e *Examination) Read(server *Server, run any) (findings []Finding, outcome Outcome, err error) {
	dir := filepath.Join(e.Out, server.Name)
	findings, err = Findings(dir)
	err = errors.Join(err, ReadJSON(filepath.Join(dir, "run.json"), run), ReadJSON(filepath.Join(dir, "outcome.json"), &outcome))
	return findings, outcome, err
}
