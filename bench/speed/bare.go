package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/bench/internal/must"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

const (
	url         = "http://127.0.0.1:" + peers.Port + "/mcp"
	initialize  = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bare","version":"1"}}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	call        = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"search0","arguments":{"text":"word %[1]d","limit":3}}}`
)

// bare is the yardstick: a client that writes one request, reads one reply, and looks at neither.
// It ends at a limit, which is a time or a number of calls, and prints how long the server took to answer initialize.
func bare(limit string, command []string) error {
	span, calls := time.Hour, math.MaxInt
	if count, err := strconv.Atoi(limit); err == nil {
		calls = count
	} else {
		span = must.Get(time.ParseDuration(limit))
	}
	began := time.Now()
	server := exec.Command(command[0], command[1:]...)
	connect := overStdio
	if len(command) > 2 && command[len(command)-2] == "http" {
		connect = overHTTP
	}
	exchange, err := connect(server)
	if err != nil {
		return err
	}
	defer func() { _ = server.Process.Kill() }()
	err = exchange(initialize, true)
	fmt.Println(time.Since(began).Seconds())
	err = errors.Join(err, exchange(initialized, false))
	for id := 1; err == nil && id <= calls && time.Since(began) < span; id++ {
		err = exchange(fmt.Sprintf(call, id), true)
	}
	return err
}

type exchanger func(message string, answered bool) error

func overStdio(server *exec.Cmd) (exchanger, error) {
	stdin, inErr := server.StdinPipe()
	stdout, outErr := server.StdoutPipe()
	replies := bufio.NewReaderSize(stdout, 1<<16)
	return func(message string, answered bool) error {
		_, err := io.WriteString(stdin, message+"\n")
		if err == nil && answered {
			_, err = replies.ReadSlice('\n')
		}
		return err
	}, errors.Join(inErr, outErr, server.Start())
}

func overHTTP(server *exec.Cmd) (exchanger, error) {
	if err := errors.Join(server.Start(), awaitPort()); err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-11-25"}}
	return func(message string, _ bool) error {
		request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(message))
		request.Header = header
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		if id := response.Header.Get("Mcp-Session-Id"); id != "" {
			header.Set("Mcp-Session-Id", id)
		}
		_, err = io.Copy(io.Discard, response.Body)
		return errors.Join(err, response.Body.Close())
	}, nil
}

func awaitPort() error {
	for range 6000 {
		if conn, err := net.Dial("tcp", "127.0.0.1:"+peers.Port); err == nil {
			return conn.Close()
		}
		time.Sleep(5 * time.Millisecond)
	}
	return errors.New("the server never listened")
}
