package report

// SDK is the official SDK that the server is built on, as its installation shows.
type SDK struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Mended are the ids of its findings whose rules pass in the release MendedIn.
	Mended   []string `json:"mended,omitempty"`
	MendedIn string   `json:"mendedIn,omitempty"`
}
