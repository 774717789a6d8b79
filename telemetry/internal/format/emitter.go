package format

import (
	"crypto/sha256"

	"picket/telemetry/internal/jsontape"
	"picket/telemetry/internal/texts"
)

type value = jsontape.Value

// Output is the decoder behind an Emitter. It gives steps their ids and drops repeats, so no format has to.
type Output interface {
	// Step emits the texts collected since the last step, as part of the Emitter's Run.
	Step(Step)
	// Leftovers emits the strings of v that no format has taken and no step has repeated.
	Leftovers(place texts.Place, v value)
	// SideLine is Leftovers for a line that may quote steps of other lines, or is about the call with an id.
	SideLine(place texts.Place, v value, callID string)
	// Native emits a native event or batch.
	Native(v value)
	// Reject reports a malformed part of the record.
	Reject(reason string, v value)
}

// Emitter is all that a format can use. Most formats need only call, result, say and nameOf, and the fields of Run.
type Emitter struct {
	Out   Output
	Texts texts.Collector
	// Attributes are the OpenTelemetry attributes that name the project and the agent, and that are labels.
	Attributes struct{ Project, Agent, Labels []string }
	Record     Record
	Run        Run

	element    element
	recorder   recorder
	serialised serialisedList
	copied     copiedList
	timesSet   int
	// leaves and steps are unflatten's working memory.
	leaves []leaf
	steps  [][]byte
}

// Record is what holds while one record is read.
type Record struct {
	// Forced is the only format to try, if any, and Format the first that was recognised.
	Forced *Format
	Format string
	// Project is the one that the source names, if any.
	Project string
	// Damaged says that the value being read was cut short.
	Damaged bool
	// History, if set, holds the messages of this Batch and earlier ones. Repeatable says that the steps being read
	// are of a list that it follows.
	History    *History
	Batch      int64
	Repeatable bool
	// shell is kept across the elements of an array, since it describes a whole conversation.
	shell shellDialogue
}

// element is what holds while one top-level value, or one element of a top-level array, is read.
type element struct {
	root value
	// stream is the file or key, and unnamed the name that the element has if nothing in it gives one.
	stream, unnamed string
	// These count what has been read so far.
	calls, conversations, lists int
	// isRequest says that the element's conversation has no name, and may continue an earlier record's.
	isRequest bool
	// sessions maps each trace in root to its conversation. It is built when first needed.
	sessions map[string]string
}

// Step describes the texts that have been collected.
type Step struct {
	Kind Kind
	Tool Tool
	// Counted says that the step counts as one tool call, and NoContent that it has neither arguments nor a result.
	Counted, NoContent bool
	// Truncated says that the producer cut the call's content short.
	Truncated bool
	Outcome   Outcome
	Header    *Header
	// Summary, if set, is for the Output to fill in or, if the step is Replayed, to use in place of its texts.
	Summary  *Summary
	Replayed bool
}

// Summary is all that an Output needs of a step's texts to identify it.
type Summary struct {
	texts.Hashes
	Digest   [sha256.Size]byte
	ValuesID string
	// MayRepeat says that a Linker would drop a later copy of the step.
	MayRepeat bool
}

// Header is what a StartStep or a RequestStep says about the steps that follow.
type Header struct {
	// Parent is the session that this one was forked from, and Turn the id of the turn that begins.
	Parent, Turn string
	// Prefixes holds a hash of a conversation up to each of its last messages. Stream is the file or key that it is in.
	Prefixes []uint64
	Stream   string
}

// Kind is what a step of a transcript or trace is. A call and its result are separate steps, because many
// formats put them in separate records, and either can be repeated without the other.
type Kind uint8

// The kinds of step.
const (
	OtherStep Kind = iota
	CallStep
	ResultStep
	// OutcomeStep says how a call ended, and has no text.
	OutcomeStep
	// SpanStep is the span itself, after its steps.
	SpanStep
	// StartStep is a line that describes its execution.
	StartStep
	// RequestStep comes before a conversation that names no execution, and may continue an earlier record's.
	RequestStep
)

// Tool names a call. Any field may be empty.
type Tool struct {
	Name, ID string
	// Ref is what a call and its result have in common, if that is not ID.
	Ref string
}

func (e *Emitter) toolOf(name, id value) Tool { return Tool{Name: e.nameOf(name), ID: e.nameOf(id)} }

// call emits a tool call.
func (e *Emitter) call(t Tool, arguments value) {
	e.Texts.Collect(texts.Arguments, "arguments", arguments)
	e.sendCall(t, arguments.Exists())
}

// sendCall emits a call whose arguments have been collected.
func (e *Emitter) sendCall(t Tool, hasArguments bool) {
	if e.Run.refByContent {
		t.Ref = contentRef(e, t.Name)
	}
	e.element.calls++
	e.Out.Step(Step{Kind: CallStep, Tool: t, Counted: true, NoContent: !hasArguments})
}

// result emits what a tool returned, and the outcome that the fields around it state, if they do. A Linker supplies
// the tool's name if t has none.
func (e *Emitter) result(t Tool, content, failure value, outcome Outcome) {
	outcome = e.judge(outcome, content, failure)
	collectContent(e, texts.Result, "result", content)
	if !failure.Is("true", "false") {
		collectContent(e, texts.Result, "error", failure)
	}
	e.sendResult(t, outcome)
}

func (e *Emitter) sendResult(t Tool, outcome Outcome) {
	e.Out.Step(Step{Kind: ResultStep, Tool: t, Outcome: outcome})
}

// ended emits the outcome of a call whose result is elsewhere.
func (e *Emitter) ended(t Tool, outcome Outcome) {
	if t.ID != "" && outcome != Unknown {
		e.Out.Step(Step{Kind: OutcomeStep, Tool: t, Outcome: outcome})
	}
}

// say emits a text that is neither a call nor a result.
func (e *Emitter) say(place texts.Place, field string, v value) {
	collectContent(e, place, field, v)
	e.sendText(Tool{})
}

func (e *Emitter) sendText(t Tool) {
	if e.Texts.HasTexts() {
		e.Out.Step(Step{Kind: OtherStep, Tool: t})
	}
}

// ContextPlace is the place of text that a format gives no meaning to. In a damaged record it may have lost it.
func (e *Emitter) ContextPlace() texts.Place {
	if e.Record.Damaged {
		return texts.Unstructured
	}
	return texts.Context
}

func (e *Emitter) nameOf(v value) string { return e.Texts.Name(v) }

func (e *Emitter) parsed(v value) value { return e.Texts.Parsed(v) }

// leftovers scans what has not been taken from v, so that a secret is found wherever it sits.
func (e *Emitter) leftovers(place texts.Place, v value) { e.Out.Leftovers(place, v) }
