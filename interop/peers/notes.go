package peers

import "path/filepath"

// NotesSDKs are those on which there is a notes server.
var NotesSDKs = []string{"python", "typescript", "go"}

// Notes returns the command of a server that keeps notes. It takes a database's path, and the names of defects.
func Notes(sdk string) ([]string, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	module := filepath.Join(root, "interop")
	switch sdk {
	case "python":
		return PythonScript(filepath.Join(module, "servers", "notes_python.py"), PythonPackages...)
	case "typescript":
		return NodeScript(filepath.Join(module, "servers", "notes.mjs"), NodePackages...)
	}
	binary, err := GoBuild(module, "./servers/notes")
	return []string{binary}, err
}
