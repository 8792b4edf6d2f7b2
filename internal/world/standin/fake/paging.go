package fake

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Paged returns a JSON body as it is for a first page. For a later one it empties the outermost lists and
// removes the signs of more, so that a client which reads all pages comes to an end.
func Paged(call *scenario.UpstreamCall, body []byte) []byte {
	if !read(call).laterPage() {
		return body
	}
	value, err := jsonvalue.Parse(body)
	if err != nil {
		return body
	}
	return jsonvalue.Encode(emptied(value))
}

var (
	pageNames   = strings.Fields("page pagenumber pagenum pageno")
	offsetNames = strings.Fields("offset skip startat startindex start")
	cursorNames = strings.Fields("cursor after startingafter startcursor pagetoken nexttoken sinceid maxid marker")
)

func (r *request) laterPage() bool {
	for name, values := range r.parameters {
		name = strings.Join(Words(name), "")
		number, _ := strconv.Atoi(values[0])
		switch {
		case slices.Contains(pageNames, name) && number > 1,
			slices.Contains(offsetNames, name) && number > 0,
			slices.Contains(cursorNames, name) && values[0] != "":
			return true
		}
	}
	return false
}

func emptied(value any) any {
	switch value := value.(type) {
	case []any:
		return []any{}
	case map[string]any:
		for name, member := range value {
			switch leadsOn := LeadsOn(name) || lastWord(name) == "more"; {
			case leadsOn && member == true:
				value[name] = false
			case LeadsOn(name) && jsonvalue.Type(member) == "string":
				value[name] = nil
			default:
				value[name] = emptied(member)
			}
		}
	}
	return value
}
