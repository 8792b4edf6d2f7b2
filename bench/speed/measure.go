package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/bench/internal/must"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

// padding is what no contestant gets credit for: fences and handshakes.
var padding = []string{"ping", "server/discover", "initialize", "notifications/initialized"}

// sample is one contestant's turn.
type sample struct {
	Seconds, FirstFinding float64
	PeakMB                int
	Stdout                string
	// Sizes are those of the server's count file, second by second.
	Sizes              []int
	messages, distinct int
	// usual is the median of the messages in each second, which leaves out the seconds spent on starts.
	usual float64
}

func (s sample) rate() float64         { return float64(s.messages) / s.Seconds }
func (s sample) distinctRate() float64 { return float64(s.distinct) / s.Seconds }

// watch runs inside the jail: it times a command, and notes its first finding and its own peak memory.
func watch(command []string) error {
	var stdout strings.Builder
	contestant := exec.Command(command[0], command[1:]...)
	contestant.Stdout = &stdout
	stderr, err := contestant.StderrPipe()
	began := time.Now()
	if err == nil {
		err = contestant.Start()
	}
	if err != nil {
		return err
	}
	var s sample
	done := make(chan float64)
	go func() {
		first := 0.0
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			if first == 0 && strings.HasPrefix(lines.Text(), "found ") {
				first = time.Since(began).Seconds()
			}
		}
		done <- first
	}()
	for tick, second := time.Tick(20*time.Millisecond), time.Tick(time.Second); s.Seconds == 0; {
		select {
		case <-second:
			if counts, err := os.Stat(os.Getenv("COUNT_FILE")); err == nil {
				s.Sizes = append(s.Sizes, int(counts.Size()))
			}
		case s.FirstFinding = <-done:
			s.Seconds = time.Since(began).Seconds()
		case <-tick:
			s.PeakMB = max(s.PeakMB, peakMB(contestant.Process.Pid))
		}
	}
	_ = contestant.Wait() // findings give exit 1
	s.Stdout = stdout.String()
	return json.NewEncoder(os.Stdout).Encode(s)
}

// peakMB reads the process's own high-water mark; its resource usage would include the server's.
func peakMB(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	kilobytes, _ := strconv.Atoi(append(strings.Fields(rest), "")[0])
	return kilobytes >> 10
}

// measure gives a command its turn in a fresh jail. With a server, that is started first, for the command to attach to.
func (b *bench) measure(env, server []string, command ...string) sample {
	jail := must.Get(peers.NewJail())
	defer func() { _ = jail.Close() }()
	countFile := filepath.Join(jail.Dir, "counts")
	jail.Env = append(env[:len(env):len(env)], "COUNT_FILE="+countFile)
	words := append([]string{b.self, "watch"}, command...)
	if server != nil {
		words = append([]string{"sh", "-c", strings.Join(server, " ") + " >/dev/null 2>&1 & " + b.self + ` await && exec "$@"`, "sh"}, words...)
	}
	result := must.Get(jail.Run(10*time.Minute, words...))
	var s sample
	if err := json.Unmarshal([]byte(result.Stdout), &s); err != nil {
		must.Get(0, fmt.Errorf("%v: %s", command, result.Stderr))
	}
	counts, _ := os.ReadFile(countFile) // absent for a server that does not count
	valid, bySecond, offset := map[string]bool{}, make([]int, len(s.Sizes)+1), 0
	for line := range strings.Lines(string(counts)) {
		if offset += len(line); strings.HasPrefix(line, "valid ") {
			valid[line] = true
		} else if !slices.Contains(padding, strings.TrimSpace(line)) {
			second, _ := slices.BinarySearch(s.Sizes, offset)
			s.messages++
			bySecond[second]++
		}
	}
	slices.Sort(bySecond[:len(s.Sizes)])
	s.distinct, s.usual = len(valid), float64(bySecond[len(s.Sizes)/2])
	return s
}
