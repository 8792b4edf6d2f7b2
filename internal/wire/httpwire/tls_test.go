package httpwire

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mcp-shakedown/shakedown/transport"
)

func TestTLSFailuresAreToldByType(t *testing.T) {
	failure := func(start func(*httptest.Server)) error {
		server := httptest.NewUnstartedServer(http.NotFoundHandler())
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		start(server)
		defer server.Close()
		_, err := RoundTrip(NewClient(transport.Endpoint{}), httptest.NewRequest(http.MethodGet, "https://"+server.Listener.Addr().String(), nil))
		return err
	}
	if err := failure((*httptest.Server).StartTLS); !Untrusted(err) || NotTLS(err) {
		t.Errorf("an unknown authority: %v", err)
	}
	if err := failure((*httptest.Server).Start); Untrusted(err) || !NotTLS(err) {
		t.Errorf("a plain server: %v", err)
	}
	if Untrusted(errors.New("x509: only words")) || Untrusted(nil) {
		t.Error("an error was told by its text")
	}
}
