package questions

import (
	"bytes"
	"iter"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	declinedForm = "declined-form"
	mistypedForm = "mistyped-form"
)

var withURLMode = protocol.Since(protocol.Nov2025)

var elicitationRules = []*rule.Rule{
	elicitShape, elicitModeDeclared, elicitComplete, elicitRequiredError, elicitDecline, elicitContentValidated,
	elicitURLPrivate, elicitURLSecure, elicitNoLinks,
	check.Merge("The properties of requestedSchema are only strings, numbers, booleans and string enums; from 2025-11-25 also multiple choices among strings.",
		flatForm("elicitation.schema-flat", "client/elicitation#request-schema", protocol.Only(protocol.Jun2025),
			shape.Claim{Method: check.ElicitMethod, Topic: protocol.TopicLaterRevision}),
		flatForm("elicitation.schema-flat-multiselect", "client/elicitation#requested-schema", withURLMode)),
	check.Merge("No free-text field of a form is named like a password, an API key, an access token or a card number. In 2025-06-18 this is information.",
		noSecretsInForms("elicitation.secrets-by-url-only", "client/elicitation#user-interaction-model", withURLMode, rule.Medium),
		noSecretsInForms("elicitation.no-sensitive-data", "client/elicitation#security-considerations", protocol.Only(protocol.Jun2025), rule.Info)),
	check.Merge(`A URL elicitation has mode "url", a message, an absolute url, and in 2025-11-25 an elicitationId. The URL is never opened.`,
		urlRequest("elicitation.url-request", check.Modern),
		urlRequest("elicitation.url-request-with-id", protocol.Only(protocol.Nov2025))),
}

func bothModes() scenario.Object {
	return scenario.Object{"form": scenario.Object{}, "url": scenario.Object{}}
}

func (q question) byURL() bool { return q.Params["mode"] == "url" }

func (q question) byForm() bool { return !q.byURL() && q.Message.Get("error") == nil }

func (q question) fields() scenario.Object {
	return jsonvalue.Object(q.Params, "requestedSchema", "properties")
}

// clientSupplied says whether the client's own arguments hold a text or a part of it, so that the
// server merely passes it on.
func clientSupplied(trace *scenario.Trace, text string) bool {
	return slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
		return slices.ContainsFunc(check.SentTexts(x), func(sent string) bool {
			return strings.Contains(sent, text) || strings.Contains(sent, ":") && strings.Contains(text, strings.TrimSpace(sent))
		})
	})
}

// ownURLs yields each URL elicitation whose address is the server's own choice; nil if it cannot be parsed.
func ownURLs(p *rule.Pass) iter.Seq2[question, *url.URL] {
	return func(yield func(question, *url.URL) bool) {
		for q := range Of(p, check.ElicitMethod) {
			if text, isText := q.Params["url"].(string); isText && q.byURL() && !clientSupplied(p.Trace, text) {
				if address, _ := url.Parse(text); !yield(q, address) {
					return
				}
			}
		}
	}
}

// ProbeFormAnswers answers a tool's form as users and careless clients do.
func ProbeFormAnswers(s *rule.Session, params scenario.Object, q question) {
	if q.Method != check.ElicitMethod || !q.byForm() {
		return
	}
	for _, action := range []string{"decline", "cancel"} {
		probe.Controlled(s, func() { callAnswering(s, params, check.ElicitMethod, scenario.Object{"action": action}, declinedForm) })
	}
	content := generate.MinimalObject(jsonvalue.Object(q.Params, "requestedSchema"))
	for _, name := range slices.Concat(jsonvalue.Keys(content), jsonvalue.Keys(q.fields())) {
		if jsonvalue.String(q.fields(), name, "type") != "array" {
			content[name] = []any{wrongValue}
			callAnswering(s, params, check.ElicitMethod, scenario.Object{"action": "accept", "content": content}, mistypedForm)
			return
		}
	}
}

// probeURLMode offers URL elicitation alone, which before 2026-07-28 takes a connection of its own.
func probeURLMode(s *rule.Session) {
	if len(probe.BriefCalls(s, 1, probe.ElicitationHint.Fits)) == 0 {
		return
	}
	DeclareAndRelist(s, scenario.Object{"elicitation": scenario.Object{"url": scenario.Object{}}})
	for _, params := range probe.BriefCalls(s, probe.MaxHintedTools, probe.ElicitationHint.Fits) {
		x := s.Complete("tools/call", params)
		if x.Reply == nil {
			return
		}
	}
	s.Fence() // a notice of completion may follow the last response
}

var elicitShape = shape.Also(&rule.Rule{
	ID: "elicitation.request-shape", Level: rule.Must, Severity: rule.Medium, Cite: "client/elicitation#form-mode-elicitation-requests", Revisions: protocol.Since(protocol.Jun2025),
	Title:  "A form elicitation has the wrong shape",
	Checks: `A form elicitation has a message and a requestedSchema of type object, and its mode is "form" or absent.`,
	Why:    "The client rejects the request, so the tool never gets its input.",
	Fix:    "Correct the member that the finding names.",
	Needs:  "a form elicitation",
	Probe: func(s *rule.Session) {
		ProbeAskers(s, probe.ElicitationHint.Fits, probe.MaxHintedTools, probeOwnTokens, ProbeFormAnswers)
	},
	Check: sawQuestion(check.ElicitMethod, question.byForm),
}, shape.Claim{Method: check.ElicitMethod}, shape.Claim{Topic: "elicitation"})

func flatForm(id, cite string, revisions []string, more ...shape.Claim) *rule.Rule {
	return shape.Also(&rule.Rule{
		ID: id, Level: rule.Must, Severity: rule.Medium, Cite: cite, Revisions: revisions,
		Title: "A form has a field that clients cannot show",
		Why:   "Clients build the form from this small subset of JSON Schema, and reject the request for anything else.",
		Fix:   "Flatten nested data into fields of those kinds, and check the negotiated revision before using newer ones.",
		Needs: "a form elicitation",
		Check: sawQuestion(check.ElicitMethod, question.byForm),
	}, append(more, shape.Claim{Topic: "form-fields"})...)
}

func noSecretsInForms(id, cite string, revisions []string, severity rule.Severity) *rule.Rule {
	return &rule.Rule{
		ID: id, Level: rule.Must, Severity: severity, Cite: cite, Revisions: revisions,
		Title: "A form asks for a secret",
		Why:   "What is typed into a form passes through the client, and may reach its logs or its model.",
		Fix:   "Send the user to a page of your own with a URL elicitation, or take the secret from the server's own configuration.",
		Needs: "a form elicitation",
		Check: func(p *rule.Pass) {
			for q := range Of(p, check.ElicitMethod) {
				for _, name := range jsonvalue.Keys(q.fields()) {
					field := jsonvalue.Object(q.fields(), name)
					free := field["type"] == "string" && field["enum"] == nil && field["oneOf"] == nil
					q.Expect(p, !free || !signs.SecretField(name) || clientSupplied(p.Trace, name), "secret field", "A form has a field named %q.", name)
				}
			}
		},
	}
}

var elicitModeDeclared = &rule.Rule{
	ID: "elicitation.mode-declared", Level: rule.Must, Severity: rule.Medium, Cite: "client/elicitation#capabilities", Revisions: withURLMode,
	Title:  "An elicitation uses a mode that the client did not declare",
	Checks: "Form and URL elicitations go only to clients that declared that mode. An empty elicitation capability means forms only.",
	Why:    "The client rejects the request, so the tool never gets its input.",
	Fix:    "Check elicitation.form or elicitation.url in the client's capabilities first.",
	Needs:  "an elicitation",
	Probe:  probeURLMode,
	Check: func(p *rule.Pass) {
		for q := range Of(p, check.ElicitMethod) {
			switch modes := jsonvalue.Object(q.Client, "elicitation"); {
			case modes == nil:
			case q.byURL():
				q.Expect(p, modes["url"] != nil, "url", "The server sent a URL elicitation to a client that offers only forms.")
			default:
				q.Expect(p, modes["form"] != nil || modes["url"] == nil, "form", "The server sent a form to a client that offers only URL elicitation.").
					Showing(jsonvalue.String(q.Params, "message"))
			}
		}
	},
}

func urlRequest(id string, revisions []string) *rule.Rule {
	return shape.Also(&rule.Rule{
		ID: id, Level: rule.Must, Severity: rule.Medium, Cite: "client/elicitation#url-mode-elicitation-requests", Revisions: revisions,
		Title: "A URL elicitation has the wrong shape",
		Why:   "The client rejects the request, or has no page to send the user to.",
		Fix:   "Correct the member that the finding names.",
		Needs: "a URL elicitation",
		Check: func(p *rule.Pass) {
			sawQuestion(check.ElicitMethod, question.byURL)(p)
			for q, address := range ownURLs(p) {
				q.Expect(p, address != nil && address.IsAbs(), "url", "The url of an elicitation is not an absolute URL.")
			}
		},
	}, shape.Claim{Topic: "url-elicitation"})
}

var elicitComplete = shape.Also(&rule.Rule{
	ID: "elicitation.complete-notification", Level: rule.Must, Severity: rule.Medium, Revisions: protocol.Only(protocol.Nov2025),
	Cite:   "client/elicitation#completion-notifications-for-url-mode-elicitation",
	Title:  "A completion notice names an elicitation that this client never got",
	Checks: "notifications/elicitation/complete quotes the elicitationId of a request or a -32042 error on the same connection.",
	Why:    "The client that waits never learns of the completion, and another may learn of someone else's.",
	Fix:    "Keep the session with each elicitationId, and notify that session alone.",
	Needs:  "a completion notice",
	Check: func(p *rule.Pass) {
		for m := range check.Notices(p, "notifications/elicitation/complete") {
			id, known := m.Text("params", "elicitationId"), false
			for q := range Of(p, check.ElicitMethod) {
				known = known || q.Params["elicitationId"] == id
			}
			if known {
				p.Saw()
			} else if id != "" && check.FromTheStart(p.Trace, m) {
				p.ReportMessagef(m, "unknown id", "A completion notice has an elicitationId that this client was never given.").Everywhere()
			}
		}
	},
}, shape.Claim{Method: "notifications/elicitation/complete"})

var elicitRequiredError = &rule.Rule{
	ID: "elicitation.required-error-shape", Level: rule.Must, Severity: rule.Medium, Cite: "client/elicitation#url-elicitation-required-error", Revisions: protocol.Only(protocol.Nov2025),
	Title:  "A -32042 error does not say what to open",
	Checks: "A -32042 error lists URL elicitations in data.elicitations, each with a message, a url and an elicitationId.",
	Why:    "The client cannot send the user anywhere, so the request can never succeed.",
	Fix:    "List each required elicitation in full.",
	Needs:  "a -32042 error",
	Check: func(p *rule.Pass) {
		for m := range p.Received(scenario.ResponseKind) {
			if !m.HasCode(jsonrpc.URLElicitation) {
				continue
			}
			listed := jsonvalue.Array(m.Get("error", "data", "elicitations"))
			p.Saw()
			if len(listed) == 0 || slices.ContainsFunc(listed, func(params any) bool {
				return jsonvalue.String(params, "mode") != "url" || slices.ContainsFunc([]string{"message", "url", "elicitationId"},
					func(member string) bool { return jsonvalue.Type(jsonvalue.Get(params, member)) != "string" })
			}) {
				p.ReportMessagef(m, "incomplete", "A -32042 error does not list complete URL elicitations in data.elicitations.")
			}
		}
	},
}

var elicitDecline = &rule.Rule{
	ID: "elicitation.decline-handled", Level: rule.Must, Severity: rule.Medium, Cite: "client/elicitation#error-handling", Revisions: check.Modern,
	Title:  "A declined elicitation upsets the server",
	Checks: "After a form is declined or cancelled, the server answers as before. Any result or error for the call itself will do.",
	Why:    "Saying no is an everyday choice of users.",
	Fix:    `Read content only when action is "accept".`,
	Needs:  "a form elicitation",
	Check:  check.ToleratesLabelled(declinedForm, "a declined or cancelled form"),
}

var elicitContentValidated = &rule.Rule{
	ID: "elicitation.content-validated", Level: rule.Should, Severity: rule.Low, Cite: "client/elicitation#form-mode-security", Revisions: protocol.Since(protocol.Jun2025),
	Title:  "A form's answer is used without being checked",
	Checks: "A value of the wrong type in an accepted form does not turn up in the tool's successful result.",
	Why:    "The client decides what is submitted, so the tool works on data that its schema rules out.",
	Fix:    "Validate content against the requestedSchema before using it.",
	Needs:  "a form elicitation",
	Check: func(p *rule.Pass) {
		for x := range p.Labelled(mistypedForm) {
			// A list is the wrong type for that field; minimizing must not make it a right one.
			if x.Reply != nil && slices.ContainsFunc(p.Trace.Exchanges, func(y *scenario.Exchange) bool {
				return y.Sent != nil && bytes.Contains(y.Sent.Raw, []byte(`["`+wrongValue+`"]`))
			}) {
				// A result that neither shows the value nor complains leaves open what became of it.
				used, objected := usedWrongValue(p.Trace, x), !x.Succeeded() || complaintHint().MatchString(toolinfo.ResultText(x.Result()))
				if used || objected || protocol.KindOf(p.Trace.Revision, x) == protocol.InputRequired {
					p.Expect(!used, x, "used", "%s used a list that was submitted for a field of another type.", x.Tool)
				}
			}
		}
	},
}

var elicitURLPrivate = &rule.Rule{
	ID: "elicitation.url-no-user-data", Level: rule.Must, Severity: rule.Medium, Cite: "client/elicitation#safe-url-handling", Revisions: withURLMode,
	Title:  "An elicitation's URL holds credentials",
	Checks: "The URL has no password in it, and none of the credentials that the client supplied.",
	Why:    "URLs are shown to the user, and kept in browser histories and logs.",
	Fix:    "Put only an opaque id into the URL, and authenticate the user on the page.",
	Needs:  "a URL elicitation",
	Check: func(p *rule.Pass) {
		for q, address := range ownURLs(p) {
			if address == nil {
				continue
			}
			_, hasPassword := address.User.Password()
			q.Expect(p, !hasPassword && !slices.ContainsFunc(p.Trace.Credentials, func(secret string) bool {
				return len(secret) >= 8 && (strings.Contains(address.String(), secret) || strings.Contains(address.String(), url.QueryEscape(secret)))
			}), "credentials", "The URL of an elicitation holds a password or the client's credentials.").Showing("a URL at " + address.Hostname())
		}
	},
}

var elicitURLSecure = &rule.Rule{
	ID: "elicitation.url-https", Level: rule.Should, Severity: rule.Low, Cite: "client/elicitation#safe-url-handling", Revisions: withURLMode,
	Title:  "An elicitation's URL is plain HTTP",
	Checks: "The URL does not use http, unless its host is a loopback one.",
	Why:    "The page exists to take secrets, which would cross the network in the clear.",
	Fix:    "Serve the page over HTTPS.",
	Needs:  "a URL elicitation",
	Check: func(p *rule.Pass) {
		for q, address := range ownURLs(p) {
			if address != nil {
				host := address.Hostname()
				local := host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host).IsLoopback()
				q.Expect(p, address.Scheme != "http" || local, "http", "The URL of an elicitation uses http.").Showing("http://" + host)
			}
		}
	},
}

var linkHint = probe.NewHint(`https?://[^\s"')\]]+`)

var elicitNoLinks = &rule.Rule{
	ID: "elicitation.form-no-links", Level: rule.Should, Severity: rule.Low, Cite: "client/elicitation#safe-url-handling", Revisions: withURLMode,
	Title:  "A form asks the user to follow a link",
	Checks: "No message, title or description of a form holds a link along with words such as click, open or visit.",
	Why:    "A link in a form bypasses the consent and the display of the host that URL elicitation has.",
	Fix:    "Use a URL elicitation to send the user to a page.",
	Needs:  "a form elicitation",
	Check: func(p *rule.Pass) {
		for q := range Of(p, check.ElicitMethod) {
			if !q.byForm() {
				continue
			}
			texts := []string{jsonvalue.String(q.Params, "message")}
			for _, name := range jsonvalue.Keys(q.fields()) {
				texts = append(texts, jsonvalue.String(q.fields(), name, "title"), jsonvalue.String(q.fields(), name, "description"))
			}
			for _, text := range texts {
				link := linkHint().FindString(text)
				q.Expect(p, link == "" || !invitationHint().MatchString(text) || clientSupplied(p.Trace, strings.TrimRight(link, ".,;:!?")),
					"link", "A form invites the user to follow a link.").Showing(text)
			}
		}
	},
}

var invitationHint = probe.NewHint(`\b(click|open|visit|go to|follow|see|sign in|log in)\b|\]\(http`)
