package standin

import (
	"net"
	"net/netip"

	"golang.org/x/net/dns/dnsmessage"
)

// Address is the IPv4 address that every name resolves to. Set it before the first ServeDNS.
var Address = netip.AddrFrom4([4]byte{127, 0, 0, 80})

// ServeDNS answers every query for an IPv4 address with Address, and every other with no records. It
// returns when the socket or the stand-in is closed.
func (s *StandIn) ServeDNS(socket net.PacketConn) {
	if !s.adopt(socket) {
		return
	}
	packet := make([]byte, 1500)
	for {
		n, from, err := socket.ReadFrom(packet)
		if err != nil {
			return
		}
		if answer := resolve(packet[:n]); answer != nil {
			_, _ = socket.WriteTo(answer, from)
		}
	}
}

// resolve returns the response to a query, or nil if the packet is none.
func resolve(packet []byte) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(packet)
	if err != nil || header.Response {
		return nil
	}
	question, err := parser.Question()
	if err != nil {
		return nil
	}
	response := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID: header.ID, Response: true, Authoritative: true,
			RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
		},
		Questions: []dnsmessage.Question{question},
	}
	if question.Type == dnsmessage.TypeA {
		response.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 3600},
			Body:   &dnsmessage.AResource{A: Address.As4()},
		}}
	}
	packed, _ := response.Pack()
	return packed
}
