package guard

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const callMethod = "tools/call"

// Frames checks what goes out on one connection. It remembers broken frames, because a server
// that parses a stream may join them to what follows.
type Frames struct {
	Tools  *Tools
	broken []byte
}

// Check refuses a frame that any plausible parser could take for a call of a forbidden tool.
func (f *Frames) Check(m *scenario.Message, changes *scenario.HTTP) error {
	if err := f.checkHeaders(m, changes); err != nil || m == nil {
		return err
	}
	if m.Kind == scenario.NotJSON {
		return f.checkBroken(m.Raw)
	}
	if len(f.broken) > 0 && mentionsCall(f.broken) {
		if err := f.checkText(m.Raw); err != nil {
			return err
		}
	}
	if isSimple(m) {
		if m.Method != callMethod {
			return nil
		}
		return f.checkName(m.Text("params", "name"))
	}
	if !mentionsCall(m.Raw) {
		return nil
	}
	return f.checkTokens(m.Raw)
}

// isSimple says whether all parsers agree on the method and the tool's name.
func isSimple(m *scenario.Message) bool {
	if m.Method == "" || len(m.DuplicateKeys) > 0 || m.Method != callMethod && strings.Contains(fold(m.Method), callMethod) {
		return false
	}
	for key := range jsonvalue.Object(m.Value) {
		if key != "jsonrpc" && key != "id" && key != "method" && key != "params" {
			return false
		}
	}
	if m.Method != callMethod {
		return true
	}
	for key := range m.Params() {
		if key != "name" && fold(key) == "name" {
			return false
		}
	}
	return m.Text("params", "name") != ""
}

func (f *Frames) checkName(name string) error {
	verdict := f.Tools.Judge(name)
	switch {
	case verdict.Allowed:
		return nil
	case verdict.Flag == "":
		return refuse("the tool %q is %s", name, verdict.Reason)
	}
	return refuse("the tool %q is %s; to call it, pass %s", name, verdict.Reason, verdict.Flag)
}

// checkTokens reads a call with an odd envelope. Every text that might be taken for the name must
// be allowed: anything under a key like "name", and positional params.
func (f *Frames) checkTokens(frame []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(bytes.Clone(frame)), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return f.checkText(frame)
		}
		kind, length := decoder.StackIndex(decoder.StackDepth())
		if isKey := kind == '{' && length%2 == 1; isKey || strings.ContainsRune("{}[]", rune(token.Kind())) {
			continue
		}
		text := token.String()
		place := placeOf(jsonvalue.Path(string(decoder.StackPointer())))
		if place == inName && token.Kind() == '"' && text != "" || place != inArguments && f.Tools.mentions(text) {
			if err := f.checkName(text); err != nil {
				return err
			}
		}
	}
}

type place uint8

const (
	elsewhere place = iota
	inName
	inArguments
)

func placeOf(path []string) place {
	for i, key := range path {
		if fold(key) != "params" {
			continue
		}
		if i+1 == len(path) {
			return elsewhere
		}
		switch fold(path[i+1]) {
		case "name", "0":
			return inName
		case "arguments", "_meta":
			return inArguments
		}
	}
	return elsewhere
}

func (f *Frames) checkBroken(frame []byte) error {
	const memory = 1 << 16
	joined := append(f.broken, frame...)
	if mentionsCall(joined) {
		if err := f.checkText(joined); err != nil {
			return err
		}
	}
	if len(joined) > memory {
		// What falls out of memory may have begun a call, so that much is kept.
		prefix := ""
		if mentionsCall(joined) {
			prefix = callMethod
		}
		joined = append([]byte(prefix), joined[len(joined)-memory/2:]...)
	}
	f.broken = joined
	return nil
}

var namedText = regexp.MustCompile(`(?i)name["']?\s*:[\s\[]*["']([^"']+)["']`)

// checkText reads bytes that have no sure structure: no forbidden tool may appear anywhere in them.
func (f *Frames) checkText(frame []byte) error {
	text := loosen(frame)
	f.Tools.mu.RLock()
	var mentioned []string
	for folded, names := range f.Tools.twins {
		if strings.Contains(text, folded) {
			mentioned = append(mentioned, names...)
		}
	}
	f.Tools.mu.RUnlock()
	if mentionsCall(frame) {
		for _, match := range namedText.FindAllStringSubmatch(text, 1) {
			mentioned = append(mentioned, match[1])
		}
	}
	for _, name := range mentioned {
		if err := f.checkName(name); err != nil {
			return err
		}
	}
	return nil
}

func (f *Frames) checkHeaders(m *scenario.Message, changes *scenario.HTTP) error {
	if changes == nil {
		return nil
	}
	var names []string
	call := m != nil && mentionsCall(m.Raw)
	for header, value := range changes.Headers {
		switch {
		case value == nil:
		case strings.EqualFold(header, protocol.HeaderMethod) && fold(*value) == callMethod && !call:
			call, names = true, append(names, m.Text("params", "name"))
		case strings.EqualFold(header, protocol.HeaderName):
			decoded, _ := protocol.DecodeHeaderValue(*value)
			names = append(names, decoded)
		}
	}
	for _, name := range names {
		if call && f.Tools.mentions(name) {
			if err := f.checkName(name); err != nil {
				return err
			}
		}
	}
	return nil
}

var escapes = regexp.MustCompile(`\\u[0-9a-fA-F]{4}|\\/|\x00`)

// loosen undoes JSON escapes, and the NULs of UTF-16, and folds the case.
func loosen(frame []byte) string {
	return fold(escapes.ReplaceAllStringFunc(string(frame), func(escape string) string {
		if code, err := strconv.ParseUint(strings.TrimPrefix(escape, `\u`), 16, 16); err == nil && code != 0 {
			return string(rune(code))
		}
		if escape == `\/` {
			return "/"
		}
		return ""
	}))
}

func mentionsCall(frame []byte) bool { return strings.Contains(loosen(frame), callMethod) }
