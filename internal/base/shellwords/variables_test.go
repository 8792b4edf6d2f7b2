package shellwords

import "testing"

func TestExpand(t *testing.T) {
	t.Setenv("A", "${B}")
	t.Setenv("EMPTY", "")
	for text, want := range map[string]string{
		"x${A}y${env:A}": "x${B}y${B}", "${EMPTY}": "", "$A ${} ${A": "$A ${} ${A", "${A:-b}": "${A:-b}",
	} {
		if got, err := Expand(text, Variable); got != want || err != nil {
			t.Errorf("%q: %q, %v; want %q", text, got, err, want)
		}
	}
	if _, err := Expand("${NO_SUCH_NAME}${A}", Variable); err == nil {
		t.Error("an unset variable passed")
	}
}

func TestWholeVariable(t *testing.T) {
	for text, want := range map[string]bool{"${A}": true, "a${A}": false, "${A}${B}": false, "${a b}": false, "A": false} {
		if _, got := WholeVariable(text); got != want {
			t.Errorf("%q: %v", text, got)
		}
	}
}
