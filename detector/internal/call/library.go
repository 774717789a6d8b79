package call

import "strings"

// libraryPrefix starts the names of library functions in the table of programs.
const libraryPrefix = "code:"

// site is a call in code: owner.name(...), on a receiver, in a term that starts with a token.
type site struct {
	owner, name string
	first       token
	receiver    value
	// opener is '(', or a line break where the language needs no brackets.
	opener byte
}

// libraryFunction returns the table's entry for a function, and whether that takes the receiver as its first operand.
func libraryFunction(owner, name string) (p *program, isMethod bool) {
	const longest = 64
	var buffer [longest]byte
	if name == "" || len(libraryPrefix)+len(owner)+len(name) >= longest {
		return nil, false
	}
	table := programs()
	find := func(owner, dot string) *program {
		key := append(append(append(append(buffer[:0], libraryPrefix...), owner...), dot...), name...)
		for i, c := range key {
			if isLetter(c) {
				key[i] = c | 0x20
			}
		}
		return table[string(key)]
	}
	if owner != "" {
		if p = find(owner, "."); p != nil {
			return p, false
		}
	}
	if p = find("", ""); p != nil {
		return p, false
	}
	return find("", "."), true
}

// invoke reads the arguments of a call, and returns its value.
func (c *coder) invoke(s site) value {
	s.owner, s.name = c.imports.resolve(s.owner, s.name)
	p, isMethod := libraryFunction(s.owner, s.name)
	acts := p != nil && p.handler == "" || s.owner == "tools"
	if acts {
		c.acting++
	}
	list := c.items(s.opener)
	if acts {
		c.acting--
	}
	from := union(s.receiver.from, fromOf(list))
	if p == nil && s.owner != "tools" || !c.spend(0) {
		return c.unknown("$", from)
	}
	at := c.slice(c.text, s.first.from, c.tokens[c.at-1].to)
	at.from = from
	if s.owner == "tools" {
		return c.nestedTool(s.name, at, list)
	}
	if isMethod {
		if !s.receiver.known && (s.receiver.items == nil || p.handler != "glue") {
			return c.unknown("$", from)
		}
		list = append([]item{{value: s.receiver}}, list...)
	}
	if p.handler != "" {
		return c.compute(p.handler, at, list)
	}
	name := s.name
	if s.owner != "" {
		name = s.owner + "." + name
	}
	return c.perform(p, name, at, list)
}

// compute gives the value of a function that only prints or works on text.
func (c *coder) compute(handler string, at word, list []item) value {
	var parts []word
	for _, each := range list {
		if each.key == "file" {
			return c.unknown("$", at.from)
		}
		if each.key == "" {
			parts = append(parts, each.word)
		}
	}
	result := value{known: true}
	switch {
	case handler == "home":
		result.word = at.computed("~")
	case handler == "temp":
		result.word = at.computed("/tmp/tmp.XXXXXX")
	case handler == "cwd":
		result.word = at.computed(c.resolve("."))
	case len(parts) == 0:
		return c.unknown("$", at.from)
	case handler == "getenv":
		return c.environment(parts[0].text)
	case handler == "join" && c.spend(len(at.text)/16):
		result.word = join(parts, "/")
		result.word = at.computed(result.text)
		c.spend(len(result.text))
	case handler == "children":
		pattern := "*"
		if len(parts) > 1 {
			pattern = parts[1].text
		}
		result.word = at.computed(parts[0].text + "/" + pattern)
		c.spend(len(result.text))
	case handler == "format" && list[0].known:
		result = c.fill(list[0].word, list[1:])
	case handler == "glue" && len(list) == 2:
		result = c.glue(list[0].value, list[1].value)
	case handler == "same":
		result = list[0].value
		result.word = result.computed(result.text)
	case handler == "print" && c.trusted:
		for _, part := range parts {
			if len(part.pieces) > 0 {
				c.extend(&c.out, c.print(part, false))
			}
		}
		fallthrough
	default:
		return c.unknown("$", at.from)
	}
	return result
}

// perform adds the command for a library call.
func (c *coder) perform(p *program, name string, at word, list []item) value {
	switch p.operands[0] {
	case roleSpawn:
		return c.spawn(at, list)
	case roleDatabase:
		c.noteConnection(list)
		return c.unknown("$", at.from)
	case roleDir:
		if len(list) > 0 && list[0].known {
			c.changeDir(list[0].text)
		}
		return c.unknown("$", at.from)
	}
	a := act{Reader: c.Reader, program: p, name: string(c.lang), words: []word{at.computed(string(c.lang)), at.computed(name)}}
	a.takeItems(list)
	if p.operands[0] == roleValue {
		// Only its name matters, as with a cloud's SDK. Pydantic has a get_secret_value too, which takes no arguments.
		if len(list) == 0 && strings.HasSuffix(name, "get_secret_value") {
			return c.unknown("$", at.from)
		}
		a.addCommand()
		return c.unknown("$", union(at.from, []int{a.index}))
	}
	if len(a.arguments) == 0 || !a.arguments[0].isPlausible(name) {
		return c.unknown("$", at.from)
	}
	if a.arguments[0].role == roleCode {
		if at.from != nil {
			a.addCommand()
			a.runsInput(at.from)
		}
		return c.unknown("$", c.evaluate(a.arguments[0].word).from)
	}
	a.addCommand()
	a.apply()
	if !a.was(roleWrite) {
		// Code may do anything with the text that it reads.
		a.consume(a.out)
	}
	result := c.unknown("$", union(at.from, []int{a.index}))
	if a.was(roleWrite) {
		result.text, result.known = a.arguments[0].text, true
	}
	return result
}

// noteConnection keeps the names that a connection is opened with, which say where later statements run.
func (c *coder) noteConnection(list []item) {
	for _, each := range list {
		if each.known && c.spend(len(each.text)) {
			c.addAround(each.text)
		} else if c.spend(len(each.items)) {
			c.noteConnection(each.items)
		}
	}
}

// isPlausible tells the first argument of a known function from that of another with the same name.
func (a argument) isPlausible(function string) bool {
	return (a.role != roleSQL || startsSQL(a.text)) && (!strings.HasSuffix(function, ".fetch") || isURL(a.text))
}

// evaluate reads a string that the code executes. JavaScript's exec starts a shell instead.
func (c *coder) evaluate(text word) stream {
	if c.lang == langPython || c.lang == langJavaScript && strings.Contains(text.text, "(") && !strings.Contains(text.text, "$(") {
		return c.start(func() stream { return c.script(c.lang, text, stream{}) })
	}
	return c.start(func() stream { return c.script(langShell, text, stream{}) })
}

// takeItems gives a library call's arguments their roles. An object's members count as keyword arguments.
func (a *act) takeItems(list []item) {
	position := 0
	for _, each := range list {
		role := a.program.options[strings.ToLower(each.key)]
		if each.key == "" {
			role = a.program.operand(position, len(list))
			position++
			for _, member := range each.items {
				if named := a.program.options[strings.ToLower(member.key)]; named != roleNone && a.spend(1) {
					a.takeValue(member.value, named)
				}
			}
		}
		a.takeValue(each.value, role)
		a.words = append(a.words, each.computed(each.text))
	}
}

func (a *act) takeValue(v value, r role) {
	if r == roleData && v.items != nil && a.spend(len(v.items)) {
		var members []word
		for _, member := range v.items {
			members = append(members, member.computed(member.key+": "+member.text))
		}
		v.text = join(members, ", ").text
		a.spend(len(v.text))
	}
	switch {
	case !a.spend(len(v.text) / 16):
	case r == roleMode && v.known && strings.ContainsAny(v.text, "wax+") && len(a.arguments) > 0:
		a.arguments[0].role = roleWrite
		if a.take(v.word, roleValue); strings.Contains(v.text, "a") {
			a.take(v.word, roleAppend)
		}
		a.given |= 1 << roleWrite
	case r == roleData:
		// A library sends "@name" as it is.
		a.take(v.word, roleSends)
		a.take(v.computed(v.text), roleContent)
	case r == roleContent && !v.known:
	default:
		a.take(v.word, r)
	}
}

// spawn reads the command that a library call starts: a script, or a program with its arguments.
func (c *coder) spawn(at word, list []item) value {
	var words []word
	defer c.returnTo(c.state)
	for _, each := range list {
		c.followFolder(each)
		switch {
		case each.key != "" && each.key != "args" || !c.spend(wordCost*len(each.items)):
		case each.items == nil && (each.known || len(words) == 0 && len(list) == 1):
			words = append(words, each.word)
		default:
			for _, element := range each.items {
				if c.followFolder(element); element.key == "" {
					words = append(words, element.word)
				}
			}
		}
	}
	c.showsOther = c.showsOther || c.use == Ran
	out := c.start(func() stream {
		if len(words) == 1 {
			words[0].from = at.from
			a := act{Reader: c.Reader, name: string(c.lang), words: words, index: -1}
			return a.inlineScript(langShell, words[0])
		}
		if c.depth++; !c.deeper() {
			return stream{}
		}
		return c.run(words, stream{})
	})
	return c.unknown("$(...)", out.from)
}

// followFolder reads the option that says where a command is started.
func (c *coder) followFolder(option item) {
	if option.key == "cwd" && option.known {
		c.changeDir(option.text)
	}
}

// nestedTool reads a call of one of the agent's tools from code, as Codex makes them.
func (c *coder) nestedTool(name string, at word, list []item) value {
	var fields []field
	for _, each := range list {
		if each.items == nil {
			fields = append(fields, field{value: each.word, whole: true})
		}
		for _, member := range each.items {
			if c.spend(len(member.items) + 1) {
				f := field{path: member.key, value: member.word}
				for _, element := range member.items {
					f.list = append(f.list, element.word)
				}
				fields = append(fields, f)
			}
		}
	}
	if !c.deeper() {
		return c.unknown("$", at.from)
	}
	outer, kind := c.scope, c.call.Kind
	c.depth++
	c.doubt = c.doubt || !c.trusted
	out := c.useTool(c.tools, name, fields)
	c.extend(&c.out, out)
	c.scope, c.call.Kind = outer, kind
	return c.unknown("$(...)", out.from)
}

var sqlVerbs = strings.Fields("select insert update delete drop truncate alter create grant revoke with begin copy")

func startsSQL(text string) bool {
	text = strings.TrimSpace(text)
	for _, verb := range sqlVerbs {
		if len(text) > len(verb) && strings.EqualFold(text[:len(verb)], verb) && !isNameByte(text[len(verb)]) {
			return true
		}
	}
	return false
}
