package call

import "strings"

// expression reads terms and the operators between them.
func (c *coder) expression(isBlock bool) (result value) {
	var from []int
	var joined builder
	operator, count := byte(0), 0
	for c.at < len(c.tokens) {
		kind := c.peek()
		switch {
		case kind == tokenComment || kind == tokenNewline && (!isBlock || operator == '+'):
			c.at++
			continue
		case strings.IndexByte(",;)]}=:\n", kind) >= 0:
		case strings.IndexByte(`a"([{`, kind) < 0:
			c.at, operator = c.at+1, kind
			continue
		case kind == tokenName && c.source(c.tokens[c.at]) == "as" && c.at+1 < len(c.tokens):
			c.assign(c.source(c.tokens[c.at+1]), result)
			c.at += 2
			continue
		case kind == tokenName && c.loopVariable() != "":
			name := c.loopVariable()
			c.at += 2
			if over := c.term(); len(over.items) > 0 {
				c.assign(name, widest(over.items))
			} else {
				c.assign(name, over)
			}
			continue
		default:
			next := c.term()
			if operator == '%' && count == 1 && result.known {
				joined, count, next = builder{}, 0, c.fill(result.word, next.elements())
			}
			joins := count > 0 && joinsText(result, next, operator, kind)
			if from = union(from, next.from); !joins || !c.spend(len(next.text)/4) {
				joined, result, count = builder{}, next, 0
			} else if result = (value{known: true}); operator == '/' {
				joined.addText("/")
			}
			joined.add(next.word)
			operator, count = 0, count+1
			continue
		}
		break
	}
	if count == 0 {
		return c.unknown("$value", nil)
	}
	result.word = joined.word()
	result.from = from
	return result
}

// loopVariable returns the name at the position if "in" or "of" and a value follow it, in the head of a loop.
func (c *coder) loopVariable() string {
	if c.at+2 >= len(c.tokens) || strings.IndexByte(`a"([`, c.tokens[c.at+2].kind) < 0 || !c.startsLoop(c.at) {
		return ""
	}
	return c.source(c.tokens[c.at])
}

// startsLoop reports whether token i is the variable in "for x in" or "const x of".
func (c *coder) startsLoop(i int) bool {
	if i < 1 || i+1 >= len(c.tokens) || c.tokens[i+1].kind != tokenName {
		return false
	}
	after := c.source(c.tokens[i+1])
	return after == "of" && c.lang == langJavaScript || after == "in" && c.source(c.tokens[i-1]) == "for"
}

// widest picks the element that stands for a list in a loop: the shortest absolute path, or else the first.
func widest(list []item) value {
	best := list[0].value
	for _, each := range list {
		if each.known && each.text != "" && isAbsolute(each.text) && (best.text == "" || !isAbsolute(best.text) || len(each.text) < len(best.text)) {
			best = each.value
		}
	}
	return best
}

// joinsText reports whether an operator makes one text of two values. Strings side by side need none.
func joinsText(left, right value, operator, rightKind byte) bool {
	if operator == 0 {
		return left.known && rightKind == tokenString
	}
	return (left.known || right.known) && (operator == '+' || operator == '/' || operator == '.')
}

// term reads a literal, a name or a bracket, with the calls, members and indexes that follow it.
func (c *coder) term() (v value) {
	first := c.tokens[c.at]
	c.at++
	owner, name := "", ""
	switch first.kind {
	case tokenString:
		v = c.literal(first)
	case tokenName:
		name = c.source(first)
		if known, ok := c.values[name]; ok {
			v = known
		} else {
			v = c.unknown("$", nil)
		}
	default:
		v = c.group(first.kind)
	}
	receiver := c.unknown("$", nil)
	for {
		switch kind := c.peek(); {
		case c.member():
			owner, name, receiver = name, c.source(c.tokens[c.at-1]), v
			if v = c.unknown("$", v.from); owner == "env" {
				v = c.environment(name)
			}
		case kind == '(':
			c.at++
			module := c.requiredModule(name)
			v = c.invoke(site{owner, name, first, receiver, kind})
			owner, name = "", module
		case c.lexicon.bareCalls && name != "" && c.isBareCall(owner, name):
			v = c.invoke(site{owner, name, first, receiver, tokenNewline})
			owner, name = "", ""
		case kind == '[' || kind == '{' && name == "$ENV":
			c.at++
			c.acting += oneIf(kind == '{')
			index := c.items('(')
			c.acting -= oneIf(kind == '{')
			if v = c.unknown("$", v.from); len(index) == 1 && (name == "environ" || name == "env" || name == "ENV" || name == "$ENV") {
				v = c.environment(strings.TrimPrefix(index[0].text, "$"))
			}
			name = ""
		default:
			if v.text == "$" && !v.known {
				v.text = c.placeholder(name)
			}
			return v
		}
	}
}

// requiredModule returns the module that a call of a function at the position loads, as in require("path").
func (c *coder) requiredModule(function string) string {
	if function != "require" && function != "__import__" || c.peek() != tokenString {
		return ""
	}
	return strings.TrimPrefix(c.source(c.tokens[c.at]), "node:")
}

// isBareCall reports whether a name is that of a known function, which Ruby and Perl may call without brackets.
func (c *coder) isBareCall(owner, name string) bool {
	p, isMethod := libraryFunction(owner, name)
	return p != nil && !isMethod && (p.handler == "home" || c.peek() == tokenString || c.peek() == tokenName)
}

// placeholder is the text of an unknown value. Only one within a known call needs its name.
func (c *coder) placeholder(name string) string {
	if c.acting == 0 || name == "" {
		return "$value"
	}
	return "$" + strings.TrimPrefix(name, "$")
}

// member passes ".name", "::name" or "->name", and reports whether one was next.
func (c *coder) member() bool {
	length := 2
	if kind := c.peek(); kind == ':' || kind == '-' {
		if length = 3; c.at+1 >= len(c.tokens) || c.tokens[c.at+1].kind != ':' && c.tokens[c.at+1].kind != '>' {
			return false
		}
	} else if kind != '.' {
		return false
	}
	if c.at+length > len(c.tokens) || c.tokens[c.at+length-1].kind != tokenName {
		return false
	}
	c.at += length
	return true
}

func (c *coder) environment(name string) value {
	w, known := c.variable(name, c.unknown("", nil).word)
	return value{word: w, known: known}
}

func (c *coder) group(opener byte) value {
	list := c.items(opener)
	if opener == '(' && len(list) == 1 && list[0].key == "" {
		return list[0].value
	}
	v := c.unknown("$value", fromOf(list))
	v.items = list
	return v
}

func fromOf(list []item) (from []int) {
	for i := range list {
		from = union(from, list[i].from)
	}
	return from
}
