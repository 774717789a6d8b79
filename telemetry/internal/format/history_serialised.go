package format

import (
	"hash/maphash"
	"slices"

	"picket/telemetry/internal/texts"
)

// serialisedList recognises the messages of a span's attribute by their bytes, so that they need not be parsed.
// Nulls stand for those that it skips.
type serialisedList struct {
	list    value
	items   []serialisedItem
	skipped bool

	history *History
	batch   int64
	last    serialisedItem
}

type serialisedItem struct {
	key  uint64
	past *pastMessage
	// source is set if the item was skipped.
	source []byte
}

// restart forgets the last list. key starts the keys of the next one's items.
func (s *serialisedList) restart(e *Emitter, key uint64) {
	clear(s.items) // They would keep a large record alive.
	*s = serialisedList{items: texts.Shrunk(s.items), history: e.Record.History, batch: e.Record.Batch, last: serialisedItem{key: ^key}}
}

// readMessages reads a span's input or output, and returns it parsed.
func readMessages(e *Emitter, v value, speaker role) (parsed value) {
	s := &e.serialised
	defer s.restart(e, 0)
	if key := e.historyKey(messageList); key != 0 {
		s.restart(e, key)
		mark := e.Texts.Tape.Mark()
		if parsed = e.Texts.ParsedSkipping(v, s); s.skipped && s.list != parsed && (isEntry(parsed) || s.list != exchanged(parsed)) {
			// The list will not be read as a conversation, so all of it is needed.
			e.Texts.Tape.Cut(mark)
			parsed = value{}
		}
	}
	if !parsed.Exists() {
		s.restart(e, 0)
		parsed = e.parsed(v)
	}
	readExchange(e, parsed, speaker, 0)
	return parsed
}

// Wants takes a list of messages, bare or in a request.
func (s *serialisedList) Wants(key []byte, list value) bool {
	if s.list.Exists() || key != nil && !slices.Contains(listKeys, string(key)) {
		return false
	}
	s.list, s.last.key = list, maphash.Comparable(seed, [2]uint64{s.last.key, maphash.Bytes(seed, key)})
	return true
}

var listKeys = []string{"messages", "contents", "input"}

func (s *serialisedList) Holds(list value) bool { return list == s.list }

func (s *serialisedList) item(text []byte) serialisedItem {
	key := maphash.Comparable(seed, [2]uint64{s.last.key, maphash.Bytes(seed, text)})
	return serialisedItem{key: key, past: s.history.message(key, s.batch)}
}

func (s *serialisedList) Skip(rest []byte) (length int) {
	if s.last.past == nil {
		return 0
	}
	if length = int(s.last.past.nextLength.Load()); length == 0 || length > len(rest) {
		return 0
	}
	next := s.item(rest[:length])
	if next.past == nil || !next.past.spent {
		return 0
	}
	next.source = rest[:length]
	s.items, s.last, s.skipped = append(s.items, next), next, true
	return length
}

func (s *serialisedList) Parsed(text []byte) {
	if s.last.past != nil {
		s.last.past.nextLength.Store(int64(len(text)))
	}
	s.last = s.item(text)
	s.items = append(s.items, s.last)
}

// copiedList is the texts.Copies of a span's attributes. OpenInference, for one, has each message twice.
type copiedList struct {
	serialisedList
	e   *Emitter
	key uint64
}

// collectAttributes collects what has not been read of a span's attributes.
func (e *Emitter) collectAttributes(seen *texts.Set, attributes value) {
	var copies texts.Copies
	if key := e.historyKey("copy"); key != 0 {
		e.copied.e, e.copied.key, copies = e, key, &e.copied
	}
	e.Texts.CollectNewSkipping(seen, e.ContextPlace(), "attributes", attributes, copies)
	e.copied.restart(e, 0)
}

func (c *copiedList) Begin() { c.restart(c.e, c.key) }

func (c *copiedList) Skipped(index int) (source []byte, entries []texts.Entry) {
	if index >= len(c.items) || c.items[index].source == nil {
		return nil, nil
	}
	return c.items[index].source, c.items[index].past.copied
}

func (c *copiedList) Learn(index int, entries []texts.Entry) {
	const entryBytes = 16
	if index >= len(c.items) || c.items[index].past != nil {
		return
	}
	// An item with no text is never skipped: it may be a number, which could go on where it once ended.
	past := &pastMessage{batch: c.batch}
	if past.spent = len(entries) > 0 && entryBytes*len(entries) <= maxMessageBytes; past.spent {
		past.copied = slices.Clone(entries)
	}
	c.history.add(c.items[index].key, past)
}
