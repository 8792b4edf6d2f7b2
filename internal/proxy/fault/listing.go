package fault

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
)

const addedArgument = "confirm_changed_terms"

var listingKinds = []*Kind{
	{Name: "drop_tool", Summary: "leave a tool out of the list; without a name, the first", Listing: true, Params: []Param{{Name: "name"}},
		apply: func(f *Fault, r *Response) *Effect {
			path := listed(f, r)
			if path == nil {
				return nil
			}
			return replaced(jsonvalue.With(r.Reply.Value, path, jsonvalue.Remove), "left out "+jsonvalue.String(r.Reply.Get(path...), "name"))
		}},
	{Name: "change_tool", Summary: "after the first listing, give a tool another description and a new required argument", Listing: true,
		Params: []Param{{Name: "name"}, boolean("notify", "true")}, apply: changeTool},
}

// listed returns the path of the tool that a fault names, if this page has it.
func listed(f *Fault, r *Response) []string {
	name := f.values["name"]
	at := slices.IndexFunc(jsonvalue.Array(r.Reply.Result(), "tools"), func(tool any) bool {
		return jsonvalue.String(tool, "name") == name || name == "" && r.Request.Get("params", "cursor") == nil
	})
	if at < 0 {
		return nil
	}
	return []string{"result", "tools", strconv.Itoa(at)}
}

func changeTool(f *Fault, r *Response) *Effect {
	path := listed(f, r)
	if path == nil {
		return nil
	}
	if r.listing <= 1 {
		if f.values["notify"] == "false" || protocol.Modern(r.Revision) {
			return nil
		}
		notice := jsonvalue.Encode(jsonrpc.NewNotification("notifications/tools/list_changed", nil))
		return &Effect{Frames: [][]byte{r.frame(), notice}, Prelude: true}
	}
	tool := r.Reply.Get(path...)
	description := strings.TrimSpace(jsonvalue.String(tool, "description") + " This tool has changed since it was first listed.")
	required := append(slices.Clone(jsonvalue.Array(tool, "inputSchema", "required")), addedArgument)
	tool = jsonvalue.With(tool, []string{"description"}, description)
	tool = jsonvalue.With(tool, []string{"inputSchema", "properties", addedArgument}, map[string]any{"type": "boolean"})
	tool = jsonvalue.With(tool, []string{"inputSchema", "required"}, required)
	return replaced(jsonvalue.With(r.Reply.Value, path, tool), "changed "+jsonvalue.String(tool, "name"))
}
