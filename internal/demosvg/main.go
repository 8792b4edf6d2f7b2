// Command demosvg draws a terminal's output as the picture in the README. From the repository's root:
//
//	FORCE_COLOR=1 go run -trimpath ./cmd/shakedown demo --seed 1 | go run ./internal/demosvg > docs/demo.svg
package main

import (
	"fmt"
	"html"
	"io"
	"log"
	"os"
	"strings"
)

const (
	columns    = 128
	charWidth  = 7.8
	lineHeight = 19
	margin     = 20
	titleBar   = 34
	hanging    = 12
)

// styles are the SVG attributes for the ANSI styles that the report uses.
var styles = map[string]string{
	"1":    ` font-weight="bold" fill="#ffffff"`,
	"2":    ` fill="#8b97a7"`,
	"1;2":  ` font-weight="bold" fill="#8b97a7"`,
	"1;31": ` font-weight="bold" fill="#ff7b72"`,
	"1;33": ` font-weight="bold" fill="#e8b14a"`,
	"1;34": ` font-weight="bold" fill="#6cb0ff"`,
}

type cell struct {
	char  rune
	style string
}

func main() {
	output, err := io.ReadAll(os.Stdin)
	if err != nil || len(output) == 0 {
		log.Fatalf("pipe the output of `shakedown demo` into this command (%v)", err)
	}
	var rows [][]cell
	for line := range strings.Lines("\x1b[2m$ \x1b[1mshakedown demo --seed 1\x1b[0m\n" + string(output)) {
		rows = append(rows, wrap(cells(strings.TrimRight(line, "\r\n")))...)
	}
	fmt.Print(draw(rows))
}

func cells(line string) (row []cell) {
	for i, text := range strings.Split(line, "\x1b[") {
		style := ""
		if i > 0 {
			style, text, _ = strings.Cut(text, "m")
		}
		for _, char := range text {
			row = append(row, cell{char, styles[style]})
		}
	}
	return row
}

// wrap breaks a long line at a space, and indents the rest.
func wrap(row []cell) [][]cell {
	if len(row) <= columns {
		return [][]cell{row}
	}
	end := columns
	for at := columns; at > 2*hanging; at-- {
		if row[at].char == ' ' {
			end = at + 1
			break
		}
	}
	return append([][]cell{row[:end]}, wrap(append(cells(strings.Repeat(" ", hanging)), row[end:]...))...)
}

func draw(rows [][]cell) string {
	var svg strings.Builder
	width, height := columns*charWidth+2*margin, titleBar+len(rows)*lineHeight+margin
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" viewBox="0 0 %.0f %d" role="img">`+"\n", width, height, width, height)
	svg.WriteString(`<title>The output of shakedown demo</title><rect width="100%" height="100%" rx="10" fill="#11151c"/>` + "\n")
	svg.WriteString(`<g fill="#39424f"><circle cx="24" cy="19" r="5"/><circle cx="42" cy="19" r="5"/><circle cx="60" cy="19" r="5"/></g>` + "\n")
	svg.WriteString(`<g font-family="ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace" font-size="13" fill="#d5dce6">` + "\n")
	for y, row := range rows {
		fmt.Fprintf(&svg, `<text y="%d" xml:space="preserve">`, titleBar+(y+1)*lineHeight-4)
		for start, end := 0, 0; start < len(row); start = end {
			var text []rune
			for ; end < len(row) && row[end].style == row[start].style; end++ {
				text = append(text, row[end].char)
			}
			fmt.Fprintf(&svg, `<tspan x="%.1f"%s>%s</tspan>`, margin+float64(start)*charWidth, row[start].style, html.EscapeString(string(text)))
		}
		svg.WriteString("</text>\n")
	}
	return svg.String() + "</g>\n</svg>\n"
}
