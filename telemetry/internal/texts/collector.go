// Package texts gathers the decoded strings of an event from JSON values.
package texts

import (
	"slices"
	"strconv"

	"picket/telemetry/internal/jsontape"
)

type value = jsontape.Value

const (
	// maxPath and maxPathKey bound a field path. A key is replaced, never cut: half a secret would escape redaction.
	maxPath, maxPathKey = 256, 64
	// A shorter number is no card, account or address.
	minNumberDigits = 8
	maxScalars      = 64
	// keySeparator keeps a rule from matching across two joined keys.
	keySeparator = ",\n"
)

// Collector gathers the texts of one event from JSON values.
type Collector struct {
	Tape *jsontape.Tape
	// Limit is the number of texts past which the rest are joined, and Overflowed says that an event had more.
	Limit      int
	Overflowed bool

	texts []Text
	// arena holds the fields and joined values that texts point into.
	arena []byte
	// Place and path say where the walk is, and nesting how many strings it has parsed its way into.
	Place   Place
	path    []byte
	nesting int
	// words holds the plain keys met under one value. One text for all of them is much cheaper to scan.
	words []byte
	// wordTexts lists those texts, and the switches, by index.
	wordTexts []int
	// line is a spare buffer for joining an argument list.
	line []byte
	// scalars sums up the numbers and booleans, which tell two calls apart though few are scanned.
	scalars uint64
	// listed holds the scalars of a call's arguments, and ends the word ends of its argument lists.
	listed []Text
	ends   []int32
	// Media says that the walk is inside what the format calls an image, a sound or a document.
	Media bool
	// parsedCut says that the last literal was cut short, and cut that one of the event's was.
	parsedCut, cut bool
	// overflow holds, by place, the strings past the limit.
	overflow [Unstructured + 1][]byte
	// attachments holds the texts that a record refers to instead of repeating them.
	attachments map[string]*attachment
	// leftovers, when set, restricts the walk to values not yet taken and strings not in the set.
	leftovers *Set
	copies    Copies
	seen      Set
	names     nameCache
	scratch   []byte
}

// Begin sets the place and field of the texts that follow.
func (c *Collector) Begin(place Place, field string) {
	c.Place, c.path = place, append(c.path[:0], field...)
}

// Collect adds every string and key in v, and marks it as taken.
func (c *Collector) Collect(place Place, field string, v value) {
	c.Begin(place, field)
	c.Walk(nil, v)
	c.End(v)
}

// CollectMember is Collect for a field whose name comes from the record.
func (c *Collector) CollectMember(place Place, key []byte, v value) {
	c.Begin(place, "")
	c.PushKey(key)
	if place >= Context {
		c.Key(key)
	} else {
		key = nil
	}
	c.Walk(key, v)
	c.End(v)
}

// End finishes what Begin started, and marks v as taken.
func (c *Collector) End(v value) {
	if len(c.words) > 0 {
		c.addWords(nil, c.keep(c.words))
		c.words = c.words[:0]
	}
	v.Take()
}

func (c *Collector) addWords(key, text []byte) {
	index := len(c.texts)
	if c.Add(key, text); len(c.texts) > index {
		c.wordTexts = append(c.wordTexts, index)
	}
}

// Walk adds every string and key in v, which sits under key.
func (c *Collector) Walk(key []byte, v value) {
	if c.leftovers != nil && v.Taken() {
		return
	}
	if len(key) > 0 && c.Place == Arguments && v.IsContainer() && v.IsEmpty() {
		// Emptying a setting is an act.
		c.list(key, empty[v.Kind()-jsontape.Array])
	}
	switch v.Kind() {
	case jsontape.String:
		c.Text(key, v.Text())
	case jsontape.Number, jsontape.Bool:
		c.scalar(key, v.Text())
	case jsontape.Null:
		c.list(key, null)
	case jsontape.Object:
		for name, member := range v.Members() {
			if c.leftovers != nil && member.Taken() && isPath(name) {
				continue
			}
			outer := c.PushKey(name)
			c.Key(name)
			c.Walk(name, member)
			c.path = c.path[:outer]
		}
	case jsontape.Array:
		if c.Place != Arguments && c.Place != Unstructured || !c.commandLine(key, v) {
			c.walkList(key, v)
		}
	}
}

func (c *Collector) walkList(key []byte, list value) {
	isCopy := c.copies != nil && c.nesting == 1 && c.copies.Holds(list)
	for i, element := range list.Elements() {
		outer := c.PushIndex(i)
		if isCopy {
			c.walkCopy(key, i, element)
		} else {
			c.Walk(key, element)
		}
		c.path = c.path[:outer]
	}
}

func (c *Collector) scalar(key, text []byte) {
	if c.leftovers != nil {
		return
	}
	c.list(key, text)
	digits := 0
	for _, b := range text {
		c.scalars = c.scalars*131 + uint64(b)
		if b-'0' <= 9 {
			digits++
		}
	}
	c.scalars *= 131
	if digits == len(text) && digits >= minNumberDigits {
		c.Add(key, text)
	} else if c.Place == Arguments && len(key) > 0 && string(text) == "true" {
		// A switch that the agent turns on, such as "privileged", is an act.
		c.addWords(key, text)
	}
}

var (
	null  = []byte("null")
	empty = [...][]byte{[]byte("[]"), []byte("{}")}
)

func (c *Collector) list(key, text []byte) {
	if c.Place == Arguments && c.leftovers == nil && len(c.listed) < maxScalars {
		c.listed = append(c.listed, Text{Field: c.keep(c.path), Key: key, Value: text})
	}
}

// Scalars returns the first numbers, booleans, nulls and empty lists or objects in the event's arguments.
func (c *Collector) Scalars() []Text { return c.listed }

// Key adds an object key.
func (c *Collector) Key(name []byte) {
	switch {
	case !isWord(name):
		c.Add(nil, name)
	case c.leftovers == nil: // Among leftovers, plain keys are the format's own.
		if len(c.words) > 0 {
			c.words = append(withRoom(c.words, len(keySeparator)+len(name)), keySeparator...)
		}
		c.words = append(c.words, name...)
	}
}

// isWord reports whether a key is a short name without digits, as nearly all keys are and no credential is.
func isWord(key []byte) bool {
	const longest = 32
	for _, b := range key {
		if (b|0x20)-'a' > 'z'-'a' && b != '_' {
			return false
		}
	}
	return len(key) <= longest
}

// isPath reports whether a key is words and indexes with dots between them, as that of a flattened message's part is.
func isPath(key []byte) bool {
	const longestWord, digitWeight = 32, 8
	length := 0
	for _, b := range key {
		switch {
		case b == '.':
			length = 0
		case (b|0x20)-'a' <= 'z'-'a' || b == '_':
			length++
		case b-'0' <= 9:
			length += digitWeight
		default:
			return false
		}
		if length > longestWord {
			return false
		}
	}
	return true
}

// PushKey extends the path and returns its length before.
func (c *Collector) PushKey(key []byte) int {
	outer := len(c.path)
	if outer > maxPath {
		return outer
	}
	if outer > 0 {
		c.path = append(c.path, '.')
	}
	if len(key) > maxPathKey {
		c.path = append(c.path, '*')
	} else {
		c.path = append(c.path, key...)
	}
	return outer
}

// Pop restores the path to the length that PushKey or PushIndex returned.
func (c *Collector) Pop(outer int) { c.path = c.path[:outer] }

// PushIndex is PushKey for an element of a list.
func (c *Collector) PushIndex(index int) int {
	outer := len(c.path)
	if outer <= maxPath {
		c.path = append(strconv.AppendInt(append(c.path, '['), int64(index), 10), ']')
	}
	return outer
}

// Add appends one text, which must be valid UTF-8 and outlive the event.
func (c *Collector) Add(key, text []byte) {
	switch {
	case len(text) == 0 || c.leftovers != nil && !c.leftovers.Add(key, text):
	case len(c.texts) >= c.Limit:
		c.Overflowed = true
		joined := withRoom(c.overflow[c.Place], len(key)+len(text)+len(": \n"))
		if len(key) > 0 && len(key) <= maxPathKey {
			joined = append(append(joined, key...), ": "...)
		}
		c.overflow[c.Place] = append(append(joined, text...), '\n')
	case len(c.path) == 0:
		c.texts = append(c.texts, Text{Place: c.Place, Field: wholeRecord, Key: key, Value: text})
	default:
		c.texts = append(c.texts, Text{Place: c.Place, Field: c.keep(c.path), Key: key, Value: text})
	}
}

var (
	wholeRecord = []byte("record")
	placeNames  = [...]string{"arguments", "result", "description", "prompt", "context", "text"}
)

// AddUnescaped is Add for text whose backslash escapes stand for characters.
func (c *Collector) AddUnescaped(key, text []byte) {
	start := len(c.arena)
	c.arena = jsontape.AppendUnescaped(c.arena, text)
	c.Add(key, c.since(start))
}

// withRoom doubles a full buffer. append adds only a quarter to a large one, which leaves four times its size as garbage.
func withRoom(buffer []byte, more int) []byte {
	if len(buffer)+more <= cap(buffer) {
		return buffer
	}
	return slices.Grow(buffer, max(more, len(buffer)))
}

func (c *Collector) keep(text []byte) []byte {
	start := len(c.arena)
	c.arena = append(c.arena, text...)
	return c.since(start)
}

func (c *Collector) since(start int) []byte { return c.arena[start:len(c.arena):len(c.arena)] }

// HasTexts reports whether there are texts to send. If not, it forgets the scalars, which belong to no later event.
func (c *Collector) HasTexts() bool {
	if len(c.texts) == 0 {
		c.Reset()
	}
	return len(c.texts) > 0
}

// Finish returns the event's texts. It may be called more than once.
func (c *Collector) Finish() []Text {
	if c.Overflowed {
		for place, joined := range c.overflow {
			if len(joined) > 0 {
				c.texts = append(c.texts, Text{Place: Place(place), Joined: true, Field: []byte(placeNames[place]), Value: joined})
			}
		}
		clear(c.overflow[:])
	}
	return c.texts
}

// Reset starts the next event.
func (c *Collector) Reset() {
	clear(c.texts) // They would keep a large record alive.
	clear(c.listed)
	c.listed, c.ends, c.cut = c.listed[:0], c.ends[:0], false
	c.texts, c.arena, c.wordTexts, c.scalars = c.texts[:0], c.arena[:0], c.wordTexts[:0], 0
}

// Release starts the next record.
func (c *Collector) Release() {
	c.texts, c.arena, c.words, c.wordTexts = Shrunk(c.texts), Shrunk(c.arena), Shrunk(c.words), Shrunk(c.wordTexts)
	c.Reset()
	c.ends, c.Media = Shrunk(c.ends), false
	c.nesting, c.attachments, c.leftovers, c.copies, c.scratch = 0, nil, nil, nil, Shrunk(c.scratch)
	if c.Overflowed {
		c.overflow, c.Overflowed = [len(c.overflow)][]byte{}, false
	}
}
