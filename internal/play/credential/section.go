package credential

import (
	"maps"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// readAuthFile reads a file of credentials, or the auth section of an mcp-fuzzer config.
func readAuthFile(path string, into *authFile) error {
	tree, err := textfile.ReadTree(path)
	if err != nil {
		return err
	}
	section := tree.Get("auth")
	if section == nil {
		return textfile.ReadJSON(path, into, true)
	}
	if err := section.Expect("auth", textfile.Map); err != nil {
		return err
	}
	value := section.Value()
	// There the providers may be a list of {id, type, config}, in which api_key is also spelled key.
	if list := section.Get("providers"); list != nil && list.Kind == textfile.List {
		providers := map[string]any{}
		for _, item := range list.Items {
			if err := item.CheckKeys("id", "type", "config"); err != nil {
				return err
			}
			if !item.Get("id").Scalar() {
				return item.Errorf("this provider has no id")
			}
			provider := map[string]any{"type": item.Get("type").Value()}
			maps.Copy(provider, jsonvalue.Object(item.Get("config").Value()))
			if key, set := provider["key"]; set {
				provider["api_key"] = key
				delete(provider, "key")
			}
			providers[item.Get("id").Text] = provider
		}
		value = jsonvalue.With(value, []string{"providers"}, providers)
	}
	if err := textfile.DecodeJSON("auth", jsonvalue.Encode(value), into, true); err != nil {
		return section.Errorf("%w", err)
	}
	return nil
}
