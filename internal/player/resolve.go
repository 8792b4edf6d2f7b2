package player

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var placeholderStart = []byte("‹")

// resolve fills a step's placeholders. It fails if an earlier result lacks what a reference names.
func (p *Player) resolve(step scenario.Step) (data []byte, changes *scenario.HTTP, ok bool) {
	data, changes = step.Message, step.HTTP
	if step.Type == scenario.SendRaw {
		data = append([]byte{}, step.Bytes...)
	}
	if step.Refs == nil && !bytes.Contains(data, placeholderStart) {
		return data, changes, true
	}
	data = p.config.Secrets.Reveal(data)
	values := map[string]any{}
	for name, value := range p.config.Scratch.Vars {
		values[name] = value
	}
	for name, value := range p.canaryVars {
		values[name] = value
	}
	_, port, _ := strings.Cut(p.config.Scratch.Vars[scenario.VarListener], ":")
	values[scenario.VarPort] = json.Number(port)
	for _, ref := range step.Refs {
		if values[ref.Name], ok = p.follow(ref); !ok {
			return nil, nil, false
		}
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
			if filled.Headers[name] = value; value != nil {
				filled.Headers[name] = new(strings.NewReplacer(inHeaders...).Replace(*value))
			}
		}
		changes = &filled
	}
	return data, changes, true
}

// follow reads a reference. Its pointer leads into the response, or into one of three parts that
// a response has no member for: /http/header/NAME, /http/lastEventId and /request.
func (p *Player) follow(ref scenario.Reference) (any, bool) {
	x := p.named[ref.Step]
	if x == nil {
		return nil, false
	}
	var value any
	switch path := jsonvalue.Path(ref.Pointer); {
	case len(path) == 3 && path[0] == "http" && x.HTTP != nil && x.HTTP.Header.Get(path[2]) != "":
		value = x.HTTP.Header.Get(path[2])
	case len(path) == 2 && path[0] == "http" && x.HTTP != nil:
		for _, event := range x.HTTP.Events {
			if event.HasID {
				value = event.ID
			}
		}
	case len(path) > 0 && path[0] == "request":
		value = x.Sent.Get(path[1:]...)
	default:
		value = x.Reply.Get(path...)
	}
	text, isText := value.(string)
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
