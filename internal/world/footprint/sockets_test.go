package footprint

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"testing"
)

func TestListeningShowsASocketWhileItIsOpen(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address, self := netip.MustParseAddrPort(listener.Addr().String()), []int{os.Getpid()}
	if got := Listening(self); !slices.Contains(got, address) {
		t.Errorf("%v lacks %v", got, address)
	}
	_ = listener.Close()
	if got := Listening(self); slices.Contains(got, address) {
		t.Errorf("%v is closed, yet listed", address)
	}
}
