package oauth

import (
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
)

type params = map[string]string

var challengeLines = map[string]params{
	`Bearer`:                                        {},
	`bearer ERROR = "invalid_token"`:                {"error": "invalid_token"},
	`Bearer realm="a, b", scope="x y"`:              {"realm": "a, b", "scope": "x y"},
	`Bearer realm="say \"hi\" \\"`:                  {"realm": `say "hi" \`},
	`Bearer realm="a" scope="b"`:                    {"realm": "a", "scope": "b"},
	`Bearer scope=a, scope=b`:                       {"scope": "a"},
	`Bearer realm="cut`:                             {"realm": "cut"},
	`Basic realm="x", Bearer scope="y"`:             {"scope": "y"},
	`Bearer scope="y", DPoP algs="ES256"`:           {"scope": "y"},
	`Negotiate YII==, Bearer scope=y`:               {"scope": "y"},
	`Bearer resource_metadata=https://a.test/x?y=z`: {"resource_metadata": "https://a.test/x?y=z"},
	`Basic realm="Bearer scope=x, Bearer"`:          nil,
	`Basic Bearer`:                                  nil,
	``:                                              nil,
}

func TestBearerChallenge(t *testing.T) {
	for line, want := range challengeLines {
		got := Bearer(http.Header{"Www-Authenticate": {`Digest nonce="1"`, line}})
		if (got == nil) != (want == nil) || got != nil && !maps.Equal(got.Params, want) {
			t.Errorf("%s gave %v, want %v", line, got, want)
		}
	}
}

// Whatever is read must be read alike once it is written in the strict form.
func FuzzParseChallenges(f *testing.F) {
	for line := range challengeLines {
		f.Add(line)
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	f.Fuzz(func(t *testing.T, line string) {
		challenges := ParseChallenges(line)
		var parts []string
		for _, c := range challenges {
			parts = append(parts, c.Scheme)
			for _, name := range slices.Sorted(maps.Keys(c.Params)) {
				parts = append(parts, name+`="`+escape.Replace(c.Params[name])+`"`)
			}
		}
		if again := ParseChallenges(strings.Join(parts, ", ")); !reflect.DeepEqual(again, challenges) {
			t.Errorf("%q gave %v, and then %v", line, challenges, again)
		}
	})
}
