package standin

import (
	"net/url"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/scenario"
)

// Fits says whether an answer's method and URL pick a request.
func Fits(a scenario.UpstreamAnswer, call *scenario.UpstreamCall) bool {
	method := strings.TrimSpace(a.Method)
	anyMethod := method == "" || method == "*"
	return (anyMethod || strings.EqualFold(method, call.Method)) && urlFits(strings.TrimSpace(a.URL), call.URL)
}

// urlFits compares with a pattern that may leave out the scheme, the host, the path or the query.
func urlFits(pattern, address string) bool {
	if pattern == "" {
		return true
	}
	pattern, wantedQuery, _ := strings.Cut(pattern, "?")
	scheme, address, _ := strings.Cut(address, "://")
	if wantedScheme, rest, hasScheme := strings.Cut(pattern, "://"); hasScheme {
		if !glob(strings.ToLower(wantedScheme), scheme) {
			return false
		}
		pattern = rest
	}
	address, query, _ := strings.Cut(address, "?")
	host, path, _ := strings.Cut(address, "/")
	wantedHost, wantedPath, hasPath := strings.Cut(pattern, "/")
	switch {
	case !queryFits(wantedQuery, query):
		return false
	case !hasPath:
		return glob(strings.ToLower(pattern), host) || glob(pattern, address)
	case wantedHost == "":
		host = ""
	}
	pattern = strings.TrimSuffix(strings.ToLower(wantedHost)+"/"+wantedPath, "/")
	decoded, _ := url.PathUnescape(path)
	return slices.ContainsFunc([]string{path, decoded}, func(path string) bool {
		return glob(pattern, host+"/"+path) || glob(pattern+"/", host+"/"+path)
	})
}

// queryFits says whether each parameter of the pattern is in the query, in any order.
func queryFits(pattern, query string) bool {
	for wanted := range strings.SplitSeq(pattern, "&") {
		present := slices.ContainsFunc(strings.Split(query, "&"), func(pair string) bool {
			decoded, _ := url.QueryUnescape(pair)
			return glob(wanted, pair) || glob(wanted, decoded)
		})
		if wanted != "" && !present {
			return false
		}
	}
	return true
}

// glob matches a pattern in which * stands for any text, slashes included.
func glob(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	if len(parts) == 1 {
		return pattern == text
	}
	text, found := strings.CutPrefix(text, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if found {
			_, text, found = strings.Cut(text, part)
		}
	}
	return found && strings.HasSuffix(text, parts[len(parts)-1])
}
