package player

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestRetryAfterHoldsTheNextFrameBack(t *testing.T) {
	for _, c := range []struct {
		status int
		header string
		want   time.Duration
	}{
		{429, "7", 7 * time.Second},
		{429, "Sat, 01 Jan 2000 00:00:30 GMT", 30 * time.Second}, // synctest's clock begins at that midnight
		{429, "", firstBackoff},
		{503, "2", 2 * time.Second},
		{503, "", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var pace Pace
			pause, _ := retryAfter(&scenario.HTTPExchange{Status: c.status, Header: http.Header{"Retry-After": {c.header}}}, 0)
			pace.holdFor(pause)
			if pace.reserve() != c.want {
				t.Errorf("%d with %q: the pause is %s, want %s", c.status, c.header, pause, c.want)
			}
		})
	}
}

func TestRateSpacesFrames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pace := Pace{Interval: time.Second}
		for frame := range time.Duration(3) {
			if wait := pace.reserve(); wait != frame*time.Second {
				t.Errorf("frame %d waits %s", frame, wait)
			}
		}
	})
}
