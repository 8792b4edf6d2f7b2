package command

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/source/typed"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const maxTypedJSON = 64 << 20

// typedRequest is what was typed after call. It has either words or arguments.
type typedRequest struct {
	method, name string
	words        []string
	arguments    scenario.Object
}

// readRequest reads all that can be read without the server, so that a slip costs no start.
func (a *app) readRequest(words []string, flags *callFlags) (*typedRequest, error) {
	r := &typedRequest{method: "prompts/get", name: flags.prompt, words: words}
	switch {
	case flags.resource != "" && len(words) > 0:
		return nil, fmt.Errorf("unexpected argument %q; a resource takes none", words[0])
	case flags.resource != "":
		r.method, r.name = "resources/read", flags.resource
	case flags.prompt == "" && len(words) == 0:
		return nil, errors.New("name a tool, as in: shakedown call search query=oslo -- node server.js; " +
			"shakedown inspect lists them")
	case flags.prompt == "":
		r.method, r.name, r.words = "tools/call", words[0], words[1:]
	}
	if len(r.words) != 1 {
		return r, nil
	}
	var data []byte
	var err error
	source := "arguments"
	switch word := r.words[0]; {
	case word == "-":
		data, err = io.ReadAll(io.LimitReader(a.stdin, maxTypedJSON))
		source, data = "stdin", textfile.Normalize(data)
	case strings.HasPrefix(word, "@") && !strings.Contains(word, "="):
		source = word[1:]
		data, err = textfile.Read(source)
	case strings.HasPrefix(strings.TrimSpace(word), "{"):
		data = []byte(word)
	default:
		return r, nil
	}
	if err == nil {
		r.arguments, err = parseArguments(source, data)
	}
	return r, err
}

func parseArguments(source string, data []byte) (scenario.Object, error) {
	tree, err := textfile.ParseTree(source, data)
	if err == nil {
		err = tree.Expect("the arguments", textfile.Map)
	}
	if err != nil {
		return nil, err
	}
	return jsonvalue.Object(tree.Value()), nil
}

// params types and checks the request by what the server lists.
func (r *typedRequest) params(trace *scenario.Trace, server *scenario.Server, unchecked bool) (scenario.Object, error) {
	if r.method == "resources/read" {
		return scenario.Object{"uri": r.name}, nil
	}
	noun, listing, listed, schemaOf := "tool", protocol.Tools, server.Tools, toolinfo.InputSchema
	if r.method == "prompts/get" {
		noun, listing, listed, schemaOf = "prompt", protocol.Prompts, server.Prompts, toolinfo.PromptSchema
	}
	var names []string
	for _, definition := range listed {
		names = append(names, toolinfo.Name(definition))
	}
	var input scenario.Object
	if at := slices.Index(names, r.name); at >= 0 {
		input = schemaOf(listed[at])
	} else if !unchecked {
		return nil, cmp.Or(rig.ListError(trace, server, listing), textfile.Unknown(noun, r.name, names))
	}
	arguments, err := r.arguments, error(nil)
	if arguments == nil {
		arguments, err = typed.Parse(input, r.words)
	}
	if err == nil && !unchecked {
		err = typed.Check(input, arguments)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n  %s", err, typed.Signature(r.name, input))
	}
	return scenario.Object{"name": r.name, "arguments": arguments}, nil
}

// nearResource returns the listed URI that an unlisted one may have meant. It is sent all the same, since a
// server need not list all that it has.
func (r *typedRequest) nearResource(server *scenario.Server) string {
	var listed []string
	for _, resource := range server.Resources {
		listed = append(listed, jsonvalue.String(resource, "uri"))
	}
	if r.method != "resources/read" || slices.Contains(listed, r.name) {
		return ""
	}
	return textfile.Suggest(r.name, listed)
}

// mediaExtensions holds the extension of each common type. Any other is saved as .bin.
var mediaExtensions = map[string]string{
	"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp",
	"image/svg+xml": ".svg", "audio/wav": ".wav", "audio/mpeg": ".mp3", "audio/ogg": ".ogg", "application/pdf": ".pdf",
	"application/json": ".json", "application/gzip": ".gz", "application/zip": ".zip", "text/plain": ".txt",
}

// saveMedia names the file by its content, so that nothing that the server says becomes a path.
func saveMedia(dir, mediaType, encoded string) string {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return "not saved, as it is not base64"
	}
	if _, err := os.Stat(dir); err != nil {
		_ = writeFile(filepath.Join(dir, ".gitignore"), "*\n") // if this fails, so does the next
	}
	path := filepath.Join(dir, fmt.Sprintf("%.6x%s", sha256.Sum256(data), cmp.Or(mediaExtensions[mediaType], ".bin")))
	if err := writeFile(path, string(data)); err != nil {
		return "not saved: " + err.Error()
	}
	return render.Count(len(data), "byte") + " in " + path
}
