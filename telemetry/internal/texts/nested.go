package texts

import (
	"bytes"
	"slices"

	"picket/telemetry/internal/jsontape"
)

// MaxNesting bounds how many times a literal inside a string is parsed.
const MaxNesting = 8

// Text adds a string, or in its stead the strings of the JSON or Python literal that it holds.
func (c *Collector) Text(key, text []byte) {
	if c.attachments != nil && c.leftovers == nil {
		text = c.attached(text)
	}
	if c.Media && isMedia(text) {
		return
	}
	var skipper jsontape.Skipper
	if c.copies != nil && c.nesting == 0 {
		c.copies.Begin()
		skipper = c.copies
	}
	inner, looksQuoted := c.literal(text, skipper)
	switch {
	case inner.Exists():
		c.cut = c.cut || c.parsedCut && looksQuoted && c.Place <= Result && c.nesting == 0 && len(key) == 0
		c.nesting++
		c.Walk(key, inner)
		c.nesting--
	case looksQuoted && bytes.IndexByte(text, '\\') >= 0:
		c.AddUnescaped(key, text)
	default:
		c.Add(key, text)
	}
}

// Literal parses a string that is one JSON or Python literal, or the start of one: producers cut long values.
// Failing that, looksQuoted says that the string is still some serialiser's work, so its escapes stand for text.
func (c *Collector) Literal(text []byte) (inner jsontape.Value, looksQuoted bool) {
	return c.literal(text, nil)
}

// ParsedSkipping returns the array or object that a string holds, less what the skipper knows, or else a missing value.
func (c *Collector) ParsedSkipping(v jsontape.Value, skipper jsontape.Skipper) (parsed jsontape.Value) {
	if text := v.Text(); len(text) > 0 && (text[0] == '[' || text[0] == '{') {
		parsed, _ = c.literal(text, skipper)
	}
	return parsed
}

func (c *Collector) literal(text []byte, skipper jsontape.Skipper) (inner value, looksQuoted bool) {
	text = SkipBlank(text)
	if len(text) < 2 {
		return value{}, false
	}
	switch text[0] {
	case '{', '[', '(':
		opening := bytes.TrimLeft(text, "{[( \t\r\n")
		looksQuoted = len(opening) > 0 && isQuote(opening[0])
	case '"', '\'':
	case 'b', 'u':
		if !isQuote(text[1]) {
			return value{}, false
		}
	default:
		return value{}, isObjectRepr(text)
	}
	if c.nesting >= MaxNesting {
		return value{}, true
	}
	mark := c.Tape.Mark()
	parsed := c.Tape.ParseSkipping(text, jsontape.Python, skipper)
	whole := parsed.End == len(text) && parsed.Problem <= jsontape.CutOff
	// Odd escapes in a lone string mean a quoted Windows path or regular expression, which must stay as written.
	if whole && (parsed.Value.IsContainer() || !parsed.OddEscape) {
		c.parsedCut = parsed.Problem == jsontape.CutOff
		return parsed.Value, looksQuoted
	}
	c.Tape.Cut(mark)
	return value{}, looksQuoted
}

func isQuote(b byte) bool { return b == '"' || b == '\'' }

// isObjectRepr recognises the start of Python's repr of a dataclass or model, such as Result(stdout='...').
func isObjectRepr(text []byte) bool {
	if text[0]-'A' > 'Z'-'A' {
		return false
	}
	class, fields, found := bytes.Cut(text[:min(len(text), 66)], []byte("("))
	field, _, assigned := bytes.Cut(fields, []byte("="))
	return found && assigned && isWord(class) && isWord(field)
}

// commandLine adds an argument list as the command line it stands for, and reports whether list was one.
// A list that starts with a phrase is lines or sentences instead.
func (c *Collector) commandLine(key []byte, list value) bool {
	first := list.First()
	if first.Kind() != jsontape.String || bytes.ContainsAny(first.Text(), " \n") || c.leftovers != nil {
		return false
	}
	count, size := 0, 0
	for _, word := range list.Elements() {
		if count++; word.IsContainer() {
			return false
		}
		size += len(word.Text()) + len(" ")
	}
	if count < 2 {
		return false
	}
	// The words are gathered apart from the arena, to which a literal among them adds its own fields.
	line := slices.Grow(c.line[:0], size)
	c.line = nil
	var buffer [32]int32
	ends := slices.Grow(buffer[:0], count)
	for i, word := range list.Elements() {
		text := word.Text()
		inner, _ := c.Literal(text)
		if inner.Kind() == jsontape.String {
			text = inner.Text()
			inner, _ = c.Literal(text)
		}
		if inner.IsContainer() && !inner.IsEmpty() && hasString(inner) {
			outer := c.PushIndex(i)
			c.nesting++
			c.Walk(key, inner)
			c.nesting--
			c.path = c.path[:outer]
			continue
		}
		line = append(append(line, text...), ' ')
		ends = append(ends, int32(len(line)-1))
	}
	index := len(c.texts)
	c.Add(key, c.keep(bytes.TrimSuffix(line, []byte(" "))))
	if len(c.texts) > index {
		c.ends = append(c.ends, ends...)
		c.texts[index].Ends = slices.Clip(c.ends[len(c.ends)-len(ends):])
	}
	c.line = Shrunk(line)
	return true
}

// hasString tells a literal from a bracket that is a word of the command, as in test's "[" or find's "(".
func hasString(v value) bool {
	return v.Kind() == jsontape.Object || v.First().Kind() >= jsontape.String
}

// mediaPrefixes start PNG, JPEG, GIF, RIFF (WebP, WAV) and PDF files in base64.
var mediaPrefixes = [...]string{"iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR", "JVBERi0"}

// isMedia reports whether text is nothing but a file in base64, in which a rule could match only by chance.
func isMedia(text []byte) bool {
	const shortest = 1024
	if len(text) < shortest {
		return false
	}
	if bytes.HasPrefix(text, []byte("data:")) {
		if comma := bytes.Index(text[:40], []byte(";base64,")); comma >= 0 {
			text = text[comma+len(";base64,"):]
		}
	}
	for _, prefix := range mediaPrefixes {
		if string(text[:len(prefix)]) == prefix {
			return len(bytes.TrimLeft(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=")) == 0
		}
	}
	return false
}

// Parsed returns the array or object that a string holds, through any layers of quoting, or else v itself.
func (c *Collector) Parsed(v jsontape.Value) jsontape.Value {
	inner := v
	for i := 0; i < MaxNesting && inner.Kind() == jsontape.String; i++ {
		inner, _ = c.Literal(inner.Text())
	}
	if inner.IsContainer() {
		return inner
	}
	return v
}

type attachment struct {
	text []byte
	// uses counts by place how often the text has been handed out.
	uses [Unstructured + 1]uint8
}

// attached resolves a reference. A small record could name a large text a million times, so that is bounded.
func (c *Collector) attached(text []byte) []byte {
	const mostUses = 32
	id, isReference := bytes.CutPrefix(text, []byte("attachment://"))
	if !isReference {
		return text
	}
	a := c.attachments[string(id)]
	if a == nil || a.uses[c.Place] == mostUses {
		return text
	}
	a.uses[c.Place]++
	return a.text
}

// Attach sets the texts that a record refers to by id, until it is called again.
func (c *Collector) Attach(byID value) {
	c.attachments = nil
	if byID.Exists() {
		c.attachments = map[string]*attachment{}
	}
	for id, text := range byID.Members() {
		c.attachments[string(id)] = &attachment{text: text.Text()}
	}
}

// CutShort reports whether a producer has cut the event's arguments or result: their JSON breaks off, or a string
// ends in a note such as "…[853 chars]" or "... (truncated)".
func (c *Collector) CutShort() bool {
	const longestNote = 64
	for i := range c.texts {
		text := &c.texts[i]
		last := text.Value[len(text.Value)-1]
		if text.Place > Result || last != ']' && last != ')' && last != '>' {
			continue
		}
		note := text.Value[max(len(text.Value)-longestNote, 0):]
		open := bytes.LastIndexAny(note, "[(<")
		if open >= 0 && (bytes.Contains(note[open:], []byte("runcated")) || bytes.Contains(note[open:], []byte("TRUNCATED")) ||
			bytes.HasSuffix(note[:open], []byte("…")) && bytes.HasSuffix(note, []byte(" chars]"))) {
			return true
		}
	}
	return c.cut
}

// HasAttachments reports whether a text may stand for another, which Attach gave.
func (c *Collector) HasAttachments() bool { return c.attachments != nil }
