package guard

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// For returns the network as it is used for a server at this URL.
func (n Network) For(address string) Network {
	scheme, _, _ := strings.Cut(strings.ToLower(address), "://")
	n.secure = scheme == "https" || scheme == "wss"
	return n
}

// proxyFor returns the proxy that HTTPS_PROXY and NO_PROXY choose for an address, or nil. Only TLS goes
// through one: a proxy reads and mends a plain request, and its answer would pass for the server's.
func (n Network) proxyFor(address string) *url.URL {
	host, port, _ := net.SplitHostPort(address)
	if Loopback(host) || !n.secure && port != "443" {
		return nil
	}
	proxy, _ := httpproxy.FromEnvironment().ProxyFunc()(&url.URL{Scheme: "https", Host: address})
	return proxy
}

// tunnel opens a connection through a proxy. Go's client could, but the faults on the wire need a bare one.
func (n Network) tunnel(ctx context.Context, proxy *url.URL, address string) (net.Conn, error) {
	port, known := map[string]string{"http": "80", "https": "443"}[proxy.Scheme]
	if !known {
		return nil, refuse("HTTPS_PROXY names a %s proxy, and only http and https ones work; unset it, or set NO_PROXY",
			proxy.Scheme)
	}
	conn, err := n.dial(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), port)))
	if err == nil {
		if proxy.Scheme == "https" {
			conn = tls.Client(conn, &tls.Config{ServerName: proxy.Hostname()})
		}
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		if err = connect(conn, proxy.User, address); err == nil {
			return conn, nil
		}
		_ = conn.Close()
	}
	return nil, fmt.Errorf("the proxy %s, from HTTPS_PROXY: %w", proxy.Host, err)
}

func connect(conn net.Conn, user *url.Userinfo, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address,
		Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		pair := []byte(user.Username() + ":" + password)
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString(pair))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// Nothing is lost with the buffer, since in TLS the client speaks first.
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err == nil && response.StatusCode/100 != 2 {
		return errors.New("it answered HTTP " + response.Status)
	}
	return err
}
