// Package grpcstream carries a connection as one bidirectional gRPC stream, and each frame as one message of it:
//
//	package mcp;
//	service Transport {
//	  rpc Connect(stream google.protobuf.BytesValue) returns (stream google.protobuf.BytesValue);
//	}
//
// Frames are bytes and not typed messages, so that broken ones reach the server.
package grpcstream

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/mcp-shakedown/shakedown/transport"
)

// Transport serves grpc://host:port, and grpcs://host:port over TLS. Headers are sent as metadata.
var Transport = transport.Transport{Name: "grpc", Schemes: []string{"grpc", "grpcs"}, Open: open}

// envelopeSize is the most that a BytesValue adds to its bytes.
const envelopeSize = 6

type conn struct {
	*transport.Feed
	client *grpc.ClientConn
	stream grpc.ClientStream
	outbox *transport.Outbox
}

func open(ctx context.Context, endpoint transport.Endpoint) (transport.Conn, error) {
	address, err := url.Parse(endpoint.URL)
	if err != nil {
		return nil, err
	}
	security := insecure.NewCredentials()
	if address.Scheme == "grpcs" {
		security = credentials.NewTLS(endpoint.TLS)
	}
	// With passthrough the guard gets the name, before anything is looked up.
	client, err := grpc.NewClient("passthrough:///"+address.Host, grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(func(ctx context.Context, host string) (net.Conn, error) { return endpoint.Dial(ctx, "tcp", host) }))
	if err != nil {
		return nil, err
	}
	c, header := &conn{Feed: transport.NewFeed(), client: client}, metadata.MD{}
	for name, values := range endpoint.Header {
		header.Append(name, values...)
	}
	// The stream outlives ctx, which only bounds the opening.
	keep := context.AfterFunc(ctx, c.Stop)
	c.stream, err = client.NewStream(metadata.NewOutgoingContext(c.Context, header), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true},
		"/mcp.Transport/Connect", grpc.MaxCallRecvMsgSize(endpoint.FrameLimit()+envelopeSize))
	if !keep() {
		err = ctx.Err()
	}
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	c.outbox = transport.NewOutbox(c.Feed, func(frame transport.Frame) {
		_ = c.stream.SendMsg(wrapperspb.Bytes(frame.Data)) // a failure ends the stream, which read reports
	})
	c.Go(func() { c.read(endpoint.FrameLimit()) })
	return c, nil
}

func (c *conn) Send(frame transport.Frame) { c.outbox.Add(frame) }

func (c *conn) read(limit int) {
	for {
		var message wrapperspb.BytesValue
		err := c.stream.RecvMsg(&message)
		// A server that refuses one of our frames gives the same code, but names its own limit.
		tooLarge := status.Code(err) == codes.ResourceExhausted && strings.Contains(err.Error(), fmt.Sprintf("vs. %d)", limit+envelopeSize))
		switch {
		case tooLarge || len(message.Value) > limit:
			c.Emit(transport.Event{Kind: transport.Limit, Err: fmt.Errorf("a message is longer than %d bytes", limit)})
		case err != nil:
			c.Emit(transport.Event{Kind: transport.Closed, Err: err})
		case c.Emit(transport.Event{Kind: transport.Message, Data: message.Value}):
			continue
		}
		return
	}
}

func (c *conn) Close() error {
	c.Stop()
	return c.client.Close()
}
