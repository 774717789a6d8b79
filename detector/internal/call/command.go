package call

import (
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
