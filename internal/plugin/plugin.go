// Package plugin runs a program that speaks JSON lines, and presents what it supplies as an extension.
package plugin

import (
	"bufio"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/wire/lines"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Version is that of the protocol.
const Version = 1

// DefaultPatience is how long a plugin may take over one request.
const DefaultPatience = 30 * time.Second

// Options say how to run a plugin.
type Options struct {
	// Command is a program with its arguments, or a JavaScript or Python file.
	Command  string
	Patience time.Duration
	// Redact is applied to all that the plugin is told.
	Redact func(string) string
	// OnFailure hears of the first failure. After it, the plugin's parts do nothing.
	OnFailure func(error)
}

// Plugin is a running plugin. It is asked one thing at a time.
type Plugin struct {
	extend.Extension

	ctx     context.Context
	options Options
	process *target.Process
	reader  *bufio.Reader

	mu     sync.Mutex
	lastID int
	err    error
}

var interpreters = map[string]string{".js": "node", ".mjs": "node", ".cjs": "node", ".py": "python3"}

func commandWords(line string) ([]string, error) {
	words := []string{line}
	if _, err := os.Stat(line); err != nil {
		reader := csv.NewReader(strings.NewReader(strings.TrimSpace(line)))
		reader.Comma = ' '
		if words, err = reader.Read(); err != nil {
			return nil, errors.New(`write a program and its arguments, with "double quotes" around any that holds a space`)
		}
		words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	}
	if len(words) == 0 {
		return nil, errors.New("it names no program")
	}
	if interpreter := interpreters[filepath.Ext(words[0])]; interpreter != "" {
		return slices.Insert(words, 0, interpreter), nil
	}
	return words, nil
}

// Start runs a plugin and asks what it supplies. The caller closes it.
func Start(ctx context.Context, options Options) (*Plugin, error) {
	p := &Plugin{ctx: ctx, options: options}
	words, err := commandWords(options.Command)
	if err == nil {
		p.process, err = target.Start(ctx, target.Spec{Command: words, InheritEnv: true}, io.Discard)
	}
	if err != nil {
		return nil, p.Named(err)
	}
	p.reader = bufio.NewReader(p.process.Stdout)
	var supplied manifest
	err = p.call("describe", scenario.Object{"protocolVersion": Version}, &supplied)
	if err == nil && supplied.ProtocolVersion != Version {
		err = p.Named(fmt.Errorf("it speaks protocolVersion %d, and this Shakedown speaks %d", supplied.ProtocolVersion, Version))
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	p.Extension = p.adapt(supplied)
	return p, nil
}

// Close ends the plugin and all that it started.
func (p *Plugin) Close() { p.process.Stop() }

// Named says which plugin an error is about. It keeps only the text, so that it is never taken for the server's failure.
func (p *Plugin) Named(err error) error {
	return fmt.Errorf("plugin %q: %s", p.options.Command, err.Error())
}

// fail records a failure, unless it only follows from the end of the run. The lock is held.
func (p *Plugin) fail(err error) error {
	if p.err == nil {
		p.err = p.Named(err)
		if p.ctx.Err() == nil {
			p.options.OnFailure(p.err)
		}
	}
	return p.err
}

// reject fails the plugin for an answer that makes no sense.
func (p *Plugin) reject(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.fail(fmt.Errorf(format, args...))
}

func (p *Plugin) call(method string, params scenario.Object, result any) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err != nil {
		return p.err
	}
	p.lastID++
	request, err := json.Marshal(scenario.Object{"id": p.lastID, "method": method, "params": params})
	if err != nil {
		return p.fail(err)
	}
	// Ending the process is what breaks off a write or a read that is stuck.
	watch := time.AfterFunc(p.options.Patience, p.Close)
	_, _ = io.WriteString(p.process.Stdin, p.options.Redact(string(request))+"\n") // if it has gone, the read says so
	line, err := lines.Read(p.reader, transport.DefaultMaxFrame)
	switch late := !watch.Stop(); {
	case late:
		err = fmt.Errorf("it did not answer %s within %s", method, p.options.Patience)
	case errors.Is(err, io.EOF) && len(line) == 0:
		p.Close()
		err = &target.UnavailableError{Reason: fmt.Sprintf("it ended (%s) before it answered %s", p.process.Exit(0).Status, method), Stderr: p.process.Stderr()}
	case err == nil || errors.Is(err, io.EOF):
		err = p.decode(method, line, result)
	}
	if err != nil {
		return p.fail(err)
	}
	return nil
}

func (p *Plugin) decode(method string, line []byte, result any) error {
	var response struct {
		ID     int
		Result json.RawMessage
		Error  string
	}
	err := json.Unmarshal(line, &response)
	empty := response.Result == nil && response.Error == ""
	switch {
	case err != nil || response.ID != p.lastID || empty:
		return fmt.Errorf(`it answered %s with %q; write {"id":%d,"result":…} on one line, and logs to stderr`, method, jsonvalue.Clip(string(line), 200), p.lastID)
	case response.Error != "":
		return fmt.Errorf("%s failed: %s", method, response.Error)
	}
	decoder := json.NewDecoder(strings.NewReader(string(response.Result)))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(result); err != nil {
		return fmt.Errorf("its answer to %s does not fit the protocol: %w", method, err)
	}
	return nil
}
