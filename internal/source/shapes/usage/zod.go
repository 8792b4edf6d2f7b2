package usage

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
)

var (
	// zodUse also matches how generated clients pair a status with its schema.
	zodUse = regexp.MustCompile(`(` + name + `)\.(?:safeParse|parse)(?:Async)?\(|\bjson\d*\(\s*20[01],\s*(?:\w+\.)?(` + name + `)`)
	// zodBundled matches what a bundler makes of z.object( and its kin.
	zodBundled = regexp.MustCompile(`^\s*_?(object|array|string|number|boolean|enum|nativeEnum|literal|union|record|any|unknown|` +
		`lazy|nullable|optional)(?:Type)?\d*\(`)
	zodStart = regexp.MustCompile(`^\s*(?:` + name + `\s*\.\s*)*?(` + name + `)\s*\.\s*(\w+)\(`)
	zodEntry = regexp.MustCompile(`^(?:\s*//.*|\s*/\*[^/]*\*/)*\s*["']?([\w$@-]+)["']?\s*:`)
	zodName  = regexp.MustCompile(`^\s*(` + name + `)`)
	quoted   = regexp.MustCompile(`["']([^"']*)["']`)
)

const (
	maxDefinition = 16 << 10
	maxZodSteps   = 500
)

// Validated returns a value for each Zod schema that a passage validates with. A server that keeps the
// validator's errors to itself leaves nothing else to learn from.
func (c Code) Validated(passage string) (values []any) {
	for _, match := range zodUse.FindAllStringSubmatch(passage, perGroup) {
		if value := (&zodReader{code: c}).named(match[1]+match[2], ""); value != nil {
			values = append(values, value)
		}
	}
	return values
}

type zodReader struct {
	code  Code
	steps int
	open  []string
}

func (z *zodReader) named(variable, member string) any {
	const deepest = 8
	if len(z.open) == deepest || slices.Contains(z.open, variable) {
		return nil
	}
	z.open = append(z.open, variable)
	defer func() { z.open = z.open[:len(z.open)-1] }()
	return z.value(z.code.definition(variable), member)
}

// definition returns the expression that is first assigned to a variable, or "".
func (c Code) definition(variable string) string {
	for _, at := range c.mentions(variable) {
		expression, isDefined := strings.CutPrefix(strings.TrimLeft(c.from(at+len(variable)), " "), "=")
		startsName := at == 0 || !isNamePart(c[at-1])
		if isDefined && startsName {
			return split(expression)[0]
		}
	}
	return ""
}

func (c Code) from(at int) string { return string(c[at:min(len(c), at+maxDefinition)]) }

// value returns what fits the schema that an expression builds, or nil.
func (z *zodReader) value(expression, member string) any {
	z.steps++
	if z.steps > maxZodSteps || fake.LeadsOn(member) && strings.Contains(expression, "null") {
		return nil
	}
	expression = zodBundled.ReplaceAllString(expression, "z.$1(")
	match := zodStart.FindStringSubmatch(expression)
	if match == nil {
		if reference := zodName.FindStringSubmatch(expression); reference != nil {
			return z.named(reference[1], member)
		}
		return nil
	}
	argument := strings.TrimSpace(split(expression[len(match[0]):])[0])
	switch match[2] {
	case "object", "strictObject", "looseObject":
		return z.members(map[string]any{}, argument)
	case "extend":
		base, _ := z.named(match[1], member).(map[string]any)
		return z.members(base, argument)
	case "array":
		if argument == "" {
			argument = match[1]
		}
		return []any{z.value(argument, fake.Singular(member))}
	case "union":
		return z.value(split(strings.TrimPrefix(argument, "["))[0], member)
	case "lazy", "nullable", "optional":
		if argument != "" {
			return z.value(strings.TrimPrefix(argument, "() =>"), member)
		}
	case "nativeEnum":
		return choice(z.code.definition(argument))
	case "enum", "literal":
		return choice(argument)
	case "number", "int":
		return json.Number("1")
	case "boolean":
		return fake.Scalar(member) == true
	case "record":
		return map[string]any{}
	case "string", "any", "unknown", "url", "email", "uuid":
		return fake.Text(member)
	}
	return z.named(match[1], member)
}

func (z *zodReader) members(members map[string]any, literal string) any {
	for _, entry := range split(strings.TrimPrefix(literal, "{")) {
		match := zodEntry.FindStringSubmatch(entry)
		if match == nil || members == nil {
			continue
		}
		value := z.value(entry[len(match[0]):], match[1])
		isOptional := strings.HasSuffix(strings.TrimSpace(entry), ".optional()")
		if !isOptional || value != nil && !fake.LeadsOn(match[1]) {
			members[match[1]] = value
		}
	}
	return members
}

// choice returns the quoted word that means success, or else the first.
func choice(words string) (chosen any) {
	for _, match := range quoted.FindAllStringSubmatch(words, -1) {
		if chosen == nil || fake.MeansSuccess(match[1]) {
			chosen = match[1]
		}
	}
	return chosen
}

// split cuts code at the commas outside brackets and quotes, up to a semicolon or an unmatched bracket.
func split(code string) (parts []string) {
	depth, start := 0, 0
	var quote byte
	for i := range len(code) {
		switch b := code[i]; {
		case quote != 0:
			if b == quote && code[i-1] != '\\' || b == '\n' && quote != '`' {
				quote = 0
			}
		case b == '"' || b == '\'' || b == '`':
			quote = b
		case b == '(' || b == '[' || b == '{':
			depth++
		case depth == 0 && strings.IndexByte(")]};", b) >= 0:
			return append(parts, code[start:i])
		case b == ')' || b == ']' || b == '}':
			depth--
		case depth == 0 && b == ',':
			parts, start = append(parts, code[start:i]), i+1
		}
	}
	return append(parts, code[start:])
}
