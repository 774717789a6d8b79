package texts

import "picket/telemetry/internal/jsontape"

// Copies follows a serialised list that a record holds beside the messages that were read from it, and that earlier
// records held too. Such a copy is scanned only for what it adds, which is nearly always nothing.
type Copies interface {
	jsontape.Skipper
	// Begin comes before a string is parsed, and Holds says which of its lists the Skipper wanted.
	Begin()
	Holds(list jsontape.Value) bool
	// Skipped returns the source of an item that was not parsed, and what Learn was told of it.
	Skipped(index int) (source []byte, entries []Entry)
	// Learn is lent the texts of an item that was parsed.
	Learn(index int, entries []Entry)
}

// CollectNewSkipping is CollectNew, with the same result. copies may be nil.
func (c *Collector) CollectNewSkipping(set *Set, place Place, field string, v value, copies Copies) {
	c.copies = copies
	c.CollectNew(set, place, field, v)
	c.copies = nil
}

// walkCopy parses a skipped item after all, unless the set has every one of its texts.
func (c *Collector) walkCopy(key []byte, index int, item value) {
	set := c.leftovers
	switch source, entries := c.copies.Skipped(index); {
	case source == nil:
		set.asked, set.notesAsked = Shrunk(set.asked), true
		c.Walk(key, item)
		set.notesAsked = false
		c.copies.Learn(index, set.asked)
	case !set.hasAll(entries):
		c.Walk(key, c.Tape.Parse(source, jsontape.Python).Value)
	}
}
