package standin

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/mcp-shakedown/shakedown/scenario"
)

type answer = scenario.UpstreamAnswer

// open returns a stand-in, and a client all of whose connections lead to it through memory.
func open(t *testing.T, source *Source) (*StandIn, *http.Client) {
	t.Helper()
	authority, err := NewAuthority()
	if err != nil {
		t.Fatal(err)
	}
	s := New(source, authority)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(authority.PEM())
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: trusted},
		DialContext:     func(context.Context, string, string) (net.Conn, error) { return dial(s), nil },
	}
	t.Cleanup(s.Close)
	return s, &http.Client{Transport: transport}
}

func dial(s *StandIn) net.Conn {
	near, far := net.Pipe()
	go s.ServeConn(far)
	return near
}

// get returns the status and the body in one text, or the error.
func get(client *http.Client, address string) string {
	response, err := client.Get(address)
	if err != nil {
		return "no response"
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return fmt.Sprintf("%d broken after %s", response.StatusCode, body)
	}
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

func TestEachWayInGivesTheSameCall(t *testing.T) {
	proxy := http.ProxyURL(&url.URL{Scheme: "http", Host: "proxy.test"})
	for name, c := range map[string]struct {
		address string
		change  func(*http.Transport)
	}{
		"HTTP":                   {"http://api.example.test/a%2Fb?q=x+y", func(*http.Transport) {}},
		"HTTPS":                  {"https://api.example.test/a%2Fb?q=x+y", func(*http.Transport) {}},
		"another port":           {"https://api.example.test:8443/", func(*http.Transport) {}},
		"absolute URL":           {"http://api.example.test/a/../b?q", func(t *http.Transport) { t.Proxy = proxy }},
		"CONNECT":                {"https://api.example.test/a?q=1", func(t *http.Transport) { t.Proxy = proxy }},
		"CONNECT, to an address": {"https://192.0.2.1/a", func(t *http.Transport) { t.Proxy = proxy }},
		"HTTP/2 alone": {"https://api.example.test/a", func(t *http.Transport) {
			t.Protocols = &http.Protocols{}
			t.Protocols.SetHTTP2(true)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s, client := open(t, &Source{})
			c.change(client.Transport.(*http.Transport))
			got := get(client, c.address)
			calls := s.Take()
			if !strings.HasPrefix(got, "200 ") || len(calls) != 1 || calls[0].URL != c.address || !calls[0].MadeUp {
				t.Fatalf("got %.40s, with the calls %+v", got, calls)
			}
			if again := s.Take(); again != nil {
				t.Errorf("the calls came twice: %+v", again)
			}
		})
	}
}

func TestAnHTTPSURLMayBeSentToTheProxyInPlain(t *testing.T) {
	s, _ := open(t, &Source{})
	c := dial(s)
	_, _ = io.WriteString(c, "GET https://API.example.test:443?q=1 HTTP/1.1\r\nHost: api.example.test\r\n\r\n")
	if _, err := http.ReadResponse(bufio.NewReader(c), nil); err != nil {
		t.Fatal(err)
	}
	if got := s.Take()[0].URL; got != "https://api.example.test/?q=1" {
		t.Errorf("the URL is %s", got)
	}
}

func TestAnswersAndFaults(t *testing.T) {
	pin := answer{URL: "/pinned", Body: json.RawMessage(`[1,2,3,4]`)}
	for _, c := range []struct {
		answers        []answer
		want           string
		failed, madeUp bool
	}{
		{nil, "200 [1,2,3,4]", false, false},
		{[]answer{{Method: "POST", Status: 500}}, "200 [1,2,3,4]", false, false},
		{[]answer{{Status: 201}}, "201 [1,2,3,4]", false, false},
		{[]answer{{Text: "a", MadeUp: true}, {Text: "b"}}, "200 a", false, true},
		{[]answer{{Status: 401}}, `401 {"`, true, false},
		{[]answer{{Status: 500, Text: "down"}}, "500 down", true, false},
		{[]answer{{Fault: scenario.UpstreamGateway}}, "502 <html>", true, false},
		{[]answer{{Fault: scenario.UpstreamEmpty}}, "200 ", true, false},
		{[]answer{{Fault: scenario.UpstreamCut}}, "200 broken after [1,2", true, false},
		{[]answer{{Fault: scenario.UpstreamCut}, {Text: "abcd", MadeUp: true}}, "200 broken after ab", true, false},
		{[]answer{{Fault: scenario.UpstreamReset}}, "no response", true, false},
	} {
		s, client := open(t, &Source{pins: []answer{pin}})
		s.Set(c.answers)
		got, call := get(client, "http://api.example.test/pinned"), s.Take()[0]
		unwantedBody := call.Fault == scenario.UpstreamEmpty && got != c.want
		if !strings.HasPrefix(got, c.want) || unwantedBody || call.Failed() != c.failed || call.MadeUp != c.madeUp {
			t.Errorf("%+v gave %q, failed %t, made up %t", c.answers, got, call.Failed(), call.MadeUp)
		}
	}
}

func TestAnAnswerCanBeSpent(t *testing.T) {
	s, client := open(t, &Source{})
	s.Set([]answer{{Status: 429, Times: 1}, {Status: 429, Headers: map[string]string{"retry-after": "7"}, Times: 1}})
	var got []string
	for range 3 {
		status := get(client, "http://api.example.test/a")[:3]
		got = append(got, status+" "+s.Take()[0].AnswerHeader.Get("Retry-After"))
	}
	if want := "429 1,429 7,200 "; strings.Join(got, ",") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestURLPatterns(t *testing.T) {
	call := &scenario.UpstreamCall{Method: "GET", URL: "https://api.example.test/v1/my%20notes/?page=2&q=a+b"}
	for pattern, want := range map[string]bool{
		"": true, "*": true, "api.example.test": true, "*.EXAMPLE.test/v1/*": true, "/v1/my notes": true,
		"https://api.example.test/v1/my%20notes/": true, "*notes*": true, "/v1/*?q=a b&page=*": true,
		"http://api.example.test": false, "example.test": false, "/v1": false, "/V1/*": false, "/v1/*?page=1": false,
		"other.test/*": false, "api.example.test/": false,
	} {
		if got := Fits(answer{Method: "get", URL: pattern}, call); got != want {
			t.Errorf("%q: got %t", pattern, got)
		}
	}
}

func TestEveryNameIsOnLoopback(t *testing.T) {
	for kind, want := range map[dnsmessage.Type]int{dnsmessage.TypeA: 1, dnsmessage.TypeAAAA: 0} {
		question := dnsmessage.Question{Name: dnsmessage.MustNewName("api.example.test."), Type: kind, Class: dnsmessage.ClassINET}
		query, _ := (&dnsmessage.Message{Header: dnsmessage.Header{ID: 7}, Questions: []dnsmessage.Question{question}}).Pack()
		var got dnsmessage.Message
		if err := got.Unpack(resolve(query)); err != nil || got.ID != 7 || got.RCode != 0 || len(got.Answers) != want {
			t.Fatalf("%s: %v, %v", kind, got, err)
		}
		if want == 1 && got.Answers[0].Body.(*dnsmessage.AResource).A[0] != 127 {
			t.Errorf("the address is %v", got.Answers[0].Body)
		}
	}
	if answer := resolve([]byte("rubbish")); answer != nil {
		t.Errorf("rubbish was answered with %q", answer)
	}
}
