package guard

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
)

// The dialer is in memory, so none of these names is looked up or reached.
func TestOnlyTLSToAnAllowedHostGoesThroughTheProxy(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://me:pw@127.0.0.1:3128")
	t.Setenv("NO_PROXY", "near.invalid")
	const through = "127.0.0.1:3128 CONNECT %s Basic bWU6cHc="
	for _, c := range []struct {
		url, address string
		allowed      bool
		want         string
	}{
		{"https://far.invalid:8443", "far.invalid:8443", true, fmt.Sprintf(through, "far.invalid:8443")},
		{"", "far.invalid:443", true, fmt.Sprintf(through, "far.invalid:443")},
		{"http://far.invalid", "far.invalid:80", true, "far.invalid:80"},
		{"https://near.invalid", "near.invalid:443", true, "near.invalid:443"},
		{"https://localhost", "localhost:443", true, "localhost:443"},
		{"https://far.invalid", "far.invalid:443", false, "far.invalid is not a loopback host"},
		{"https://barred.invalid", "barred.invalid:443", true, "from HTTPS_PROXY: it answered HTTP 403"},
	} {
		var got string
		network := Network{AllowNonLoopback: c.allowed, Dialer: func(_ context.Context, _, address string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			got = address
			go func() {
				defer func() { _ = theirs.Close() }()
				if r, err := http.ReadRequest(bufio.NewReader(theirs)); err == nil {
					got += fmt.Sprint(" ", r.Method, " ", r.Host, " ", r.Header.Get("Proxy-Authorization"))
					status := map[bool]int{false: 200, true: 403}[strings.HasPrefix(r.Host, "barred")]
					_, _ = fmt.Fprintf(theirs, "HTTP/1.1 %d\r\n\r\n", status)
				}
			}()
			return ours, nil
		}}
		conn, err := network.For(c.url).Dial(t.Context(), "tcp", c.address)
		if err == nil {
			_ = conn.Close()
		}
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: dialled %q, %v; want %q", c.address, got, err, c.want)
		}
	}
}
