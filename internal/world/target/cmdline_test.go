package target

import "testing"

func TestLinesForTheWindowsShell(t *testing.T) {
	const start = `cmd.exe /d /e:on /v:off /s /c `
	for got, want := range map[string]string{
		shellLine(`del "my notes.db"`): `"del "my notes.db""`,
		batchLine(`C:\Program Files\nodejs\npx.cmd`, []string{"-y", `C:\My Notes\`}): `""C:\Program Files\nodejs\npx.cmd" -y "C:\My Notes\\""`,
		batchLine(`a.cmd`, []string{"", "a&b", `{"c":1}`, "%D%"}):                    `""a.cmd" "" "a&b" "{""c"":1}" "%%cd:~,%D%%cd:~,%""`,
	} {
		if got != start+want {
			t.Errorf("got  %s\nwant %s", got, start+want)
		}
	}
}
