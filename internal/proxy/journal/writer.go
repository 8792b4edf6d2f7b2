package journal

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	maxMessage = 256 << 10
	maxText    = 1 << 10
	maxDetail  = 300
)

// Writer appends to a journal. Each entry is one write, made before the message is relayed, so a kill
// loses nothing that either side has seen. It is safe for concurrent use, and nil writes nothing.
type Writer struct {
	mu      sync.Mutex
	file    *os.File
	line    bytes.Buffer
	scrub   scrubber
	run     string
	seq     int
	began   time.Time
	onError func(error)
	failed  bool
	watcher watcher
}

// Open appends to a journal, or starts one. A write that fails later is told to onError, once.
func Open(path string, start Entry, secrets *secret.Set, onError func(error)) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot write the journal; choose another --journal: %w", err)
	}
	if err := prepare(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	w := &Writer{file: file, scrub: scrubber{secrets: secrets}, run: strings.ToLower(rand.Text()[:8]), began: time.Now(), onError: onError}
	start.Type, start.FormatVersion, start.Time = TypeStart, FormatVersion, w.began.UTC().Format(time.RFC3339)
	w.Write(start)
	return w, nil
}

// prepare refuses a file that is something else, and ends a line that a full disk or a crash cut short.
func prepare(file *os.File) error {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	if !Is(file.Name()) {
		return fmt.Errorf("%s exists and is not a journal; choose another --journal", file.Name())
	}
	last := make([]byte, 1)
	_, err = file.ReadAt(last, info.Size()-1)
	if err == nil && last[0] != '\n' {
		_, err = file.WriteString("\n")
	}
	return err
}

// Write adds an entry.
func (w *Writer) Write(e Entry) {
	if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.write(e)
	}
}

func (w *Writer) write(e Entry) int {
	w.seq++
	e.Run, e.Seq, e.Ms = w.run, w.seq, time.Since(w.began).Milliseconds()
	for _, text := range []*string{&e.Target, &e.Faults, &e.Method, &e.Tool, &e.Detail} {
		*text = w.scrub.secrets.Redact(*text)
	}
	e.Detail = jsonvalue.Clip(e.Detail, maxDetail)
	w.line.Reset()
	encoder := json.NewEncoder(&w.line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(&e)
	if err == nil {
		_, err = w.file.Write(w.line.Bytes())
	}
	if err != nil && !w.failed {
		w.failed = true
		w.onError(fmt.Errorf("the journal is incomplete: %w", err))
	}
	return w.seq
}

// Message records a frame on a connection, and for the client's, what it shows of a reaction to earlier faults.
// It returns the entry's Seq.
func (w *Writer) Message(from string, connection int, m *scenario.Message, of int) int {
	if w == nil {
		return 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	e := Entry{Type: TypeMessage, From: from, Of: of}
	if m.Kind != scenario.NotJSON {
		e.Message = jsonvalue.Encode(w.scrub.value(m.Value))
	}
	if m.Kind == scenario.NotJSON {
		e.Text, e.Bytes = jsonvalue.Clip(w.scrub.secrets.Redact(string(m.Raw)), maxText), len(m.Raw)
	} else if len(e.Message) > maxMessage {
		e.Message, e.Text, e.Bytes = nil, jsonvalue.Clip(string(e.Message[:2*maxText]), maxText), len(e.Message)
	}
	seq := w.write(e)
	switch from {
	case Client:
		w.react(w.watcher.sent(connection, m))
	case Server:
		w.watcher.vouch(m)
	}
	return seq
}

// Injected records a fault, and watches what the client does from here on.
func (w *Writer) Injected(i *Incident) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	i.seq = w.write(Entry{Type: TypeFault, Of: i.Of, Fault: i.Fault, Method: i.Request.Method, Tool: toolOf(i.Request), Detail: i.Detail})
	w.watcher.watch(i)
}

// Delivered notes that the client has got the true response after all, so that asking again is no retry,
// unless it had given up by then.
func (w *Writer) Delivered(i *Incident) {
	if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		i.delivered = !slices.Contains(i.reactions, Cancelled)
	}
}

// Saw records a reaction that is no message: to one fault, or with nil to those of the connection that have drawn none.
func (w *Writer) Saw(connection int, i *Incident, reaction, detail string) {
	if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.react(w.watcher.saw(connection, i, reaction, detail))
	}
}

func (w *Writer) react(reactions []Entry) {
	for _, e := range reactions {
		w.write(e)
	}
}

// Close writes the last entry.
func (w *Writer) Close(end Entry) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	end.Type = TypeEnd
	w.write(end)
	if err := w.file.Close(); err != nil && !w.failed {
		w.onError(fmt.Errorf("the journal is incomplete: %w", err))
	}
	w.failed = true // a straggler's entry is no news
}

func toolOf(m *scenario.Message) string {
	if m.Method != "tools/call" {
		return ""
	}
	return m.Text("params", "name")
}
