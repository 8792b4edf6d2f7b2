package peers

import "path/filepath"

// CoverageProviders are those for which there is a quote server.
var CoverageProviders = []string{"node-v8", "go-cover"}

// Quote returns the command of a server, fit for a coverage provider, whose one tool has deeply nested branches.
func Quote(provider string) ([]string, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	module := filepath.Join(root, "interop")
	if provider == "node-v8" {
		return NodeScript(filepath.Join(module, "servers", "quote.mjs"), NodePackages...)
	}
	binary, err := GoBuild(module, "./servers/quote", "-cover")
	return []string{binary}, err
}
