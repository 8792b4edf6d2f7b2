package secret

import "testing"

func TestASecretThatWasClippedIsMasked(t *testing.T) {
	var secrets Set
	secrets.Add("Zq7-0123456789-abcdefghij")
	for text, want := range map[string]string{
		"bad key Zq7-0123456789-abc…":              "bad key [redacted]…",
		`is "x Zq7-0123456" and "Zq7-01234", no`:   `is "x [redacted]" and "[redacted]", no`,
		"whole: Zq7-0123456789-abcdefghij…":        "whole: [redacted]…",
		"Zq7-0123456 is another word, as is Zq7-…": "Zq7-0123456 is another word, as is Zq7-…",
	} {
		if got := secrets.RedactCut(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
