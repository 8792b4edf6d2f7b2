// Package journal records what passed through the proxy and how the client reacted, as JSON Lines.
package journal

import (
	"encoding/json"

	"github.com/mcp-shakedown/shakedown/rule"
)

// FormatVersion is the version of the journal's format.
const FormatVersion = 1

// The types of entry.
const (
	TypeStart    = "start"
	TypeMessage  = "message"
	TypeFault    = "fault"
	TypeReaction = "reaction"
	TypeFinding  = "finding"
	TypeEnd      = "end"
)

// The senders of a message.
const (
	Client = "client"
	Server = "server"
	Proxy  = "proxy"
)

// What a client may be seen to do after a fault.
const (
	Retried         = "retried"
	Cancelled       = "cancelled"
	Reconnected     = "reconnected"
	Disconnected    = "disconnected"
	CarriedOn       = "carried_on"
	PassedCorrupted = "passed_corrupted"
)

// Entry is one line. Its Type says which fields apply.
type Entry struct {
	Type string `json:"type"`
	// Run tells apart the proxies that wrote to one file, and Seq numbers the entries of each.
	Run string `json:"run"`
	Seq int    `json:"seq"`
	Ms  int64  `json:"ms"`
	// Of is the Seq of the request that a response or a fault belongs to, or of the fault that a reaction follows.
	Of int `json:"of,omitempty"`

	FormatVersion int     `json:"formatVersion,omitempty"`
	Time          string  `json:"time,omitempty"`
	Target        string  `json:"target,omitempty"`
	Faults        string  `json:"faults,omitempty"`
	Seed          *uint64 `json:"seed,omitempty"`

	From    string          `json:"from,omitempty"`
	Message json.RawMessage `json:"message,omitempty"`
	// Text is the start of a frame that is too large or not JSON, and Bytes its whole size.
	Text  string `json:"text,omitempty"`
	Bytes int    `json:"bytes,omitempty"`

	Fault    string `json:"fault,omitempty"`
	Method   string `json:"method,omitempty"`
	Tool     string `json:"tool,omitempty"`
	Reaction string `json:"reaction,omitempty"`
	// NotIdempotent marks the retry of a call that the server had received, of a tool not marked safe to repeat.
	NotIdempotent bool   `json:"notIdempotent,omitempty"`
	Detail        string `json:"detail,omitempty"`

	Finding *rule.Finding `json:"finding,omitempty"`
	// Unjudged counts the messages that the rules skipped to keep up.
	Unjudged int `json:"unjudged,omitempty"`
}
