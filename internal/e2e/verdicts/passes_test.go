//go:build linux

package verdicts

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

const conform = "conform --spec " + usual

// forecast is a tool that needs a city.
func forecast(handle handler) process {
	return started(script{tools: tool("forecast", `"city":{"type":"string"}`, ""), on: calls(handle)})
}

// toOrigins answers in its own way each request that has an Origin.
func toOrigins(status int) web {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Origin") == "" {
			(&script{}).ServeHTTP(w, r)
			return
		}
		refused := request{send: func(message string) { reply(w, status, message) }}
		_ = json.NewDecoder(r.Body).Decode(&refused)
		refused.fail(-32000)
	}
}

// cancellable has a tool that takes the time that it is asked to. It stops if it heeds the id of a cancellation.
func cancellable(revision string, heeds func(id string) bool) process {
	running := map[string]chan struct{}{}
	return started(script{revisions: []string{revision},
		tools: tool("long_running", `"seconds":{"type":"number","minimum":0,"maximum":1}`, ""),
		on: map[string]handler{
			"tools/call": func(r *request) string {
				const step = 20 * time.Millisecond
				seconds, _ := r.Params.Arguments["seconds"].(float64)
				running[string(r.ID)] = make(chan struct{})
				return after(r, int(seconds/step.Seconds()), step, running[string(r.ID)])
			},
			"subscriptions/listen": func(r *request) string {
				r.notify("subscriptions/acknowledged",
					`"notifications":{},"_meta":{"io.modelcontextprotocol/subscriptionId":`+string(r.ID)+`}`)
				return ""
			},
			"notifications/cancelled": func(r *request) string {
				if id := string(r.Params.RequestID); running[id] != nil && heeds(id) {
					close(running[id])
					delete(running, id)
				}
				return ""
			},
		}})
}

var hollowPasses = []row{
	{"a result that says provide", conform, "tools.input-validated", "medium",
		forecast(always(text("Sunny. Data provided by the port.")))},
	{"a result that says error", conform, "tools.input-validated", "medium",
		forecast(always(text("Sunny, with a margin of error of 2.")))},
	{"a result that says fail", conform, "tools.input-validated", "medium",
		forecast(always(text("Sunny without fail.")))},
	{"only an empty call is refused", conform, "tools.input-validated", "low",
		forecast(func(r *request) string {
			if len(r.Params.Arguments) == 0 {
				return r.fail(-32602)
			}
			return text("Sunny")
		})},

	{"nothing on any stream", conform, "http.no-broadcast", "not-tested", broadcaster(script{})},

	{"an Origin gets 200 and an error", conform, "http.origin-403", "low", toOrigins(http.StatusOK)},
	{"an Origin gets 401", conform, "http.origin-403", "low", toOrigins(http.StatusUnauthorized)},
	{"an Origin gets 404", conform, "http.origin-403", "low", toOrigins(http.StatusNotFound)},
	{"an Origin is served in 2024-11-05", "conform", "http.origin-403", "medium",
		web((&script{revisions: []string{"2024-11-05"}}).ServeHTTP)},

	{"a method that is a number succeeds", conform, "jsonrpc.invalid-request", "low",
		started(script{frame: func(line []byte, send func(string)) bool {
			(&script{}).handle(bytes.Replace(line, []byte(`"method":1`), []byte(`"method":"ping"`), 1), send)
			return true
		}})},
}

func TestNoPassIsHollow(t *testing.T) { judgeRows(t, hollowPasses) }

var passesAfterAWait = []row{
	{"a notification on every stream", conform, "http.no-broadcast", "medium",
		broadcaster(script{tools: tool("refresh", "", ""), on: calls(func(r *request) string {
			r.script.broadcast(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
			return text("Done")
		})})},
	{"a cancellation is ignored", "conform --spec " + stateless, "stdio.silent-after-cancel", "medium",
		cancellable(stateless, func(string) bool { return false })},
}

func TestNoPassAfterAWaitIsHollow(t *testing.T) {
	skipUnlessLong(t)
	judgeRows(t, passesAfterAWait)
}

var bare = started(script{})

func TestNoRulePassesWithoutItsFeature(t *testing.T) {
	h := newHome(t)
	absent := strings.Fields("elicitation injection logging progress prompts resources sampling")
	var passed []string
	r := h.judge("run --cases 20 --spec "+usual, bare.target(t)...)
	for _, rule := range r.Rules {
		if area, _, _ := strings.Cut(rule.ID, "."); rule.Outcome == "passed" && slices.Contains(absent, area) {
			passed = append(passed, rule.ID)
		}
	}
	if passed != nil {
		t.Errorf("on a server with no tool, prompt or resource, these passed: %v", passed)
	}
	h.want(r, "tools.handler-bug", "not-tested")
	h.want(r, "jsonrpc.method-not-found", "passed")
}

func TestOneCheckIsOneRuleUnderEitherID(t *testing.T) {
	h := newHome(t)
	open := web((&script{revisions: []string{"2025-06-18"}}).ServeHTTP).target(t)
	r := h.judge("conform --rule http.origin-*", open...)
	h.want(r, "http.origin-403", "medium")
	h.want(r, "http.origin-validated", "not checked")
	const byOldID = "conform --fail-on medium --rule http.origin-validated"
	h.expect(1, h.command(byOldID, open...))
	h.write("old.json", `{"formatVersion":1,"findings":[{"id":"bff8c96f52f9","ruleId":"http.origin-validated"}]}`)
	h.expect(0, h.command(byOldID+" --baseline old.json", open...))
}
