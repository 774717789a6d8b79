package call

import (
	"slices"
	"strings"
)

// code reads a program for its comments and for the library calls that the table knows. It is no interpreter:
// it follows only literals, simple variables and the ways of joining them.
func (r *Reader) code(lang language, text word, fragment bool) stream {
	lexicon := lexiconOf(lang)
	if lexicon.line == "" {
		return stream{inexact: true}
	}
	imports := importsOf(lang, text.text)
	acts := lang == langSQL || imports.callsLibrary(text.text, lang)
	if !acts && !r.asksAboutQuoted(lexicon, text) {
		return stream{inexact: true}
	}
	l := r.tokenize(lexicon, text.text)
	r.labelComments(lang, text, &l, fragment)
	if lang == langSQL {
		r.add(text, Command{Program: string(lang), SQL: []string{text.text}})
		return stream{inexact: true}
	}
	c := coder{Reader: r, lang: lang, text: text, lexicon: lexicon, imports: imports, tokens: l.tokens, onlyChecks: r.isTest && !acts, out: stream{inexact: true}}
	if lang == langJavaScript && strings.Contains(text.text, "tools.apply_patch(") {
		c.countUses()
	}
	code := c.withoutPatches()
	c.tokens = c.neededLines()
	c.trusted = !l.broken && !fragment && (!c.prints || !containsAny(code, changesOutput))
	for c.at < len(c.tokens) {
		c.items(0)
	}
	return c.out
}

// changesOutput is how code can run what it seems only to print, or to give to another tool.
var changesOutput = []string{"stdout =", "stdout=", "redirect_stdout", "dup2", "print =", "print=", "def print", "as print", "log =", "log=", "eval(", "exec(", "Function("}

// withoutPatches returns the code less the strings that are patches, whose lines are another program's.
func (c *coder) withoutPatches() string {
	if c.uses == nil {
		return c.text.text
	}
	var code strings.Builder
	start := 0
	for _, t := range c.tokens {
		if text := c.source(t); t.kind == tokenString && strings.HasPrefix(text, "*** Begin Patch") && (!t.template || !strings.Contains(text, "${")) {
			code.WriteString(c.text.text[start:t.from])
			start = t.to
		}
	}
	return code.String() + c.text.text[start:]
}

// coder walks the tokens of one program.
type coder struct {
	*Reader
	lang    language
	lexicon lexicon
	imports imports
	text    word
	tokens  []token
	at      int
	nesting int
	values  map[string]value
	// uses counts how often each name is written, if the code applies a patch.
	uses map[string]int
	out  stream
	// trusted says that printing and calling a tool mean what they usually do.
	trusted bool
	// onlyChecks says that the code is a test that calls no library function that acts.
	onlyChecks bool
	// prints says that some line that is read does either.
	prints bool
	// asserting says that the statement is a test's assertion, and acting counts the known library calls around the position.
	asserting bool
	acting    int
}

// value is what an expression comes to. One that is not known has the text "$name".
type value struct {
	word
	known bool
	// items holds the elements of a list, or the members of an object.
	items []item
}

// item is one argument, element, member or statement.
type item struct {
	key string
	value
}

const maxNesting = 200

func (c *coder) peek() byte {
	if c.at < len(c.tokens) {
		return c.tokens[c.at].kind
	}
	return 0
}

func (c *coder) source(t token) string { return c.text.text[t.from:t.to] }

func (c *coder) unknown(name string, from []int) value {
	return value{word: word{text: name, source: c.text.source, start: c.text.start, end: c.text.end, from: from}}
}

// items reads up to the bracket that closes opener, which is 0 outside any.
func (c *coder) items(opener byte) (list []item) {
	if c.nesting++; c.nesting > maxNesting {
		c.nesting--
		c.leaveUnread()
		return nil
	}
	defer func() { c.nesting-- }()
	isBlock := opener == 0 || opener == '{'
	for c.at < len(c.tokens) {
		if opener == tokenNewline && strings.IndexByte(";\n)]}.", c.peek()) >= 0 {
			return list
		}
		switch c.peek() {
		case ')', ']', '}':
			c.at++
			return list
		case ',', ';', tokenNewline, tokenComment:
			c.at++
			continue
		}
		if isBlock && c.isTest {
			c.asserting = isAssertion(c.source(c.tokens[c.at]), c.text.text[c.tokens[c.at].from:]) || c.startsTable() || opener != 0 && c.asserting
		}
		if next := c.item(isBlock || opener == tokenNewline); opener != 0 && (next.known || next.key != "" || next.items != nil || next.from != nil || opener == '(') {
			list = c.appendItem(list, next)
		}
	}
	return list
}

func (c *coder) appendItem(list []item, next item) []item {
	if len(list) == maxItems {
		c.leaveUnread()
		return list
	}
	return append(list, next)
}

// startsTable reports whether the statement puts a list of cases in a variable, in code that only checks them.
func (c *coder) startsTable() bool {
	at := c.at + oneIf(c.source(c.tokens[c.at]) == "const")
	return c.onlyChecks && at+2 < len(c.tokens) && c.tokens[at+1].kind == '=' && c.tokens[at+2].kind == '['
}

func isAssertion(first, line string) bool {
	return first == "assert" || first == "expect" || first == "@" || strings.HasPrefix(line, "self.assert")
}

func (c *coder) item(isBlock bool) (next item) {
	for {
		start := c.at
		next.value = c.expression(isBlock)
		if c.peek() != '=' && c.peek() != ':' {
			break
		}
		isAssignment := c.peek() == '=' || c.at+1 < len(c.tokens) && c.tokens[c.at+1].kind == '='
		key := c.tokens[c.assigned(max(c.at-1, start))]
		for c.peek() == '=' || c.peek() == ':' {
			c.at++
		}
		if next.key = "="; key.kind == tokenName || key.kind == tokenString {
			next.key = c.source(key)
		}
		if isAssignment && isBlock && key.kind == tokenName {
			next.value = c.expression(isBlock)
			c.assign(next.key, next.value)
			break
		}
	}
	return next
}

// assigned takes the token before an equals sign, and returns the one that gets the value. In Go an error may follow it.
func (c *coder) assigned(last int) int {
	if c.lang == langGo && last >= 2 && c.tokens[last-1].kind == ',' && slices.Contains([]string{"_", "err"}, c.source(c.tokens[last])) {
		return last - 2
	}
	return last
}

func (c *coder) assign(name string, v value) {
	if !v.known && v.from == nil && v.items == nil {
		delete(c.values, name)
		return
	}
	if c.values == nil {
		c.values = map[string]value{}
	}
	if !c.isUsedOnce(name, v) {
		v.word = v.computed(v.text)
	}
	c.values[name] = v
}

// isUsedOnce reports whether a variable only carries a patch to a tool, as in Codex's code. Its text then has the use
// that the tool gives it.
func (c *coder) isUsedOnce(name string, v value) bool {
	if !strings.HasPrefix(v.text, "*** Begin Patch") || !c.spend(len(c.text.text)/16) {
		return false
	}
	return c.uses[name] == 2 && strings.Contains(c.text.text, "tools.apply_patch("+name+")")
}

// start reads a command that the code starts. The code gets its output, and may do anything with it.
func (c *coder) start(read func() stream) stream {
	outer := c.scope
	c.via, c.dialect = append(slices.Clip(c.via), string(c.lang)), langShell
	out := read()
	c.consume(out)
	c.scope = outer
	return out
}
