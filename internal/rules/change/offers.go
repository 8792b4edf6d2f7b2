package change

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/snapshot"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// requestCapabilities are those without which a request that worked is refused. Losing the capability for
// tools, resources or prompts shows as the loss of each.
var requestCapabilities = []string{"completions", "logging", "resources.subscribe", "tasks"}

func compareServers(s subject, old, current *snapshot.Snapshot) {
	sameRevision := old.Revision == current.Revision
	switch {
	case current.Revision < old.Revision && current.Revision != "":
		s.add(Risky, "the protocol revision went back: %s → %s", old.Revision, current.Revision)
	case !sameRevision && old.Revision != "" && current.Revision != "":
		s.add(Safe, "protocol revision: %s → %s", old.Revision, current.Revision)
	}
	before, after := capabilities(old), capabilities(current)
	for _, name := range sortedKeys(before, after) {
		parent, _, nested := strings.Cut(name, ".")
		switch {
		case before[name] == after[name] || nested && before[parent] != after[parent]:
		case after[name]:
			s.add(Safe, "the capability %s was added", name)
		case sameRevision && slices.Contains(requestCapabilities, name):
			s.breaks(capabilityRemoved, name, "the capability %s was removed", name)
		default:
			s.add(Risky, "the capability %s was removed", name)
		}
	}
	s.text("the instructions", old.Instructions, current.Instructions)
}

// capabilities returns the names of those declared, two levels deep.
func capabilities(s *snapshot.Snapshot) map[string]bool {
	declared := map[string]bool{}
	jsonvalue.Walk(s.Capabilities, func(path []string, value any) {
		empty := len(path) == 1 && path[0] == "experimental" && len(jsonvalue.Object(value)) == 0
		if absent := value == nil || value == false || empty; !absent && len(path) > 0 && len(path) <= 2 {
			declared[strings.Join(path, ".")] = true
		}
	})
	return declared
}

var templateVariable = regexp.MustCompile(`\{[^}]*\}`)

// fits says whether a template might give a URI, or all the URIs of another template.
func fits(template scenario.Object, uri string) bool {
	literals := templateVariable.Split(jsonvalue.String(template, "uriTemplate"), -1)
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(literal)
	}
	matched, _ := regexp.MatchString("^"+strings.Join(literals, ".*")+"$", uri)
	return matched
}

func compareResources(changes *[]*Change, old, current *snapshot.Snapshot) {
	compare := func(noun, key string, before, after []scenario.Object) {
		resources := pair(key, before, after)
		of := func(resource scenario.Object) subject { return subject{changes, noun, jsonvalue.String(resource, key)} }
		for _, resource := range resources.removed {
			s := of(resource)
			at := slices.IndexFunc(current.Templates, func(template scenario.Object) bool { return fits(template, s.name) })
			if at < 0 {
				s.breaks(resourceRemoved, s.name, "was removed")
				continue
			}
			s.add(Risky, "is no longer listed, though %s may serve it", current.Templates[at]["uriTemplate"])
		}
		for _, both := range resources.kept {
			was, is := jsonvalue.String(both[0], "mimeType"), jsonvalue.String(both[1], "mimeType")
			if was != is && was != "" {
				of(both[0]).add(Risky, "mimeType: %q → %q", was, is)
			}
			of(both[0]).text("the name", jsonvalue.String(both[0], "name"), jsonvalue.String(both[1], "name"))
			of(both[0]).wording(both[0], both[1])
		}
		for _, resource := range resources.added {
			of(resource).add(Safe, "was added")
		}
	}
	compare("resource", "uri", old.Resources, current.Resources)
	compare("resource template", "uriTemplate", old.Templates, current.Templates)
}

func comparePrompts(changes *[]*Change, old, current []scenario.Object) {
	prompts := pair("name", old, current)
	of := func(prompt scenario.Object) subject {
		return subject{changes, "prompt", jsonvalue.String(prompt, "name")}
	}
	for _, prompt := range prompts.removed {
		of(prompt).breaks(promptRemoved, of(prompt).name, "was removed")
	}
	for _, both := range prompts.kept {
		s, before := of(both[0]), len(*changes)
		s.input(toolinfo.PromptSchema(both[0]), toolinfo.PromptSchema(both[1]))
		for _, c := range (*changes)[before:] {
			c.cause = "prompt " + s.name + " " + c.cause
		}
		s.wording(both[0], both[1])
	}
	for _, prompt := range prompts.added {
		of(prompt).add(Safe, "was added")
	}
}
