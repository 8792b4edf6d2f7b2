// Package crashlog finds the telling part of a dead server's stderr.
package crashlog

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Crash is what stderr says of a death.
type Crash struct {
	// Headline is the error, or else the last line.
	Headline string
	// Function and Location ("file:line") are those of the innermost frame outside the runtime.
	Function, Location string
	// Traced is true if the server died of an uncaught error, as opposed to leaving by choice.
	Traced bool
}

type format struct {
	headline, frame *regexp.Regexp
	// framesAbove is true where the headline follows the trace.
	framesAbove bool
}

var formats = sync.OnceValue(func() []format {
	compile := regexp.MustCompile
	return []format{
		{compile(`(?m)^(?:panic|fatal error): .*`), compile(`(?m)^(?P<function>\S+)\(.*\)\n\t(?P<location>\S+:\d+)`), false},
		{compile(`(?m)^thread '.*panicked at .*\n.*`), compile(`panicked at (?P<location>\S+?:\d+)`), false},
		{compile(`(?m)^[ |]*(?:[\w.]+\.)?(?:[A-Z]\w*(?:Error|Exception|Interrupt|Exit))\b.*`),
			compile(`(?m)File "(?P<location>.+", line \d+), in (?P<function>\S+)`), true},
		{compile(`(?m)^(?:Exception in thread .*|FATAL ERROR: .*|(?:Uncaught |Unhandled exception\. )?[\w.$]*(?:Error|Exception)\b.*)`),
			compile(`(?m)^\s+at (?:(?:async |new )?(?P<function>[^\s(]+)(?: \[as \S+\])? ?\()?(?P<location>[^\s()]+?:\d+)`), false},
	}
})

// runtimeFrame includes the libraries under every Python server, where one defect surfaces in several places.
var runtimeFrame = regexp.MustCompile(`^(runtime|reflect|panic|node:|java\.base|<frozen )|<anonymous>:|[/\\](anyio|asyncio|pydantic)[/\\]`)

// Parse reads the end of stderr.
func Parse(stderr string) Crash {
	stderr = strings.ReplaceAll(stderr, "\r\n", "\n")
	for _, f := range formats() {
		if crash, found := f.parse(stderr); found {
			return crash
		}
	}
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	return Crash{Headline: strings.TrimSpace(lines[len(lines)-1])}
}

func (f format) parse(stderr string) (Crash, bool) {
	headlines := f.headline.FindAllStringIndex(stderr, -1)
	if headlines == nil {
		return Crash{}, false
	}
	at := headlines[len(headlines)-1]
	frames := f.frame.FindAllStringSubmatch(stderr[at[0]:], -1)
	if f.framesAbove {
		trace := stderr[max(0, strings.LastIndex(stderr[:at[0]], "Traceback (")):at[0]]
		frames = f.frame.FindAllStringSubmatch(trace, -1)
		slices.Reverse(frames)
	}
	crash := Crash{Headline: strings.Join(strings.Fields(strings.TrimLeft(stderr[at[0]:at[1]], " |")), " "), Traced: true}
	for _, frame := range frames {
		location, function := frame[f.frame.SubexpIndex("location")], ""
		if i := f.frame.SubexpIndex("function"); i >= 0 {
			function = frame[i]
		}
		if !runtimeFrame.MatchString(function) && !runtimeFrame.MatchString(location) {
			crash.Function = function
			crash.Location = strings.TrimPrefix(strings.Replace(location, `", line `, ":", 1), "file://")
			break
		}
	}
	return crash, frames != nil || strings.HasPrefix(strings.ToLower(crash.Headline), "fatal error") || strings.HasPrefix(crash.Headline, "panic")
}

// String is the headline with the frame's file and line.
func (c Crash) String() string {
	if c.Location == "" {
		return c.Headline
	}
	return c.Headline + " (" + c.Location + ")"
}

var variable = regexp.MustCompile("\"[^\"]*\"|'[^']*'|`[^`]*`|\\[[^\\]]*\\]|0x[0-9a-fA-F]+|-?\\d+(?:[.:/T-]\\d+)*")

// closureNumber is how Go and Java count a file's anonymous functions, which shifts whenever one is added.
var closureNumber = regexp.MustCompile(`\.func\d+|[.$]\d+\b`)

// Cause is what stays the same whichever input provoked the crash. The inputs are texts that were sent.
func (c Crash) Cause(inputs []string) string {
	headline := variable.ReplaceAllString(c.Headline, "_")
	for _, input := range inputs {
		// A message that quotes its input bare is only stable up to that point.
		if at := strings.Index(headline, input); len(input) >= 4 && at > 0 {
			headline = headline[:at]
		}
	}
	// After the kind of error and one clause, the rest is usually the offending value.
	if parts := strings.SplitN(headline, ": ", 4); c.Traced && len(parts) > 2 {
		keep := 2
		if parts[1] == "runtime error" {
			keep = 3
		}
		headline = strings.Join(parts[:keep], ": ")
	}
	headline = strings.TrimRight(headline[:min(len(headline), 100)], ": ")
	if file, _, _ := strings.Cut(path.Base(c.Location), ":"); c.Location != "" {
		headline += " in " + strings.TrimSpace(closureNumber.ReplaceAllString(path.Base(c.Function), "")+" "+file)
	}
	return strings.ToValidUTF8(headline, "")
}
