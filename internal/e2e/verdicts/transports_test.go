//go:build linux

package verdicts

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync"
	"testing"
)

// process is a script that the program starts. It must be declared at the top level, where the started copy of the
// test binary gives it the same number.
type process int

var processes []*script

func started(s script) process {
	processes = append(processes, &s)
	return process(len(processes) - 1)
}

func (p process) target(*testing.T) []string { return []string{"--", self, "serve", p.String()} }

func (p process) String() string { return strconv.Itoa(int(p)) }

func serve(number string, args []string) {
	s := processes[must(strconv.Atoi(number))]
	if s.listen != nil {
		s.listen(s, args)
		return
	}
	s.readLines()
}

func say(message string) { fmt.Println(message) }

func (s *script) readLines() {
	for input := bufio.NewReader(os.Stdin); ; {
		line, err := input.ReadBytes('\n')
		if err != nil {
			return
		}
		s.receive(line, say)
	}
}

// ServeHTTP is Streamable HTTP at its least: no sessions and no streams.
func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	body, _ := io.ReadAll(r.Body)
	answer := ""
	s.receive(body, func(message string) { answer = message })
	if answer == "" {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	reply(w, http.StatusOK, answer)
}

func reply(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func listening(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// web is a server that the program attaches to.
type web http.HandlerFunc

func (w web) target(t *testing.T) []string {
	return []string{"--url", listening(t, http.HandlerFunc(w)) + "/mcp"}
}

// broadcaster has sessions and GET streams. It sends each notification on all the streams of its session.
func broadcaster(s script) web {
	var lock sync.Mutex
	type session struct {
		streams map[http.ResponseWriter]bool
		ended   chan struct{}
	}
	sessions := map[string]*session{}
	return func(w http.ResponseWriter, r *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		id := r.Header.Get("Mcp-Session-Id")
		if id == "" {
			id = rand.Text()
			sessions[id] = &session{map[http.ResponseWriter]bool{}, make(chan struct{})}
			w.Header().Set("Mcp-Session-Id", id)
		}
		own := sessions[id]
		switch {
		case own == nil:
			w.WriteHeader(http.StatusNotFound)
		case r.Method == http.MethodDelete:
			delete(sessions, id)
			close(own.ended)
		case r.Method == http.MethodGet:
			w.Header().Set("Content-Type", "text/event-stream")
			w.(http.Flusher).Flush()
			own.streams[w] = true
			lock.Unlock()
			select {
			case <-own.ended:
			case <-r.Context().Done():
			}
			lock.Lock()
			delete(own.streams, w)
		default:
			s.broadcast = func(message string) {
				for stream := range own.streams {
					_, _ = fmt.Fprintf(stream, "data: %s\n\n", message)
					stream.(http.Flusher).Flush()
				}
			}
			s.ServeHTTP(w, r)
		}
	}
}
