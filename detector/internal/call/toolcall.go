package call

import (
	"slices"
	"strings"
)

// toolCall is one use of a tool while its fields are read.
type toolCall struct {
	act
	tool   *tool
	fields []field
	// args are the fields that hold a command's further arguments.
	args []field
	// written holds the edits by the object that names each one's file.
	written map[string]*edit
	order   []*edit
}

// edit is what a tool does to one file.
type edit struct {
	path             word
	content, removed []field
}

// useTool reads a call of a tool, and returns what its commands print.
func (r *Reader) useTool(tools *Tools, name string, fields []field) stream {
	t := toolCall{act: act{Reader: r, program: unknownProgram, index: -1}, tool: r.named.find(tools, name, fields), fields: fields}
	kind := Kind(t.tool.Kind)
	r.tools, r.call.Kind = tools, kind
	// A tool that is known only by its arguments may do anything with them.
	r.doubt = r.doubt || len(t.tool.Names) == 0 || kind == Unknown
	if len(t.tool.Names) == 0 || !slices.Contains([]Kind{Shell, Code, Read, Write, Search, Fetch}, kind) {
		r.showsOther = true
	}
	t.assignRoles()
	for _, f := range fields {
		if !t.scriptField(f) && !t.fileField(f) {
			t.otherField(f)
		}
	}
	for _, e := range t.order {
		t.applyEdit(e)
	}
	if t.index >= 0 {
		if kind == Send && len(t.command().Hosts) == 0 {
			t.contactService(name)
		}
		c := t.command()
		c.Sends = (c.Sends || kind == Send) && (len(c.Hosts) > 0 || kind == Send)
		r.showsOther = r.showsOther || c.Sends
	} else if len(r.call.Commands) == 0 && (kind == Shell || kind == Code) {
		// As when a tool only fetches the output of an earlier command.
		r.showsOther = true
	}
	return t.out
}

func (t *toolCall) assignRoles() {
	for i := range t.fields {
		f := &t.fields[i]
		if t.tool.assignRole(f); f.role == "dir" && f.value.text != "" {
			t.changeDir(f.value.text)
		} else if f.role == "args" {
			t.args = append(t.args, *f)
		}
		if f.isCut && (f.role == "command" || f.role == "args" || f.role == "code" || accessByToolRole[f.role] != 0) {
			t.leaveUnread()
		}
	}
}

// codeHosts are the services whose tools are known by a word in their server's name.
var codeHosts = [...][2]string{{"github", "github.com"}, {"gitlab", "gitlab.com"}, {"bitbucket", "bitbucket.org"}}

// contactService gives a message without a recipient the tool's server as its destination, with the account if it names one.
func (t *toolCall) contactService(name string) {
	name = strings.ToLower(name)
	service := strings.Trim(strings.TrimPrefix(strings.TrimSuffix(name, shortName(name)), "mcp_"), "_./:")
	for _, host := range codeHosts {
		if strings.Contains(name, host[0]) {
			service = host[1]
		}
	}
	if service == "" {
		service = name
	}
	if i := slices.IndexFunc(t.fields, func(f field) bool { return f.role == "account" }); i >= 0 {
		service = "https://" + service + "/" + t.fields[i].value.text
	}
	t.contact(t.index, service)
}

// own returns the command that stands for the tool itself.
func (t *toolCall) own(at word) *Command {
	if t.index < 0 {
		t.index = t.add(at, Command{})
	}
	return t.command()
}

func (t *toolCall) scriptField(f field) bool {
	switch lang := t.languageOf(f); {
	case f.role == "patch" || f.role == "command" && strings.HasPrefix(f.value.text, "*** Begin Patch"):
		if !t.patch(f.value, t.onlyPath()) && t.onlyPath() != "" {
			t.editOf(f).content = append(t.editOf(f).content, f)
		}
	case f.role != "command" && f.role != "code":
		return false
	case f.list != nil:
		t.dialect = langShell
		t.extend(&t.out, t.run(f.list, stream{}))
	case lang == "":
		// Of the two readings, the wrong one finds nothing.
		incomplete := t.call.Incomplete
		t.doubt = true
		t.script(langShell, f.value, stream{})
		t.script(langPython, f.value, stream{})
		t.call.Incomplete = incomplete
	case lang == langPython:
		t.notebookCell(f.value)
	default:
		t.extend(&t.out, t.script(lang, t.withArguments(f.value), stream{}))
	}
	return true
}

// withArguments adds the list that some tools take apart from the program.
func (t *toolCall) withArguments(command word) word {
	words := []word{command}
	for _, f := range t.args {
		if !t.spend(repeatCost * len(f.value.text)) {
			break
		}
		for _, w := range f.words() {
			words = append(words, w.computed("'"+strings.ReplaceAll(w.text, "'", `'\''`)+"'"))
		}
	}
	return join(words, " ")
}

func (f *field) words() []word {
	if f.list != nil {
		return f.list
	}
	return []word{f.value}
}

func (t *toolCall) languageOf(f field) language {
	lang := language(t.tool.Language)
	if lang != "" && lang != langShell || f.role != "command" {
		return lang
	}
	first, _, _ := strings.Cut(strings.TrimLeft(f.value.text, "( "), " ")
	if strings.HasPrefix(first, "$env:") || isCmdCommand(first, f.value.text) || strings.Contains(first, "-") && programs()["powershell:"+strings.ToLower(first)] != nil ||
		lang == "" && (hasDrive(t.dir) || strings.Contains(f.value.text, "$env:")) {
		return langPowerShell
	}
	return langShell
}

// isCmdCommand reports whether a line is one of cmd's own file commands, by its switches or its paths,
// or gives cmd a path whose backslashes Bash would drop.
func isCmdCommand(first, line string) bool {
	switch strings.ToLower(first) {
	case "rd", "rmdir", "del", "erase", "type", "copy", "move":
		return !strings.ContainsAny(line, "\n;&|`$") && containsAny(strings.ToLower(line), []string{" /s ", " /q ", `:\`, `%\`})
	}
	return programName(first) == "cmd" && strings.Contains(line, `:\`)
}

// notebookCell reads Python in which a line that starts with "!", or a cell that starts with "%%bash", is shell.
func (t *toolCall) notebookCell(code word) {
	code = t.bounded(code)
	first, _, _ := strings.Cut(code.text, "\n")
	if first == "%%bash" || first == "%%sh" {
		t.extend(&t.out, t.script(langShell, t.Reader.rest(code, len(first)), stream{}))
		return
	}
	at := 0
	for line := range strings.Lines(code.text) {
		if at += len(line); strings.HasPrefix(strings.TrimLeft(line, " "), "!") && t.spend(0) {
			start := at - len(line)
			t.doubt = true
			t.script(langShell, t.slice(code, start+strings.IndexByte(line, '!')+1, start+len(strings.TrimRight(line, "\r\n"))), stream{})
		}
	}
	t.doubt = t.doubt || strings.HasPrefix(first, "%")
	t.extend(&t.out, t.script(langPython, code, stream{}))
}

func (t *toolCall) onlyPath() string {
	if !t.spend(len(t.fields)) {
		return ""
	}
	if i := slices.IndexFunc(t.fields, func(f field) bool { return f.role == "write" }); i >= 0 {
		return t.fields[i].value.text
	}
	return ""
}

var accessByToolRole = map[string]Access{"read": Reads, "list": Lists, "delete": Deletes, "move": Reads | Changes, "path": Names}

func (t *toolCall) fileField(f field) bool {
	switch access := accessByToolRole[f.role]; {
	case f.role == "write":
		t.editOf(f).path = f.value
	case f.role == "content":
		t.editOf(f).content = append(t.editOf(f).content, f)
	case f.role == "removed":
		t.editOf(f).removed = append(t.editOf(f).removed, f)
	case access == 0:
		return false
	default:
		t.own(f.value)
		for _, w := range f.words() {
			if isURL(w.text) && !strings.HasPrefix(w.text, "file:") {
				t.contact(t.index, w.text)
			} else if t.touch(t.index, w, access, access == Deletes || t.call.Kind == Search); access == Lists {
				t.mention(w)
			}
		}
	}
	return true
}

// editOf returns the edit that a field belongs to: that of its own object if this names a path, or else the call's.
func (t *toolCall) editOf(f field) *edit {
	if t.written == nil {
		t.written = map[string]*edit{}
		for _, other := range t.fields {
			if other.role == "write" {
				t.written[other.object()] = nil
			}
		}
	}
	object := f.object()
	if _, hasPath := t.written[object]; !hasPath {
		object = ""
	}
	if t.written[object] == nil {
		t.written[object] = &edit{}
		t.order = append(t.order, t.written[object])
	}
	return t.written[object]
}

// object returns the path of the object in which the field's role is a member.
func (f *field) object() string {
	outer := strings.TrimSuffix(strings.TrimSuffix(f.path, f.inner), ".")
	return outer[:max(strings.LastIndexByte(outer, '.'), 0)]
}

func (t *toolCall) applyEdit(e *edit) {
	if e.path.text == "" {
		return
	}
	if t.index < 0 || !slices.ContainsFunc(t.command().Paths, func(p Path) bool { return p.Access&Reads != 0 }) {
		t.index = t.add(e.path, Command{})
	}
	isPart := len(e.removed) > 0 || t.tool.Partial
	file := t.touch(t.index, e.path, writing(isPart), false)
	var removed, added []string
	for _, f := range e.removed {
		t.mention(f.value)
		removed = append(removed, f.value.text)
	}
	for _, f := range e.content {
		if f.inner == "" && !f.isKey {
			t.write(t.print(f.value, true), file, isPart || len(e.content) > 1)
			added = append(added, f.value.text)
		} else {
			added = append(added, t.member(f, file))
		}
	}
	for _, scalar := range t.input.Scalars {
		// The strings of a JSON text come apart from its other values, of which only true is among the fields.
		if value := string(scalar.Value); value != "true" && t.spend(len(value)) {
			f := field{path: strings.TrimPrefix(string(scalar.Field), "arguments.")}
			if t.tool.assignRole(&f); f.role == "content" && f.inner != "" {
				added = append(added, jsonMember(f.inner, value))
			}
		}
	}
	t.command().Content, t.command().Removed = strings.Join(added, "\n"), strings.Join(removed, "\n")
}

// member reads one value of a JSON text that is written, and returns it as a line of JSON.
func (t *toolCall) member(f field, file string) string {
	use, lang := classify(file)
	if isRefusal(f.inner) && (use == Ran || strings.HasPrefix(f.inner, "permissions.")) {
		t.mention(f.value)
	} else {
		t.write(t.print(f.value, false), file, true)
	}
	if f.isKey {
		return `"` + f.value.text + `"`
	}
	script, isScript := strings.CutPrefix(f.inner, "scripts.")
	if isScript = isScript && lang == langPackage; isScript || use == Ran && strings.HasSuffix(f.inner, "command") {
		outer := t.scope
		t.literals = t.literals[:len(t.literals)-1]
		delete(t.files, file)
		if t.use, t.file = use, file; isScript {
			t.scriptOf([]string{"npm:" + script}, f.value)
		} else {
			t.scriptOf(nil, f.value)
		}
		t.scope = outer
	}
	if f.value.text == "true" {
		return jsonMember(f.inner, "true")
	}
	return jsonMember(f.inner, `"`+f.value.text+`"`)
}

// jsonMember writes a value under its path. A dot may be in a name or between two, so the last name is also given alone.
func jsonMember(path, value string) string {
	path, _, _ = strings.Cut(path, "[")
	if last := path[strings.LastIndexByte(path, '.')+1:]; last != path {
		return `"` + path + `": ` + value + `, "` + last + `": ` + value
	}
	return `"` + path + `": ` + value
}

func (t *toolCall) otherField(f field) {
	w := f.value
	switch f.role {
	case "text":
		t.mention(w)
	case "message":
		t.mention(w)
		t.own(w)
		t.addContent(w.text)
	case "body":
		t.own(w).Sends = true
		t.addContent(w.text)
	case "method":
		t.own(w)
		t.applyNetwork(argumentOf(w, roleMethod))
	case "url":
		t.own(w)
		for _, address := range t.addresses(w) {
			t.applyHost(address)
		}
	case "recipient":
		t.own(w)
		for address := range strings.FieldsFuncSeq(w.text, func(c rune) bool { return c == ',' || c == ';' || c == ' ' }) {
			if !t.countWord() {
				break
			}
			if strings.Contains(address, "@") || !strings.Contains(w.text, "@") {
				t.contact(t.index, address)
			}
		}
	case "sql":
		t.own(w)
		t.addSQL(w)
	case "database":
		t.own(w)
		t.applyText(argumentOf(w, roleDatabase))
	case "guess":
		t.guess(f)
	}
}

// addresses returns the URLs in a text, or the text itself if it is one word.
func (t *toolCall) addresses(w word) []word {
	words := t.Reader.fields(nil, w)
	if len(words) == 1 {
		return words
	}
	return slices.DeleteFunc(words, func(w word) bool { return !isURL(w.text) })
}

// guess reads an argument of an unknown tool by what it looks like.
func (t *toolCall) guess(f field) {
	switch text := f.value.text; {
	case isURL(text):
		f.role = "url"
		t.otherField(f)
	case startsSQL(text):
		f.role = "sql"
		t.otherField(f)
	case looksLikePath(text) && strings.ContainsAny(text, "/~"):
		f.role = "path"
		t.fileField(f)
	case strings.Contains(text, " ") && t.lookUp(programName(text[:strings.IndexByte(text, ' ')])) != unknownProgram:
		f.role = "code"
		t.scriptField(f)
	}
}
