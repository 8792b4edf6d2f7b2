package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mcp-shakedown/shakedown/examples/transports/webhook"
)

func serveWebhooks(_ *testing.T, connect backend, certificate *tls.Certificate) (string, func()) {
	ctx, cancel := context.WithCancel(context.Background())
	open, client := &connections{connect: connect}, &http.Client{Transport: &http.Transport{}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch callback := r.Header.Get(webhook.CallbackHeader); r.Method {
		case http.MethodPut:
			open.begin(ctx, callback, func(frame []byte) {
				if response, err := client.Post(callback, "application/json", bytes.NewReader(frame)); err == nil {
					_ = response.Body.Close()
				}
			})
		case http.MethodDelete:
			open.end(callback)
		default:
			if frame, err := io.ReadAll(r.Body); err != nil || !open.deliver(callback, frame) {
				w.WriteHeader(http.StatusNotFound)
			}
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // a client that closes may cut a handshake short
	if certificate == nil {
		server.Start()
	} else {
		server.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate}}
		server.StartTLS()
	}
	return "webhook+" + server.URL + "/mcp", func() {
		cancel()
		server.Close()
		client.CloseIdleConnections()
	}
}

func TestWebhookKeepsTheContract(t *testing.T) { keepsTheContract(t, webhook.Transport, serveWebhooks) }

func TestWebhookFromTheCommandLine(t *testing.T) { findsOnlyTheDefect(t, serveWebhooks) }
