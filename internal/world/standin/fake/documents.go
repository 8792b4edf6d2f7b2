package fake

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"path"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/world/standin/reply"
)

// Format is a kind of body.
type Format string

// The formats.
const (
	JSON   Format = "application/json"
	HTML   Format = "text/html"
	XML    Format = "application/xml"
	Plain  Format = "text/plain"
	CSV    Format = "text/csv"
	Events Format = "text/event-stream"
	Image  Format = "image/png"
	PDF    Format = "application/pdf"
)

// byName holds the format for a file's extension, a parameter's value or a media subtype.
var byName = map[string]Format{
	"json": JSON, "geojson": JSON, "html": HTML, "htm": HTML, "xhtml": HTML, "xml": XML, "rss": XML, "atom": XML,
	"txt": Plain, "plain": Plain, "md": Plain, "markdown": Plain, "csv": CSV, "event-stream": Events, "pdf": PDF,
	"png": Image, "jpg": Image, "jpeg": Image, "gif": Image, "webp": Image,
}

func (r *request) format() Format {
	accept := strings.ToLower(r.Header.Get("Accept"))
	if r.parameters.Get("stream") == "true" {
		return Events
	}
	for _, name := range []string{"format", "output", "retmode", "alt"} {
		// In a JSON body such a parameter is about a member of the answer.
		if format := byName[strings.ToLower(r.parameters.Get(name))]; format != "" && r.json == nil {
			return format
		}
	}
	if strings.Contains(accept, "json") || r.json != nil && !strings.HasPrefix(accept, string(Events)) {
		return JSON
	}
	subdomain, _, _ := strings.Cut(r.host, ".")
	for _, name := range []string{strings.TrimPrefix(path.Ext(r.last), "."), r.last, subtype(accept), subdomain} {
		if format := byName[name]; format != "" {
			return format
		}
	}
	switch {
	case r.last == "/" && subdomain != "api" && r.Method == http.MethodGet && len(r.parameters) == 0:
		return HTML
	case strings.HasSuffix(subtype(r.Header.Get("Content-Type")), "xml"):
		return XML
	}
	return JSON
}

// FormatOf returns the format that is nearest to a media type, or "".
func FormatOf(mediaType string) Format { return byName[subtype(strings.ToLower(mediaType))] }

// subtype returns what tells the format in the first of some media types: "xml" for "application/atom+xml".
func subtype(mediaTypes string) string {
	first := mediaTypes[:strings.IndexAny(mediaTypes+",", ",;")]
	return first[strings.LastIndexAny(first, "/+")+1:]
}

var documents = map[Format]string{
	Plain: "A sample text.\n",
	CSV:   "id,name\n1,sample\n",
	HTML: `<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>Sample</title><meta name="description" content="sample"></head>
<body><main id="content"><h1>Sample</h1><article class="result item">
<h2 class="title"><a href="` + link + `">Sample</a></h2>
<p class="description snippet">A sample paragraph, long enough to be taken for the content of the page.</p>
</article></main></body></html>
`,
	XML: `<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom"><title>Sample</title><id>` + link + `</id><updated>` + moment + `</updated>
<entry><id>` + link + `</id><title>Sample</title><summary>A sample text.</summary><link href="` + link + `"/>
<author><name>sample</name></author><published>` + moment + `</published><updated>` + moment + `</updated></entry>
</feed>
`,
	Events: `data: {"id":"1","type":"message","text":"sample","choices":[{"index":0,"delta":{"content":"sample"}}]}

event: done
data: [DONE]

`,
	PDF: `%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 72 72]>> endobj
trailer <</Root 1 0 R /Size 4>>
%%EOF
`,
}

var pixel = sync.OnceValue(func() []byte {
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 1, 1)))
	return encoded.Bytes()
})

// Document returns a response in a format, or false for JSON, whose content depends on the request.
func Document(format Format) (reply.Reply, bool) {
	if format == Image {
		return reply.Of(http.StatusOK, string(format), pixel()), true
	}
	text, known := documents[format]
	return reply.Of(http.StatusOK, string(format), []byte(text)), known
}
