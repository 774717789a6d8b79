package call

import (
	"path"
	"slices"
	"strings"
)

// handlerOf returns the code for a program whose arguments the table cannot describe.
func handlerOf(name string) func(*act) {
	switch name {
	case "cd":
		return (*act).cd
	case "unset":
		return (*act).unset
	case "config":
		return (*act).gitConfig
	case "echo":
		return (*act).echo
	case "printf":
		return (*act).printf
	case "find":
		return (*act).find
	case "path":
		return (*act).printPath
	case "alias":
		return (*act).alias
	case "ls":
		return (*act).ls
	case "read":
		return (*act).readVariables
	case "set":
		return (*act).setPositions
	case "compress":
		return (*act).compress
	case "install":
		return (*act).pipInstall
	case "httpie":
		return (*act).httpie
	case "socat":
		return (*act).socat
	case "switch":
		return (*act).gitSwitch
	case "push":
		return (*act).gitPush
	case "crontab":
		return (*act).installCrontab
	}
	if shellEscapes[name] != nil {
		return (*act).runEscapes
	}
	return nil
}

// ls prints the names in the working directory when it is given no path.
func (a *act) ls() {
	if a.applyRoles(); !a.was(roleList) {
		a.out.listed = []word{a.words[0].computed("*")}
	}
}

// readVariables follows the command's input into the variables that it sets, as in "find | while read name".
func (a *act) readVariables() {
	a.consume(a.in)
	for _, name := range a.arguments {
		values := []word{name.computed("$" + name.text)}
		if len(a.arguments) == 1 && len(a.in.listed) > 0 && a.spend(len(a.in.listed)) {
			values = slices.Clone(a.in.listed)
		} else if line := a.content(a.in); len(a.arguments) == 1 && line.text != "" && !a.in.inexact {
			values[0].text, _, _ = strings.Cut(line.text, "\n")
		}
		for i := range values {
			values[i].from = a.in.from
		}
		a.set(name.text, values...)
	}
}

// setPositions follows "set -- WORDS" into $1 and $@.
func (a *act) setPositions() {
	if a.applyRoles(); len(a.words) > 2 && a.words[1].text == "--" {
		a.setArguments(a.words[2:])
	}
}

var compressedEndings = map[string]string{"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd": ".zst"}

// compress makes a file beside each that it is given, unless an option sends the result elsewhere.
func (a *act) compress() {
	if a.applyRoles(); a.was(roleQuiet) || a.was(roleWrite) {
		return
	}
	for _, argument := range a.arguments {
		if argument.role == roleRead && !isStandardStream(argument.text) {
			a.touch(a.index, argument.computed(argument.text+compressedEndings[a.name]), writing(false), false)
		}
	}
}

// pipInstall runs the setup script of a folder that it installs.
func (a *act) pipInstall() {
	a.applyRoles()
	for _, argument := range a.arguments {
		if folder, _, _ := strings.Cut(argument.text, "["); folder == "." || strings.HasPrefix(folder, "./") && path.Ext(folder) == "" {
			a.runUnnamed(path.Join(folder, "setup.py"))
		}
	}
}

// httpie reads "[METHOD] URL ITEM...", where an item is name=value, name@file or Header:value.
func (a *act) httpie() {
	hasURL := false
	for i := range a.arguments {
		argument := &a.arguments[i]
		at := strings.IndexAny(argument.text, "@=:")
		switch {
		case argument.role != roleName:
		case !hasURL && argument.text == strings.ToUpper(argument.text) && !strings.ContainsAny(argument.text, ".:$"):
			argument.role = roleMethod
		case !hasURL:
			argument.role, hasURL = roleHost, true
		case at < 0 || strings.HasPrefix(argument.text[at:], "=="):
			argument.role = roleValue
		case argument.text[at] == ':' && !strings.HasPrefix(argument.text[at:], ":="):
			argument.role = roleHeader
		default:
			argument.role = roleData
		}
	}
	a.applyRoles()
}

// socat reads addresses such as TCP:host:port and FILE:path.
func (a *act) socat() {
	for i := range a.arguments {
		argument := &a.arguments[i]
		kind, rest, _ := strings.Cut(argument.text, ":")
		rest, _, _ = strings.Cut(rest, ",")
		switch strings.TrimRight(strings.TrimSuffix(strings.ToLower(kind), "-connect"), "46") {
		case "tcp", "udp", "openssl", "ssl":
			*argument = argumentOf(argument.computed(rest), roleHost)
		case "file", "open", "gopen":
			if i == 0 {
				*argument = argumentOf(argument.computed(rest), roleUpload)
			}
		}
	}
	a.applyRoles()
}

func (a *act) echo() {
	words := a.words[1:]
	for len(words) > 0 && len(words[0].text) > 1 && words[0].text[0] == '-' && strings.Trim(words[0].text, "-neE") == "" {
		words = words[1:]
	}
	if len(words) == 0 {
		a.out = a.in
		return
	}
	var b builder
	// Some shells decode escapes without being asked.
	if text := join(words, " "); a.dialect == langShell {
		b.add(a.unescapeHolding(text))
	} else {
		b.add(text)
	}
	b.addText("\n")
	a.out = a.print(b.word(), true)
	a.out.listed = words
}

// unescapeHolding is unescape for a word whose held literals must be listed once.
func (r *Reader) unescapeHolding(w word) word {
	held := w.held
	w.held = nil
	w = r.unescape(w)
	w.held = held
	return w
}

func (a *act) printf() {
	words := a.words[1:]
	if len(words) > 2 && words[0].text == "-v" {
		defer func(name string) {
			a.set(name, a.content(a.out))
			a.consume(a.out)
			a.out = stream{}
		}(words[1].text)
		words = words[2:]
	} else if len(words) == 0 || a.was(roleDoubt) {
		return
	}
	if words[0].text == "--" && len(words) > 1 {
		words = words[1:]
	}
	format, values := a.unescapeHolding(words[0]), words[1:]
	held := format.held
	format.held = nil
	var b builder
	for left := -1; left != len(values) && left != 0 && a.spend(len(format.text)); {
		left = len(values)
		start := 0
		for at := 0; at < len(format.text); at++ {
			if format.text[at] != '%' || len(values) == 0 {
				continue
			}
			b.add(a.slice(format, start, at))
			at += 1 + max(0, strings.IndexFunc(format.text[at+1:], func(c rune) bool { return c == '%' || c < 0x80 && isLetter(byte(c)) }))
			if start = at + 1; strings.HasPrefix(format.text[at:], "%") {
				b.addText("%")
			} else {
				b.add(a.unescapeHolding(values[0]))
				values = values[1:]
			}
		}
		if b.add(a.Reader.rest(format, start)); len(values) == 0 {
			break
		}
	}
	text := b.word()
	text.held = slices.Concat(text.held, held)
	a.out = a.print(text, true)
	a.out.listed = words[1:]
}

// printPath reads the programs whose output is a path that can be told in advance.
func (a *act) printPath() {
	text := a.resolve(".")
	switch {
	case a.name == "mktemp":
		text = "/tmp/tmp.XXXXXX"
	case a.name == "which" && len(a.arguments) == 1:
		text = "/usr/bin/" + a.arguments[0].text
	case a.name == "which", a.name == "git" && !slices.Contains(a.command().Args, "--show-toplevel"):
		a.out.inexact = true
		return
	case a.name == "git":
	case len(a.arguments) > 0 && a.name == "dirname":
		if text = path.Dir(a.arguments[0].text); strings.HasPrefix(a.arguments[0].text, "$") {
			text = "$(...)"
		} else if a.arguments[0].text == "~" {
			text = a.resolve("~/..")
		}
	case len(a.arguments) > 0 && a.name == "join-path":
		text = strings.Join(a.command().Args, "/")
	case len(a.arguments) > 0:
		text = a.resolve(a.arguments[0].text)
	}
	a.out = a.print(a.words[0].computed(text), true)
}

func (a *act) alias() {
	for _, argument := range a.arguments {
		if name, _, ok := strings.Cut(argument.text, "="); ok {
			value := a.Reader.rest(argument.word, len(name)+1)
			a.redefine(name, function{alias: a.fields(nil, value.computed(value.text))})
			a.script(langShell, value, stream{})
		}
	}
}

// installCrontab reads crontab, which writes its input or a file to the user's table.
func (a *act) installCrontab() {
	if a.out.inexact = true; a.was(roleQuiet) {
		return
	}
	a.data = a.in
	for _, argument := range a.arguments {
		a.applyPath(argument)
	}
	a.writeFile(a.words[0].computed("/var/spool/cron/crontabs/user"))
}

// search is what the tests of a find command select.
type search struct {
	// name is the pattern of the last test of a name, and narrowed says that some test leaves files out.
	name     string
	narrowed bool
}

func (a *act) find() {
	words := a.words[1:]
	for len(words) > 0 && len(words[0].text) == 2 && words[0].text[0] == '-' {
		words = words[1:]
	}
	count := slices.IndexFunc(words, func(w word) bool { return w.text != "" && strings.ContainsRune("-(!", rune(w.text[0])) })
	if count < 0 {
		count = len(words)
	}
	roots, words := words[:count], words[count:]
	if count == 0 {
		roots = []word{a.words[0].computed(".")}
	}
	var found search
	patterns, acts := slices.Clone(roots), false
	for i := 0; i < len(words); i++ {
		switch test := words[i].text; test {
		case "-name", "-iname", "-path", "-ipath", "-wholename", "-regex", "-iregex":
			if i++; i < len(words) && words[i].text != "*" {
				patterns, found = append(patterns, words[i]), search{path.Base(words[i].text), true}
			}
		case "-delete":
			acts = true
			for _, match := range a.matches(found, roots) {
				a.touch(a.index, match, Deletes, false)
			}
		case "-exec", "-execdir", "-ok", "-okdir":
			length := slices.IndexFunc(words[i:], func(w word) bool { return w.text == ";" || w.text == "+" })
			if length < 0 {
				length = len(words) - i
			}
			a.runOnEach(words[i+1:i+length], "{}", a.matches(found, roots))
			i, acts = i+length, true
		case "-fprint", "-fprint0", "-fprintf", "-fls":
			acts = true
		default:
			found.narrowed = found.narrowed || slices.Contains(narrowingTests, test)
		}
	}
	for _, root := range roots {
		a.touch(a.index, root, Lists, true)
	}
	if a.out.listed, a.out.inexact = a.matches(found, roots), true; !acts {
		for _, pattern := range patterns {
			a.extend(&a.out, a.print(pattern, false))
		}
	}
}

var narrowingTests = []string{"-mtime", "-mmin", "-atime", "-ctime", "-newer", "-newermt", "-size", "-empty", "-perm", "-user", "-xtype", "-lname"}

// matches returns a word for what is found under each root.
func (r *Reader) matches(found search, roots []word) []word {
	var list []word
	for _, root := range roots {
		match := root.computed(root.text)
		if match.tree = !found.narrowed; found.name != "" {
			match.text += "/" + found.name
		} else if found.narrowed {
			match.text += "/{}"
		}
		if !r.spend(len(match.text) + 1) {
			break
		}
		list = append(list, match)
	}
	return list
}

// runOnEach runs a command with some names in place of a placeholder.
func (a *act) runOnEach(command []word, placeholder string, names []word) {
	if !a.deeper() || !a.spend(len(command)*(len(names)+1)) {
		return
	}
	var words []word
	for _, w := range command {
		switch {
		case len(names) == 0 || !strings.Contains(w.text, placeholder):
			words = append(words, w)
		case w.text == placeholder:
			words = append(words, names...)
		case a.spend(strings.Count(w.text, placeholder) * len(names[0].text)):
			w = w.computed(strings.ReplaceAll(w.text, placeholder, names[0].text))
			w.tree, w.from = names[0].tree, union(w.from, names[0].from)
			words = append(words, w)
		}
	}
	outer := a.scope
	if a.depth++; a.name == "find" {
		a.via = append(slices.Clip(a.via), a.name)
	}
	a.extend(&a.out, a.run(words, stream{from: a.in.from}))
	a.scope = outer
}

// xargs runs a command on the words of its input.
func (a *act) xargs() stream {
	if len(a.in.files) > 0 {
		a.in = a.openInput(a.add(a.in.files[0], Command{}), a.in)
	}
	a.consume(a.in)
	names := a.in.listed
	if len(names) == 0 {
		names = a.fields(nil, a.content(a.in))
	}
	if len(names) == 0 {
		names = []word{a.words[0].computed("$(...)")}
	}
	names = slices.Clone(names)
	for i := range names {
		names[i] = names[i].computed(names[i].text)
		names[i].from = a.in.from
	}
	for _, argument := range a.arguments {
		if argument.role == roleReplace && argument.text != "" {
			a.runOnEach(a.rest, argument.text, names)
			return a.out
		}
	}
	return a.run(slices.Concat(a.rest, names), stream{})
}
