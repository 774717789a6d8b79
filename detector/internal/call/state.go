package call

import (
	"maps"
	"slices"
	"strings"
)

// state is what a shell remembers from one command to the next. A change must last exactly as long as it does in a
// shell, or a harmless value that never takes effect would hide a harmful one.
type state struct {
	dir string
	// previous is the folder that "cd -" returns to, and pushed the one that popd does.
	previous, pushed *leftDir
	variables        map[string][]word
	// borrowed says that an outer state has the same variables, so they are copied before a change.
	borrowed bool
}

type leftDir struct {
	dir   string
	below *leftDir
}

// fork starts a subshell, and returns the state that ends it.
func (r *Reader) fork() state {
	outer := r.state
	r.borrowed = true
	return outer
}

// rejoin ends a subshell.
func (r *Reader) rejoin(outer state) { r.state = outer }

// returnTo goes back to the folder of another state, and keeps the variables.
func (r *Reader) returnTo(outer state) {
	r.dir, r.previous, r.pushed = outer.dir, outer.previous, outer.pushed
}

// own makes the variables safe to change.
func (r *Reader) own() {
	if r.variables == nil || r.borrowed && !r.spend(len(r.variables)) {
		r.variables = map[string][]word{}
	} else if r.borrowed {
		r.variables = maps.Clone(r.variables)
	}
	r.borrowed = false
}

func (r *Reader) set(name string, values ...word) {
	kept := make([]word, len(values))
	for i, value := range values {
		// A variable outlives the call in the agent's shell, so its value is no mere mention, unless it is followed.
		kept[i] = value.computed(value.text)
	}
	r.own()
	r.variables[name] = kept
}

// talkNames end the names of variables that hold a message or a search pattern.
var talkNames = []string{"msg", "message", "title", "body", "pattern", "regex", "needle"}

func isTalkName(name string) bool {
	return slices.ContainsFunc(talkNames, func(ending string) bool { return strings.HasSuffix(strings.ToLower(name), ending) })
}

// follow gives a variable's value the use of the places where the script expands it, if no other program can see it.
func (s *script) follow(name string, value word) {
	if len(value.pieces) > 0 && s.spend(len(s.text.text)/16) && !containsAny(s.text.text, []string{"export", "declare", "typeset", "set -", "${!"}) {
		s.variables[name][0].held = s.print(value, false).literals
	}
}

// restore gives a variable the value that it has in another state, or none.
func (r *Reader) restore(name string, from state) {
	r.own()
	if values, found := from.variables[name]; found {
		r.variables[name] = values
	} else {
		delete(r.variables, name)
	}
}

// perhaps reads something that may not run. A variable that it changes can then have either value, so it keeps the
// wider path, and the sources of both.
func (r *Reader) perhaps(read func()) {
	before := r.fork()
	if read(); r.borrowed {
		r.borrowed = before.borrowed
		return
	}
	if !r.spend(len(r.variables)) {
		return
	}
	for name, now := range r.variables {
		was, known := before.variables[name], knownVariables[name]
		switch {
		case len(now) != 1:
		case len(was) == 0 && isWider(known, now[0].text):
			delete(r.variables, name)
		case len(was) != 1:
		case isWider(was[0].text, now[0].text):
			r.variables[name] = was
		case len(was[0].from) > 0 && &was[0] != &now[0]:
			r.variables[name] = slices.Clone(now)
			r.variables[name][0].from = union(was[0].from, now[0].from)
		}
	}
}

// isWider reports whether a text is an absolute path that is nearer the root than another text.
func isWider(path, other string) bool {
	depth := func(name string) int { return strings.Count(strings.TrimRight(name, "/"), "/") }
	return path != "" && isAbsolute(path) && (other == "" || !isAbsolute(other) || depth(path) < depth(other))
}

func (a *act) cd() {
	to, from := "~", a.dir
	if len(a.arguments) > 0 {
		to = a.arguments[0].text
	}
	switch {
	case strings.HasPrefix(a.name, "pop"):
		if a.pushed != nil {
			a.dir, a.pushed = a.pushed.dir, a.pushed.below
		}
	case to == "-" && a.previous != nil:
		a.dir = a.previous.dir
	default:
		a.changeDir(to)
	}
	if a.previous = (&leftDir{from, a.pushed}); strings.HasPrefix(a.name, "push") {
		a.pushed = a.previous
	}
}

// unset leaves variables empty, which makes "$DIR/" the root.
func (a *act) unset() {
	if a.applyRoles(); a.was(roleQuiet) {
		return
	}
	for _, name := range a.arguments {
		a.set(name.text, name.computed(""))
	}
}
