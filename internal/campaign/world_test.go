package campaign_test

import (
	"fmt"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
)

func TestToolsThatLackAWorldAreNamed(t *testing.T) {
	failing := func(name, text string) scripted.Tool {
		return scripted.Tool{Name: name, Call: func(c *scripted.Call) { c.Fail(text) }}
	}
	r := on(failing("keyless", "MAPS_API_KEY is not set"), failing("offline", "TypeError: fetch failed"),
		failing("picky", "No such note"), scripted.Tool{Name: "fine"}).run(t)
	if got := fmt.Sprint(r.Lacking); got != "&{[keyless offline] [MAPS_API_KEY]}" {
		t.Errorf("got %s", got)
	}
}
