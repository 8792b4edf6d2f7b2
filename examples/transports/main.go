// Command transports is Shakedown with three more transports: gRPC, Redis pub/sub and webhooks.
package main

import (
	"github.com/mcp-shakedown/shakedown/cli"
	"github.com/mcp-shakedown/shakedown/examples/transports/grpcstream"
	"github.com/mcp-shakedown/shakedown/examples/transports/redispubsub"
	"github.com/mcp-shakedown/shakedown/examples/transports/webhook"
	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/transport"
)

func main() {
	cli.Main(extend.Extension{Transports: []transport.Transport{grpcstream.Transport, redispubsub.Transport, webhook.Transport}})
}
