package standin

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcp-shakedown/shakedown/scenario"
)

// ask starts a request, and returns once it is answered or held.
func ask(client *http.Client, answered chan string) {
	go func() { answered <- get(client, "http://api.example.test/a") }()
	synctest.Wait()
}

func TestSilenceLastsUntilTheAnswersAreReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, client := open(t, &Source{})
		s.Set([]answer{{Fault: scenario.UpstreamSilence}})
		answered := make(chan string, 1)
		ask(client, answered)
		time.Sleep(time.Hour)
		calls := s.Take()
		if len(answered) != 0 || s.Holding() != 1 || len(calls) != 1 || calls[0].Status != 0 {
			t.Fatalf("%d answered, %d held, calls %+v", len(answered), s.Holding(), calls)
		}
		s.Set(nil)
		if got := <-answered; !strings.HasPrefix(got, "400 ") || s.Holding() != 0 || calls[0].Status != 0 {
			t.Errorf("got %s, with %d held", got, s.Holding())
		}
	})
}

func TestAClientThatGivesUpIsNoLongerHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, client := open(t, &Source{})
		s.Set([]answer{{Fault: scenario.UpstreamSilence}})
		client.Timeout = time.Second
		get(client, "http://api.example.test/a")
		synctest.Wait()
		if s.Holding() != 0 {
			t.Error("it is still held")
		}
	})
}

func TestGatherHoldsUntilEnoughWaitOrTheDelayHasPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, client := open(t, &Source{})
		s.Set([]answer{{Gather: 2, DelayMs: 5000}, {Text: "later answer"}})
		answered, start := make(chan string, 3), time.Now()
		ask(client, answered)
		if got := <-answered; got != "200 later answer" || time.Since(start) != 5*time.Second {
			t.Fatalf("alone it got %s after %s", got, time.Since(start))
		}
		ask(client, answered)
		if len(answered) != 0 {
			t.Fatal("a request that had left was counted as waiting")
		}
		ask(client, answered)
		if len(answered) != 2 {
			t.Fatalf("%d of two were answered", len(answered))
		}
	})
}

func TestAFloodIsKeptWithinBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, client := open(t, &Source{pins: []answer{{Text: "ok"}}})
		for i := range maxCalls + 5 {
			get(client, fmt.Sprintf("http://api.example.test/%d", i))
		}
		if calls := s.Take(); len(calls) != maxCalls || !strings.HasSuffix(calls[0].URL, "/0") {
			t.Errorf("%d calls were kept", len(calls))
		}
		large := make([]byte, 2*maxKeptBody)
		for range 2 * maxCallBytes / maxKeptBody {
			response, _ := client.Post("http://api.example.test/", "", bytes.NewReader(large))
			_, _ = io.Copy(io.Discard, response.Body)
		}
		if calls := s.Take(); len(calls) > maxCallBytes/maxKeptBody || len(calls[0].Body) != maxKeptBody {
			t.Errorf("%d calls were kept, with bodies of %d bytes", len(calls), len(calls[0].Body))
		}
		s.Set([]answer{{Fault: scenario.UpstreamSilence}})
		answered := make(chan string, maxConnections+5)
		for range cap(answered) {
			ask(client, answered)
		}
		if s.Holding() != maxConnections || len(answered) != 5 {
			t.Errorf("%d are held, and %d were turned away", s.Holding(), len(answered))
		}
	})
}

func TestAClientThatLeaksConnectionsIsStillAnswered(t *testing.T) {
	_, client := open(t, &Source{pins: []answer{{Text: "ok"}}})
	for i := range maxConnections + 5 {
		fresh := &http.Client{Transport: client.Transport.(*http.Transport).Clone()}
		if got := get(fresh, "http://api.example.test/"); got != "200 ok" {
			t.Fatalf("request %d got %s", i, got)
		}
	}
}
