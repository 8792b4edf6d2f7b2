package main

import (
	"encoding/xml"
	"strings"
	"testing"
)

func TestThePictureKeepsEveryWord(t *testing.T) {
	long := strings.Repeat("word ", columns/3)
	picture := draw(wrap(cells("\x1b[1;31mHIGH\x1b[0m <a&b> " + long)))
	var parsed struct {
		Rows []struct {
			Spans []string `xml:"tspan"`
		} `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(picture), &parsed); err != nil || len(parsed.Rows) != 2 {
		t.Fatalf("%d rows (%v) in\n%s", len(parsed.Rows), err, picture)
	}
	text := strings.Join(append(parsed.Rows[0].Spans, parsed.Rows[1].Spans...), "")
	if got, want := strings.Join(strings.Fields(text), " "), "HIGH <a&b> "+strings.TrimSpace(long); got != want || !strings.Contains(picture, styles["1;31"]+">HIGH<") {
		t.Errorf("the picture says %q, want %q with HIGH in red", got, want)
	}
}
