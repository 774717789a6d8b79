package call

import (
	"path"
	"slices"
	"strings"
)

// argument is a word with what the program does with it.
type argument struct {
	word
	role role
}

// act is one command while its arguments are read.
type act struct {
	*Reader
	program *program
	name    string
	words   []word
	// module is the file that the program is, if "python -m" started it.
	module string
	// arguments are the words that have a role, and rest those that a wrapper passes on.
	arguments []argument
	rest      []word
	// given has a bit for each role among the options and operands.
	given uint64
	index int
	// in is the command's input, data the text that it takes in, and out what it prints.
	in, data, out stream
}

func (a *act) was(r role) bool { return a.given>>r&1 != 0 }

func (a *act) take(w word, r role) {
	if a.given |= 1 << r; r >= roleValue {
		a.arguments = append(a.arguments, argument{w, r})
	}
}

// programFolders hold the programs that the table describes. One of the same name elsewhere may do anything.
var programFolders = []string{"/bin", "/sbin", "/usr", "/opt/homebrew", "/snap/bin", "/nix/store", "C:/Windows", "C:/Program Files"}

// run reads a command whose words are expanded, and returns what it prints.
func (r *Reader) run(words []word, in stream) stream {
	if len(words) == 0 || !r.spend(0) {
		return stream{}
	}
	first := words[0]
	if f, ok := r.redefined[first.text]; ok {
		out := r.callFunction(f, words[1:], in)
		doubt := r.doubt
		r.doubt = true
		r.extend(&out, r.runProgram(words, in))
		r.doubt = doubt
		return out
	}
	return r.runProgram(words, in)
}

func (r *Reader) runProgram(words []word, in stream) stream {
	first, a := words[0], r.newAct()
	defer r.release(a)
	a.name, a.words, a.in = programName(first.text), words, in
	a.program = r.lookUp(a.name)
	a.parseArguments()
	doubt := r.doubt
	if a.program == unknownProgram && r.isModule {
		a.module = strings.ReplaceAll(first.text, ".", "/") + ".py"
	}
	r.isModule = false
	isFile := strings.ContainsAny(first.text, `/\`) && !isUnderAny(r.resolve(first.text), programFolders)
	r.doubt = doubt || isFile || len(first.pieces) == 0 || a.was(roleDoubt) || slices.ContainsFunc(r.env, changesProgram)
	out := a.perform(isFile || a.program == unknownProgram && languageOfFile(a.name) != "")
	r.doubt = doubt
	return out
}

// newAct returns an empty act, which the caller releases. Acts are large, so they are reused.
func (r *Reader) newAct() *act {
	last := len(r.spareActs) - 1
	if last < 0 {
		return &act{Reader: r}
	}
	a := r.spareActs[last]
	a.Reader, r.spareActs = r, r.spareActs[:last]
	return a
}

func (r *Reader) release(a *act) {
	*a = act{arguments: emptied(a.arguments)}
	r.spareActs = append(r.spareActs, a)
}

func programName(text string) string {
	name := strings.ToLower(text[strings.LastIndexAny(text, `/\`)+1:])
	if at := strings.IndexByte(name, '@'); at > 0 {
		name = name[:at]
	}
	return strings.TrimSuffix(name, ".exe")
}

// changesProgram reports whether a setting can make a known program run another.
func changesProgram(setting string) bool {
	name, value, _ := strings.Cut(setting, "=")
	isHelper := strings.HasSuffix(name, "EDITOR") || strings.HasSuffix(name, "PAGER")
	return isHelper && value != "cat" && value != "true" && value != "" || name == "PATH" || strings.HasPrefix(name, "LD_") || strings.HasPrefix(name, "GIT_CONFIG")
}

func (r *Reader) lookUp(name string) *program {
	table := programs()
	if r.dialect == langPowerShell || r.dialect == langCmd {
		if p := table[string(r.dialect)+":"+name]; p != nil {
			return p
		}
	}
	if p := table[name]; p != nil && !strings.Contains(name, ":") || name == ":" {
		return p
	}
	// As in python3.12 and mkfs.ext4.
	if p := table[strings.TrimRight(name, "0123456789.")]; p != nil && p.language != "" {
		return p
	}
	if strings.HasPrefix(name, "mkfs.") {
		return table["mkfs"]
	}
	if p := table["powershell:"+name]; p != nil && strings.Contains(name, "-") {
		return p
	}
	return unknownProgram
}

// parseArguments gives each word its role, and follows subcommands.
func (a *act) parseArguments() {
	var buffer [8]int
	operands, optionsEnded := buffer[:0], false
	for i := 1; i < len(a.words); i++ {
		text := a.words[i].text
		if text == "--" && !optionsEnded {
			if optionsEnded = true; a.program.operands[0] == roleName && i+1 < len(a.words) && !strings.HasPrefix(a.words[i+1].text, "-") {
				// Many programs that the table lacks run what follows, as in "vault exec -- make".
				a.rest = a.words[i+1:]
			}
			continue
		}
		if i == 1 && a.program.has(traitBundles) && !a.isOption(text) {
			i = a.option(a.words[i].computed("-"+text), i)
			continue
		}
		if !optionsEnded && a.isOption(text) {
			if i = a.option(a.words[i], i); a.rest != nil {
				break
			}
			continue
		}
		if sub := a.program.subcommands[text]; sub != nil && len(operands) == 0 {
			a.program = sub
			continue
		}
		if a.program.has(traitSettings) && strings.IndexByte(text, '=') > 0 && !strings.ContainsAny(text[:strings.IndexByte(text, '=')], " /") {
			a.take(a.words[i], roleSetting)
			continue
		}
		next := a.program.operand(len(operands), len(a.words))
		if next >= roleCommand {
			a.given, a.rest = a.given|1<<next, a.words[i:]
			break
		}
		// What follows a script's name is the script's.
		optionsEnded = optionsEnded || next == roleRun && a.program.language != ""
		operands = append(operands, i)
	}
	a.takeOperands(operands)
}

// takeOperands gives roles to the words at some indexes.
func (a *act) takeOperands(operands []int) {
	skipped := a.suppliedOperands()
	for n, i := range operands {
		role := a.program.operand(n+skipped, len(operands)+skipped)
		if role == roleInto && a.was(roleInto) {
			role = a.program.operands[0]
		}
		a.take(a.words[i], role)
	}
}

// suppliedOperands counts the first operands that an option has given instead, as grep -e does the pattern.
func (a *act) suppliedOperands() int {
	switch first := a.program.operands[0]; first {
	case rolePattern, roleSed, roleAwk:
		if a.was(first) || a.was(roleUse) {
			return 1
		}
	case roleRun:
		if a.was(roleCode) || a.was(roleEncoded) || a.was(roleStdin) {
			return 1
		}
	case roleWrite, roleRead, roleHost:
		if a.program.has(traitFolds) && a.was(first) && len(a.program.operands) > 1 {
			return 1
		}
	}
	return 0
}

func (a *act) isOption(text string) bool {
	if len(text) > 1 && text[0] == '/' && a.program.has(traitFolds) {
		return len(text) == 2 || text[2] == ':' || a.program.options[strings.ToLower(text)] != roleNone
	}
	return len(text) > 1 && text[0] == '-' || strings.Contains(text, "=") && a.program.options[text[:strings.IndexByte(text, '=')]] != roleNone
}

// commandOptions give a command, or SQL, to many programs that the table does not describe in full.
var commandOptions = []string{"--command", "--cmd", "--run", "--exec", "--scripts"}

// option reads the option at words[i], and returns the index of the last word that it takes.
func (a *act) option(w word, i int) int {
	options := a.program.options
	name, _, hasValue := strings.Cut(w.text, "=")
	if a.program.has(traitFolds) {
		name, _, hasValue = strings.Cut(strings.ToLower(w.text), ":")
	}
	role, valueAt := options[name], len(name)+1
	switch {
	case role == roleNone && a.program.operands[0] == roleName && slices.Contains(commandOptions, name):
		role = roleShell
	case role != roleNone || len(options) == 0:
	case strings.HasPrefix(name, "--") || a.program.has(traitFolds):
		role = a.abbreviation(name)
	default:
		for n := 1; n < len(w.text) && role < roleValue && role != roleInPlace; n++ {
			role = options["-"+w.text[n:n+1]]
			if valueAt, hasValue = n+1, n+1 < len(w.text); role < roleValue {
				a.given |= 1 << role
			}
		}
	}
	switch {
	case role >= roleCommand:
		a.given, a.rest = a.given|1<<role, a.words[i+1:]
		if hasValue {
			a.rest = append([]word{a.Reader.rest(w, valueAt)}, a.rest...)
		}
	case role < roleValue:
		if a.given |= 1 << role; role == roleNone && hasValue && isURL(w.text[min(valueAt, len(w.text)):]) {
			a.take(a.Reader.rest(w, valueAt), roleName)
		}
	case hasValue:
		a.take(a.Reader.rest(w, valueAt), role)
	case i+1 < len(a.words):
		a.take(a.words[i+1], role)
		return i + 1
	}
	return i
}

// abbreviation returns the role of the one long option that starts with name.
func (a *act) abbreviation(name string) role {
	found := ""
	for option := range a.program.options {
		if strings.HasPrefix(option, name) && (found == "" || len(option) < len(found) || len(option) == len(found) && option < found) {
			found = option
		}
	}
	// An unknown option that only looks like the start of a known one must not make a path inert.
	if role := a.program.options[found]; role != roleText || a.program.has(traitFolds) {
		return role
	}
	return roleNone
}

// perform adds the command and what it starts. isFile says that its first word is a path to a program.
func (a *act) perform(isFile bool) stream {
	dir, moved := a.dir, false
	for _, argument := range a.arguments {
		if argument.role == roleDir && !a.program.has(traitElsewhere) {
			a.dir, moved = a.resolve(argument.text), true
		}
	}
	if a.passesOn() && !a.program.has(traitKept) && a.program != unknownProgram && (a.was(roleCommand) || a.was(roleScript) || len(a.rest) == 0) {
		a.index = -1
	} else {
		a.addCommand()
		a.apply()
	}
	if a.module != "" {
		a.runFile(a.open(a.index, a.words[0].computed(a.module), Runs, false), langPython, nil)
	} else if isFile && a.index >= 0 {
		content := a.open(a.index, a.words[0], Runs, false)
		a.runFile(content, "", a.words[1:])
	}
	if a.passesOn() {
		a.startInner()
	}
	if moved {
		a.dir = dir
	}
	if a.index >= 0 {
		a.out.from, a.out.command = union(a.out.from, union(a.call.Commands[a.index].From, []int{a.index})), a.index+1
	}
	return a.out
}

// passesOn reports whether the program starts a command or script that the call spells out.
func (a *act) passesOn() bool {
	isInline := a.was(roleCode) || a.was(roleEncoded) || a.was(roleInline) && a.was(roleRun)
	return len(a.rest) > 0 || isInline && a.program.language.isShell()
}

func (a *act) addCommand() {
	first, last := a.words[0], a.words[len(a.words)-1]
	if last.source == first.source {
		first.end = max(first.end, last.end)
	}
	c := Command{Program: a.name, Args: texts(a.words[1:])}
	for i := range a.words {
		c.From = union(c.From, a.words[i].from)
	}
	if c.RunsInput = len(first.from) > 0 && strings.HasPrefix(first.text, "$(...)") && !strings.Contains(first.text, "/"); c.RunsInput {
		c.Program = ""
	}
	c.From = union(c.From, a.in.from)
	a.index = a.add(first, c)
	a.in = a.openInput(a.index, a.in)
	a.follows(a.in.from)
}

// follows records that the output of some commands reaches this one.
func (a *act) follows(from []int) {
	if last := len(from) - 1; last >= 0 && from[last] == a.index {
		from = from[:last]
	}
	c := &a.call.Commands[a.index]
	c.From = union(c.From, from)
}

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
		defer func(ended state) { a.state = ended }(a.fork())
	}
	a.doubt, a.isTest = first.scope.doubt, testFiles.has(first.file)
	a.setArguments(arguments)
	a.extend(&a.out, a.execute(lang, content, stream{}))
	a.doubt, a.isTest, a.sharesState = outer.doubt, outer.isTest, false
}
