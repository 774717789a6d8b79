package format

import (
	"bytes"
	"cmp"

	"picket/telemetry/internal/jsontape"
	"picket/telemetry/internal/texts"
)

// Span is a span, log record or observation, in the form that all their envelopes are brought to.
type Span struct {
	TraceID, ID string
	name        value
	attributes  value
	events      value
	// source is the object it came from. What has not been taken from it is scanned with the span.
	source   value
	resource *resource
	isRoot   bool
	// IsTool is set by an envelope that knows. Otherwise the attributes decide.
	IsTool bool
	// Dialect tells apart the instrumentations that may each report the same call.
	Dialect Reporter
	// uncounted marks a tool's span that is scanned but is no call: a refusal, or a result apart from its call.
	uncounted bool

	// Steps counts the span's events, and Role says what its calls are at present.
	Steps uint64
	Role  CallRole
}

// CallRole says why a span holds a call.
type CallRole uint8

// A tool's span holds the call that ran. A model's holds those it asked for, and those of its history.
const (
	ExecutedCall CallRole = iota + 1
	RequestedCall
	ReplayedCall
	// HostedCall is one that the model's provider ran, so it has no span of its own.
	HostedCall
)

// resource is what a span's process says about itself.
type resource struct {
	attributes              value
	project, agent, session string
}

var sessionKeys = []string{"gen_ai.conversation.id", "session.id", "conversation.id"}

func newResource(e *Emitter, attributes value) *resource {
	r := &resource{attributes: plainAttributes(e, attributes)}
	r.project, r.agent = projectIn(e, r.attributes), firstName(e, r.attributes, e.Attributes.Agent)
	r.session = firstName(e, r.attributes, sessionKeys)
	return r
}

func projectIn(e *Emitter, attributes value) string {
	for _, key := range e.Attributes.Project {
		if key == NamespaceAttribute && e.Record.Project != "" {
			continue
		}
		if project := e.nameOf(attributes.Get(key)); project != "" {
			return project
		}
	}
	return ""
}

func firstName(e *Emitter, attributes value, keys []string) string {
	for _, key := range keys {
		if label := e.nameOf(attributes.Get(key)); label != "" {
			return label
		}
	}
	return ""
}

// enterSpan makes s the source of the steps that follow. The caller restores e.Run.
func enterSpan(e *Emitter, s *Span) {
	r := &e.Run
	r.Project = cmp.Or(s.resource.project, projectIn(e, s.attributes), r.Project)
	r.Agent = cmp.Or(s.resource.agent, firstName(e, s.attributes, e.Attributes.Agent), r.Agent)
	session := cmp.Or(firstName(e, s.attributes, sessionKeys), s.resource.session)
	if session == "" && s.TraceID != "" {
		session = sessionOfTrace(e, s.TraceID)
	}
	e.attributeLabels(s.resource.attributes)
	e.attributeLabels(s.attributes)
	if s.TraceID != "" && s.TraceID != cmp.Or(session, r.Enclosing) {
		r.Labels = append(r.Labels, Label{"trace_id", s.TraceID})
	}
	e.name(cmp.Or(session, s.TraceID, r.Enclosing))
	s.TraceID = cmp.Or(s.TraceID, r.Execution)
	r.Span, r.Position, r.Sequence = s, 0, 0
	// These agents' prompts also come by hook and in their transcripts, and must have the same ids.
	agent, _, _ := bytes.Cut(s.name.Text(), []byte("."))
	r.UniqueCalls = string(agent) == "claude_code" || string(agent) == "codex" || string(agent) == "gemini_cli"
	e.beginList()
}

// readSpan emits a span's steps, then one event for the span itself, with whatever else it holds.
func readSpan(e *Emitter, s *Span) {
	outer := e.Run
	enterSpan(e, s)
	step := Step{Kind: SpanStep}
	hasContent := false
	if s.classify(); s.IsTool {
		hasContent = readToolSpan(e, s, &step)
	} else {
		readModelSpan(e, s)
		readToolDetail(e, s)
	}
	e.Run.Sequence = 0
	seen := e.Texts.Seen(e.Run.Project, e.Run.Execution)
	if s.IsTool && !hasContent {
		// The content may be there, under the names of a dialect that is not known.
		e.Texts.CollectNew(seen, texts.Unstructured, "attributes", s.attributes)
	}
	e.collectAttributes(seen, s.attributes)
	e.Texts.CollectNew(seen, e.ContextPlace(), "", s.source)
	e.Texts.CollectNew(seen, e.ContextPlace(), "resource", s.resource.attributes)
	// A span is proof that the format is understood, whether or not it is a call.
	e.element.calls++
	step.Counted = s.IsTool && !s.uncounted
	step.NoContent = step.Counted && !hasContent
	e.Out.Step(step)
	e.Run = outer
}

// sessionOfTrace returns the conversation that other spans of the record give a trace. Many instrumentations name
// it on the agent's span only. A Linker does the same for spans in earlier records.
func sessionOfTrace(e *Emitter, traceID string) string {
	if e.element.sessions == nil {
		e.element.sessions = map[string]string{}
		findSessions(e, e.element.root)
	}
	return e.element.sessions[traceID]
}

func findSessions(e *Emitter, v value) {
	for _, item := range v.Elements() {
		findSessions(e, item)
	}
	if v.Kind() != jsontape.Object {
		return
	}
	attributes := attributesOf(v)
	if !attributes.Exists() {
		for _, member := range v.Members() {
			findSessions(e, member)
		}
		return
	}
	session := attributes.Get(sessionKeys...)
	for _, pair := range attributes.Elements() {
		if pair.Get("key").Is(sessionKeys...) {
			session = pair.Get("value")
			session = session.Get("stringValue", "string_value").Or(session)
			break
		}
	}
	if name := e.Texts.Intern(session.Text()); name != "" {
		traceID := otelID(traceIDOf(v), traceIDSize)
		if known, seen := e.element.sessions[traceID]; seen && known != name {
			name = "" // The trace serves several conversations.
		}
		e.element.sessions[traceID] = name
	}
}

// NamespaceAttribute was rarely set with picket in mind, so it gives way to the project of a source or key.
const NamespaceAttribute = "service.namespace"
