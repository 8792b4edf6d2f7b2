package target

import "strings"

// Windows hands a program one line. Go quotes it as C programs read it, but cmd.exe reads it otherwise.
// This file has no build constraint, so that its tests run everywhere.

// shellLine makes cmd.exe run a line as it was typed: /s takes off the outer quotes and no others.
func shellLine(line string) string { return `cmd.exe /d /e:on /v:off /s /c "` + line + `"` }

// batchEscapes double a quote, and follow each percent sign with an empty substring so that it starts no variable.
var batchEscapes = strings.NewReplacer(`"`, `""`, "%", "%%cd:~,%", "\r", " ", "\n", " ")

// batchLine runs a .cmd or .bat file, such as npx.cmd, whatever spaces or operators its path and arguments hold.
func batchLine(path string, args []string) string {
	words := []string{`"` + path + `"`}
	for _, arg := range args {
		if arg == "" || strings.ContainsAny(arg, " \t\r\n\"%&|<>^()!,;=") {
			// The program behind the file would take a last backslash to escape the closing quote.
			backslashes := arg[len(strings.TrimRight(arg, `\`)):]
			arg = `"` + batchEscapes.Replace(arg) + backslashes + `"`
		}
		words = append(words, arg)
	}
	return shellLine(strings.Join(words, " "))
}
