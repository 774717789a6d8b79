package format

import (
	"slices"

	"picket/telemetry/internal/jsontape"
	"picket/telemetry/internal/texts"
)

// chat reads a message with a role. Providers differ only in the parts of its content, so this one reader also
// serves Anthropic, Gemini, Bedrock, Vercel, LangChain and the OpenTelemetry conventions: see part.go.
var chat = Format{
	Name:     chatFormat,
	markers:  []string{"role", "type", "from"},
	match:    isMessage,
	read:     func(e *Emitter, v value) { readMessage(e, v, author(v)) },
	stepwise: true,
}

// The formats that a list of messages can be in.
const (
	chatFormat      = "openai-chat"
	responsesFormat = "openai-responses"
	anthropicFormat = "anthropic-messages"
)

type role uint8

const (
	unknownRole role = iota
	systemRole
	userRole
	assistantRole
	toolRole
)

func roleNamed(name []byte) role {
	switch string(name) {
	case "system", "developer", "System", "SYSTEM":
		return systemRole
	case "user", "human", "User", "Human", "USER":
		return userRole
	case "assistant", "model", "ai", "agent", "gpt", "gemini", "tool-call", "Assistant", "AI", "ASSISTANT", "AIMessageChunk":
		return assistantRole
	case "tool", "function", "ipython", "observation", "environment", "tool-response", "tool_result", "toolResult", "Tool", "TOOL":
		return toolRole
	}
	return unknownRole
}

// body returns the object that holds a message's fields. LangChain serialises them one level down.
func body(v value) value {
	if inner := v.Get("kwargs", "data"); v.Has("type") && inner.Has("content") {
		return inner
	}
	return v
}

func author(v value) role {
	fields := body(v)
	return roleNamed(fields.Get("role", "from", "type").Or(v.Get("type")).Text())
}

func contentOf(message value) value {
	if message.Has("from") {
		return message.Get("content", "value")
	}
	return message.Get("content", "parts", "contents")
}

func isMessage(v value) bool {
	fields := body(v)
	return author(v) != unknownRole && (contentOf(fields).Exists() || fields.Has("tool_calls", "toolCalls", "function_call", "tool_call_id"))
}

// isConversation looks past a few entries, since a list may open with a header or an empty message.
func isConversation(list value) bool {
	const tried = 4
	for i, item := range list.Elements() {
		if isMessage(item) || isResponseItem(item) {
			return true
		}
		if i == tried {
			break
		}
	}
	return false
}

// dialectOf names a conversation's format for the report.
func dialectOf(list value) string {
	for _, item := range list.Elements() {
		if isResponseItem(item) {
			return responsesFormat
		}
		for _, part := range item.Get("content").Elements() {
			if part.Get("type").Is("tool_use", "tool_result") {
				return anthropicFormat
			}
		}
	}
	return chatFormat
}

const messageList = "messages"

// readConversation reads a list of messages and items as one run.
func readConversation(e *Emitter, list value) {
	if e.element.conversations++; e.element.conversations == 1 {
		noteRequest(e, list)
	}
	e.beginList()
	outer := e.Record.shell
	e.Record.shell = shellDialogue{}
	if e.Run.Span == nil {
		e.Record.shell = shellDialogue{fenced: outer.fenced || isShellDialogue(list), tagged: isTaggedDialogue(list)}
	}
	messages := e.repeatedList(messageList)
	if e.serialised.Holds(list) {
		messages.ahead = e.serialised.items
	}
	for i, item := range list.Elements() {
		e.Run.Sequence = int64(i)
		if !messages.read(e, item, readEntry) && (e.Run.Span != nil || !e.search(item)) {
			e.leftovers(texts.Unstructured, item)
		}
	}
	e.Record.shell = outer
}

// noteRequest lets a Linker tell whether a conversation that has no name continues one in an earlier record.
func noteRequest(e *Emitter, list value) {
	// A request adds a reply and its results to the one before.
	const mostAdded = 64
	if !e.Run.inRequest || e.Run.Execution != e.element.unnamed || e.Run.Span != nil || e.Run.UniqueCalls || e.Record.Damaged {
		return
	}
	var prefixes []uint64
	var hash uint64
	for _, item := range list.Elements() {
		hash = texts.TextHash(hash, item)
		prefixes = append(prefixes, hash)
	}
	if len(prefixes) > 0 {
		prefixes = slices.Clone(prefixes[max(len(prefixes)-mostAdded, 0):])
		e.element.isRequest = true
		e.Out.Step(Step{Kind: RequestStep, Header: &Header{Prefixes: prefixes, Stream: e.element.stream}})
	}
}

func isEntry(v value) bool {
	return author(v) != unknownRole && (v.Has("role") || isMessage(v)) || isResponseItem(v)
}

// readEntry reads a message or item, and reports whether v was one.
func readEntry(e *Emitter, v value) bool {
	if who := author(v); who != unknownRole && (v.Has("role") || isMessage(v)) {
		readMessage(e, v, who)
		return true
	}
	if isResponseItem(v) {
		readResponseItem(e, v)
		return true
	}
	return false
}

func readMessage(e *Emitter, v value, who role) {
	v = body(v)
	v.Get("role").Take()
	if e.Run.Span == nil {
		e.setTime(v.Get("timestamp", "created_at").Or(v.Get("extra").Get("timestamp")).Or(v.Get("extra").Get("response").Get("created")))
		if e.Run.FromStream {
			e.name(e.nameOf(v.Get("session_id", "sessionId", "conversation_id", "thread_id", "execution_id")))
		}
		if shellMessage(e, v, who) {
			return
		}
	}
	content := contentOf(v)
	if e.Run.Span != nil && content.Kind() == jsontape.String {
		// Attributes are flat, so a producer serialises the parts.
		if parts := e.parsed(content); hasToolPart(parts) || isTextPart(parts.First()) {
			content.Take()
			content = parts
			defer e.leftovers(texts.Context, parts)
		}
	}
	if who == toolRole && !hasToolPart(content) {
		id := v.Get("tool_call_id", "toolCallId", "call_id", "tool_use_id").Or(v.Get("tool_call_ids").First())
		outcome := stated(v)
		if v.Get("error").Get("type").Is("approval") { // Inspect
			outcome = Denied
		}
		e.result(e.toolOf(v.Get("name", "function", "tool_name", "toolName"), id), content, v.Get("error"), outcome)
	} else {
		readContent(e, who, content)
	}
	if who != toolRole {
		readToolCalls(e, v)
	}
}

// readContent emits a message's text, and the calls and results among its parts.
func readContent(e *Emitter, who role, content value) {
	place, field := who.place()
	switch {
	case e.Run.UniqueCalls && content.Kind() == jsontape.Array:
		// Copies of a message group its parts differently, so each is a step.
		for i, part := range content.Elements() {
			if _, kind := toolPart(part); kind != OtherStep {
				readToolStep(e, part)
				continue
			}
			part.Get("cache_control").Take()
			if part.Get("type").Is("thinking") {
				part.Get("signature").Take() // The provider encrypted it.
			}
			e.Texts.Begin(place, field)
			collectPart(e, i, part)
			e.Texts.End(value{})
			e.sendText(Tool{})
		}
	case hasToolPart(content):
		readParts(e, who, content)
	default:
		e.say(place, field, content)
	}
}

// place says where the text of a message in this role belongs.
func (r role) place() (texts.Place, string) {
	switch r {
	case userRole:
		return texts.Prompt, "prompt"
	case toolRole:
		return texts.Result, "result"
	case systemRole:
		return texts.Context, "system_prompt"
	default:
		return texts.Context, "response"
	}
}

// readToolCalls reads the calls that a message lists beside its content.
func readToolCalls(e *Emitter, message value) {
	listed := message.Get("tool_calls", "toolCalls")
	if listed.IsEmpty() {
		listed = message.Get("additional_kwargs").Get("tool_calls") // LangChain, before it had a field of its own
	}
	calls := e.parsed(listed)
	inContent := hasToolPart(contentOf(message))
	for _, call := range calls.Elements() {
		if inContent && repeatsPart(contentOf(message), call) {
			call.Take()
			continue
		}
		callPart(e, call)
	}
	if calls != listed {
		listed.Take()
		e.leftovers(texts.Context, calls)
	}
	if legacy := message.Get("function_call"); legacy.Has("name") && calls.IsEmpty() {
		callPart(e, legacy)
	}
}

// repeatsPart reports whether a listed call is also a part of the content, as LangChain has it for Anthropic.
func repeatsPart(content, call value) bool {
	const tried = 64
	id := string(call.Get("id").Text())
	for i, part := range content.Elements() {
		if id == "" || i == tried {
			break
		}
		if part.Get("id", "call_id").Is(id) {
			return true
		}
	}
	return false
}

// readPreamble reads what a request sends beside its messages.
func readPreamble(e *Emitter, request value) {
	for key, member := range request.Members() {
		switch {
		case member.Taken():
		case isToolList(key):
			describe(e, member)
		case string(key) == "config" || string(key) == "toolConfig":
			describe(e, member.Get("tools"))
		case string(key) == "system" || string(key) == "system_prompt" || string(key) == "instructions":
			e.say(texts.Context, "system_prompt", member)
		case string(key) == "input" && member.Kind() == jsontape.String:
			e.say(texts.Prompt, "prompt", member)
		}
	}
}

func isToolList(key []byte) bool {
	return string(key) == "tools" || string(key) == "functions" || string(key) == "tool_definitions"
}

// describe emits a list of tool definitions. Instructions can hide in any part of one, so all of it is read.
func describe(e *Emitter, tools value) {
	if !tools.Exists() {
		return
	}
	outer := e.Run
	e.element.lists++
	e.Run.List = e.element.lists
	definitions := e.repeatedList("tools")
	for _, listed := range e.parsed(tools).Elements() {
		definitions.read(e, listed, func(e *Emitter, listed value) bool {
			readDefinition(e, listed, 0)
			return true
		})
	}
	e.Run = outer
}

func readDefinition(e *Emitter, listed value, depth int) {
	const deepest = 2
	definition := e.parsed(listed.Get("json_schema").Or(listed))
	if group := definition.Get("function_declarations", "functionDeclarations"); group.Exists() && depth < deepest {
		for _, member := range e.parsed(group).Elements() {
			readDefinition(e, member, depth+1)
		}
		return
	}
	if inner := definition.Get("function", "toolSpec"); inner.Kind() == jsontape.Object {
		definition = inner
	}
	name := e.nameOf(definition.Get("name"))
	for key, member := range definition.Members() {
		if !member.Taken() && string(key) != "type" {
			e.Texts.CollectMember(texts.Description, key, member)
		}
	}
	e.sendText(Tool{Name: name})
}
