package format

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"picket/telemetry/internal/recent"
	"picket/telemetry/internal/texts"
)

// Model spans and logs of requests repeat the whole conversation each time. Reading a message gives the same steps
// whenever its content and the Run's flags are the same, so the steps are recorded once and then replayed, with a
// Summary in place of their texts. A message whose reading has any other effect is read every time.

// History remembers messages by a randomly keyed hash of their execution and of the conversation up to them.
// It holds no text but names and ids, and is safe for concurrent use.
type History struct {
	mu       sync.Mutex
	messages *recent.Map[*pastMessage]
	// steps holds the earliest batch in which each step was read.
	steps *recent.Map[int64]
}

// What is remembered of a message is bounded, and so are the messages.
const maxMessages, maxMessageBytes = 1 << 15, 2 << 10

// NewHistory returns an empty History.
func NewHistory() *History {
	return &History{messages: recent.New[*pastMessage](maxMessages), steps: recent.New[int64](2 * maxMessages)}
}

// pastMessage is all that reading a message did. Only nextLength changes once it is in a History.
type pastMessage struct {
	batch int64
	steps []pastStep
	taken []uint32
	calls int
	// time is the one that the message sets, if any.
	time time.Time
	// mustRead says that it did something else too, and spent that it left nothing to scan.
	mustRead, spent bool
	// copied is all that is kept of an item of a copy: see copiedList.
	copied []texts.Entry
	// nextLength is the length of the message that last followed it in a serialised list.
	nextLength atomic.Int64
}

type pastStep struct {
	Step
	role CallRole
	time time.Time
}

// message returns what was read in this batch or an earlier one.
func (h *History) message(key uint64, batch int64) *pastMessage {
	h.mu.Lock()
	defer h.mu.Unlock()
	if m, known := h.messages.Get(key); known && m.batch <= batch {
		return m
	}
	return nil
}

func (h *History) add(key uint64, m *pastMessage) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.messages.Add(key, m)
}

// HasStep reports whether a step was read in this batch or an earlier one, and notes that it now has been.
func (h *History) HasStep(key uint64, batch int64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if first, known := h.steps.Get(key); known && first <= batch {
		return true
	}
	h.steps.Add(key, batch)
	return false
}

var seed = maphash.MakeSeed()

// historyKey starts the keys of a list's items. It is 0 if the list is not one that later records may repeat.
func (e *Emitter) historyKey(kind string) uint64 {
	r := &e.Run
	if e.Record.History == nil || e.Record.Damaged || e.Texts.HasAttachments() || e.Out == &e.recorder {
		return 0
	}
	scope := struct {
		kind, source, project, execution string
		runFlags
		role CallRole
	}{kind: kind, source: e.Record.Project, project: r.Project, execution: r.Execution, runFlags: r.runFlags}
	switch {
	case r.Span != nil:
		scope.role = r.Span.Role + 1
	case e.element.isRequest && r.Execution == e.element.unnamed:
		// Such a conversation is known by its stream and by how it starts.
		scope.execution = e.element.stream
	case !r.Session && !r.UniqueCalls || r.FromStream:
		return 0
	}
	return maphash.Comparable(seed, scope)
}

// repeatedList reads the items of a list that later records may repeat.
type repeatedList struct {
	// key is that of the last item, or 0 if nothing more is to be remembered.
	key   uint64
	ahead []serialisedItem
}

func (e *Emitter) repeatedList(kind string) repeatedList {
	return repeatedList{key: e.historyKey(kind)}
}

// read calls reader for the list's next item, or does again what it did. reader reports whether it knew the item.
func (l *repeatedList) read(e *Emitter, item value, reader func(*Emitter, value) bool) bool {
	var past *pastMessage
	switch {
	case len(l.ahead) > 0:
		l.key, past, l.ahead = l.ahead[0].key, l.ahead[0].past, l.ahead[1:]
	case l.key == 0:
		return reader(e, item)
	default:
		l.key = item.Hash(seed, l.key)
		past = e.Record.History.message(l.key, e.Record.Batch)
	}
	if past != nil && !past.mustRead && e.Record.shell == (shellDialogue{}) {
		e.replay(past, item)
		return true
	}
	flags, outer := e.Run.runFlags, e.Record.Repeatable
	e.Record.Repeatable = true
	var known bool
	if past == nil {
		past, known = e.record(item, reader)
		e.Record.History.add(l.key, past)
	} else {
		known = reader(e, item)
	}
	if e.Record.Repeatable = outer; e.Run.runFlags != flags {
		l.key = 0
	}
	return known
}

func (e *Emitter) replay(past *pastMessage, item value) {
	r := &e.Run
	var role CallRole
	if r.Span != nil {
		role = r.Span.Role
	}
	for i := range past.steps {
		step := &past.steps[i]
		r.restore(step.role, step.time)
		e.Out.Step(step.Step)
	}
	r.restore(role, past.time)
	e.element.calls += past.calls
	item.TakeAt(past.taken)
}

func (r *Run) restore(role CallRole, at time.Time) {
	if r.Span != nil {
		r.Span.Role = role
	}
	if !at.IsZero() {
		r.Time = at
	}
}

// readerState is what reading a message must leave as it was, to be replayed.
type readerState struct {
	runPlace
	runFlags
	shell                        shellDialogue
	labels, lists, conversations int
}

func (e *Emitter) state() readerState {
	return readerState{e.Run.runPlace, e.Run.runFlags, e.Record.shell, len(e.Run.Labels), e.element.lists, e.element.conversations}
}

func (e *Emitter) record(item value, reader func(*Emitter, value) bool) (past *pastMessage, known bool) {
	past = &pastMessage{batch: e.Record.Batch}
	r, calls := &e.recorder, e.element.calls
	*r = recorder{e: e, out: e.Out, past: past, state: e.state(), timesSet: e.timesSet}
	e.Out = r
	defer func() { e.Out = r.out }()
	known = reader(e, item)
	past.calls, past.time, past.taken = e.element.calls-calls, r.time(), item.AppendTaken(nil)
	past.spent = texts.IsSpent(item) && (isMessage(item) || isResponseItem(item))
	if !known || past.mustRead || e.state() != r.state || r.state.shell != (shellDialogue{}) || e.Texts.Overflowed ||
		r.bytes+4*len(past.taken) > maxMessageBytes {
		past = &pastMessage{batch: past.batch, mustRead: true}
	}
	return past, known
}

// recorder is the Output while a message is read for the first time.
type recorder struct {
	e               *Emitter
	out             Output
	past            *pastMessage
	state           readerState
	timesSet, bytes int
}

func (r *recorder) time() time.Time {
	if r.e.timesSet == r.timesSet {
		return time.Time{}
	}
	return r.e.Run.Time
}

func (r *recorder) Step(step Step) {
	step.Summary = &Summary{}
	r.out.Step(step)
	const stepBytes = 256
	r.bytes += stepBytes + len(step.Tool.Name) + len(step.Tool.ID) + 16*len(step.Summary.Texts) + 8*len(step.Summary.Quoted)
	if !step.Summary.MayRepeat || r.e.state() != r.state || r.bytes > maxMessageBytes {
		r.past.mustRead = true
		return
	}
	step.Replayed = true
	noted := pastStep{Step: step, time: r.time()}
	if span := r.e.Run.Span; span != nil {
		noted.role = span.Role
	}
	r.past.steps = append(r.past.steps, noted)
}

func (r *recorder) Leftovers(place texts.Place, v value) {
	r.past.mustRead = r.past.mustRead || !texts.IsSpent(v)
	r.out.Leftovers(place, v)
}

func (r *recorder) SideLine(place texts.Place, v value, callID string) {
	r.past.mustRead = true
	r.out.SideLine(place, v, callID)
}

func (r *recorder) Native(v value) {
	r.past.mustRead = true
	r.out.Native(v)
}

func (r *recorder) Reject(reason string, v value) {
	r.past.mustRead = true
	r.out.Reject(reason, v)
}
