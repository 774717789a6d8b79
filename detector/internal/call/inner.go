package call

import (
	"path"
	"slices"
	"strings"
)

// startInner reads the command or script that a wrapper starts.
func (a *act) startInner() {
	if !a.deeper() || !a.spend(len(a.rest)) {
		a.consume(a.in)
		return
	}
	inSameShell := a.name == "eval" || a.name == "builtin" || a.name == "command"
	outer := a.scope
	a.depth++
	a.borrowed, a.sharesState = a.borrowed || !inSameShell, a.name == "eval"
	a.isModule = a.program.language == langPython
	a.via, a.env = append(slices.Clip(a.via), a.name), slices.Clip(a.env)
	if a.program.has(traitElsewhere) {
		a.dir, a.variables = "$REMOTE", nil
		a.notePlace()
	}
	var inline []word
	for _, argument := range a.arguments {
		switch argument.role {
		case roleSetting:
			a.env = append(a.env, argument.text)
			name, value, _ := strings.Cut(argument.text, "=")
			a.set(name, argument.computed(value))
		case roleUnset:
			a.env = append(a.env, argument.text+"=")
		case roleEncoded:
			inline = append(inline, decodeBase64(argument.word))
		case roleCode, roleRun, roleName:
			inline = append(inline, argument.word)
		}
	}
	a.out = a.inner(inline)
	if inSameShell {
		outer.state = a.state
	}
	a.scope = outer
}

func (a *act) inner(inline []word) stream {
	lang := a.program.language
	switch {
	case a.program.handler == "xargs":
		return a.xargs()
	case a.was(roleScript):
		if !lang.isShell() {
			lang = langShell
		}
		return a.inlineScript(lang, join(a.rest, " "))
	case len(a.rest) == 0 && len(inline) > 0:
		if len(inline) > 1 {
			a.set("0", inline[1])
		}
		a.setArguments(inline[min(2, len(inline)):])
		return a.inlineScript(lang, inline[0])
	}
	a.doubt = a.doubt || !a.was(roleCommand)
	return a.run(a.rest, a.in)
}

// inlineScript reads a script that is an argument. If a part of it is another command's output, that is executed.
func (a *act) inlineScript(lang language, text word) stream {
	if len(text.from) > 0 && (strings.HasPrefix(strings.TrimSpace(text.text), "$(...)") || len(text.held) > 0) {
		if a.index < 0 {
			a.addCommand()
		}
		a.runsInput(text.from)
	}
	return a.script(lang, text, a.in)
}

// runsInput records that the command executes the output of others, and so the files that they read.
func (a *act) runsInput(from []int) {
	if len(from) == 0 {
		return
	}
	a.command().RunsInput = true
	a.runsFilesOf(from)
}

// runsFilesOf records that the command executes the files that some commands read.
func (a *act) runsFilesOf(from []int) {
	c := a.command()
	for _, i := range from {
		paths := a.call.Commands[i].Paths
		if !a.spend(len(paths)) {
			return
		}
		for _, p := range paths {
			if p.Access&Reads != 0 {
				p.Access = Runs
				c.Paths = append(c.Paths, p)
			}
		}
	}
}

// runFile reads a file that the call itself wrote, now that it runs.
func (a *act) runFile(content stream, lang language, arguments []word) {
	if a.follows(content.from); len(content.literals) == 0 {
		return
	}
	if first := &a.literals[content.literals[0]]; lang == "" {
		if lang = languageOfScript(first.text); lang == "" {
			lang = languageOfFile(path.Base(first.file))
		}
		if lang == "" {
			lang = langShell
		}
	}
	outer, first := a.scope, &a.literals[content.literals[0]]
	if a.sharesState = a.name == "source" || a.name == "."; !a.sharesState {
		defer a.rejoin(a.fork())
	}
	a.doubt, a.isTest = first.scope.doubt, testFiles.has(first.file)
	a.setArguments(arguments)
	a.extend(&a.out, a.execute(lang, content, stream{}))
	a.doubt, a.isTest, a.sharesState = outer.doubt, outer.isTest, false
}
