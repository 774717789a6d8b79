package call

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// plainShell reads a script that has no expansion and no compound command, as most have not. It gives what the
// parser would, several times faster, and reports false without reading anything if the script is any other.
func (r *Reader) plainShell(text word, in stream) (out stream, ok bool) {
	first, wordCount := len(r.words), r.wordCount
	splitter := plainSplitter{Reader: r, text: text, s: strings.TrimRight(text.text, " \n")}
	if !plainEnabled || !splitter.split() {
		r.words, r.wordCount = r.words[:first], wordCount
		return out, false
	}
	words, piped := r.words[first:len(r.words):len(r.words)], in
	for start, i := 0, 0; i < len(words); i++ {
		if words[i].source != separator {
			continue
		}
		outer := r.state
		if piped = r.plainCommand(words[start:i:i], piped); words[i].text == "|" || start > 0 && words[start-1].text == "|" {
			r.returnTo(outer)
		}
		if words[i].text != "|" {
			if start == 0 && i == len(words)-1 {
				return piped, true
			}
			r.extend(&out, piped)
			piped = in
		}
		start = i + 1
	}
	return out, true
}

// plainCommand reads a command's words, which end with its redirections.
func (r *Reader) plainCommand(words []word, in stream) stream {
	count := len(words)
	for count > 2 && words[count-2].source == redirection {
		count -= 2
	}
	r.renew(word{source: words[0].source, start: words[0].start, end: words[len(words)-1].end})
	for i := count; i < len(words); i += 2 {
		if words[i].text == "<<" {
			in = r.print(words[i+1], true)
		}
	}
	out := r.run(words[:count:count], in)
	for i := count; i < len(words); i += 2 {
		if words[i].text != "<<" {
			out = r.redirectTo(words[i+1], out, true, words[i].text == ">>")
		}
	}
	return out
}

// plainEnabled is cleared by the test that compares plainShell with the parser.
var plainEnabled = true

// These are the sources of the words that end a command, and that stand for the operator of a redirection.
const separator, redirection = -1, -2

// plainBytes are those that mean only themselves outside quotes, or that make a glob.
var plainBytes = func() (table [256]bool) {
	for c := range table {
		table[c] = isNameByte(byte(c)) || strings.IndexByte("-./:=,+@%~^*?", byte(c)) >= 0
	}
	return table
}()

// plainSplitter appends a script's words to the reader's, with a separator after each command.
type plainSplitter struct {
	*Reader
	text word
	s    string
	at   int
	// count is how many words the command has, and redirected says that a redirection follows them.
	count      int
	redirected bool
	// document is the index of the word, or 0, that holds the delimiter of a here-document whose lines are still to come.
	document int
}

func (p *plainSplitter) split() bool {
	for ok := true; p.at < len(p.s); {
		switch rest := p.s[p.at:]; {
		case rest[0] == ' ':
			p.at++
		case rest[0] == '2' && p.count > 0 && (strings.HasPrefix(rest, "2>&1") || strings.HasPrefix(rest, "2>/dev/null")):
			// Neither changes where a command's text ends up.
			p.at += len("2>&1") + oneIf(rest[2] == '/')*(len("2>/dev/null")-len("2>&1"))
			ok = p.at == len(p.s) || strings.IndexByte(" ;|\n", p.s[p.at]) >= 0
		case strings.HasPrefix(rest, "&&") || strings.HasPrefix(rest, "||"):
			ok = p.endCommand(2)
		case rest[0] == '|' || rest[0] == ';' || rest[0] == '\n':
			ok = p.endCommand(1)
		case rest[0] == '>' || strings.HasPrefix(rest, "<<"):
			ok = p.redirect(rest[:1+oneIf(len(rest) > 1 && rest[1] == rest[0])])
		default:
			start := p.at
			ok = !p.redirected && p.word() && (p.count > 0 || isPlainProgram(p.s[start:p.at]))
			p.count++
		}
		if !ok {
			return false
		}
		if p.isFull() {
			break
		}
	}
	return p.end()
}

// isFull reports whether the call has too many words, at a place where the script can be cut.
func (p *plainSplitter) isFull() bool {
	return p.wordCount > maxWords && p.document == 0 && p.count > 0
}

func (p *plainSplitter) end() bool {
	isEnded := p.count == 0 && p.s != "" && p.words[len(p.words)-1].text == "\n"
	return isEnded || p.document == 0 && p.endCommand(0)
}

func (p *plainSplitter) word() bool {
	w, end := p.plainWord(p.text, p.at)
	isWord := end > p.at
	if p.words, p.at = append(p.words, w), end; isWord {
		p.countWord()
	}
	return isWord
}

func (p *plainSplitter) endCommand(length int) bool {
	if p.count == 0 {
		return false
	}
	operator := p.s[p.at : p.at+length]
	p.words, p.at, p.count, p.redirected = append(p.words, word{text: operator, source: separator}), p.at+length, 0, false
	if operator == "\n" && p.document > 0 && !p.hereDocument() {
		return false
	}
	for operator == "\n" && strings.HasPrefix(p.s[p.at:], "\n") {
		p.at++
	}
	return true
}

func (p *plainSplitter) redirect(operator string) bool {
	p.words, p.redirected = append(p.words, word{text: operator, source: redirection}), true
	p.at = len(p.s) - len(strings.TrimLeft(p.s[p.at+len(operator):], " "))
	if operator == "<<" {
		if p.document > 0 || !strings.HasPrefix(p.s[p.at:], "'") && !strings.HasPrefix(p.s[p.at:], `"`) {
			return false
		}
		p.document = len(p.words)
	}
	return p.count > 0 && p.word()
}

// hereDocument puts the lines of the here-document in the place of its delimiter.
func (p *plainSplitter) hereDocument() bool {
	closer, rest := "\n"+p.words[p.document].text, p.s[p.at-1:]
	length := strings.Index(rest, closer+"\n")
	if length < 0 && strings.HasSuffix(rest, closer) {
		length = len(rest) - len(closer)
	}
	if length <= 0 || strings.ContainsAny(closer[1:], "\n\\") || strings.IndexByte(rest[:length], '\r') >= 0 || strings.IndexByte(rest[:length], 0) >= 0 ||
		strings.HasSuffix(rest[:length], `\`) || strings.Contains(rest[:length], closer+`\`) {
		return false
	}
	p.words[p.document], p.document = p.slice(p.text, p.at, p.at+length), 0
	p.at = min(p.at+length+len(closer), len(p.s))
	return true
}

func isPlainProgram(name string) bool {
	switch name {
	case "export", "declare", "local", "readonly", "typeset", "nameref", "let", "exec", "elif":
		return false
	}
	return !syntax.IsKeyword(name) && strings.IndexByte(name, '=') < 0
}

// plainWord reads the word at a position. It returns that position as the end if the word is not plain.
func (r *Reader) plainWord(text word, start int) (w word, end int) {
	var b builder
	s := text.text
	for end = start; end < len(s) && strings.IndexByte(" \n;|&", s[end]) < 0; {
		from, to := end, end
		glob := false
		if quote := s[end]; quote == '\'' || quote == '"' {
			from++
			to = from + strings.IndexByte(s[from:], quote)
			if end = to + 1; to <= from || !isPlainQuoted(s[from:to], quote) {
				return w, start
			}
		} else {
			for ; to < len(s) && plainBytes[s[to]]; to++ {
				glob = glob || s[to] == '*' || s[to] == '?'
			}
			if end = to; to == from {
				return w, start
			}
		}
		part := r.slice(text, from, to)
		part.glob = glob
		b.add(part)
	}
	return b.word(), end
}

// isPlainQuoted reports whether text between quotes means only itself.
func isPlainQuoted(text string, quote byte) bool {
	has := func(c byte) bool { return strings.IndexByte(text, c) >= 0 }
	return !has('\r') && !has(0) && (quote == '\'' || !has('$') && !has('`') &&
		(!has('\\') || !strings.HasSuffix(text, `\`) && !strings.Contains(text, `\\`) && !strings.Contains(text, "\\\n")))
}
