package lab

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
)

const (
	listenMethod       = "subscriptions/listen"
	acknowledgedMethod = "notifications/subscriptions/acknowledged"
)

// subscriptionNotice builds a notification of the subscription that the call opened.
func (c *Call) subscriptionNotice(method string, params object) object {
	params["_meta"] = object{protocol.MetaSubscriptionID: c.Message.ID}
	return jsonrpc.NewNotification(method, params)
}

// grantedFilter is the part of the call's filter that the server's capabilities back.
func (c *Call) grantedFilter() object {
	asked, capabilities, granted := jsonvalue.Object(c.Message.Params(), "notifications"), c.Server.capabilities(c.Revision), object{}
	for _, list := range []string{"tools", "prompts", "resources"} {
		if key := list + "ListChanged"; asked[key] == true && jsonvalue.True(capabilities, list, "listChanged") {
			granted[key] = true
		}
	}
	if uris := asked["resourceSubscriptions"]; uris != nil && jsonvalue.True(capabilities, "resources", "subscribe") {
		granted["resourceSubscriptions"] = uris
	}
	return granted
}

// listen holds a subscription open until the client ends it. The lab's lists never change.
func listen(c *Call) (object, *failure) {
	if c.Message.Has("params", "notifications", "taskIds") {
		if err := c.needTasksExtension(); err != nil {
			return nil, err
		}
	}
	ctx, forget := c.Server.running.track(c)
	defer forget()
	c.Send(c.subscriptionNotice(acknowledgedMethod, object{"notifications": c.grantedFilter()}))
	<-ctx.Done()
	return nil, nil
}
