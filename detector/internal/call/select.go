package call

import (
	"slices"
	"strings"
	"sync"
)

// Most code calls nothing that the table knows, and has no match in a comment or string. This file finds that
// out quickly, and picks the few lines that are worth reading from the rest.

// libraryShapes has a bit for the first letter, last letter and length of the name of each library function that
// acts, rather than only computing a value.
var libraryShapes = sync.OnceValue(func() *[32][32]uint32 {
	var shapes [32][32]uint32
	for key, p := range programs() {
		if name := key[strings.LastIndexAny(key, ":.")+1:]; strings.HasPrefix(key, libraryPrefix) && p.handler == "" {
			shapes[name[0]&31][name[len(name)-1]&31] |= 1 << (len(name) & 31)
		}
	}
	return &shapes
})

// actsAt reports whether the bracket at a position of some code starts the arguments of a function that acts.
func (im imports) actsAt(code string, bracket int) bool {
	nameBefore := func(end int) (name string, start int) {
		for end > 0 && (code[end-1] == ' ' || code[end-1] == '\t') {
			end--
		}
		for start = end; start > 0 && isNameByte(code[start-1]); {
			start--
		}
		return code[start:end], start
	}
	name, start := nameBefore(bracket)
	if name == "" {
		return false
	}
	if strings.HasSuffix(code[:start], "tools.") {
		return true
	}
	if len(im) == 0 && libraryShapes()[name[0]&31][name[len(name)-1]&31]>>(len(name)&31)&1 == 0 {
		return false
	}
	owner, _ := nameBefore(len(strings.TrimRight(code[:start], ".:->")))
	p, _ := libraryFunction(im.resolve(owner, name))
	return p != nil && p.handler == ""
}

func (im imports) callsLibrary(code string, lang language) bool {
	if lexiconOf(lang).bareCalls {
		return true
	}
	for at := 0; ; at++ {
		next := strings.IndexByte(code[at:], '(')
		if next < 0 {
			return lang != langJavaScript && lang != langGo && lexiconOf(lang).backtick && strings.Contains(code, "`")
		}
		if at += next; im.actsAt(code, at) {
			return true
		}
	}
}

// asksAboutQuoted reports whether the use of a comment or string in some code may matter.
func (r *Reader) asksAboutQuoted(lexicon lexicon, text word) bool {
	l := lexer{lexicon: lexicon, text: text.text, tokens: r.tokens[len(r.tokens):]}
	for at := 0; at < len(l.text) && r.asked(text, at, len(l.text)); {
		for line := len(l.tokens); at < len(l.text) && (len(l.tokens) == line || l.last().kind != tokenNewline); {
			at = l.next(at)
		}
		if r.asksAbout(text, l.tokens) {
			return true
		}
		l.tokens = append(l.tokens[:0], l.last())
	}
	return false
}

func (r *Reader) asksAbout(text word, tokens []token) bool {
	return slices.ContainsFunc(tokens, func(t token) bool {
		return (t.kind == tokenComment || t.kind == tokenString) && r.asked(text, t.from, t.to)
	})
}

// neededLines keeps the tokens of the statements that act or hold a string whose use may matter, and of those that
// assign a variable which such a statement uses later.
func (c *coder) neededLines() []token {
	tokens, kept := c.tokens, len(c.tokens)
	var used map[string]bool
	for end := len(tokens); end > 0; {
		start, needed := c.statementBefore(end, used)
		if needed {
			if used == nil {
				used = map[string]bool{}
			}
			for _, t := range tokens[start:end] {
				c.noteNames(t, used)
			}
			kept -= copy(tokens[kept-(end-start):], tokens[start:end])
		}
		end = start
	}
	return tokens[kept:]
}

// statementBefore returns where the statement that ends at a token starts, and whether it is needed.
func (c *coder) statementBefore(end int, used map[string]bool) (start int, needed bool) {
	depth := 0
	for start = end; start > 0; start-- {
		switch t := c.tokens[start-1]; t.kind {
		case tokenNewline:
			if depth == 0 && start < end && (start < 2 || c.tokens[start-2].kind != '+') {
				return start, needed
			}
		case ')', ']':
			depth++
		case '(', '[':
			depth = max(depth-1, 0)
			needed = needed || t.kind == '(' && c.imports.actsAt(c.text.text, t.from)
		case tokenString:
			needed = needed || c.needsString(t)
		case '=':
			if name := start - 2; name >= 0 {
				name -= oneIf(name > 0 && c.tokens[name].kind == ':')
				needed = needed || used[c.source(c.tokens[c.assigned(name)])]
			}
		case tokenName:
			needed = needed || c.needsName(start-1, end, used)
		}
	}
	return 0, needed
}

// needsName reports whether token i sets a variable that is used, or calls a function without brackets.
func (c *coder) needsName(i, end int, used map[string]bool) bool {
	name := c.source(c.tokens[i])
	if c.lexicon.bareCalls {
		if p, _ := libraryFunction("", name); p != nil && p.handler == "" || i > 1 && isLibraryFunction(c.source(c.tokens[i-2]), name) {
			return true
		}
	}
	return used != nil && i+1 < end && (name == "as" && used[c.source(c.tokens[i+1])] || c.startsLoop(i) && used[name])
}

func isLibraryFunction(owner, name string) bool {
	p, isMethod := libraryFunction(owner, name)
	return p != nil && !isMethod
}

func (c *coder) needsString(t token) bool {
	return t.quote == '`' && c.lang != langGo || t.template && c.imports.callsLibrary(c.source(t), c.lang) || c.asked(c.text, t.from, t.to)
}

func (c *coder) noteNames(t token, used map[string]bool) {
	switch text := c.source(t); {
	case t.kind == tokenName:
		used[text] = true
		c.prints = c.prints || text == "tools" || text == "log" || text == "error" || text == "puts" || strings.HasPrefix(strings.ToLower(text), "print")
	case t.template:
		for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r >= 0x80 || !isNameByte(byte(r)) }) {
			used[name] = true
		}
	}
}

func (c *coder) countUses() {
	c.uses = map[string]int{}
	for _, t := range c.tokens {
		if t.kind == tokenName {
			c.uses[c.source(t)]++
		} else if t.template && strings.Contains(c.source(t), "${") && !strings.HasPrefix(c.source(t), "*** Begin Patch") {
			// The string may use any variable.
			c.uses = nil
			return
		}
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
