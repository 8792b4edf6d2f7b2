package fake

import (
	"cmp"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	maxQueryTokens = 5000
	maxSelections  = 5000 // fragments can multiply
)

// graphQL returns the data that a GraphQL request selects, or false if the request is none.
func (r *request) graphQL() (map[string]any, bool) {
	query := r.parameters.Get("query")
	if scenario.MediaType(r.Header) == "application/graphql" {
		query = string(r.Body)
	} else if !r.mentions("graphql", "gql", "graph") && !r.looksLikeGraphQL() {
		return nil, false
	}
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: query}, maxQueryTokens)
	if err != nil || len(document.Operations) == 0 {
		return nil, false
	}
	operation := cmp.Or(document.Operations.ForName(r.parameters.Get("operationName")), document.Operations[0])
	data := map[string]any{}
	(&selector{fragments: document.Fragments}).fill(data, operation.SelectionSet)
	return data, true
}

// looksLikeGraphQL tells a GraphQL body from that of a search, whose query is anybody's text.
func (r *request) looksLikeGraphQL() bool {
	body, _ := r.json.(map[string]any)
	for name := range body {
		if !slices.Contains([]string{"query", "variables", "operationName", "extensions"}, name) {
			return false
		}
	}
	return body != nil && !r.mentions("search")
}

type selector struct {
	fragments ast.FragmentDefinitionList
	// within holds the fragments being spread, one of which may name itself.
	within []string
	steps  int
}

func (s *selector) fill(object map[string]any, selections ast.SelectionSet) {
	for _, selection := range selections {
		s.steps++
		if s.steps > maxSelections {
			return
		}
		switch selection := selection.(type) {
		case *ast.Field:
			object[selection.Alias] = s.field(selection)
		case *ast.InlineFragment:
			s.fillAs(object, selection.TypeCondition, selection.SelectionSet)
		case *ast.FragmentSpread:
			fragment := s.fragments.ForName(selection.Name)
			if fragment != nil && !slices.Contains(s.within, fragment.Name) {
				s.within = append(s.within, fragment.Name)
				s.fillAs(object, fragment.TypeCondition, fragment.SelectionSet)
				s.within = s.within[:len(s.within)-1]
			}
		}
	}
}

func (s *selector) fillAs(object map[string]any, typeName string, selections ast.SelectionSet) {
	s.fill(object, selections)
	if object["__typename"] == Sample && typeName != "" {
		object["__typename"] = typeName
	}
}

func (s *selector) field(field *ast.Field) any {
	switch {
	case len(field.SelectionSet) > 0 && LeadsOn(field.Name) && IsPlural(field.Name):
		return []any{}
	case LeadsOn(field.Name) && Scalar(field.Name) != false:
		return nil
	case len(field.SelectionSet) == 0:
		return Scalar(field.Name)
	}
	object := map[string]any{}
	s.fill(object, field.SelectionSet)
	isConnection := object["nodes"] != nil || object["edges"] != nil || object["items"] != nil
	if IsPlural(field.Name) && !isConnection {
		return []any{object}
	}
	return object
}
