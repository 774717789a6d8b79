package format

import (
	"bytes"

	"picket/telemetry/internal/jsontape"
	"picket/telemetry/internal/texts"
)

// A side is where the dialects keep a model's input or its output. A span often has the same messages in several
// of these places, so only the first is read as messages, and the others are scanned for what they add.
type side struct {
	role      CallRole
	speaker   role
	flattened []string
	whole     []string
	// generic attributes are on every kind of span, and hold messages only on a model's or an agent's.
	generic []string
}

var sides = [...]side{
	{
		role: ReplayedCall, speaker: userRole,
		flattened: []string{"llm.input_messages.", "gen_ai.prompt.", "llm.prompts."},
		whole: []string{
			"gen_ai.input.messages", "ai.prompt.messages", "ai.prompt", "gcp.vertex.agent.llm_request", "gen_ai.prompt",
			"llm.input_messages", "user_prompt",
		},
		generic: []string{"input.value", "langfuse.observation.input", "traceloop.entity.input", "mlflow.spanInputs"},
	},
	{
		role: RequestedCall, speaker: assistantRole,
		flattened: []string{"llm.output_messages.", "gen_ai.completion.", "llm.completions."},
		whole: []string{
			"gen_ai.output.messages", "ai.response.toolCalls", "ai.result.toolCalls", "gcp.vertex.agent.llm_response",
			"gen_ai.completion", "gen_ai.output", "llm.output_messages",
		},
		generic: []string{"output.value", "langfuse.observation.output", "mlflow.spanOutputs"},
	},
}

// readModelSpan reads the messages, tool definitions and retrieved documents of a span that is not a tool's.
func readModelSpan(e *Emitter, s *Span) {
	speaks := s.isRoot
	for _, key := range [...]string{"openinference.span.kind", "traceloop.span.kind", "langfuse.observation.type", "langsmith.span.kind"} {
		speaks = speaks || s.attributes.Get(key).Is("LLM", "llm", "AGENT", "agent", "generation", "GENERATION")
	}
	modelAttributes(e, s, s.attributes, speaks)
	e.beginList()
	for _, event := range s.events.Elements() {
		detail := plainAttributes(e, attributesOf(event))
		if !messageEvent(e, eventName(event, detail).Text(), detail) {
			modelAttributes(e, s, detail, false)
		}
		e.leftovers(e.ContextPlace(), detail)
	}
}

func modelAttributes(e *Emitter, s *Span, attributes value, speaks bool) {
	if !mayHoldMessages(attributes) {
		return
	}
	describe(e, attributes.Get("gen_ai.tool.definitions", "ai.prompt.tools"))
	for _, prefix := range [...]string{"llm.tools.", "llm.request.functions."} {
		tools := unflatten(e, attributes, prefix)
		describe(e, tools)
		defer e.leftovers(e.ContextPlace(), tools)
	}
	for i := range sides {
		side := &sides[i]
		var messages value
		for _, prefix := range side.flattened {
			if !messages.Exists() {
				messages = unflatten(e, attributes, prefix)
			}
		}
		if messages = messages.Or(attributes.Get(side.whole...)); speaks {
			messages = messages.Or(attributes.Get(side.generic...))
		}
		s.Role = side.role
		e.beginList()
		parsed := readMessages(e, messages, side.speaker)
		if parsed != messages {
			messages.Take()
		}
		// Last, so that what both sides have emitted is known.
		defer e.leftovers(e.ContextPlace(), parsed)
	}
	e.say(texts.Result, "documents", unflatten(e, attributes, "retrieval.documents."))
	documents := attributes.Get("gen_ai.retrieval.documents")
	if attributes.Get("langfuse.observation.type").Is("RETRIEVER", "retriever") {
		documents = documents.Or(attributes.Get("langfuse.observation.output"))
	}
	if !documents.Taken() {
		e.say(texts.Result, "documents", documents)
	}
}

// mayHoldMessages spares the many spans of HTTP and database clients the look-ups.
func mayHoldMessages(attributes value) bool {
	for key := range attributes.Members() {
		namespace, _, _ := bytes.Cut(key, []byte("."))
		switch string(namespace) {
		case "gen_ai", "llm", "ai", "gcp", "input", "output", "langfuse", "traceloop", "mlflow", "retrieval", "user_prompt":
			return true
		}
	}
	return false
}

// readExchange reads a request or a response, down to its messages. A bare text is the speaker's.
func readExchange(e *Emitter, v value, speaker role, depth int) {
	const deepest = 6
	switch {
	case depth > deepest || v.IsEmpty():
	case v.Kind() == jsontape.String:
		place, field := speaker.place()
		e.say(place, field, v)
	case e.serialised.skipped && e.serialised.Holds(v) || isConversation(v):
		readConversation(e, v)
	case hasToolPart(v) || isTextPart(v.First()) && !v.First().Has("message"): // LangChain's generations have both.
		readParts(e, speaker, v)
	case v.Kind() == jsontape.Array:
		for _, item := range v.Elements() {
			readExchange(e, item, speaker, depth+1)
		}
	case readEntry(e, v):
	default:
		readExchange(e, exchanged(v), speaker, depth+1)
		readToolCalls(e, v)
		readPreamble(e, v)
	}
}

// exchanged returns the part of a request or response that holds what was said.
func exchanged(v value) value {
	return v.Get("messages", "contents", "choices", "candidates", "generations", "new_message", "message", "content",
		"output", "input", "inputs", "prompt", "task", "query")
}

// messageEvent reads one of the events that the older GenAI conventions give for each message, and reports
// whether it was one.
func messageEvent(e *Emitter, name []byte, body value) bool {
	kind, isGenAI := bytes.CutPrefix(name, []byte("gen_ai."))
	who := roleNamed(bytes.TrimSuffix(kind, []byte(".message")))
	e.Run.Span.Role = ReplayedCall
	if string(kind) == "choice" {
		who, e.Run.Span.Role = assistantRole, RequestedCall
	}
	if !isGenAI || who == unknownRole {
		return false
	}
	if serialised := body.Get("gen_ai.event.content"); serialised.Exists() {
		body = e.parsed(serialised)
	}
	message := e.parsed(body.Get("message").Or(body))
	switch {
	case message.Kind() != jsontape.Object:
		readExchange(e, message, who, 0)
	case who == toolRole && message.Has("id") && !hasToolPart(e.parsed(message.Get("content"))):
		e.result(Tool{ID: e.nameOf(message.Get("id"))}, message.Get("content"), value{}, Unknown)
	default:
		readMessage(e, message, who)
	}
	if message != body {
		readToolCalls(e, body)
	}
	return true
}
