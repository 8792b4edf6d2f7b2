package protocol

// LogLevels are the eight levels of a log message.
var LogLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// Shapes that several methods share.
var (
	role        = oneOf("user", "assistant")
	logLevel    = oneOf(LogLevels...)
	itemMeta    = optional("_meta", anyObject).since(Jun2025)
	title       = optional("title", text).since(Jun2025)
	description = optional("description", text)
	mimeType    = optional("mimeType", text)
	icons       = optional("icons", list(object(
		required("src", uri), mimeType, optional("sizes", texts), optional("theme", oneOf("light", "dark"))))).since(Nov2025)
	annotations = optional("annotations", object(
		optional("audience", list(role)), optional("priority", fraction), optional("lastModified", text).since(Jun2025),
	)).about("annotations")
	named = object(required("name", text), title, description, icons, itemMeta)

	implementation = object(required("name", text), required("version", text), title, icons,
		description.since(Nov2025), optional("websiteUrl", uri).since(Nov2025))
	listChanged        = optional("listChanged", boolean)
	experimental       = optional("experimental", mapOf(anyObject))
	extensions         = optional("extensions", mapOf(anyObject)).since(Jul2026)
	taskCapability     = object(optional("list", anyObject), optional("cancel", anyObject))
	clientCapabilities = object(experimental, extensions,
		optional("roots", object(listChanged.until(Nov2025))),
		optional("sampling", object(optional("context", anyObject).since(Nov2025), optional("tools", anyObject).since(Nov2025))),
		optional("elicitation", object(optional("form", anyObject).since(Nov2025), optional("url", anyObject).since(Nov2025))).since(Jun2025),
		optional("tasks", taskCapability.with(optional("requests", object(
			optional("sampling", object(optional("createMessage", anyObject))),
			optional("elicitation", object(optional("create", anyObject))))))).only(Nov2025))
	serverCapabilities = object(experimental, extensions,
		optional("logging", anyObject), optional("completions", anyObject).since(Mar2025),
		optional("tools", object(listChanged)), optional("prompts", object(listChanged)),
		optional("resources", object(listChanged, optional("subscribe", boolean))),
		optional("tasks", taskCapability.with(optional("requests", object(
			optional("tools", object(optional("call", anyObject))))))).only(Nov2025))
)

// Resources, prompts, tools and content.
var (
	resource         = named.with(required("uri", uri), mimeType, annotations, optional("size", integer))
	resourceTemplate = named.with(required("uriTemplate", uriTemplate), mimeType, annotations)
	contentsBase     = object(required("uri", uri), mimeType, itemMeta)
	resourceContents = either(
		variant("text", contentsBase.with(required("text", text))),
		variant("blob", contentsBase.with(required("blob", base64Text).about("blob"))))

	media        = object(required("data", base64Text), required("mimeType", text), annotations, itemMeta)
	textBlock    = variant("text", object(required("text", text), annotations, itemMeta))
	imageBlock   = variant("image", media).about("image")
	audioBlock   = variant("audio", media).about("audio").since(Mar2025)
	contentBlock = tagged("type", textBlock, imageBlock, audioBlock,
		variant("resource_link", resource).since(Jun2025),
		variant("resource", object(required("resource", resourceContents), annotations, itemMeta)).about("embedded-resource"))

	prompt = named.with(optional("arguments", list(object(
		required("name", text), title, description, optional("required", boolean)))))

	// The older published schemas refuse boolean property schemas, but they are valid JSON Schema.
	toolSchema = object(required("type", oneOf("object")), optional("$schema", text).since(Nov2025),
		optional("properties", mapOf(typed("object", "boolean"))).until(Nov2025), optional("required", texts).until(Nov2025))
	tool = named.with(
		required("inputSchema", toolSchema).about("input-schema"),
		optional("outputSchema", toolSchema).since(Jun2025).until(Nov2025).about("output-schema"),
		optional("outputSchema", object(optional("$schema", text))).since(Jul2026),
		optional("execution", object(optional("taskSupport", oneOf("forbidden", "optional", "required")))).only(Nov2025),
		optional("annotations", object(optional("title", text), optional("readOnlyHint", boolean),
			optional("destructiveHint", boolean), optional("idempotentHint", boolean), optional("openWorldHint", boolean))).since(Mar2025))
	toolOutcome = object(required("content", list(contentBlock)), optional("isError", boolean),
		optional("structuredContent", anyObject).since(Jun2025).until(Nov2025).about("structured-content"))
)

// What a server may ask of its client.
var (
	taskOptIn       = optional("task", object(optional("ttl", integer))).only(Nov2025)
	ownRequestMeta  = optional("_meta", object(optional("progressToken", identifier).about("progress-token"))).until(Nov2025)
	answerMeta      = optional("_meta", anyObject).until(Nov2025)
	rootsParams     = object(ownRequestMeta, optional("_meta", anyObject).since(Jul2026))
	samplingBlock   = tagged("type", textBlock, imageBlock, audioBlock, toolUseBlock, toolResultBlock)
	toolUseBlock    = variant("tool_use", object(required("id", text), required("name", text), required("input", anyObject), itemMeta)).since(Nov2025)
	toolResultBlock = variant("tool_result", toolOutcome.with(required("toolUseId", text), itemMeta)).since(Nov2025)
	samplingMessage = object(required("role", role), optional("_meta", anyObject).since(Nov2025),
		required("content", either(variant("one", samplingBlock), variant("many", list(samplingBlock)).since(Nov2025))))
	samplingParams = object(ownRequestMeta, taskOptIn,
		required("messages", list(samplingMessage)), required("maxTokens", integer),
		optional("systemPrompt", text), optional("temperature", number), optional("stopSequences", texts),
		optional("includeContext", oneOf("none", "thisServer", "allServers")), optional("metadata", anyObject),
		optional("modelPreferences", object(optional("hints", list(object(optional("name", text)))),
			optional("costPriority", fraction), optional("speedPriority", fraction), optional("intelligencePriority", fraction))),
		optional("tools", list(tool)).since(Nov2025),
		optional("toolChoice", object(optional("mode", oneOf("auto", "none", "required")))).since(Nov2025))
	samplingResult = samplingMessage.with(answerMeta.until(Jun2025), required("model", text), optional("stopReason", text))

	formField   = object(optional("title", text), description)
	options     = list(object(required("const", text), required("title", text)))
	numberField = formField.with(optional("minimum", number), optional("maximum", number), optional("default", number).since(Nov2025))
	formSchema  = object(required("type", oneOf("object")), optional("required", texts), optional("$schema", text).since(Nov2025),
		required("properties", mapOf(tagged("type",
			variant("string", formField.with(optional("minLength", integer), optional("maxLength", integer),
				optional("format", oneOf("email", "uri", "date", "date-time")), optional("default", text).since(Nov2025))),
			variant("number", numberField), variant("integer", numberField),
			variant("boolean", formField.with(optional("default", boolean))),
			variant("array", formField.with(optional("minItems", integer), optional("maxItems", integer), optional("default", texts),
				required("items", either(
					variant("untitled", object(required("type", oneOf("string")), required("enum", texts))),
					variant("titled", object(required("anyOf", options))))))).since(Nov2025),
		))).about("form-fields"))
	elicitation       = object(ownRequestMeta, taskOptIn, required("message", text))
	elicitationParams = either(
		variant("form", elicitation.with(optional("mode", oneOf("form")).since(Nov2025), required("requestedSchema", formSchema))),
		variant("url", elicitation.with(required("mode", oneOf("url")), required("url", uri),
			required("elicitationId", text).only(Nov2025))).since(Nov2025).about("url-elicitation"))
	elicitationResult = object(answerMeta, required("action", oneOf("accept", "decline", "cancel")), optional("content", mapOf(either(
		variant("scalar", typed("string", "number", "boolean")), variant("choices", texts).since(Nov2025)))))

	rootsResult = object(answerMeta, required("roots", list(object(required("uri", uri), optional("name", text), itemMeta))))

	inputRequests = mapOf(tagged("method",
		variant("sampling/createMessage", object(required("params", samplingParams).about("sampling"))),
		variant("elicitation/create", object(required("params", elicitationParams).about("elicitation"))),
		variant("roots/list", object(optional("params", rootsParams)))))
	inputResponses = mapOf(either(
		variant("elicitation", elicitationResult), variant("sampling", samplingResult), variant("roots", rootsResult)))
)

// Tasks: part of the core in 2025-11-25, an extension from 2026-07-28.
var task = object(required("taskId", text).about("task-id"), optional("statusMessage", text).about("task"),
	required("status", oneOf("working", "input_required", "completed", "failed", "cancelled")).about("task"),
	required("createdAt", text).about("task-timestamps"), required("lastUpdatedAt", text).about("task-timestamps"),
	required("ttl", typed("integer", "null")).only(Nov2025).about("task-ttl"), optional("pollInterval", integer).only(Nov2025).about("task"),
	required("ttlMs", typed("integer", "null")).since(Jul2026).about("task"), optional("pollIntervalMs", integer).since(Jul2026).about("task"))

// What wraps the params and results of every method.
var (
	request = object(
		optional("_meta", object(optional("progressToken", identifier))).until(Nov2025),
		required("_meta", object(optional("progressToken", identifier),
			required(MetaProtocolVersion, text), required(MetaClientCapabilities, clientCapabilities),
			optional(MetaClientInfo, implementation), optional(MetaLogLevel, logLevel))).since(Jul2026))
	pagedRequest = request.with(optional("cursor", text))
	retryable    = request.with(optional("inputResponses", inputResponses).since(Jul2026), optional("requestState", text).since(Jul2026))
	taskRequest  = request.with(required("taskId", text))
	notice       = object(optional("_meta", object(optional(MetaSubscriptionID, identifier).since(Jul2026))))

	result = object(required("resultType", text).since(Jul2026).about("result-type"),
		optional("_meta", object(optional(MetaServerInfo, implementation).since(Jul2026).about("server-info"))))
	cacheable = result.with(required("ttlMs", count).since(Jul2026).about("ttl").ifAbsent("cache-hints"),
		required("cacheScope", oneOf("public", "private")).since(Jul2026).about("cache-scope").ifAbsent("cache-hints"))
	nextCursor = optional("nextCursor", text).about("next-cursor")
	page       = cacheable.with(nextCursor)

	inputRequiredResult = result.with(optional("inputRequests", inputRequests).about("input-requests"),
		optional("requestState", text).about("request-state"))
	flatTaskResult   = result.with(task.fields...)
	nestedTaskResult = result.with(required("task", task).about("task"))

	subscriptionFilter = object(optional("toolsListChanged", boolean), optional("promptsListChanged", boolean),
		optional("resourcesListChanged", boolean), optional("resourceSubscriptions", texts))
)
