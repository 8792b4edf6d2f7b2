package footprint

import (
	"net/netip"

	"github.com/shirou/gopsutil/v4/net"
)

// Listening returns the TCP addresses at which processes listen, as far as the system tells.
func Listening(pids []int) (sockets []netip.AddrPort) {
	for _, pid := range pids {
		connections, _ := net.ConnectionsPidWithoutUids("tcp", int32(pid)) // a process that has ended has none
		for _, c := range connections {
			address, err := netip.ParseAddr(c.Laddr.IP)
			if c.Laddr.IP == "*" { // as lsof writes it
				address, err = netip.IPv4Unspecified(), nil
			}
			if err == nil && c.Status == "LISTEN" {
				sockets = append(sockets, netip.AddrPortFrom(address, uint16(c.Laddr.Port)))
			}
		}
	}
	return sockets
}
