package httpwire

import (
	"crypto/tls"
	"errors"
	"net/http"
)

// Untrusted says whether a request failed because the server's certificate could not be verified.
func Untrusted(err error) bool {
	_, is := errors.AsType[*tls.CertificateVerificationError](err)
	return is
}

// NotTLS says whether a request failed because the server answered a TLS handshake in the clear.
func NotTLS(err error) bool {
	_, is := errors.AsType[tls.RecordHeaderError](err)
	return is || errors.Is(err, http.ErrSchemeMismatch)
}
