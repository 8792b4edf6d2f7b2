package standin

import (
	"bytes"
	"crypto/sha1"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
)

var (
	//go:embed preload/redirect.cjs
	nodePreload []byte
	//go:embed preload/sitecustomize.py
	pythonPreload []byte
)

// bundleVariables each name a file of trusted authorities to some runtime or library.
var bundleVariables = []string{
	"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE", "DENO_CERT",
	"GIT_SSL_CAINFO", "HTTPLIB2_CA_CERTS", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "SHAKEDOWN_STAND_IN_AUTHORITY",
}

// TrustEnvironment writes files into a folder that the server can read, and returns the variables to
// set over its current ones, so that it trusts the authority.
func TrustEnvironment(dir string, authority *Authority, current map[string]string) (map[string]string, error) {
	bundle, store := filepath.Join(dir, "authority.pem"), filepath.Join(dir, "authority.jks")
	python := filepath.Join(dir, "python")
	err := errors.Join(
		os.MkdirAll(python, 0o755),
		atomicfile.Write(bundle, authority.PEM(), 0o644),
		atomicfile.Write(store, javaTrustStore(authority), 0o644),
		atomicfile.Write(filepath.Join(python, "sitecustomize.py"), pythonPreload, 0o644),
	)
	if err != nil {
		return nil, fmt.Errorf("cannot write the stand-in's files: %w", err)
	}
	variables := map[string]string{
		"PYTHONPATH": joined(string(os.PathListSeparator), python, current["PYTHONPATH"]),
		"JAVA_TOOL_OPTIONS": joined(" ", current["JAVA_TOOL_OPTIONS"],
			`"-Djavax.net.ssl.trustStore=`+store+`"`, "-Djavax.net.ssl.trustStoreType=JKS"),
	}
	for _, name := range bundleVariables {
		variables[name] = bundle
	}
	return variables, nil
}

// ProxyEnvironment is TrustEnvironment for a server that is not confined. Its variables also send the
// server's connections to a stand-in that listens at an address (host:port). Those to loopback are left
// alone, unless they go to one of the ports named.
func ProxyEnvironment(
	dir string, authority *Authority, address string, current map[string]string, loopbackPorts ...string,
) (map[string]string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	variables, err := TrustEnvironment(dir, authority, current)
	if err != nil {
		return nil, err
	}
	preload := filepath.Join(dir, "redirect.cjs")
	if err := atomicfile.Write(preload, nodePreload, 0o644); err != nil {
		return nil, fmt.Errorf("cannot write the stand-in's files: %w", err)
	}
	for _, name := range []string{"http_proxy", "https_proxy", "all_proxy"} {
		variables[name], variables[strings.ToUpper(name)] = "http://"+address, "http://"+address
	}
	variables["no_proxy"], variables["NO_PROXY"] = "localhost,127.0.0.1,::1", "localhost,127.0.0.1,::1"
	variables["SHAKEDOWN_STAND_IN"] = address
	variables["SHAKEDOWN_STAND_IN_PORTS"] = strings.Join(loopbackPorts, ",")
	variables["NODE_OPTIONS"] = joined(" ", current["NODE_OPTIONS"], `--require "`+filepath.ToSlash(preload)+`"`)
	variables["JAVA_TOOL_OPTIONS"] += fmt.Sprintf(
		" -Dhttp.proxyHost=%[1]s -Dhttp.proxyPort=%[2]s -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]s", host, port)
	// A launcher would take the stand-in for its registry. This makes it use what it has cached.
	variables["npm_config_offline"], variables["UV_OFFLINE"] = "true", "1"
	return variables, nil
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Trim(strings.Join(parts, separator), separator)
}

// javaTrustStore returns a JKS file that trusts the authority alone. Java reads no PEM file for that.
func javaTrustStore(authority *Authority) []byte {
	const magic, version, entries, trustedCertificate = 0xFEEDFEED, 2, 1, 2
	const alias, kind = "shakedown", "X.509"
	der := authority.certificate.Raw
	var store bytes.Buffer
	for _, field := range []any{
		[]uint32{magic, version, entries, trustedCertificate},
		uint16(len(alias)), []byte(alias), authority.certificate.NotBefore.UnixMilli(),
		uint16(len(kind)), []byte(kind), uint32(len(der)), der,
	} {
		_ = binary.Write(&store, binary.BigEndian, field)
	}
	// The format ends in this digest of its password, which is empty here, a fixed phrase and the content.
	digest := sha1.Sum(append([]byte("Mighty Aphrodite"), store.Bytes()...))
	return append(store.Bytes(), digest[:]...)
}
