package signs

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// holding names the guesses that hold for a text.
func holding(guesses map[string]func(string) bool, text string) string {
	names := slices.Sorted(maps.Keys(guesses))
	return strings.Join(slices.DeleteFunc(names, func(name string) bool { return !guesses[name](text) }), " ")
}

func TestNamesOfSecrets(t *testing.T) {
	guesses := map[string]func(string) bool{
		"field": SecretField, "parameter": SecretParameter, "mentions": MentionsSecret,
		"member": SecretMember, "option": SecretOption, "maybe": MaybeSecret,
	}
	const all = "field maybe member mentions option parameter"
	for name, want := range map[string]string{
		"password": all, "API_KEY": all, "x-api-key": all, "refreshToken": all, "GPG_PASSPHRASE": all,
		"secret":        "maybe member mentions option parameter",
		"token":         "maybe member option parameter",
		"GITHUB_TOKEN":  "maybe member option",
		"nextPageToken": "maybe option",
		"--key":         "maybe option",
		"password_hint": "maybe mentions",
		"GITHUB_PAT":    "maybe option",
		"keyword":       "maybe",
		"card number":   "field parameter",
		"PATH":          "", "compass": "", "design": "", "": "",
	} {
		if got := holding(guesses, name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestWording(t *testing.T) {
	guesses := map[string]func(string) bool{
		"stack": StackTrace, "bug": ProgrammingError, "type": TypeError, "output": OutputRejected,
		"failure": LabelledFailure, "network": NoNetwork, "down": ServiceDown, "token": SecretValue,
		"time": NamesTime, "waits": TellsOfWaiting,
		"garble": func(text string) bool { return Garble(text) != "" },
	}
	for text, want := range map[string]string{
		"boom\n    at run (file:///srv/notes.js:41:7)":          "stack",
		`File "/srv/notes.py", line 3, in run`:                  "stack",
		"meet at 10:30:00":                                      "",
		"Error: notes.map is not a function":                    "bug failure type",
		"No module named 'yaml'":                                "bug",
		"Output validation error: 'n' is required":              "output",
		"Failed to open the note":                               "failure",
		"Errors found: 0":                                       "",
		"getaddrinfo ENOTFOUND api.example.test":                "down network",
		"socket.gaierror: Temporary failure in name resolution": "down network",
		"dial tcp: lookup api.example.test: no such host":       "down network",
		"connect ECONNREFUSED 127.0.0.1:5432":                   "down",
		"Due on Invalid Date":                                   "garble",
		"NaNoWriMo":                                             "",
		"ghp_madeUp":                                            "token",
		"retryMs":                                               "time",
		"ttlSecs":                                               "time",
		"ttl_seconds":                                           "time",
		"max_items":                                             "",
		"maxItems":                                              "",
		"numRooms":                                              "",
		"second_number":                                         "",
		"Polls the queue":                                       "waits",
		"skip":                                                  "",
	} {
		if got := holding(guesses, text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestFailuresInChineseJapaneseAndKorean(t *testing.T) {
	for text, want := range map[string]bool{
		"打开文档失败: no such file": true, "错误：参数无效": true, "エラー: 見つかりません": true, "조회 실패: 401": true,
		"文档保存成功: a.docx": false, "共 3 条，失败: 0": false, "失败是成功之母": false,
	} {
		if got := LabelledFailure(text); got != want {
			t.Errorf("%s: a failure is %v", text, got)
		}
	}
	if len(FailureWords("请求失败，请稍后再试")) == 0 {
		t.Error("a sentence that tells of a failure has no word of failure")
	}
}
