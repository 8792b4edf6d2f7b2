package scenario

import "github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"

// Server is what a server says of itself in one revision.
type Server struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Info is all that the server says of itself, its name and version included.
	Info Object `json:"-"`
	// Revision is the one that this description was obtained in, and Revisions all that it agrees to.
	Revision     string   `json:"revision"`
	Revisions    []string `json:"revisions,omitempty"`
	Instructions string   `json:"instructions,omitempty"`
	Capabilities Object   `json:"capabilities"`
	Tools        []Object `json:"tools"`
	Resources    []Object `json:"resources"`
	Templates    []Object `json:"resourceTemplates"`
	Prompts      []Object `json:"prompts"`

	toolsByName map[string]Object
}

// Declares says whether the capability at this path is present, and not null or false.
func (s *Server) Declares(path ...string) bool {
	value := jsonvalue.Get(s.Capabilities, path...)
	return value != nil && value != false
}

// SetTools replaces the tools. Of two with one name, Tool finds the first.
func (s *Server) SetTools(tools []Object) {
	s.Tools, s.toolsByName = tools, make(map[string]Object, len(tools))
	for i := len(tools) - 1; i >= 0; i-- {
		s.toolsByName[jsonvalue.String(tools[i], "name")] = tools[i]
	}
}

// Tool returns the definition of a tool given to SetTools, or nil.
func (s *Server) Tool(name string) Object { return s.toolsByName[name] }
