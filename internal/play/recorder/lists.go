package recorder

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// noteChange marks the lists that a notification says have changed.
func (r *Recorder) noteChange(m *scenario.Message) {
	area, changed := strings.CutSuffix(m.Method, "/list_changed")
	for _, listing := range protocol.Listings {
		if !changed || area != "notifications/"+listing.Capability {
			continue
		}
		if r.stale == nil {
			r.stale, r.changing = map[protocol.Listing]bool{}, map[protocol.Listing]bool{}
		}
		r.stale[listing], r.changing[listing] = true, true
	}
}

// TakeStale says whether a list must be read again, and leaves that to the caller.
func (r *Recorder) TakeStale(listing protocol.Listing) bool {
	stale := r.stale[listing]
	delete(r.stale, listing)
	return stale
}

// learnTools takes a page of tools. One that the player asked for by itself comes again through Replace.
func (r *Recorder) learnTools(page *scenario.Exchange) {
	tools, server := protocol.Tools.Items(page), r.Trace.Server
	if r.OnTools != nil {
		r.OnTools(slices.Concat(tools, r.noLongerReadOnly(tools)))
	}
	unknown := func(tool scenario.Object) bool { return server.Tool(jsonvalue.String(tool, "name")) == nil }
	news := r.stale[protocol.Tools] || slices.ContainsFunc(tools, unknown)
	if page.Automatic || !news {
		return
	}
	if page.Sent.Has("params", "cursor") {
		tools = slices.Concat(server.Tools, tools)
	}
	r.Replace(protocol.Tools, tools)
}

// noLongerReadOnly spells out the readOnlyHint of the tools that have lost it in a change. The guard
// would overlook a missing one, since older revisions have none.
func (r *Recorder) noLongerReadOnly(tools []scenario.Object) (writers []scenario.Object) {
	if !r.changing[protocol.Tools] || r.Trace.Revision != r.Trace.Server.Revision {
		return nil
	}
	readOnly := func(tool scenario.Object) bool { return jsonvalue.True(tool, "annotations", "readOnlyHint") }
	for _, tool := range tools {
		name := jsonvalue.String(tool, "name")
		if readOnly(r.Trace.Server.Tool(name)) && !readOnly(tool) {
			writers = append(writers, scenario.Object{"name": name, "annotations": scenario.Object{"readOnlyHint": false}})
		}
	}
	return writers
}

// Replace puts a new list into the trace's picture of the server.
func (r *Recorder) Replace(listing protocol.Listing, items []scenario.Object) {
	before, after := r.Trace.Server, *r.Trace.Server
	switch listing {
	case protocol.Tools:
		after.SetTools(items)
		for _, x := range r.Trace.Exchanges {
			changed := x.Tool != "" && !jsonvalue.Equal(before.Tool(x.Tool), after.Tool(x.Tool))
			if changed && r.changing[listing] {
				x.Redefined = true
			}
		}
	case protocol.Resources:
		after.Resources = items
	case protocol.Templates:
		after.Templates = items
	case protocol.Prompts:
		after.Prompts = items
	}
	r.Trace.Server = &after
}
