package world

import (
	"cmp"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/world/filetree"
	"github.com/mcp-shakedown/shakedown/internal/world/owncode"
	"github.com/mcp-shakedown/shakedown/internal/world/sandbox"
	"github.com/mcp-shakedown/shakedown/internal/world/standin"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

const loopback = "127.0.0.1"

// ownAddress matches the names of settings that say where the server itself listens.
var ownAddress = regexp.MustCompile(`(?i)redirect|callback|public|listen|bind|webhook`)

// upstream is what the stand-ins of a run share.
type upstream struct {
	source    *standin.Source
	authority *standin.Authority
	// dir holds the files that make a server trust and reach its stand-in.
	dir string
	// addresses are where a confined server finds its stand-in, and passed where it finds the machine's own ports.
	addresses, passed []string
}

func hasStandIn(spec target.Spec) bool {
	return spec.Upstream != "" || spec.RecordUpstream != "" || spec.AllTools
}

func (w *World) prepareUpstream() error {
	spec := w.options.Target
	if !hasStandIn(spec) {
		return nil
	}
	u := &upstream{dir: filepath.Join(w.options.Scratch.Dir, "stand-in"), addresses: standInAddresses(spec)}
	for _, port := range spec.PassPorts {
		u.passed = append(u.passed, net.JoinHostPort(loopback, strconv.Itoa(port)))
	}
	var err error
	if spec.RecordUpstream != "" {
		u.source, err = standin.Record(spec.RecordUpstream, spec.Pins, w.options.Secrets, nil)
	} else {
		u.source, err = standin.Load(cmp.Or(spec.Upstream, standin.Fake), spec.Pins)
	}
	if err != nil {
		return err
	}
	if u.authority, err = standin.NewAuthority(); err != nil {
		return err
	}
	w.upstream = u
	return errors.Join(os.Mkdir(u.dir, 0o700), os.WriteFile(u.resolverFile(), []byte("nameserver "+loopback+"\n"), 0o644))
}

// standInAddresses lists the usual ports at the address that every name has, and those of each URL that the
// server is told of, such as an API at http://localhost:8080. Under confinement so are the defaults in its code.
func standInAddresses(spec target.Spec) []string {
	named := standin.Address.String()
	addresses := []string{named + ":80", named + ":443", named + ":8080", named + ":8443"}
	own, _ := url.Parse(spec.URL) // it was checked before
	settings(spec, func(name, value string) {
		api, err := url.Parse(value)
		if err != nil || !strings.HasPrefix(api.Scheme, "http") || ownAddress.MatchString(name) {
			return
		}
		host, port := named, portOf(api)
		if ip := net.ParseIP(api.Hostname()).To4(); ip.IsLoopback() {
			host = ip.String()
		} else if api.Hostname() == "localhost" {
			host = loopback
		}
		if port > 0 && port < 1<<16 && (host == named || !slices.Contains(spec.PassPorts, port)) {
			addresses = append(addresses, net.JoinHostPort(host, strconv.Itoa(port)))
		}
	})
	if spec.AllTools {
		for _, port := range owncode.LocalAPIs(ownCode(spec)) {
			if !slices.Contains(spec.PassPorts, port) {
				addresses = append(addresses, net.JoinHostPort(loopback, strconv.Itoa(port)))
			}
		}
	}
	slices.Sort(addresses)
	// A server that listens on all addresses needs its port to itself.
	return slices.DeleteFunc(slices.Compact(addresses), func(address string) bool {
		return spec.URL != "" && strings.HasSuffix(address, ":"+strconv.Itoa(portOf(own)))
	})
}

func ownCode(spec target.Spec) string {
	program, _ := exec.LookPath(spec.Program()) // starting it tells if there is none
	return owncode.Read(filetree.Resolve(spec.Dir), append([]string{program}, spec.Command[1:]...))
}

func portOf(address *url.URL) int {
	usual := map[string]string{"https": "443", "wss": "443"}[address.Scheme]
	port, _ := strconv.Atoi(cmp.Or(address.Port(), usual, "80")) // a URL's port is all digits
	return port
}

func (u *upstream) resolverFile() string { return filepath.Join(u.dir, "resolv.conf") }

func (u *upstream) newStandIn() *standin.StandIn { return standin.New(u.source, u.authority) }

// ports returns the whole network of a confined server.
func (u *upstream) ports(s *standin.StandIn) []sandbox.Port {
	ports := []sandbox.Port{{Address: loopback + ":53", ServePackets: s.ServeDNS}}
	for _, address := range u.addresses {
		ports = append(ports, sandbox.Port{Address: address, Serve: s.Serve})
	}
	for _, address := range u.passed {
		ports = append(ports, sandbox.Port{Address: address, Serve: passThrough})
	}
	return ports
}

// passThrough joins each connection to the same loopback port outside.
func passThrough(listener net.Listener) {
	for {
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = inside.Close() }()
			outside, err := net.Dial("tcp", listener.Addr().String())
			if err != nil {
				return
			}
			defer func() { _ = outside.Close() }()
			go func() {
				_, _ = io.Copy(outside, inside)
				_ = outside.(*net.TCPConn).CloseWrite()
			}()
			_, _ = io.Copy(inside, outside)
		}()
	}
}

// trusting returns the variables with which a confined server trusts its stand-in.
func (u *upstream) trusting(environment []string) ([]string, error) {
	variables, err := standin.TrustEnvironment(u.dir, u.authority, byName(environment))
	return asList(variables), err
}

// proxied returns the variables that bring a server that is not confined to its stand-in.
func (u *upstream) proxied(address string, environment []string) ([]string, error) {
	var loopbackPorts []string
	for _, named := range u.addresses {
		host, port, _ := net.SplitHostPort(named)
		if host != standin.Address.String() {
			loopbackPorts = append(loopbackPorts, port)
		}
	}
	variables, err := standin.ProxyEnvironment(u.dir, u.authority, address, byName(environment), loopbackPorts...)
	return asList(variables), err
}

// withoutProxies drops the user's own proxies, which a confined server cannot reach.
func withoutProxies(environment []string) []string {
	return slices.DeleteFunc(slices.Clone(environment), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"http_proxy", "https_proxy", "all_proxy"}, strings.ToLower(name))
	})
}

func byName(environment []string) map[string]string {
	variables := map[string]string{}
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	return variables
}

func asList(variables map[string]string) (environment []string) {
	for name, value := range variables {
		environment = append(environment, name+"="+value)
	}
	return environment
}
