package protocol

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Side is a set of senders.
type Side uint8

// The senders.
const (
	Client Side = 1 << iota
	Server
)

// Method describes one request or notification.
type Method struct {
	Name string
	// Type is the name of the message in the specification's schema, such as "CallToolRequest".
	Type   string
	From   Side
	Params *Shape
	// Result is nil for a notification.
	Result *Shape
	// Capability is the path of the server capability that offers the method, if one does.
	Capability []string
	span
}

// In says whether a revision has the method.
func (m *Method) In(revision string) bool { return m.covers(revision) }

var (
	always     = span{}
	legacy     = span{last: Nov2025}
	modern     = span{first: Jul2026}
	coreTasks  = span{Nov2025, Nov2025}
	bothTasks  = span{first: Nov2025}
	stringsMap = mapOf(text)
)

// ClientSends says whether a client may send the method. It is false of nil, which Find gives for an unknown one.
func (m *Method) ClientSends() bool { return m != nil && m.From&Client != 0 }

func offeredBy(path ...string) []string { return path }

// Methods lists every method of every revision.
var Methods = []*Method{
	{"initialize", "InitializeRequest", Client,
		request.with(required("protocolVersion", text), required("capabilities", clientCapabilities), required("clientInfo", implementation)),
		result.with(required("protocolVersion", text), required("capabilities", serverCapabilities),
			required("serverInfo", implementation), optional("instructions", text)), nil, legacy},
	{"server/discover", "DiscoverRequest", Client, request,
		cacheable.with(required("supportedVersions", texts), required("capabilities", serverCapabilities), optional("instructions", text)), nil, modern},
	{"ping", "PingRequest", Client | Server, request, result, nil, legacy},

	{"tools/list", "ListToolsRequest", Client, pagedRequest, page.with(required("tools", list(tool))), offeredBy("tools"), always},
	{"tools/call", "CallToolRequest", Client, retryable.with(required("name", text), optional("arguments", anyObject), taskOptIn),
		result.with(toolOutcome.fields...), offeredBy("tools"), always},

	{"resources/list", "ListResourcesRequest", Client, pagedRequest, page.with(required("resources", list(resource))), offeredBy("resources"), always},
	{"resources/templates/list", "ListResourceTemplatesRequest", Client, pagedRequest,
		page.with(required("resourceTemplates", list(resourceTemplate))), offeredBy("resources"), always},
	{"resources/read", "ReadResourceRequest", Client, retryable.with(required("uri", uri)),
		cacheable.with(required("contents", list(resourceContents))), offeredBy("resources"), always},
	{"resources/subscribe", "SubscribeRequest", Client, request.with(required("uri", uri)), result, offeredBy("resources", "subscribe"), legacy},
	{"resources/unsubscribe", "UnsubscribeRequest", Client, request.with(required("uri", uri)), result, offeredBy("resources", "subscribe"), legacy},

	{"prompts/list", "ListPromptsRequest", Client, pagedRequest, page.with(required("prompts", list(prompt))), offeredBy("prompts"), always},
	{"prompts/get", "GetPromptRequest", Client, retryable.with(required("name", text), optional("arguments", stringsMap)),
		result.with(description, required("messages", list(object(required("role", role), required("content", contentBlock))))), offeredBy("prompts"), always},

	{"completion/complete", "CompleteRequest", Client,
		request.with(required("argument", object(required("name", text), required("value", text))),
			required("ref", tagged("type", variant("ref/prompt", object(required("name", text), title)),
				variant("ref/resource", object(required("uri", uriTemplate))))),
			optional("context", object(optional("arguments", stringsMap))).since(Jun2025)),
		result.with(required("completion", object(optional("total", integer), optional("hasMore", boolean),
			required("values", texts).until(Nov2025),
			required("values", &Shape{types: texts.types, items: text, maxItems: 100}).since(Jul2026)))), offeredBy("completions"), always},
	{"logging/setLevel", "SetLevelRequest", Client, request.with(required("level", logLevel)), result, offeredBy("logging"), legacy},
	{"subscriptions/listen", "SubscriptionsListenRequest", Client, request.with(required("notifications", subscriptionFilter)), result, nil, modern},

	{"tasks/get", "GetTaskRequest", Client | Server, taskRequest, flatTaskResult, offeredBy("tasks"), bothTasks},
	{"tasks/cancel", "CancelTaskRequest", Client | Server, taskRequest, flatTaskResult, offeredBy("tasks", "cancel"), coreTasks},
	{"tasks/cancel", "CancelTaskRequest", Client, taskRequest, result, offeredBy("extensions", TasksExtension), modern},
	{"tasks/result", "GetTaskPayloadRequest", Client | Server, taskRequest, result, offeredBy("tasks"), coreTasks},
	{"tasks/list", "ListTasksRequest", Client | Server, pagedRequest, result.with(nextCursor, required("tasks", list(task))), offeredBy("tasks", "list"), coreTasks},
	{"tasks/update", "UpdateTaskRequest", Client, taskRequest.with(required("inputResponses", inputResponses)), result, offeredBy("extensions", TasksExtension), modern},

	{"sampling/createMessage", "CreateMessageRequest", Server, samplingParams, samplingResult, nil, always},
	{"elicitation/create", "ElicitRequest", Server, elicitationParams, elicitationResult, nil, span{first: Jun2025}},
	{"roots/list", "ListRootsRequest", Server, rootsParams, rootsResult, nil, always},

	{"notifications/initialized", "InitializedNotification", Client, notice, nil, nil, legacy},
	{"notifications/roots/list_changed", "RootsListChangedNotification", Client, notice, nil, nil, legacy},
	{"notifications/cancelled", "CancelledNotification", Client | Server, notice.with(optional("reason", text),
		required("requestId", identifier).until(Jun2025), optional("requestId", identifier).only(Nov2025),
		required("requestId", identifier).since(Jul2026)), nil, nil, always},
	{"notifications/progress", "ProgressNotification", Client | Server, notice.with(required("progressToken", identifier),
		required("progress", number), optional("total", number), optional("message", text).since(Mar2025)), nil, nil, always},
	{"notifications/message", "LoggingMessageNotification", Server,
		notice.with(required("level", logLevel), required("data", anything), optional("logger", text)), nil, offeredBy("logging"), always},
	{"notifications/tools/list_changed", "ToolListChangedNotification", Server, notice, nil, offeredBy("tools", "listChanged"), always},
	{"notifications/prompts/list_changed", "PromptListChangedNotification", Server, notice, nil, offeredBy("prompts", "listChanged"), always},
	{"notifications/resources/list_changed", "ResourceListChangedNotification", Server, notice, nil, offeredBy("resources", "listChanged"), always},
	{"notifications/resources/updated", "ResourceUpdatedNotification", Server, notice.with(required("uri", uri)), nil, offeredBy("resources", "subscribe"), always},
	{"notifications/elicitation/complete", "ElicitationCompleteNotification", Server, notice.with(required("elicitationId", text)), nil, nil, coreTasks},
	{"notifications/tasks/status", "TaskStatusNotification", Client | Server, notice.with(task.fields...), nil, nil, coreTasks},
	{"notifications/tasks", "TaskStatusNotification", Server, notice.with(task.fields...), nil, nil, modern},
	{"notifications/subscriptions/acknowledged", "SubscriptionsAcknowledgedNotification", Server,
		notice.with(required("notifications", subscriptionFilter)), nil, nil, modern},
}

// Find returns the method of this name in a revision, or nil.
func Find(revision, name string) *Method {
	for _, m := range Methods {
		if m.Name == name && m.In(revision) {
			return m
		}
	}
	return nil
}

// Exists says whether any revision has a method of this name.
func Exists(name string) bool {
	return slices.ContainsFunc(Methods, func(m *Method) bool { return m.Name == name })
}

// Introduced returns the first revision that has a method of this name, or "" if none does.
func Introduced(name string) string {
	for _, revision := range Revisions {
		if Find(revision, name) != nil {
			return revision
		}
	}
	return ""
}

// CheckParams lists how a message's params depart from the method's.
func (m *Method) CheckParams(revision string, message *scenario.Message) []Problem {
	return m.Params.Check(revision, ParamsOf(message))
}

// ParamsOf returns a message's params, whatever their type. Absent params count as empty.
func ParamsOf(message *scenario.Message) any {
	if !message.Has("params") {
		return map[string]any{}
	}
	return message.Get("params")
}

// ResultKind is what a result stands for.
type ResultKind uint8

// The kinds of result.
const (
	Complete ResultKind = iota
	InputRequired
	CreatedTask
	Extension // a resultType that we do not know
)

// KindOf tells a finished result from one that asks for input or starts a task.
func KindOf(revision string, x *scenario.Exchange) ResultKind {
	if !Modern(revision) {
		if revision == Nov2025 && jsonvalue.Has(x.Result(), "task") && !jsonvalue.Has(x.Result(), "content") {
			return CreatedTask
		}
		return Complete
	}
	switch jsonvalue.String(x.Result(), "resultType") {
	case "complete", "":
		return Complete
	case "input_required":
		return InputRequired
	case "task":
		return CreatedTask
	}
	return Extension
}

// ResultShape returns the shape that the result of an exchange must have, or nil if none is known.
func ResultShape(revision string, x *scenario.Exchange) *Shape {
	method := Find(revision, x.Method)
	if method == nil || method.Result == nil || x.Result() == nil {
		return nil
	}
	shape := method.Result
	switch kind := KindOf(revision, x); {
	case kind == InputRequired:
		shape = inputRequiredResult
	case kind == CreatedTask && Modern(revision):
		shape = flatTaskResult
	case kind == CreatedTask:
		shape = nestedTaskResult
	case kind == Extension:
		shape = result
	}
	return shape
}

// Listing describes one of the four paginated lists.
type Listing struct {
	Method string
	// Member holds the items in a result, and Key names an item.
	Member, Key string
	Capability  string
}

// The four lists.
var (
	Tools     = Listing{"tools/list", "tools", "name", "tools"}
	Resources = Listing{"resources/list", "resources", "uri", "resources"}
	Templates = Listing{"resources/templates/list", "resourceTemplates", "uriTemplate", "resources"}
	Prompts   = Listing{"prompts/list", "prompts", "name", "prompts"}
	Listings  = []Listing{Tools, Resources, Templates, Prompts}
)

// Items returns the objects on some pages of the list.
func (l Listing) Items(pages ...*scenario.Exchange) []scenario.Object {
	items := []scenario.Object{}
	for _, page := range pages {
		for _, item := range jsonvalue.Array(page.Result(), l.Member) {
			if members := jsonvalue.Object(item); members != nil {
				items = append(items, members)
			}
		}
	}
	return items
}
