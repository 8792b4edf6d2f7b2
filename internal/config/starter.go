package config

import (
	_ "embed"
	"path/filepath"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

//go:embed starter.yaml
var starter string

// Starter is a first config, as JSON or commented YAML according to its name. The server may be left
// out. The schema is the path of the JSON Schema from the config's folder.
func Starter(name, schema string, command []string, url string) ([]byte, error) {
	if strings.EqualFold(filepath.Ext(name), ".json") {
		return jsonvalue.Indent(struct {
			Schema        string   `json:"$schema"`
			FormatVersion int      `json:"formatVersion"`
			Command       []string `json:"command,omitempty"`
			URL           string   `json:"url,omitempty"`
			Profile       string   `json:"profile"`
			FailOn        string   `json:"failOn"`
		}{schema, 1, command, url, "quick", "high"})
	}
	text := "# yaml-language-server: $schema=" + schema + "\n" + starter
	if len(command) > 0 {
		text = strings.Replace(text, "# command: [node, server.js]", "command: "+jsonvalue.Text(command), 1)
	}
	if url != "" {
		text = strings.Replace(text, "# url: http://127.0.0.1:3000/mcp", "url: "+jsonvalue.Text(url), 1)
	}
	return []byte(text), nil
}
