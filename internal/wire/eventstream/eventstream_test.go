package eventstream_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/mcp-shakedown/shakedown/internal/wire/eventstream"
	"github.com/mcp-shakedown/shakedown/internal/wire/lines"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func readAll(source io.Reader, limit int) (events []scenario.Event, err error) {
	for reader := eventstream.NewReader(source, limit); ; {
		event, err := reader.Next()
		if err != nil {
			return events, err
		}
		events = append(events, *event)
	}
}

func data(text string) scenario.Event { return scenario.Event{Data: []byte(text), HasData: true} }

var streams = map[string][]scenario.Event{
	"data: a\n\ndata:b\r\n\r\ndata:  c\r\r":  {data("a"), data("b"), data(" c")},
	"\xef\xbb\xbfdata: a\ndata: b\n\n":       {data("a\nb")},
	"\n\n: keep-alive\n\nunknown: x\n\n":     {{Comment: true}, {}},
	"data: whole\n\ndata: cut short\n":       {data("whole")},
	"id: 7\nretry: 500\nevent: endpoint\n\n": {{Type: "endpoint", ID: "7", HasID: true, Retry: "500"}},
}

func TestReadsAsABrowserDoes(t *testing.T) {
	for stream, want := range streams {
		if got, err := readAll(strings.NewReader(stream), 100); !reflect.DeepEqual(got, want) || !errors.Is(err, io.EOF) {
			t.Errorf("%q gives %+v and %v, want %+v", stream, got, err, want)
		}
	}
}

func TestLimitAppliesToTheData(t *testing.T) {
	const header = "event: message\nid: a-rather-long-event-id\n"
	if got, _ := readAll(strings.NewReader(header+"data: "+strings.Repeat("x", 64)+"\n\n"), 64); len(got) != 1 {
		t.Error("data of exactly the limit was refused")
	}
	for _, stream := range []string{"data: " + strings.Repeat("x", 65) + "\n\n", strings.Repeat("data\n", 100), ":" + strings.Repeat("x", 1<<16)} {
		if _, err := readAll(strings.NewReader(stream), 64); !errors.As(err, &lines.TooLongError{}) {
			t.Errorf("%.20q gives %v, want the limit", stream, err)
		}
	}
}

// FuzzReader holds that events depend neither on how a stream is cut into reads nor on its line ends,
// and never pass the limit.
func FuzzReader(f *testing.F) {
	for stream := range streams {
		f.Add([]byte(stream))
	}
	const limit = 32
	f.Fuzz(func(t *testing.T, stream []byte) {
		whole, _ := readAll(bytes.NewReader(stream), limit)
		if bytewise, _ := readAll(iotest.OneByteReader(bytes.NewReader(stream)), limit); !reflect.DeepEqual(whole, bytewise) {
			t.Errorf("read whole: %+v; byte by byte: %+v", whole, bytewise)
		}
		plain := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(stream))
		if withLF, _ := readAll(strings.NewReader(plain), limit); !reflect.DeepEqual(whole, withLF) {
			t.Errorf("as written: %+v; with LF: %+v", whole, withLF)
		}
		for _, event := range whole {
			if len(event.Data) > limit {
				t.Errorf("an event has %d bytes of data", len(event.Data))
			}
		}
	})
}

// FuzzRoundTrip holds that any text without a CR comes back from an event as it went in.
func FuzzRoundTrip(f *testing.F) {
	for _, text := range []string{`{"jsonrpc":"2.0"}`, " a\n\n:b\n", "data: \xff\x00"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\r", "")
		got, _ := readAll(strings.NewReader("data: "+strings.ReplaceAll(text, "\n", "\ndata: ")+"\n\n"), len(text))
		if len(got) != 1 || string(got[0].Data) != text {
			t.Errorf("%q came back as %+v", text, got)
		}
	})
}
