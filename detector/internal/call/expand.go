package call

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// pipePrefix starts the name that stands for a process substitution.
const pipePrefix = "/dev/fd/6"

// expand appends the arguments that some words become.
func (s *script) expand(dst []word, nodes []*syntax.Word) []word {
	for _, node := range nodes {
		if !s.countWord() {
			break
		}
		part, isBare := node.Parts[0], true
		if quoted, ok := part.(*syntax.DblQuoted); ok && len(quoted.Parts) == 1 {
			part, isBare = quoted.Parts[0], false
		}
		if list := s.list(part); len(list) > 1 && len(node.Parts) == 1 && s.spend(len(list)) {
			dst = append(dst, list...)
			continue
		}
		w := s.word(node)
		splits, braces := false, false
		for _, part := range node.Parts {
			if literal, ok := part.(*syntax.Lit); ok {
				braces = braces || strings.Contains(literal.Value, "{")
			} else if isBare && isExpansion(part) {
				splits = true
			}
		}
		switch {
		case splits && (w.text == "" || strings.ContainsAny(w.text, " \t\n")):
			// Each field would hold all of the word's literals.
			w.held = nil
			dst = s.fields(dst, w.computed(w.text))
		case braces:
			dst = s.braces(dst, w, 0)
		default:
			dst = append(dst, w)
		}
	}
	return dst
}

func isExpansion(part syntax.WordPart) bool {
	switch part.(type) {
	case *syntax.ParamExp, *syntax.CmdSubst:
		return true
	}
	return false
}

// list returns the elements that "$@" or "${name[@]}" stands for.
func (s *script) list(part syntax.WordPart) []word {
	if node, ok := part.(*syntax.ParamExp); ok && node.Param != nil && !node.Length && node.Exp == nil && node.Repl == nil {
		if index, ok := node.Index.(*syntax.Word); node.Index == nil || ok && index.Lit() != "" {
			return s.variables[node.Param.Value]
		}
	}
	return nil
}

// braces expands {a,b}. The results are never inert, since one word may become both a pattern and a path.
func (r *Reader) braces(dst []word, w word, depth int) []word {
	const deepest = 4
	end := strings.IndexByte(w.text, '}')
	start := strings.LastIndexByte(w.text[:max(end, 0)], '{')
	if start < 0 || depth == deepest || !strings.Contains(w.text[start:end], ",") {
		return append(dst, w)
	}
	for choice := range strings.SplitSeq(w.text[start+1:end], ",") {
		if !r.spend(len(w.text)) || !r.countWord() {
			break
		}
		dst = r.braces(dst, w.computed(w.text[:start]+choice+w.text[end+1:]), depth+1)
	}
	return dst
}

// word returns the value of a word that is not split.
func (s *script) word(node *syntax.Word) word {
	var b builder
	s.parts(&b, node.Parts, "")
	return b.word()
}

// parts adds the parts of a word. escaped lists what a backslash quotes there, and is empty outside quotes.
func (s *script) parts(b *builder, parts []syntax.WordPart, escaped string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			w := s.unquote(s.at(part), escaped)
			w.glob = escaped == "" && strings.ContainsAny(part.Value, "*?[")
			b.add(w)
		case *syntax.SglQuoted:
			start, end := int(part.Left.Offset())+1, int(part.Right.Offset())
			if part.Dollar {
				b.add(s.unescape(s.slice(s.text, start+1, end)))
			} else {
				b.add(s.slice(s.text, start, end))
			}
		case *syntax.DblQuoted:
			if len(part.Parts) == 0 {
				b.add(s.at(part).computed(""))
			}
			s.parts(b, part.Parts, "$`\"\\\n")
		case *syntax.ParamExp:
			b.add(s.parameter(part))
		case *syntax.CmdSubst:
			b.add(s.substitute(s.subshell(part.Stmts, stream{}), s.at(part)))
		case *syntax.ProcSubst:
			b.add(s.process(part))
		default:
			w := s.at(part)
			w = w.computed(w.text)
			w.from = s.substitutions(part)
			b.add(w)
		}
	}
}

// process returns the name of a file that holds the output of <(...).
func (s *script) process(node *syntax.ProcSubst) word {
	out := s.subshell(node.Stmts, stream{})
	if s.files == nil {
		s.files = map[string]stream{}
	}
	w := s.at(node).computed(pipePrefix + strconv.Itoa(len(s.files)))
	s.files[w.text], w.from = out, out.from
	return w
}

func (s *script) parameter(node *syntax.ParamExp) word {
	at := s.at(node)
	if node.Param == nil {
		s.substitutions(node)
		return at.computed("$(...)")
	}
	name := node.Param.Value
	if slices.Contains([]string{"_", "BASH_COMMAND", "BASH_EXECUTION_STRING"}, name) {
		s.rereads = true
	}
	value, known := s.variable(name, at)
	switch exp := node.Exp; {
	case node.Short && node.Index == nil:
	case exp == nil || node.Index != nil || exp.Word == nil:
		if value.from = union(value.from, s.substitutions(node)); node.Length || node.Excl || node.Repl != nil || node.Slice != nil {
			value.text = "$" + name
		}
	default:
		value = s.operate(name, value, known, exp)
	}
	return value
}

// operate applies an expansion such as ${name:-word} or ${name%word} to a variable's value.
func (s *script) operate(name string, value word, known bool, exp *syntax.Expansion) word {
	switch exp.Op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if fallback := s.word(exp.Word); (!known || value.text == "") && fallback.text != "" {
			if value = fallback.computed(fallback.text); exp.Op == syntax.AssignUnset || exp.Op == syntax.AssignUnsetOrNull {
				s.set(name, value)
			}
		}
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		s.substitutions(exp.Word)
	default:
		affix := s.word(exp.Word).text
		if slash := strings.LastIndexByte(value.text, '/'); known && slash >= 0 && exp.Op == syntax.RemSmallSuffix && affix == "/*" {
			value.text = value.text[:slash]
		} else if strings.Trim(affix, "/") != "" {
			value.text = "$" + name
		}
	}
	return value
}
