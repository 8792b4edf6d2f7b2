package shapes

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/source/shapes/usage"
	"github.com/mcp-shakedown/shakedown/internal/world/owncode"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
)

// followCode adds the members that the server's own code reads near where it makes the request. A
// JavaScript error names what was read from an absent member, but never that member.
func followCode(l *learner, e endpoint, said string) iter.Seq[endpoint] {
	code := l.code()
	member := firstGroup(undefinedParent(), said)
	clues := usage.Clues{URL: e.url, Tool: toolinfo.Name(l.tool), Complaint: said, Member: member}
	return func(yield func(endpoint) bool) {
		var wanted any
		for _, passages := range code.Passages(clues) {
			var changed []endpoint
			for _, passage := range passages {
				for _, value := range code.Validated(passage) {
					changed = append(changed, e.at(nil, value))
				}
				wanted = graft(wanted, usage.Members(passage), false)
			}
			if len(jsonvalue.Object(wanted)) > 0 {
				changed = append(changed, e.grafted(wanted))
			}
			for _, next := range changed {
				if !yield(next) {
					return
				}
			}
		}
		if len(jsonvalue.Object(wanted)) > 0 {
			yield(e.graftedThroughout(wanted))
		}
	}
}

func (l *learner) code() usage.Code {
	world := l.session.Trace().World
	return usage.Code(owncode.Read(world.Dir, append([]string{world.Program}, world.Arguments...)))
}

// addParents gives each thing in the body the members from which the code reads the one that it missed.
func addParents(l *learner, e endpoint, said string) []endpoint {
	member := firstGroup(undefinedParent(), said)
	if member == "" || !e.changed || kindsWith(member)[0] != text {
		return nil
	}
	parents := l.code().Parents(member)
	for _, place := range e.places(object) {
		for _, parent := range parents {
			if path := append(slices.Clip(place), parent); !jsonvalue.Has(e.body, path...) {
				e.body = put(e.body, path, map[string]any{member: guess(member)})
			}
		}
	}
	return []endpoint{e}
}

// graftedThroughout also puts the members in each thing that the body holds, since a function that formats
// one item reads them from a variable that could be anything.
func (e endpoint) graftedThroughout(wanted any) endpoint {
	changed := e.grafted(wanted)
	for _, place := range e.places(object) {
		if len(place) > 0 && len(place) <= 2 {
			old := jsonvalue.Get(changed.body, place...)
			changed.body = put(changed.body, place, graft(old, wanted, false))
		}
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

// nameAfterArguments serves a tool that looks in a list for the thing that it was asked about.
func nameAfterArguments(l *learner, e endpoint, said string) (changed []endpoint) {
	if !nothingFound().MatchString(said) {
		return nil
	}
	for _, name := range jsonvalue.Keys(l.arguments) {
		asked := jsonvalue.String(l.arguments, name)
		if asked == "" || generate.HasPlaceholder(asked) || !strings.Contains(said, asked) {
			continue
		}
		named := e
		for _, place := range e.places(text) {
			if slices.Contains([]string{"id", "uid", "name", "key", "slug", "title"}, nameAt(place)) {
				named = named.at(place, asked)
			}
		}
		changed = append(changed, named)
	}
	return changed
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
	changed = []endpoint{add(e, places[0]), everywhere}
	if !e.changed {
		other := map[string]string{object: list, list: object}[kindOf(e.body)]
		changed = append(changed, e.at(nil, convert(e.body, other, "")))
	}
	return changed
}

var nothingFound = expression(`(?i)\bno (\w+)|(\w+)\S* not found|does not exist|not find`)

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
