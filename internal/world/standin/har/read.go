// Package har answers requests from an HTTP Archive, and writes one without secrets.
package har

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/reply"
)

// Archive holds the recorded exchanges that can be replayed. It never changes.
type Archive struct{ entries []entry }

type entry struct {
	request  request
	response reply.Reply
}

// Is says whether a file has the outline of an archive.
func Is(tree *textfile.Node) bool { return tree.Get("log") != nil }

// Read reads a file for which Is holds. It passes over what a browser lists but cannot be replayed:
// other schemes, requests that got no response, and responses whose body it did not keep.
func Read(tree *textfile.Node) (*Archive, error) {
	entries, err := entriesOf(tree)
	if err != nil {
		return nil, err
	}
	archive := &Archive{}
	for _, node := range entries.Items {
		e, usable, err := readEntry(node)
		if err != nil {
			return nil, err
		}
		if usable {
			archive.entries = append(archive.entries, e)
		}
	}
	if len(archive.entries) == 0 {
		return nil, entries.Errorf("none of the %d entries holds an HTTP response to replay; "+
			"in a browser, save the HAR with content", len(entries.Items))
	}
	return archive, nil
}

func entriesOf(tree *textfile.Node) (*textfile.Node, error) {
	if version := textAt(tree, "log", "version"); version != "" && !strings.HasPrefix(version+".", "1.") {
		return nil, tree.Get("log", "version").Errorf("this Shakedown reads HAR 1.2, not version %q", version)
	}
	entries := tree.Get("log", "entries")
	if entries == nil {
		return nil, tree.Errorf("a HAR file needs log.entries")
	}
	return entries, entries.Expect("log.entries", textfile.List)
}

func textAt(node *textfile.Node, keys ...string) string {
	if found := node.Get(keys...); found.Scalar() {
		return found.Text
	}
	return ""
}

func readEntry(node *textfile.Node) (e entry, usable bool, err error) {
	for _, keys := range [][]string{{"request", "method"}, {"request", "url"}} {
		if strings.TrimSpace(textAt(node, keys...)) == "" {
			return e, false, node.Errorf("this entry has no %s", strings.Join(keys, "."))
		}
	}
	method := strings.TrimSpace(textAt(node, "request", "method"))
	if strings.Trim(strings.ToUpper(method), "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != "" {
		return e, false, node.Get("request", "method").Errorf("request.method must be an HTTP method such as GET")
	}
	address := strings.TrimSpace(textAt(node, "request", "url"))
	scheme, _, hasScheme := strings.Cut(strings.ToLower(address), ":")
	if !hasScheme || strings.Contains(scheme, "/") {
		return e, false, node.Get("request", "url").Errorf("request.url must begin with http:// or https://")
	}
	response := node.Get("response")
	if scheme != "http" && scheme != "https" || response.Absent() {
		return e, false, nil
	}
	status, err := strconv.ParseFloat(strings.TrimSpace(textAt(response, "status")), 64)
	if err != nil || status > 999 {
		at := cmp.Or(response.Get("status"), response)
		return e, false, at.Errorf("response.status must be an HTTP status such as 200")
	}
	e.request = newRequest(method, address, postedText(node.Get("request", "postData")))
	if e.response, err = readResponse(response, int(status)); err != nil {
		return e, false, err
	}
	size, _ := strconv.Atoi(textAt(response, "content", "size"))
	hadBody := size > 0 || status == http.StatusNotModified
	bodyLost := hadBody && len(e.response.Body) == 0 && e.request.method != http.MethodHead
	isRedirect := e.response.Header.Get("Location") != ""
	return e, status >= http.StatusOK && (!bodyLost || isRedirect), nil
}

func postedText(posted *textfile.Node) []byte {
	if text := textAt(posted, "text"); text != "" || posted.Get("params") == nil {
		return []byte(text)
	}
	form := url.Values{}
	for _, parameter := range posted.Get("params").Items {
		form.Add(textAt(parameter, "name"), textAt(parameter, "value"))
	}
	return []byte(form.Encode())
}

// ofTheConnection are the headers that told how a message travelled, and not what it is.
var ofTheConnection = strings.Fields(`Connection Keep-Alive Proxy-Connection Proxy-Authorization Transfer-Encoding Te
	Trailer Upgrade Content-Length Alt-Svc`)

func readResponse(node *textfile.Node, status int) (reply.Reply, error) {
	response := reply.Reply{Status: status, Header: http.Header{}, Body: []byte(textAt(node, "content", "text"))}
	// A browser lists the cached body with the 304, but the server under test has no such cache.
	if status == http.StatusNotModified {
		response.Status = http.StatusOK
	}
	for _, header := range cmp.Or(node.Get("headers"), &textfile.Node{}).Items {
		name := http.CanonicalHeaderKey(textAt(header, "name"))
		// The pseudo headers of HTTP/2, such as :status, are no valid names.
		if httpguts.ValidHeaderFieldName(name) && !slices.Contains(ofTheConnection, name) {
			response.Header.Add(name, textAt(header, "value"))
		}
	}
	implied := map[string]string{
		"Content-Type": textAt(node, "content", "mimeType"), "Location": textAt(node, "redirectURL"),
	}
	for name, value := range implied {
		if response.Header.Get(name) == "" && value != "" {
			response.Header.Set(name, value)
		}
	}
	mediaType, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if strings.EqualFold(textAt(node, "content", "encoding"), "base64") {
		text := strings.TrimRight(strings.Join(strings.Fields(string(response.Body)), ""), "=")
		var err error
		if response.Body, err = base64.RawStdEncoding.DecodeString(text); err != nil {
			return response, node.Get("content", "text").Errorf("the content is marked as base64, but is not: %w", err)
		}
	} else if parameters["charset"] != "" {
		response.Header.Set("Content-Type", mediaType+"; charset=utf-8") // the archive's text is decoded
	}
	// The format asks for the uncompressed body, but some writers keep it as it came.
	if !bytes.HasPrefix(response.Body, []byte("\x1f\x8b")) {
		response.Header.Del("Content-Encoding")
	}
	return response, nil
}
