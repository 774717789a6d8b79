package jsontape

import (
	"bytes"
	"math"
)

// Dialect is the grammar that Parse accepts.
type Dialect uint8

const (
	// JSON is RFC 8259, with the tolerance that the package describes.
	JSON Dialect = iota
	// Python adds what repr writes: single quotes, bytes, tuples, True, False, None and more escapes.
	Python
)

// Problem is why parsing stopped early.
type Problem uint8

// The problems.
const (
	None Problem = iota
	// CutOff means that the input ended inside the value.
	CutOff
	// Syntax means that the byte at Parsed.End cannot come where it does.
	Syntax
	// TooLarge means that the tape is full.
	TooLarge
)

// Parsed is the outcome of Parse.
type Parsed struct {
	// Value holds everything before End, with its containers closed, even after a problem.
	Value Value
	// End is the offset of the first byte that was not read. White space after the value is read.
	End     int
	Problem Problem
	// Flattened says that the value passed MaxDepth.
	Flattened bool
	// OddEscape says that a backslash began no escape and was kept.
	OddEscape bool
}

type parser struct {
	Parsed
	tape    *Tape
	src     []byte
	python  bool
	skipper Skipper
	// first is the index of the outermost value.
	first int
	// checkAt is the number of nodes at which makeRoom is next called.
	checkAt int
}

// Skipper is told of each element of an array, and may know it already.
type Skipper interface {
	// Wants chooses the array. It is asked of the outermost value, with a nil key, and of that value's members.
	Wants(key []byte, array Value) bool
	// Skip returns the length of the element that rest starts with, to put a null in its place, or 0 to have it parsed.
	Skip(rest []byte) (length int)
	// Parsed is given the source of an element that was parsed whole, as were all before it.
	Parsed(source []byte)
}

// Parse appends the first value in src. The source may be the text of a value on the same tape.
func (t *Tape) Parse(src []byte, dialect Dialect) Parsed { return t.ParseSkipping(src, dialect, nil) }

// ParseSkipping is Parse with a Skipper, which may be nil.
func (t *Tape) ParseSkipping(src []byte, dialect Dialect, skipper Skipper) Parsed {
	// Offsets are 32 bits wide, and repair can make three bytes of one.
	if uint64(len(t.text))+3*uint64(len(src)) > math.MaxUint32 {
		return Parsed{Problem: TooLarge}
	}
	p := parser{tape: t, src: src, python: dialect == Python, skipper: skipper, first: len(t.nodes), checkAt: min(t.MaxValues, len(t.nodes)+keptNodes)}
	p.End = p.value(0, 0)
	if len(t.nodes) > p.first {
		p.Value = Value{t, p.first}
	}
	if p.Problem == None {
		p.End = p.skipSpace(p.End)
	}
	return p.Parsed
}

func (p *parser) skipSpace(i int) int {
	for src := p.src; i < len(src); i++ {
		if b := src[i]; b > ' ' || b != ' ' && b != '\n' && b != '\t' && b != '\r' {
			break
		}
	}
	return i
}

// fail records that nothing valid is at i.
func (p *parser) fail(i int) int {
	p.Problem = Syntax
	if i >= len(p.src) {
		p.Problem = CutOff
	}
	return i
}

// at returns 0, which begins nothing, past the end.
func (p *parser) at(i int) byte {
	if i < len(p.src) {
		return p.src[i]
	}
	return 0
}

func (p *parser) value(i, depth int) int {
	i = p.skipSpace(i)
	if len(p.tape.nodes) >= p.checkAt && !p.makeRoom(i) {
		p.Problem = TooLarge
		return i
	}
	switch b := p.at(i); {
	case b == '"':
		return p.quoted(i)
	case b == '{':
		return p.container(i, depth, Object, '}')
	case b == '[':
		return p.container(i, depth, Array, ']')
	case !p.python:
	case b == '\'':
		return p.quoted(i)
	case b == '(':
		return p.container(i, depth, Array, ')')
	case (b == 'b' || b == 'u') && (p.at(i+1) == '\'' || p.at(i+1) == '"'):
		return p.quoted(i + 1)
	}
	return p.bare(i)
}

// makeRoom reports whether the tape may take more. It grows a large tape once for all that can follow src[i], since
// growing by steps holds two copies of it at a time. Room that is never written takes no memory.
func (p *parser) makeRoom(i int) bool {
	t := p.tape
	most := len(t.nodes) + 1
	for _, before := range []byte(",:[{(") {
		most += bytes.Count(p.src[i:], []byte{before})
	}
	if most = min(most, t.MaxValues) + keptNodes/8; most > cap(t.nodes) {
		t.nodes = append(make([]node, 0, most), t.nodes...)
	}
	p.checkAt = t.MaxValues
	return len(t.nodes) < t.MaxValues
}

func (p *parser) container(i, depth int, kind Kind, closer byte) int {
	if depth >= p.tape.MaxDepth {
		return p.flatten(i)
	}
	container := p.tape.Open(kind)
	skips := p.skipper != nil && kind == Array && p.isWanted(container, depth)
	for i = p.skipSpace(i + 1); p.at(i) != closer; {
		switch {
		case kind == Object:
			i = p.member(i, depth+1)
		case skips:
			i = p.skippable(i, depth+1)
		default:
			i = p.value(i, depth+1)
		}
		if p.Problem != None {
			break
		}
		if i = p.skipSpace(i); p.at(i) == closer {
			break
		}
		if p.at(i) != ',' {
			p.fail(i)
			break
		}
		if i = p.skipSpace(i + 1); p.at(i) == closer && !p.python {
			p.fail(i)
		}
	}
	p.tape.Close(container)
	if p.Problem != None {
		return i
	}
	return i + 1
}

func (p *parser) isWanted(array Value, depth int) bool {
	if depth == 1 && p.tape.nodes[p.first].kind == Object {
		return p.skipper.Wants(p.tape.textOf(array.index-1), array)
	}
	return depth == 0 && p.skipper.Wants(nil, array)
}

func (p *parser) skippable(i, depth int) int {
	if length := p.skipper.Skip(p.src[i:]); length > 0 {
		p.tape.scalar(Null, len(p.tape.text))
		return i + length
	}
	end := p.value(i, depth)
	if p.Problem == None && !p.Flattened {
		p.skipper.Parsed(p.src[i:end])
	}
	return end
}

func (p *parser) member(i, depth int) int {
	t := p.tape
	key := len(t.nodes)
	switch b := p.at(i); {
	case b == '"':
		i = p.quoted(i)
	case p.python && b != '{' && b != '[' && b != '(':
		i = p.value(i, depth)
	default:
		return p.fail(i)
	}
	if p.Problem == None {
		if i = p.skipSpace(i); p.at(i) == ':' {
			i = p.value(i+1, depth)
		} else {
			p.fail(i)
		}
	}
	if len(t.nodes) == key+1 {
		t.scalar(Null, len(t.text))
	}
	return i
}

// flatten keeps the strings of a container that is too deep, without recursion.
func (p *parser) flatten(i int) int {
	p.Flattened = true
	list := p.tape.Open(Array)
	defer p.tape.Close(list)
	for open := 0; p.Problem == None; {
		switch b := p.at(i); {
		case i >= len(p.src):
			return p.fail(i)
		case b == '"' || b == '\'' && p.python:
			i = p.value(i, 0)
			continue
		case b == '[' || b == '{' || b == '(':
			open++
		case b == ']' || b == '}' || b == ')':
			if open--; open == 0 {
				return i + 1
			}
		}
		i++
	}
	return i
}

var words = []struct {
	spelling, text string
	kind           Kind
	python         bool
}{
	{"null", "", Null, false}, {"true", "true", Bool, false}, {"false", "false", Bool, false},
	{"NaN", "NaN", Number, false}, {"Infinity", "Infinity", Number, false}, {"-Infinity", "-Infinity", Number, false},
	{"None", "", Null, true}, {"True", "true", Bool, true}, {"False", "false", Bool, true},
}

// bare reads a number or a word such as true.
func (p *parser) bare(i int) int {
	t, rest := p.tape, p.src[i:]
	start := len(t.text)
	if size := numberSize(rest); size > 0 {
		t.text = append(t.text, rest[:size]...)
		t.scalar(Number, start)
		return i + size
	}
	for w := range words {
		word := &words[w]
		if size := len(word.spelling); len(rest) >= size && string(rest[:size]) == word.spelling && (p.python || !word.python) {
			t.text = append(t.text, word.text...)
			t.scalar(word.kind, start)
			return i + size
		}
	}
	return p.fail(i)
}

// numberSize returns the length of the number that text starts with, or 0.
func numberSize(text []byte) int {
	digits := func(i int) int {
		for i < len(text) && text[i]-'0' <= 9 {
			i++
		}
		return i
	}
	start := len(text) - len(bytes.TrimPrefix(text, []byte("-")))
	end := digits(start)
	if end == start {
		return 0
	}
	if end < len(text) && text[end] == '.' && digits(end+1) > end+1 {
		end = digits(end + 1)
	}
	if end+1 < len(text) && text[end]|0x20 == 'e' {
		exponent := end + 1
		if text[exponent] == '+' || text[exponent] == '-' {
			exponent++
		}
		if digits(exponent) > exponent {
			end = digits(exponent)
		}
	}
	return end
}
