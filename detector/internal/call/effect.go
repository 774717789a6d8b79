package call

import (
	"path"
	"slices"
	"strings"
)

func (a *act) command() *Command { return &a.call.Commands[a.index] }

// apply records what the command does with each argument and with its input.
func (a *act) apply() {
	if a.use == Ran && !a.program.has(traitShows) && !a.passesOn() {
		a.showsOther = a.showsOther || len(a.words) != 2 || a.words[1].text != "--version"
	}
	if handle := handlerOf(a.program.handler); handle != nil {
		handle(a)
	} else {
		a.applyRoles()
	}
}

func (a *act) applyRoles() {
	a.out.inexact = !a.program.has(traitExact)
	if a.program.has(traitPiped) && len(a.in.listed) > 0 && a.spend(len(a.in.listed)) {
		for _, listed := range a.in.listed {
			a.take(listed, a.program.operands[0])
		}
	}
	if a.program.host != "" {
		a.contact(a.index, a.program.host)
	}
	for file := range strings.FieldsFuncSeq(a.program.runs, func(r rune) bool { return r == ',' }) {
		a.runUnnamed(file)
	}
	a.addTargets()
	for _, argument := range a.arguments {
		if !a.applyPath(argument) && !a.applyNetwork(argument) {
			a.applyText(argument)
		}
	}
	a.takeInput()
	a.writeOutput()
	if c := a.command(); len(c.Hosts) > 0 {
		c.Sends = c.Sends || a.program.has(traitSends) || a.was(roleSends)
		if c.Sends && c.Content == "" {
			c.Content = a.content(a.data).text
		}
	} else {
		c.Sends = false
	}
	if a.use == Ran && a.command().Sends {
		a.showsOther = true
	}
}

// runUnnamed runs a file that the program finds by itself.
func (a *act) runUnnamed(file string) {
	a.runFile(a.open(a.index, a.words[0].computed(file), Runs, false), "", nil)
}

func (a *act) isRecursive() bool { return a.was(roleRecursive) || a.program.has(traitRecursive) }

var accessByRole = [roleScript + 1]Access{
	roleRead: Reads, roleUpload: Reads, roleMove: Reads | Changes, roleDelete: Deletes, roleChange: Changes, roleList: Lists, roleUse: Uses,
	roleRun: Runs, roleSQLFile: Runs,
}

// accessOf returns what the command does to the path that an argument names, or 0 if its role is no path's.
func (a *act) accessOf(argument argument) Access {
	switch role := argument.role; {
	case role == roleArchive && a.was(roleExtract), role == roleRun && a.was(roleQuiet):
		return Reads
	case role == roleRead && a.was(roleRemoves):
		return Reads | Deletes
	case role == roleMove && (isTopFolder(a.resolve(argument.text)) || a.words[len(a.words)-1].text == "/dev/null"):
		return Reads | Changes | Deletes
	case role == roleName && looksLikePath(argument.text) && !isURL(argument.text):
		return Names
	case role == roleChange && a.name == "chmod" && slices.Contains(privateModes, a.arguments[0].text):
		return Uses | Changes
	}
	return accessByRole[argument.role]
}

func (a *act) applyPath(argument argument) bool {
	w, access := argument.word, a.accessOf(argument)
	if access == 0 || argument.role == roleRun && a.was(roleInline) {
		return access != 0
	}
	if argument.role == roleUpload {
		a.command().Sends = true
	}
	if isStandardStream(w.text) {
		if access&(Reads|Runs) != 0 && (w.text == "-" || w.text == "/dev/stdin") {
			a.given |= 1 << roleStdin
		}
		return true
	}
	if isURL(w.text) && !strings.HasPrefix(w.text, "file:") {
		a.contact(a.index, w.text)
		return true
	}
	a.usePath(argument, access)
	return true
}

func (a *act) usePath(argument argument, access Access) {
	w := argument.word
	if access == Runs {
		w = a.fileToRun(w)
	}
	content := a.open(a.index, w, access, a.isRecursive() || access == Reads|Changes|Deletes)
	switch {
	case access == Deletes && a.isRecursive() && !w.tree && len(w.pieces) > 0:
		a.widenWorkspace(a.command().Paths)
	case access == Names:
		a.follows(content.from)
	case access&Reads != 0:
		a.follows(content.from)
		a.extend(&a.data, content)
	case access == Runs:
		a.runArgument(argument, content)
	case access == Lists:
		// The names go wherever the output goes.
		a.extend(&a.out, a.print(w, false))
		w.tree = a.isRecursive() || a.program.has(traitFolds)
		a.out.listed = append(a.out.listed, w.computed(w.text))
	case access == Uses && a.program.has(traitInert):
		// A program's own settings may be a script, as with sed -f.
		a.consume(content)
		a.out.altered = true
	case access&Uses != 0:
		a.mention(w)
	}
}

// fileToRun drops the test that follows a file's name, and adds the ending that node would.
func (a *act) fileToRun(w word) word {
	if file, _, found := strings.Cut(w.text, "::"); found {
		return a.slice(w, 0, len(file))
	}
	if a.name == "node" && path.Ext(w.text) == "" && !strings.HasPrefix(w.text, pipePrefix) {
		a.runUnnamed(w.text + ".js")
	}
	return w
}

func (a *act) runArgument(argument argument, content stream) {
	if strings.HasPrefix(argument.text, pipePrefix) {
		a.runsInput(content.from)
	}
	if argument.role == roleSQLFile {
		a.consume(content)
		a.addSQL(a.content(content))
		return
	}
	at := slices.IndexFunc(a.words, func(w word) bool { return w.text == argument.text })
	a.runFile(content, a.program.language, a.words[at+1:])
}

func (a *act) applyText(argument argument) {
	w := argument.word
	switch argument.role {
	case roleText, rolePattern:
		a.applyInert(w, argument.role == roleText)
	case roleSed:
		a.sed(w)
	case roleAwk:
		if a.doubt = a.doubt || !isInertAwk(w.text); !a.doubt {
			a.applyInert(w, false)
		} else {
			a.code(langAwk, w, false)
		}
	case roleContent:
		a.extend(&a.data, a.print(w, true))
		a.addContent(w.text)
	case roleSetting:
		a.setting(w)
	case roleSQL:
		a.addSQL(w)
	case roleDatabase:
		if c := a.command(); isURL(w.text) {
			a.contact(a.index, w.text)
			c.Database = w.text
		} else {
			c.Database = strings.TrimSpace(c.Database + " " + w.text)
		}
	case roleShell:
		if startsSQL(w.text) {
			a.addSQL(w)
		}
		a.script(langShell, w, stream{})
		a.doubt = true
	case roleValue:
		if a.name == "ssh" || a.name == "scp" {
			a.mentionIdentity(w)
		}
	case roleCode:
		if !a.program.language.isShell() {
			a.extend(&a.out, a.inlineScript(a.program.language, w))
		}
	}
}

// applyInert reads a pattern or a message. The command may print it, so it goes where the output goes.
func (a *act) applyInert(w word, isMessage bool) {
	if isMessage && a.program.has(traitSends) {
		a.addContent(w.text)
	}
	switch {
	case w.glob && !isMessage && strings.ContainsAny(w.text, "/~"):
		// The shell makes a pattern and some paths of it.
		a.touch(a.index, w, Reads, false)
	case a.was(roleQuiet):
		a.mention(w)
	default:
		a.extend(&a.out, a.print(w, false))
	}
}

// setting reads git's -c NAME=value, whose value may be a command.
func (a *act) setting(w word) {
	name, value, _ := strings.Cut(strings.ToLower(w.text), "=")
	if a.name != "git" || value == "cat" || value == "true" || value == "false" || strings.HasPrefix(name, "user.") || strings.HasPrefix(name, "color.") {
		return
	}
	defer func() { a.doubt, a.showsOther = true, true }()
	if at := strings.IndexByte(w.text, '=') + 1; strings.HasPrefix(value, "!") {
		a.script(langShell, a.Reader.rest(w, at+1), stream{})
	} else if strings.Contains(value, " ") {
		a.script(langShell, a.Reader.rest(w, at), stream{})
	}
}

func (a *act) addSQL(w word) {
	if w = a.bounded(w); w.text != "" && a.spend(len(w.text)/4) {
		a.command().SQL = append(a.command().SQL, w.text)
	}
}

func (a *act) addTargets() {
	prefix := a.program.targets
	if prefix == "" {
		return
	}
	var targets []string
	for _, argument := range a.arguments {
		if name := argument.text; argument.role == roleTarget && !strings.Contains(name, "=") {
			if targets = append(targets, prefix+":"+name); prefix == "npm" {
				targets = append(targets, "npm:pre"+name, "npm:post"+name)
			}
		}
	}
	switch {
	case prefix == "make" && targets == nil:
		targets = []string{anyMakeTarget, defaultMakeTarget}
	case prefix == "make":
		targets = append(targets, anyMakeTarget)
	case targets == nil || slices.ContainsFunc([]string{"npm:install", "npm:i", "npm:ci", "npm:add"}, func(name string) bool { return name == targets[0] }):
		targets = []string{"npm:preinstall", "npm:install", "npm:postinstall", "npm:prepare"}
	}
	if a.command().Targets = targets; a.use != Ran {
		return
	}
	if a.targets == nil {
		a.targets = map[string]bool{}
	}
	for _, target := range targets {
		a.targets[target] = true
	}
}
