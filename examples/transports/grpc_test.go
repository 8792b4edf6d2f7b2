package main

import (
	"crypto/tls"
	"net"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/mcp-shakedown/shakedown/examples/transports/grpcstream"
	"github.com/mcp-shakedown/shakedown/transport"
)

func serveGRPC(t *testing.T, connect backend, certificate *tls.Certificate) (string, func()) {
	scheme, options := "grpc://", []grpc.ServerOption{grpc.MaxRecvMsgSize(transport.DefaultMaxFrame)}
	if certificate != nil {
		scheme, options = "grpcs://", append(options, grpc.Creds(credentials.NewServerTLSFromCert(certificate)))
	}
	relay := func(_ any, stream grpc.ServerStream) error {
		receive := connect(stream.Context(), func(frame []byte) { _ = stream.SendMsg(wrapperspb.Bytes(frame)) })
		for {
			var message wrapperspb.BytesValue
			if err := stream.RecvMsg(&message); err != nil {
				return err
			}
			receive(message.Value)
		}
	}
	server := grpc.NewServer(options...)
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "mcp.Transport",
		Streams: []grpc.StreamDesc{{StreamName: "Connect", Handler: relay, ClientStreams: true, ServerStreams: true}}}, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	return scheme + listener.Addr().String(), server.Stop
}

func TestGRPCKeepsTheContract(t *testing.T) { keepsTheContract(t, grpcstream.Transport, serveGRPC) }

func TestGRPCFromTheCommandLine(t *testing.T) { findsOnlyTheDefect(t, serveGRPC) }
