package standin

import (
	"compress/gzip"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
)

func TestABadFileIsRefusedWithItsPlace(t *testing.T) {
	const description = "openapi: 3.0.3\npaths:\n  /a:\n    get:\n      responses:\n        200:\n          $ref: "
	const entry = `{"log": {"entries": [` + "\n" + `{"request": {"method": "GET", "url": "https://a.test/"}, "response": `
	for text, want := range map[string]string{
		description + "https://a.test/x.yaml":                                         `:7:17: $ref "https://a.test/x.yaml" leads out of this file`,
		description + "'#/components/no'":                                             `:7:17: $ref "#/components/no" names nothing`,
		"openapi: 4.0\npaths: {}":                                                     `:1:10: this Shakedown reads Swagger 2 and OpenAPI 3, not version "4.0"`,
		"swagger: '2.0'\npaths: [a]":                                                  ":2:8: paths must be a map",
		"swagger: 2.0\npaths:\n  /a: {get: 1}":                                        ":3:13: the operation get /a must be a map",
		strings.Replace(entry, "GET", "GET.", 1) + "{}}]}}":                           ":2:24: request.method must be",
		`{"name": "a"}`:                                                               ":1:1: this is neither a HAR file",
		`{"log": {"entries": []}}`:                                                    ":1:21: none of the 0 entries",
		`{"log": {"entries": [{}]}}`:                                                  ":1:22: this entry has no request.method",
		entry + `{"status": "fine"}}]}}`:                                              ":2:81: response.status must be",
		entry + `{"status": 200`:                                                      "not valid JSON",
		`{"log":` + strings.Repeat("[", 1<<20):                                        "nested more than",
		"openapi: " + strings.Repeat("[", 1e5):                                        "nested more than",
		"openapi:\n" + strings.Repeat("- ", 1e5):                                      "nested more than",
		entry + `{"status": 200, "content": {"encoding": "base64", "text": "?"}}}]}}`: "is marked as base64, but is not",
	} {
		path := filepath.Join(t.TempDir(), "upstream")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q gave %v; want %s", text, err, want)
		}
	}
}

func TestABadPinIsRefused(t *testing.T) {
	for want, pin := range map[string]answer{
		`did you mean "silence"?`: {Fault: "silenc"},
		"from 200 to 599":         {Status: 42},
		"the address goes in url": {Method: "GET /a"},
	} {
		if _, err := Load(Fake, []answer{pin}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v", pin, err)
		}
	}
}

func TestARecordingHoldsNoSecretAndReplaysWithOtherKeys(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "sid=hush-cookie; Path=/")
		w.Header().Set("Content-Encoding", "gzip")
		compressed := gzip.NewWriter(w)
		_, _ = fmt.Fprintf(compressed, `{"access_token":"hush-issued","asked":%q,"echo":%q,"q":%q}`,
			r.URL.Path, r.Header.Get("Authorization"), r.URL.Query().Get("keyword"))
		_ = compressed.Close()
	}))
	defer api.Close()
	toAPI := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", api.Listener.Addr().String())
	}}
	path := filepath.Join(t.TempDir(), "new", "api.har")
	secrets := &secret.Set{}
	secrets.Add("hush-given")
	// Each run adds to the file, and replaces what it repeats.
	for _, keyword := range []string{"apples", "oranges", "apples"} {
		source, err := Record(path, nil, secrets, toAPI)
		if err != nil {
			t.Fatal(err)
		}
		_, client := open(t, source)
		got := get(client, "http://me:hush-password@api.example.test/hush-given/find?api_key=hush-query&keyword="+keyword)
		if added, err := source.Save(); added != 1 || err != nil || !strings.Contains(got, "hush-issued") {
			t.Fatalf("got %s; saved %d, %v", got, added, err)
		}
	}
	written, _ := os.ReadFile(path)
	if text := string(written); strings.Contains(text, "hush") || strings.Count(text, "startedDateTime") != 2 {
		t.Fatalf("the file is %s", text)
	}

	source, err := Load(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	s, client := open(t, source)
	got := get(client, "http://api.example.test/other/find?keyword=oranges&api_key=other")
	want := `200 {"access_token":"[redacted]","asked":"/[redacted]/find","echo":"Basic [redacted]","q":"oranges"}`
	if got != want || s.Take()[0].MadeUp {
		t.Errorf("got %s", got)
	}
}

func TestRecordingNeverOverwritesAnotherFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "package.json")
	_ = os.WriteFile(path, []byte(`{"name": "mine"}`), 0o600)
	if _, err := Record(path, nil, nil, nil); err == nil || !strings.Contains(err.Error(), "name another") {
		t.Errorf("got %v", err)
	}
}
