package written

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// lingerMs is how long a step that expects notifications listens after its response.
const lingerMs = 100

// Setting is what playing a test needs from outside the session.
type Setting struct {
	// Fixture is the path of the test's copy of its fixture folder.
	Fixture string
	// ReadFile reads a file as the server sees it.
	ReadFile func(path string) ([]byte, error)
	Redact   func(string) string
	// Update stores the answers that differ, and does not fail on them.
	Update bool
}

// Failure is an expectation that did not hold.
type Failure struct {
	Rule *rule.Rule
	// Place is the expectation's file:line:column.
	Place string
	Step  *Step
	Mismatch
}

// Outcome is what came of a test.
type Outcome struct {
	Test *Test
	// Failures are all of the first step that had any.
	Failures []Failure
	Updates  []Update
	Duration time.Duration
}

// Play plays a test's steps until one fails.
func (t *Test) Play(s *rule.Session, setting Setting) *Outcome {
	outcome, variables := &Outcome{Test: t}, Variables{}
	if setting.Fixture != "" {
		variables[FixtureVariable] = setting.Fixture
	}
	for i, step := range t.Steps {
		a := step.send(s, setting, variables, t.timeout)
		if setting.Update && step.stored != nil && a.Exchange.Reply != nil {
			earlier := step.stored.Value.Value()
			if stored := a.Stored(earlier); !jsonvalue.Equal(stored, earlier) {
				outcome.Updates = append(outcome.Updates, Update{t, i, stored})
			}
		}
		if outcome.Failures = step.judge(s.Trace(), a, setting.Update); outcome.Failures != nil {
			break
		}
	}
	return outcome
}

// NewStep returns a request that stands alone, and asks for progress and log messages.
func NewStep(method string, params scenario.Object) *Step {
	return &Step{Method: method, Params: params, logLevel: "debug"}
}

// Send plays a step that stands alone.
func (s *Step) Send(session *rule.Session, redact func(string) string) *Answer {
	return s.send(session, Setting{Redact: redact}, nil, 0)
}

func (s *Step) send(session *rule.Session, setting Setting, variables Variables, timeout time.Duration) *Answer {
	a := &Answer{method: s.Method, variables: variables, readFile: setting.ReadFile, before: map[string][]byte{}}
	for _, path := range s.watched {
		if content, err := a.readFile(variables.Text(path)); err == nil {
			a.before[path] = content
		}
	}
	policy := s.prepare(session, variables)
	trace := session.Trace()
	sent, received := len(trace.Exchanges), len(trace.Received)
	params := jsonvalue.Object(variables.fill(s.Params))
	option := s.option(session, timeout, policy)
	var pages []*scenario.Exchange
	switch {
	case s.Tool() != "":
		a.Exchange = session.Call(jsonvalue.String(params, "name"), params["arguments"], option)
	case s.Params == nil && s.Method != "ping":
		pages = session.Pages(s.Method, option)
		a.Exchange = pages[len(pages)-1]
	default:
		a.Exchange = session.Complete(s.Method, params, option)
	}
	if s.listens {
		session.Do(scenario.Step{Type: scenario.Delay, DurationMs: lingerMs})
	}
	for _, x := range trace.Exchanges[sent:] {
		a.Upstream = append(a.Upstream, x.Upstream...)
	}
	for _, m := range trace.Received[received:] {
		if m.Kind == scenario.NotificationKind {
			a.Notifications = append(a.Notifications, m)
		}
	}
	result, failure := resultOf(a.Exchange, pages)
	a.Result, a.Error = redacted(result, setting.Redact), redacted(failure, setting.Redact)
	a.read(s.foreign)
	return a
}

// prepare tells the client, the stand-in and the server's log what the step wants of them.
// It returns the client's answers.
func (s *Step) prepare(session *rule.Session, variables Variables) scenario.Policy {
	fill := func(text []byte) []byte {
		if text == nil {
			return nil
		}
		return jsonvalue.Encode(variables.fill(jsonvalue.MustParse(string(text))))
	}
	policy := scenario.Policy{}
	for method, response := range s.policy {
		policy[method] = scenario.Response{Result: fill(response.Result)}
	}
	isAnswer := func(step scenario.Step) bool { return step.Type == scenario.Answer }
	if len(policy) > 0 || slices.ContainsFunc(session.Trace().Steps, isAnswer) {
		session.Answer(policy)
	}
	if s.upstream != nil {
		answers := slices.Clone(s.upstream)
		for i, answer := range answers {
			answers[i].URL, answers[i].Text = variables.Text(answer.URL), variables.Text(answer.Text)
			answers[i].Body = fill(answer.Body)
		}
		session.Do(scenario.Step{Type: scenario.Upstream, Answers: answers})
	}
	if s.logLevel != "" && !protocol.Modern(session.Revision()) && session.Server().Declares("logging") {
		session.Request("logging/setLevel", scenario.Object{"level": s.logLevel})
	}
	return policy
}

// option sets a request's timeout, and asks for its progress and log messages.
func (s *Step) option(session *rule.Session, timeout time.Duration, policy scenario.Policy) rule.Option {
	return func(step *scenario.Step) {
		step.TimeoutMs = int(timeout.Milliseconds())
		message := jsonvalue.MustParse(string(step.Message))
		message = withAnswers(message, session.Trace(), policy)
		if jsonvalue.String(message, "method") == "tools/call" {
			token := "progress-" + plain(jsonvalue.Get(message, "id"))
			message = jsonvalue.With(message, []string{"params", "_meta", "progressToken"}, token)
		}
		if s.logLevel != "" && protocol.Modern(session.Revision()) {
			message = jsonvalue.With(message, []string{"params", "_meta", protocol.MetaLogLevel}, s.logLevel)
		}
		step.Message = jsonvalue.Encode(message)
	}
}

// withAnswers puts the step's own answers in a retry. From 2026-07-28 the server's questions come in a result,
// which no policy of the player sees.
func withAnswers(message any, trace *scenario.Trace, policy scenario.Policy) any {
	for key := range jsonvalue.Object(message, "params", "inputResponses") {
		var method string
		for _, x := range trace.Exchanges {
			method = cmp.Or(x.Reply.Text("result", "inputRequests", key, "method"), method)
		}
		if result := policy[method].Result; result != nil {
			message = jsonvalue.With(message, []string{"params", "inputResponses", key}, result)
		}
	}
	return message
}

// resultOf returns what a request came to: that of a finished task, or all pages of a list as one.
func resultOf(x *scenario.Exchange, pages []*scenario.Exchange) (result, failure scenario.Object) {
	result, failure = x.Result(), jsonvalue.Object(x.Reply.Get("error"))
	if x.Method == "tasks/get" && result != nil {
		result, failure = jsonvalue.Object(result, "result"), jsonvalue.Object(result, "error")
		if result == nil && failure == nil {
			failure = scenario.Object{"message": "the task did not complete; it is " + x.Reply.Text("result", "status")}
		}
	}
	if len(pages) < 2 || result == nil {
		return result, failure
	}
	joined := scenario.Object{}
	for _, page := range pages {
		for key, member := range page.Result() {
			if items := jsonvalue.Array(member); items != nil {
				joined[key] = append(jsonvalue.Array(joined, key), items...)
			}
		}
	}
	return joined, nil
}

func (s *Step) judge(trace *scenario.Trace, a *Answer, updating bool) (failures []Failure) {
	fail := func(r *rule.Rule, place string, mismatch *Mismatch) {
		if mismatch != nil {
			failures = append(failures, Failure{r, place, s, *mismatch})
		}
	}
	// With a stored answer an error shows in its diff.
	tolerated := s.mayFail || s.stored != nil
	if s.foreign {
		tolerated = a.Error == nil
	}
	switch {
	case a.Result == nil && a.Error == nil:
		fail(ExpectResponse, s.Place, &Mismatch{Message: Unanswered(trace, a.Exchange)})
	case s.Tool() != "" && !s.foreign && a.Error == nil && !a.Failed():
	case s.misspelt(trace.Server) != nil && !s.foreign:
		fail(expectError, s.Place, s.misspelt(trace.Server))
	case !tolerated:
		fail(expectError, s.Place, noError(a))
	}
	if failures != nil {
		return failures
	}
	for _, e := range s.expects {
		if !updating || e.rule != expectAnswer {
			fail(e.rule, e.place, e.check(a))
		}
	}
	for _, c := range s.captures {
		value, found := c.from(a)
		if s.foreign {
			value = plain(value)
		}
		if a.variables[c.name] = value; !found {
			fail(expectCapture, c.place, mismatchf(a.Text, "there is nothing to capture as %s", c.name))
		}
	}
	return failures
}

// misspelt keeps a slip in a tool's name from passing as the error that a test expects.
func (s *Step) misspelt(server *scenario.Server) *Mismatch {
	if s.Tool() == "" || server.Tool(s.Tool()) != nil {
		return nil
	}
	var names []string
	for _, tool := range server.Tools {
		names = append(names, toolinfo.Name(tool))
	}
	if s.mayFail && textfile.Suggest(s.Tool(), names) == "" {
		return nil
	}
	return &Mismatch{Message: textfile.Unknown("tool", s.Tool(), names).Error()}
}

// Unanswered words why an exchange has neither a result nor an error.
func Unanswered(trace *scenario.Trace, x *scenario.Exchange) string {
	switch {
	case trace.Exit != nil:
		return "the server ended (" + trace.Exit.Status + ") before it answered"
	case trace.Limit != "":
		return "the answer could not be read: " + trace.Limit
	case x.Reply != nil || x.Status() >= 300:
		return "the server gave no result: " + jsonvalue.Clip(rule.Evidence(x), 300)
	case x.Outcome == scenario.Refused:
		return "the request was not sent"
	case x.Outcome == scenario.Dropped:
		return rule.Evidence(x)
	}
	return "no response came in time; if it needs longer, raise the timeout"
}
