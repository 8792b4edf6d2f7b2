package shapes

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/source/shapes/usage"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
)

// followCode adds the members that the server's own code reads near where it makes the request. A
// JavaScript error names what was read from an absent member, but never that member.
func followCode(l *learner, e endpoint, said string) (changed []endpoint) {
	world := l.session.Trace().World
	code := usage.Open(world.Dir, append([]string{world.Program}, world.Arguments...))
	var wanted any
	for _, passages := range code.Passages(e.url, toolinfo.Name(l.tool), firstGroup(undefinedParent(), said)) {
		for _, passage := range passages {
			wanted = graft(wanted, usage.Members(passage), false)
		}
		if len(jsonvalue.Object(wanted)) > 0 {
			changed = append(changed, e.grafted(wanted))
		}
	}
	// A function that formats one item reads its members from a variable that could be anything.
	if len(changed) > 0 {
		everywhere := e.grafted(wanted)
		for _, place := range e.places(object) {
			if len(place) > 0 && len(place) <= 2 {
				old := jsonvalue.Get(everywhere.body, place...)
				everywhere.body = put(everywhere.body, place, graft(old, wanted, false))
			}
		}
		changed = append(changed, everywhere)
	}
	return changed
}

// grafted returns the endpoint with some members in its body, or in each item if that is a list.
func (e endpoint) grafted(wanted any) endpoint {
	if kindOf(e.body) == list {
		wanted = []any{wanted}
	}
	return e.at(nil, graft(e.body, wanted, false))
}

// commonMembers are names under which APIs put what was asked for, beside those of the default answer.
var commonMembers = strings.Fields(`value values response records entries hits docs nodes edges features rows list
	objects resources elements meta metadata pagination info attributes properties fields user owner author`)

// guessMembers adds members named after the tool, its request and its complaint, as lists and as objects.
func guessMembers(l *learner, e endpoint, said string) (changed []endpoint) {
	_, route, _ := strings.Cut(e.url, "/")
	names := slices.Concat(fake.Words(route), fake.Words(toolinfo.Name(l.tool)), commonMembers)
	if noun := firstGroup(nothingFound(), said); noun != "" {
		names = append(names, strings.ToLower(noun))
	}
	item := map[string]any{"id": fake.Text("id"), "name": fake.Sample}
	if read := firstGroup(undefinedParent(), said); read != "" && kindsWith(read)[0] == text && read != "length" {
		item[read] = guess(read)
	}
	members := map[string]any{}
	for _, name := range names {
		if !fake.LeadsOn(name) && fake.Scalar(name) == fake.Sample {
			members[fake.Plural(fake.Singular(name))] = []any{item}
			members[fake.Singular(name)] = item
		}
	}
	members["value"] = []any{item}
	add := func(to endpoint, place []string) endpoint {
		added := maps.Clone(members)
		maps.Copy(added, jsonvalue.Object(to.body, place...))
		return to.at(place, added)
	}
	places := e.places(object)
	if len(places) == 0 {
		return nil
	}
	everywhere := e
	for _, place := range places[:min(len(places), maxPlaces)] {
		everywhere = add(everywhere, place)
	}
	other := map[string]string{object: list, list: object}[kindOf(e.body)]
	return []endpoint{add(e, places[0]), e.at(nil, convert(e.body, other, "")), everywhere}
}

var nothingFound = expression(`(?i)\bno (\w+)|(\w+) not found`)

// guessOutcome tries the ways in which APIs say in the body that all went well.
func guessOutcome(_ *learner, e endpoint, _ string) (changed []endpoint) {
	if kindOf(e.body) != object {
		return nil
	}
	for _, outcome := range []map[string]any{
		{"status": "success", "code": json.Number("0"), "errcode": json.Number("0"), "Response": "True"},
		{"status": "ok", "code": json.Number("200"), "stat": "ok"},
		{"status": "1", "code": "200"},
		{"status": json.Number("0"), "code": "0"},
		{"status": json.Number("200"), "code": "Ok"},
	} {
		changed = append(changed, e.at(nil, graft(e.body, outcome, true)))
	}
	return changed
}
