package call

import (
	"slices"
	"strings"
)

// literal is text that does nothing where it stands, such as an argument of echo, a search pattern or a
// here-document. Its use depends on where it ends up, and is the most serious of all those places.
type literal struct {
	word
	// scope is that of the script that holds the literal.
	scope scope
	// exact says that the text is printed as it is. A pattern or a message only may show in the output.
	exact bool
	// fragment says that the text is only a part of the file that it is written to.
	fragment bool
	// altered says that it passed through a program that may have changed it.
	altered bool

	placed bool
	use    Use
	file   string
	// read says that the text was already read as a script.
	read bool
	// open counts the words that hold the literal and are not known to be inert.
	open int
}

// stream is what a command prints, as far as the call's text tells.
type stream struct {
	literals []int
	// from lists the commands that it comes from.
	from []int
	// listed holds the paths that it names, and files those that the shell opens as a command's input.
	listed, files []word
	// inexact says that the stream holds more or less than its literals.
	inexact bool
	// altered says that the literals may have been changed.
	altered bool
	// command is one more than the index of the only command that prints it, or 0.
	command int
}

func (s *stream) isEmpty() bool { return len(s.literals) == 0 && len(s.from) == 0 && len(s.files) == 0 }

// print returns a stream of one new literal.
func (r *Reader) print(w word, exact bool) stream {
	r.literals = append(r.literals, literal{word: w, scope: r.scope, exact: exact})
	return stream{literals: []int{len(r.literals) - 1}, from: w.from, inexact: !exact}
}

// extend appends more to a stream that the caller owns.
func (r *Reader) extend(s *stream, more stream) {
	if r.spend(len(more.literals) + wordCost*len(more.listed)) {
		s.literals, s.listed = append(s.literals, more.literals...), append(s.listed, more.listed...)
	}
	s.from, s.command = union(s.from, more.from), 0
	s.inexact, s.altered = s.inexact || more.inexact, s.altered || more.altered
}

// place records that a stream ends up in a file, or if that is empty on the screen or in a program.
func (r *Reader) place(s stream, use Use, file string) {
	if !r.spend(len(s.literals)) {
		return
	}
	for _, i := range s.literals {
		l := &r.literals[i]
		if !l.placed || use < l.use || use == l.use && file != "" {
			l.placed, l.use, l.file = true, use, file
		}
		l.altered = l.altered || s.altered && file != ""
	}
}

// display ends a stream where only people and the agent see it.
func (r *Reader) display(s stream) { r.place(s, Mentioned, "") }

// consume ends a stream in a program that may do anything with it.
func (r *Reader) consume(s stream) { r.place(s, Ran, "") }

// mention records a word that is inert wherever the command's output goes.
func (r *Reader) mention(w word) { r.display(r.print(w, false)) }

// write records that a stream is written to a file.
func (r *Reader) write(s stream, path string, fragment bool) {
	use, _ := classify(path)
	r.place(s, use, path)
	if r.files == nil {
		r.files = map[string]stream{}
	}
	var content stream
	if fragment && r.spend(len(s.literals)) {
		content = r.files[path]
		for _, i := range s.literals {
			r.literals[i].fragment = true
		}
	}
	r.extend(&content, s)
	r.files[path] = content
}

// content joins the text that a stream is known to hold.
func (r *Reader) content(s stream) word {
	var parts []word
	if !r.spend(len(s.literals)) {
		return word{}
	}
	for _, i := range s.literals {
		if l := &r.literals[i]; l.exact && r.spend(len(l.text)/4) {
			parts = append(parts, l.word)
		}
	}
	return join(parts, "")
}

// execute reads a stream as a script, and returns what that prints.
func (r *Reader) execute(lang language, s, in stream) stream {
	r.consume(s)
	var unread stream
	doubt := r.doubt
	r.doubt = doubt || s.altered || s.inexact
	for _, i := range s.literals {
		if !r.spend(1) {
			break
		}
		if l := &r.literals[i]; !l.read {
			l.read, r.doubt = true, r.doubt || l.scope.doubt
			unread.literals = append(unread.literals, i)
		}
	}
	defer func() { r.doubt = doubt }()
	text := r.content(unread)
	if text.text == "" || lang == "" {
		r.consume(in)
		r.showsOther = r.showsOther || r.use == Ran
		return stream{inexact: true}
	}
	return r.script(lang, text, in)
}

// substitute returns the word that a stream becomes in $(...), which stands at a word.
func (r *Reader) substitute(s stream, at word) word {
	w := at.computed("$(...)")
	if !s.inexact && !s.altered && len(s.literals) > 0 {
		w = r.content(s)
		w = r.slice(w, 0, len(strings.TrimRight(w.text, "\n")))
	}
	w.from, w.held = s.from, nil
	if r.spend(len(s.literals)) {
		w.held = slices.Clone(s.literals)
		for _, i := range s.literals {
			r.literals[i].open++
		}
	}
	return w
}

// finish gives each literal from the first on its use, and reads those that were written to files. It goes
// backwards because a word is made after the literals that it holds.
func (r *Reader) finish(first int) {
	outer := r.scope
	for i := len(r.literals) - 1; i >= first; i-- {
		l := r.literals[i]
		if !l.placed || l.open > 0 {
			l.use, l.file = Ran, ""
		}
		r.scope = l.scope
		switch {
		case l.scope.doubt, l.use == Ran:
		case l.use == Mentioned && l.file == "":
			r.use, r.file, r.runBy = Mentioned, "", nil
		case r.use == Ran:
			r.use, r.file = l.use, l.file
		default:
			r.use = max(r.use, l.use)
		}
		// A literal that is held in a word was labelled with that word, and may be used elsewhere too.
		if r.use != l.scope.use || r.file != l.scope.file || !l.read || l.open > 0 {
			r.label(l.word)
		}
		for _, j := range l.held {
			r.literals[j].open--
			if held := (stream{literals: []int{j}}); l.scope.doubt {
				r.consume(held)
			} else {
				r.place(held, l.use, l.file)
			}
		}
		if l.file != "" && l.exact && !l.read {
			next := len(r.literals)
			r.doubt, r.variables, r.via, r.env = r.doubt || l.altered, nil, nil, nil
			r.readFile(l.file, l.word, l.fragment)
			r.finish(next)
			r.literals = r.literals[:next]
		}
	}
	r.scope = outer
}
