package fuzz

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// sequence draws a case of several calls: mostly the life of one thing, or else a race.
func (x *explorer) sequence(t *tool, c extend.Choices) extend.Case {
	switch kind := c.Intn(8); {
	case kind < 6 && len(x.offered) > 0:
		if key := generate.Pick(c, x.offered); x.changesState(key) || c.Intn(4) == 3 {
			return x.life(key, c)
		}
	case kind%2 == 0 && t.reads && !t.slow():
		return x.cancellation(t, c)
	case !t.slow() && t.questions == nil:
		return x.concurrent(t, c)
	}
	return x.realistic(t, -1, c)
}

// changesState says whether any tool that brings or takes a kind of find writes. Where all only read, order rarely matters.
func (x *explorer) changesState(key string) bool {
	return strings.HasPrefix(key, own) || slices.ContainsFunc(x.consumers()[key], func(t *tool) bool { return !t.reads })
}

// life makes or finds something, then hands it to the tools that take it, in any order: so it is
// used, changed, deleted and used again.
func (x *explorer) life(key string, c extend.Choices) extend.Case {
	program := generate.Pick(c, x.offers[key])
	consumers := slices.DeleteFunc(slices.Clone(x.consumers()[key]), func(t *tool) bool { return t.slow() })
	played := x.newCase(x.byName[program[len(program)-1].Tool], "life", extend.Realistic, func(e *episode) {
		if !e.stage(program, c) {
			return
		}
		for range 2 + c.Intn(4) {
			if len(consumers) == 0 || len(x.templates) > 0 && c.Intn(6) == 5 {
				e.readResource(c)
				continue
			}
			t := generate.Pick(c, consumers)
			if !e.perform(call{t.name, e.bind(t, x.unsent(t, c), c)}) {
				return
			}
		}
	})
	played.Tool, played.Family = "", "sequence"
	return played
}

// readResource reads a URI that a result named, or a template filled with a harvested id.
func (e *episode) readResource(c extend.Choices) {
	finds := slices.DeleteFunc(slices.Clone(e.harvest()), func(f find) bool { return !slices.Contains(f.keys, uriKey) && !slices.Contains(f.keys, "id") })
	if len(finds) == 0 || !e.session.Server().Declares("resources") {
		return
	}
	f := generate.Pick(c, finds)
	uri, ok := e.refer(f.text)
	if f.keys[0] != uriKey {
		if len(e.templates) == 0 || !ok {
			return
		}
		uri, ok = expand(jsonvalue.String(generate.Pick(c, e.templates), "uriTemplate"), func(string) string { return jsonvalue.String(uri) })
	}
	if ok {
		e.session.Complete("resources/read", scenario.Object{"uri": uri})
	}
}

func (x *explorer) params(t *tool, c extend.Choices) scenario.Object {
	return scenario.Object{"name": t.name, "arguments": x.unsent(t, c)}
}

// launch makes a valid call, and does not wait for it.
func (e *episode) launch(t *tool, c extend.Choices) *scenario.Exchange {
	params := e.params(t, c)
	e.flights = append(e.flights, call{t.name, params["arguments"]})
	return e.session.Request("tools/call", params, rule.NoWait)
}

func (e *episode) await(flights []*scenario.Exchange) {
	for _, flight := range flights {
		if flight.Outcome != scenario.Refused {
			e.session.Await(flight)
		}
	}
}

// mayOverlap says whether calls of the tool can be in flight together without disturbing each other.
func (t *tool) mayOverlap() bool { return t.reads && !t.slow() && t.questions == nil }

// concurrent has several calls in flight at once. Only one of them writes, lest a race damage what the server stores.
func (x *explorer) concurrent(first *tool, c extend.Choices) extend.Case {
	played := x.newCase(first, "concurrent", extend.Realistic, func(e *episode) {
		flights := []*scenario.Exchange{e.launch(first, c)}
		for range 1 + c.Intn(7) {
			t := generate.Pick(c, []*tool{first, generate.Pick(c, x.tools)})
			hasRoom := len(flights) < min(first.mostInFlight(), t.mostInFlight())
			wanted := t.staleness < spentAt || len(flights) == 1
			if t.mayOverlap() && hasRoom && wanted {
				flights = append(flights, e.launch(t, c))
			}
		}
		e.await(flights)
	})
	played.Tool, played.Family = "", "concurrent"
	return played
}

// cancellation races a call with its own cancellation, then calls again.
func (x *explorer) cancellation(t *tool, c extend.Choices) extend.Case {
	played := x.newCase(t, "cancellation", extend.Realistic, func(e *episode) {
		flight := e.launch(t, c)
		for range 1 + c.Intn(2) {
			cancel(e.session, flight)
		}
		e.perform(call{t.name, x.unsent(t, c)})
	})
	played.Type, played.Tool, played.Family = "CancelledNotification", "", "cancellation"
	if x.selection.Mode == Tools {
		played.Type = ""
	}
	return played
}

// cancel ends a request in the way of its revision and transport.
func cancel(s *rule.Session, flight *scenario.Exchange) {
	switch {
	case flight.Sent == nil:
	case protocol.Modern(s.Revision()) && s.Trace().Transport == transport.Streamable:
		s.Abort(flight)
	default:
		s.Notify("notifications/cancelled", scenario.Object{"requestId": s.Ref(flight, "/request/id", "")})
	}
}
