package guard

import (
	"context"
	"errors"
	"net"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/scenario"
)

type connTo struct {
	net.Conn
	remote net.IP
	closed bool
}

func (c *connTo) RemoteAddr() net.Addr { return &net.TCPAddr{IP: c.remote} }
func (c *connTo) Close() error         { c.closed = true; return nil }

func isRefusal(err error) bool { return errors.As(err, new(*Refusal)) }

func TestOnlyLoopbackIsDialled(t *testing.T) {
	dialled, conn := 0, &connTo{remote: net.ParseIP("192.0.2.1")}
	network := Network{Dialer: func(context.Context, string, string) (net.Conn, error) { dialled++; return conn, nil }}
	for _, host := range []string{"example.test", "192.0.2.1", "localhost.example.test", "127.0.0.1.example.test", "[2001:db8::1]", "0.0.0.0"} {
		if _, err := network.Dial(t.Context(), "tcp", host+":80"); !isRefusal(err) || !isRefusal(network.CheckURL("http://127.0.0.1@"+host+"/mcp")) {
			t.Errorf("%s was not refused: %v", host, err)
		}
	}
	if dialled > 0 {
		t.Error("a refused host was dialled")
	}
	if _, err := network.Dial(t.Context(), "tcp", "localhost:80"); !isRefusal(err) || !conn.closed {
		t.Errorf("localhost resolved to another machine, and the connection was kept: %v", err)
	}
	conn.remote = net.IPv6loopback
	for _, host := range []string{"localhost", "LOCALHOST.", "127.8.9.1", "[::1]", "[::ffff:127.0.0.1]"} {
		if _, err := network.Dial(t.Context(), "tcp", host+":80"); err != nil {
			t.Errorf("%s: %v", host, err)
		}
	}
	network.AllowNonLoopback = true
	if _, err := network.Dial(t.Context(), "tcp", "example.test:80"); err != nil {
		t.Errorf("--allow-non-loopback: %v", err)
	}
}

func listed(allow, deny []string) *Tools {
	tools := NewTools(allow, deny)
	hinted := func(name, hint string) scenario.Object {
		return scenario.Object{"name": name, "annotations": scenario.Object{hint: true}}
	}
	tools.Observe([]scenario.Object{hinted("read", "readOnlyHint"), hinted("wipe", "destructiveHint"), {"name": "write"}, {"name": "7"},
		hinted("twin", "readOnlyHint"), hinted("TWIN", "destructiveHint")})
	return tools
}

func TestWhichToolsMayRun(t *testing.T) {
	for _, c := range []struct {
		allow, deny []string
		name        string
		want        bool
	}{
		{nil, nil, "read", true}, {nil, nil, "READ", true}, {nil, nil, "write", false}, {nil, nil, "twin", false},
		{nil, nil, "shakedown-no-such-tool", true}, {[]string{"*"}, nil, "unlisted", false},
		{[]string{"w*"}, nil, "write", true}, {[]string{"w*"}, nil, "wipe", false}, {[]string{"wipe"}, nil, "wipe", true},
		{[]string{"wipe"}, []string{"?ipe"}, "wipe", false}, {nil, []string{"*"}, "read", false},
	} {
		if got := listed(c.allow, c.deny).Judge(c.name); got.Allowed != c.want {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}

func TestAToolThatOnceWarnedStaysForbidden(t *testing.T) {
	tools := listed(nil, nil)
	tools.Observe([]scenario.Object{{"name": "wipe", "annotations": scenario.Object{"readOnlyHint": true}}, {"name": "read"}})
	if tools.Judge("wipe").Allowed || !tools.Judge("read").Allowed {
		t.Error("a later listing erased a hint")
	}
}

func TestDisguisedCallsAreRefused(t *testing.T) {
	for _, frames := range [][]string{
		{`{"method":"tools/call","params":{"name":"wipe"}}`},
		{`{"method":"tools/call","params":{"name":"wipe","name":"read"}}`},
		{`{"method":"tools/call","params":{"name":"read","NAME":"wipe"}}`},
		{`{"method":"tools/call","params":{"name":"wipe"},"params":{"name":"read"}}`},
		{`{"method":"tools/call","method":"ping","params":{"name":"wipe"}}`},
		{`{"method":"ping","Method":"tools/call","param\u017f":{"name":"wipe"}}`},
		{`{"method":"Tools/Call","params":{"name":"wipe"}}`},
		{`{"method":["tools/call"],"params":{"name":["wipe"]}}`},
		{`{"method":"tools\/c\u0061ll","params":{"name":" Wipe\u0000x"}}`},
		{`{"method":"tools/call","params":["wipe",{}]}`},
		{`{"method":"tools/call","params":{"name":7}}`},
		{`[{"method":"ping"},[{"method":"tools/call","params":{"name":"wipe"}}]]`},
		{"\xef\xbb\xbf" + `{"method":"tools/call","params":{"name":"wipe"}}`},
		{`{"method":"ping"}{"method":"tools/call","params":{"name":"hidden"}}`},
		{`{"method":"tools/`, `call","params":{"name":"wi`, `pe"}}`},
		{`{"method":"tools/call","params":`, `{"name":"wipe"}`},
	} {
		guard := Frames{Tools: listed(nil, nil)}
		var err error
		for _, frame := range frames {
			err = errors.Join(err, guard.Check(jsonrpc.Parse([]byte(frame)), nil))
		}
		if !isRefusal(err) {
			t.Errorf("let through: %q", frames)
		}
	}
	guard := Frames{Tools: listed(nil, nil)}
	harmless := jsonrpc.Parse([]byte(`{"method":"tools/call","params":{"name":"read","arguments":{"name":"wipe"}}}`))
	if err := guard.Check(harmless, nil); err != nil {
		t.Errorf("an argument was taken for the tool's name: %v", err)
	}
	if err := guard.Check(harmless, &scenario.HTTP{Headers: map[string]*string{"mcp-name": new("=?base64?d2lwZQ==?=")}}); !isRefusal(err) {
		t.Error("a header that routes to another tool was let through")
	}
}
