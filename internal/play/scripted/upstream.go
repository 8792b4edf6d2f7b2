package scripted

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
)

// Fetch makes a request of the stand-in, which the server's options must ask for, and returns the status
// and the body. It keeps the whole server busy, unless it is called from After.
func (c *Call) Fetch(method, url, body string, header http.Header) (status int, answer string, _ error) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			go c.process.serveUpstream(theirs)
			return ours, nil
		}}}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		select {
		case <-c.process.exited:
			cancel()
		case <-ctx.Done():
		}
	}()
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	if header != nil {
		request.Header = header
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}
