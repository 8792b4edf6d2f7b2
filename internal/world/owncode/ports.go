package owncode

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	mostLocalAPIs = 8
	// nearby is how far before a URL its purpose may be told.
	nearby = 60
)

var (
	localURL = regexp.MustCompile(`https?://(?:localhost|127\.0\.0\.1):(\d{2,5})\b[\w/.-]*`)
	// serves matches what is said beside the address at which a server listens itself.
	serves = regexp.MustCompile(`(?i)redirect|callback|listen|origin|webhook|running|/mcp|/sse`)

	// assembledURL matches a web address whose host and port are filled in, as in f"{scheme}://{host}:{port}".
	assembledURL = regexp.MustCompile(`(?i)(?:https?|\})://\$?\{[^}]+\}:\$?\{[^}]*port`)
	defaultPort  = regexp.MustCompile(`_PORT\W{1,8}(\d{4,5})\b`)
	mayListen    = regexp.MustCompile(`(?i)listen|uvicorn|HTTPServer|createServer|\.bind\(|streamable|\bsse\b|transport ?=`)
)

// LocalAPIs returns the loopback ports that code names only in URLs that it might call, or as the default for one
// that it puts together. A port that it names in any other way may be one that it listens at, which must stay free.
func LocalAPIs(code string) (ports []int) {
	if !strings.Contains(code, "localhost") && !strings.Contains(code, "127.0.0.1") {
		return nil
	}
	called := map[string]int{}
	if strings.Contains(code, "_PORT") && assembledURL.MatchString(code) && !mayListen.MatchString(code) {
		for _, match := range defaultPort.FindAllStringSubmatch(code, -1) {
			called[match[1]]++
		}
	}
	for _, at := range localURL.FindAllStringSubmatchIndex(code, -1) {
		before := code[max(0, at[0]-nearby):at[0]]
		line := before[strings.LastIndexByte(before, '\n')+1:] + code[at[0]:at[1]]
		if !serves.MatchString(line) {
			called[code[at[2]:at[3]]]++
		}
	}
	for digits, count := range called {
		port, err := strconv.ParseUint(digits, 10, 16)
		if err == nil && count == strings.Count(code, digits) {
			ports = append(ports, int(port))
		}
	}
	slices.Sort(ports)
	return ports[:min(len(ports), mostLocalAPIs)]
}
