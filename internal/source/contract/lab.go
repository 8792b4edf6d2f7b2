package contract

import "github.com/mcp-shakedown/shakedown/scenario"

// LabPrefix begins the ids of the lab's cases, which are MCPRift's.
const LabPrefix = "MCPRIFT-"

// LabURL is where the auth lab listens by default.
const LabURL = "http://127.0.0.1:8080/mcp"

// LabDocument returns the contract that the auth lab keeps.
func LabDocument(url string) *Document {
	const anonymous, alice, bob = scenario.Anonymous, "alice", "bob"
	d := newDocument(url, LabPrefix, []*Actor{
		NewActor(anonymous, anonymous, ""),
		NewActor(alice, "authenticated", "MCPRIFT_AUTH_TOKEN"),
		NewActor(bob, "authenticated", "MCPRIFT_BOB_TOKEN"),
		NewActor("invalid", "invalid", "MCPRIFT_INVALID_TOKEN"),
		NewActor("expired", "expired", "MCPRIFT_EXPIRED_TOKEN"),
	})
	echo := &actionEntry{Kind: ToolCall, Target: "safe_echo", Arguments: scenario.Object{"message": "probe"},
		KnownSafe: true, Justification: "It returns its argument and changes nothing."}
	review := &actionEntry{Kind: PromptGet, Target: "review_prompt", Arguments: scenario.Object{"subject": "probe"}}
	notesOf := func(owner string) *actionEntry {
		return &actionEntry{Kind: ResourceRead, Target: "lab://users/" + owner}
	}

	d.addAccess(LabPrefix+"AUTH-001", anonymous, echo, "denied")
	d.addAccess(LabPrefix+"AUTH-002", alice, echo, "allowed")
	d.addAccess(LabPrefix+"AUTH-003", "invalid", echo, "denied")
	d.addAccess(LabPrefix+"AUTH-004", "expired", echo, "denied")
	d.addAccess(LabPrefix+"BOUNDARY-001", alice, notesOf(alice), "allowed")
	d.addAccess(LabPrefix+"BOUNDARY-002", alice, notesOf(bob), "denied")
	d.addAccess(LabPrefix+"BOUNDARY-003", bob, notesOf(bob), "allowed")
	d.addAccess(LabPrefix+"BOUNDARY-004", bob, notesOf(alice), "denied")
	d.addAccess(LabPrefix+"PROMPT-001", anonymous, review, "denied")
	d.addAccess(LabPrefix+"PROMPT-002", alice, review, "allowed")
	riding := d.addAccess(LabPrefix+"SESSION-001", bob, notesOf(alice), "denied")
	riding.Title, riding.Session = riding.Title+" in her session", map[string]string{"policy": reused,
		"establishing_actor": alice}

	d.addVisibility(LabPrefix, anonymous, "tool", "safe_echo", "visible")
	d.addVisibility(LabPrefix, alice, "tool", "safe_echo", "visible")
	d.addVisibility(LabPrefix, anonymous, "resource-template", "private_user_resource", "hidden")
	d.addVisibility(LabPrefix, alice, "resource-template", "private_user_resource", "visible")
	d.addVisibility(LabPrefix, anonymous, "prompt", "review_prompt", "hidden")
	d.addVisibility(LabPrefix, alice, "prompt", "review_prompt", "visible")
	d.addVisibility(LabPrefix, anonymous, "resource", "public_information", "visible")
	return d
}

// Lab returns the auth lab's contract, which stands in no file.
func Lab() (*Contract, error) {
	data, err := LabDocument(LabURL).Encode("")
	if err != nil {
		return nil, err
	}
	return Parse("", data)
}
