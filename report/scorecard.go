package report

import "github.com/mcp-shakedown/shakedown/scenario"

// Scorecard says how well a server lets a client notice that something went wrong. It is no verdict.
// Its keys are in snake case, as mcp-drill's are. Rates run from 0 to 1, and are nil where undefined.
type Scorecard struct {
	FormatVersion   int             `json:"format_version"`
	Name            string          `json:"name"`
	Command         []string        `json:"command"`
	Transport       string          `json:"transport"`
	HandshakeOK     bool            `json:"handshake_ok"`
	ServerInfo      scenario.Object `json:"server_info"`
	ProtocolVersion *string         `json:"protocol_version"`

	Tools                 int      `json:"n_tools"`
	ToolsWithOutputSchema int      `json:"tools_with_output_schema"`
	OutputSchemaCoverage  *float64 `json:"output_schema_coverage"`
	// A schema is enforceable if it rejects some well-typed wrong value, and vacuous otherwise.
	Enforceable int `json:"enforceable_output_schemas"`
	Vacuous     int `json:"vacuous_output_schemas"`
	// EnforceableRate is over all tools, and CorruptionAcceptanceRate over those with a schema.
	EnforceableRate          *float64 `json:"enforceable_rate"`
	CorruptionAcceptanceRate *float64 `json:"corruption_acceptance_rate"`
	FastMCPWrappedTools      int      `json:"fastmcp_wrapped_tools"`

	// ErrorHandlingScore is the share of the probes, skipped ones aside, that were handled.
	ErrorHandlingScore *float64    `json:"error_handling_score"`
	Probes             ErrorProbes `json:"probes"`

	Notes               []string `json:"notes"`
	JSONSchemaAvailable bool     `json:"jsonschema_available"`
	ToolVersion         string   `json:"tool_version"`

	// Outputs has one entry for each tool, in the server's order.
	Outputs       []OutputScore `json:"outputs"`
	ToolListBytes int           `json:"tool_list_bytes"`
	Advice        []Advice      `json:"advice"`
}

// ErrorProbes says how the server met three requests that it cannot fulfil.
type ErrorProbes struct {
	UnknownMethod       Handling `json:"unknown_method"`
	UnknownTool         Handling `json:"unknown_tool"`
	MissingRequiredArgs Handling `json:"missing_required_args"`
}

// Handling is how a server met a request that it cannot fulfil.
type Handling string

// The ways of meeting such a request.
const (
	HandlingRPCError   Handling = "jsonrpc_error"
	HandlingToolError  Handling = "tool_error"
	HandlingAccepted   Handling = "accepted"
	HandlingTimeout    Handling = "timeout"
	HandlingCrash      Handling = "crash"
	HandlingUnexpected Handling = "unexpected"
	HandlingSkipped    Handling = "skipped"
)

// Handled says whether the client was told of its mistake.
func (h Handling) Handled() bool { return h == HandlingRPCError || h == HandlingToolError }

// OutputScore is how much one tool's outputSchema protects a client.
type OutputScore struct {
	Tool        string `json:"tool"`
	HasSchema   bool   `json:"has_schema"`
	Enforceable bool   `json:"enforceable"`
	// Fields counts the schema's leaves, and TightShare is the part that would reject a well-typed wrong value.
	Fields     int      `json:"fields"`
	TightShare *float64 `json:"tight_share"`
	// Loose names the other leaves, like "items[].name".
	Loose []string `json:"loose_fields"`
	// Suggested is a tighter schema that accepts each of the outputs seen, if they show one.
	OutputsSeen int             `json:"outputs_seen"`
	Suggested   scenario.Object `json:"suggested_schema,omitempty"`
}

// Advice is one way in which definitions hurt clients, with all the tools that share it.
type Advice struct {
	ID string `json:"id"`
	// Message is a sentence that says what is wrong and what to do. It may quote the server.
	Message string   `json:"message"`
	Tools   []string `json:"tools,omitempty"`
}
