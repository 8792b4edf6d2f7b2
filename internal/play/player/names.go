package player

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var placeholderStart = []byte("‹")

// names holds the exchanges that later steps of a trace may refer to.
type names struct {
	exchanges map[string]*scenario.Exchange
	// given counts the names that were made up.
	given int
	// fresh holds what each Fresh word is in this trace.
	fresh map[string]string
}

// freshen replaces a step's Fresh word in a text. The first two letters stay, so that it is still known for a mark.
func (n *names) freshen(text, word string) string {
	const kept = 2
	if len(word) <= kept {
		return text
	}
	if n.fresh == nil {
		n.fresh = map[string]string{}
	}
	for len(n.fresh[word]) < len(word) {
		n.fresh[word] = cmp.Or(n.fresh[word], word[:kept]) + string(rune('a'+rand.IntN(26)))
	}
	return strings.ReplaceAll(text, word, n.fresh[word])
}

func (n *names) add(x *scenario.Exchange) {
	if n.exchanges == nil {
		n.exchanges = map[string]*scenario.Exchange{}
	}
	n.exchanges[x.Step.Name] = x
}

// Name makes sure that the step of an exchange has a name, and returns it.
func (p *Player) Name(x *scenario.Exchange) string {
	if x.Step.Name != "" {
		return x.Step.Name
	}
	names := &p.current.names
	names.given++
	x.Step.Name = fmt.Sprintf("s%d", names.given)
	names.add(x)
	copyName(x.Step, p.Trace().Steps)
	copyName(x.Step, p.history.steps)
	return x.Step.Name
}

// copyName gives the name of a step to the last of its nameless copies.
func copyName(named scenario.Step, steps []scenario.Step) {
	for i, step := range slices.Backward(steps) {
		sameFrame := bytes.Equal(step.Message, named.Message) && bytes.Equal(step.Bytes, named.Bytes)
		sameWay := step.Type == named.Type && step.HTTP == named.HTTP
		if step.Name == "" && sameFrame && sameWay {
			steps[i].Name = named.Name
			return
		}
	}
}

// resolve fills a step's placeholders. It fails if an earlier result lacks what a reference names.
func (n *names) resolve(step scenario.Step, config *Config, vars map[string]string) ([]byte, *scenario.HTTP, bool) {
	data, changes := step.Message, step.HTTP
	if step.Type == scenario.SendRaw {
		data = append([]byte{}, step.Bytes...)
	}
	if step.Fresh != "" && data != nil {
		data = []byte(n.freshen(string(data), step.Fresh))
	}
	if step.Refs == nil && !bytes.Contains(data, placeholderStart) {
		return data, changes, true
	}
	data = config.Secrets.Reveal(data)
	values := map[string]any{}
	for name, value := range config.Scratch.Vars {
		values[name] = value
	}
	for name, value := range vars {
		values[name] = value
	}
	_, port, _ := strings.Cut(config.Scratch.Vars[scenario.VarListener], ":")
	values[scenario.VarPort] = json.Number(port)
	for _, ref := range step.Refs {
		ref.Pattern = n.freshen(ref.Pattern, step.Fresh)
		value, found := follow(n.exchanges[ref.Step], ref)
		if !found {
			return nil, nil, false
		}
		values[ref.Name] = value
	}
	var inJSON, inHeaders []string
	for _, name := range jsonvalue.Keys(values) {
		placeholder, encoded := scenario.Placeholder(name), jsonvalue.Text(values[name])
		inner := strings.TrimSuffix(strings.TrimPrefix(encoded, `"`), `"`)
		inJSON = append(inJSON, `"`+placeholder+`"`, encoded, placeholder, inner)
		inHeaders = append(inHeaders, placeholder, inner)
	}
	if data != nil {
		data = []byte(strings.NewReplacer(inJSON...).Replace(string(data)))
	}
	if changes != nil {
		filled := *changes
		filled.Headers = map[string]*string{}
		for name, value := range changes.Headers {
			filled.Headers[name] = value
			if value != nil {
				filled.Headers[name] = new(strings.NewReplacer(inHeaders...).Replace(*value))
			}
		}
		changes = &filled
	}
	return data, changes, true
}

// follow reads a reference. Its pointer leads into the response, or into one of the parts that a
// response has no member for: /http/header/NAME, /http/firstEventId, /http/lastEventId and /request.
func follow(x *scenario.Exchange, ref scenario.Reference) (any, bool) {
	if x == nil {
		return nil, false
	}
	var value any
	path := jsonvalue.Path(ref.Pointer)
	inHTTP := len(path) > 0 && path[0] == "http" && x.HTTP != nil
	switch {
	case inHTTP && len(path) == 3 && x.HTTP.Header.Get(path[2]) != "":
		value = x.HTTP.Header.Get(path[2])
	case inHTTP && len(path) == 2:
		for _, event := range x.HTTP.Events {
			if event.HasID && (value == nil || path[1] != "firstEventId") {
				value = event.ID
			}
		}
	case len(path) > 0 && path[0] == "request":
		value = x.Sent.Get(path[1:]...)
	default:
		value = x.Reply.Get(path...)
	}
	text, isText := value.(string)
	if ref.Pattern != "" && jsonvalue.Object(value) != nil {
		text, isText = jsonvalue.Text(value), true
	}
	if ref.Pattern == "" || !isText {
		return value, value != nil
	}
	pattern, err := regexp.Compile(ref.Pattern)
	if err != nil {
		return nil, false
	}
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return nil, false
	}
	if at := pattern.SubexpIndex("number"); at > 0 {
		number, err := jsonvalue.Parse([]byte(match[at]))
		return number, err == nil
	}
	return match[min(1, len(match)-1)], true
}
