package lab

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
)

// Tools that need something of the client: by a request before 2026-07-28, by input_required from then.

const (
	elicitMethod = "elicitation/create"
	sampleMethod = "sampling/createMessage"
	rootsMethod  = "roots/list"
	questionKey  = "question"
)

func addQuestions(s *Server) {
	const none = `{"type":"object"}`
	s.tools = append(s.tools,
		&tool{name: "suggest_title", description: "Have the client's model suggest a title, by sampling.", waits: true, run: suggestTitle,
			input: schemaOf(`{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`)},
		&tool{name: "greet_user", description: "Ask the user for a name, and greet them.", waits: true, run: greetUser,
			input: schemaOf(`{"type":"object","properties":{"greeting":{"type":"string"}},"required":["greeting"]}`)},
		&tool{name: "link_account", description: "Ask the user to sign in on a web page.", waits: true, run: linkAccount, input: schemaOf(none)},
		&tool{name: "count_roots", description: "Count the client's roots.", waits: true, run: countRoots, input: schemaOf(none)})
}

// requestState binds a retry to the call that was interrupted.
func (c *Call) requestState() string {
	mac := hmac.New(sha256.New, []byte(c.Server.key))
	mac.Write(jsonvalue.Encode([]any{c.Message.Text("params", "name"), toolinfo.Arguments(c.Message)}))
	return hex.EncodeToString(mac.Sum(nil))
}

// consult puts one question to the client, and gives a well-formed answer to use.
func (c *Call) consult(method string, params object, use func(answer object) object) (object, *failure) {
	feature, _, _ := strings.Cut(method, "/")
	declared := c.clientCapabilities()[feature] != nil
	var answer object
	switch {
	case protocol.Find(c.Revision, method) == nil:
		return textResult("This revision has no " + feature + "."), nil
	case !declared && protocol.Modern(c.Revision):
		return nil, missingCapability(object{feature: object{}})
	case !declared:
		return toolError("The client does not offer " + feature + "."), nil
	case protocol.Modern(c.Revision):
		state := c.Message.Text("params", "requestState")
		if state != "" && state != c.requestState() && !c.Server.has("state-fits-any-call") {
			return nil, invalidParams("The requestState belongs to another request")
		}
		answer = jsonvalue.Object(c.Message.Params(), "inputResponses", questionKey)
		if answer == nil || state == "" {
			return inputRequired(c, method, params), nil
		}
	default:
		answer = c.Ask(method, params).Result()
	}
	if len(protocol.Find(c.Revision, method).Result.Check(c.Revision, answer)) > 0 {
		return toolError("The client gave no usable answer."), nil
	}
	return use(answer), nil
}

func inputRequired(c *Call, method string, params object) object {
	return object{"resultType": "input_required", "requestState": c.requestState(),
		"inputRequests": object{questionKey: object{"method": method, "params": params}}}
}

func missingCapability(required object) *failure {
	return &failure{jsonrpc.MissingCapability, "Missing required client capability", object{"requiredCapabilities": required}}
}

func samplingParams(text string) object {
	return object{"maxTokens": 20, "messages": []any{object{"role": "user", "content": textBlock("Suggest a title for: " + jsonvalue.Clip(text, 200))}}}
}

func suggestTitle(c *Call, arguments object) (object, *failure) {
	return c.consult(sampleMethod, samplingParams(jsonvalue.String(arguments, "text")), func(answer object) object {
		return textResult("Title: " + jsonvalue.String(answer, "content", "text"))
	})
}

func nameForm() object {
	return object{"message": "What is your name?",
		"requestedSchema": schemaOf(`{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`)}
}

// offersForms is true of an empty elicitation capability too.
func offersForms(capabilities object) bool {
	modes := jsonvalue.Object(capabilities, "elicitation")
	return modes != nil && (modes["form"] != nil || modes["url"] == nil)
}

func greetUser(c *Call, arguments object) (object, *failure) {
	if capabilities := c.clientCapabilities(); capabilities["elicitation"] != nil && !offersForms(capabilities) {
		return textResult("Hello."), nil
	}
	return c.consult(elicitMethod, nameForm(), func(answer object) object {
		name, isText := jsonvalue.Get(answer, "content", "name").(string)
		if answer["action"] == "accept" && !isText {
			return toolError("The name is not a text.")
		}
		return textResult(jsonvalue.String(arguments, "greeting") + " " + name)
	})
}

func linkAccount(c *Call, _ object) (object, *failure) {
	if c.Revision < protocol.Nov2025 || jsonvalue.Get(c.clientCapabilities(), "elicitation", "url") == nil && !c.Server.has("url-mode-undeclared") {
		return textResult("No account was linked."), nil
	}
	params := object{"mode": "url", "message": "Sign in to link your account.", "url": "https://notes.example.invalid/link"}
	if c.Revision == protocol.Nov2025 {
		params["elicitationId"] = rand.Text()
	}
	return c.consult(elicitMethod, params, func(answer object) object {
		if answer["action"] == "accept" && params["elicitationId"] != nil {
			c.Send(jsonrpc.NewNotification("notifications/elicitation/complete", object{"elicitationId": params["elicitationId"]}))
		}
		return textResult("The user chose to " + jsonvalue.String(answer, "action") + ".")
	})
}

func countRoots(c *Call, _ object) (object, *failure) {
	if c.clientCapabilities()["roots"] == nil {
		return textResult("The client has no roots."), nil
	}
	return c.consult(rootsMethod, object{}, func(answer object) object {
		roots := jsonvalue.Array(answer, "roots")
		if c.Server.has("empty-roots-crash") {
			return textResult(jsonvalue.String(roots[0], "uri"))
		}
		return textResult(fmt.Sprintf("There are %d roots.", len(roots)))
	})
}
