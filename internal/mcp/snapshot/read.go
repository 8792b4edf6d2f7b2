package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// kinds holds the type of each key of the file.
var kinds = map[string]textfile.Kind{
	"$schema":           textfile.String,
	"formatVersion":     textfile.Number,
	"name":              textfile.String,
	"version":           textfile.String,
	"revision":          textfile.String,
	"instructions":      textfile.String,
	"capabilities":      textfile.Map,
	"tools":             textfile.List,
	"toolsOnFirstPage":  textfile.Number,
	"resources":         textfile.List,
	"resourceTemplates": textfile.List,
	"prompts":           textfile.List,
}

// Read reads a snapshot's file.
func Read(path string) (*Snapshot, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is Read for text that is already read.
func Parse(path string, data []byte) (*Snapshot, error) {
	root, err := textfile.ParseTree(path, data)
	if err != nil {
		return nil, err
	}
	if err := checkTop(root); err != nil {
		return nil, err
	}
	value := root.Value()
	server := &scenario.Server{
		Name:         jsonvalue.String(value, "name"),
		Version:      jsonvalue.String(value, "version"),
		Revision:     jsonvalue.String(value, "revision"),
		Instructions: jsonvalue.String(value, "instructions"),
		Capabilities: jsonvalue.Object(value, "capabilities"),
	}
	var errs [4]error
	server.Tools, errs[0] = definitions(root.Get("tools"), "tool", "name")
	server.Resources, errs[1] = definitions(root.Get("resources"), "resource", "uri")
	server.Templates, errs[2] = definitions(root.Get("resourceTemplates"), "resource template", "uriTemplate")
	server.Prompts, errs[3] = definitions(root.Get("prompts"), "prompt", "name")
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	s := Of(server)
	s.FirstPage, _ = jsonvalue.Int(value, "toolsOnFirstPage")
	return s, nil
}

func checkTop(root *textfile.Node) error {
	const remedy = "write one with: shakedown snapshot --out FILE -- COMMAND"
	if root.Kind != textfile.Map {
		return root.Errorf("this is not a snapshot; %s", remedy)
	}
	if err := root.Get("formatVersion").CheckVersion(FormatVersion); err != nil {
		return err
	}
	if err := root.CheckKeys(slices.Sorted(maps.Keys(kinds))...); err != nil {
		return err
	}
	for _, key := range []string{"formatVersion", "tools"} {
		if root.Get(key).Absent() {
			return root.Errorf("a snapshot needs %q; %s", key, remedy)
		}
	}
	for _, member := range root.Members {
		if member.Value.Absent() || member.Key == "formatVersion" {
			continue
		}
		if err := member.Value.Expect(member.Key, kinds[member.Key]); err != nil {
			return err
		}
	}
	revision := root.Get("revision")
	if revision.Absent() || revision.Text == "" {
		return nil
	}
	// Revisions are ordered as text, and a later Shakedown may know more of them.
	if _, err := time.Parse(time.DateOnly, revision.Text); err != nil {
		return revision.Errorf("revision must be written like 2025-11-25, not %q", revision.Text)
	}
	return nil
}

// definitions checks only what names a definition. The rest is the server's own, right or wrong.
func definitions(list *textfile.Node, noun, key string) (all []scenario.Object, err error) {
	if list.Absent() {
		return nil, nil
	}
	for _, item := range list.Items {
		if err := item.Expect("a "+noun, textfile.Map); err != nil {
			return nil, err
		}
		definition := jsonvalue.Object(item.Value())
		for _, needed := range []string{key, "inputSchema"} {
			near := textfile.Suggest(needed, jsonvalue.Keys(definition))
			if item.Get(needed) == nil && near != "" && near != "outputSchema" {
				return nil, item.Get(near).Errorf("unknown key %q; did you mean %q?", near, needed)
			}
		}
		if item.Get(key) == nil {
			return nil, item.Errorf("a %s needs %q", noun, key)
		}
		if err := item.Get(key).Expect(key, textfile.String); err != nil {
			return nil, err
		}
		all = append(all, definition)
	}
	return all, nil
}
