package call

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// script is one parsed shell text, to which the positions in its tree refer.
type script struct {
	*Reader
	text word
	// redirected says that exec has sent the script's output elsewhere.
	redirected bool
}

// function is a shell function, or an alias and its words.
type function struct {
	script *script
	body   *syntax.Stmt
	alias  []word
}

func (r *Reader) parse(text string) (*syntax.File, error) {
	if r.parser == nil {
		r.parser = syntax.NewParser(syntax.KeepComments(true))
	}
	r.parsing.Reset(text)
	return r.parser.Parse(&r.parsing, "")
}

// shell reads a script. If it does not parse, every line is still searched for commands, and nothing in it is inert.
func (r *Reader) shell(text word, in stream) stream {
	r.dialect = langShell
	if out, ok := r.plainShell(text, in); ok {
		return out
	}
	file, err := r.parse(text.text)
	if err == nil {
		return r.shellTree(text, file, in)
	}
	r.doubt, r.call.Incomplete = true, true
	r.consume(in)
	s := script{Reader: r, text: text}
	s.statements(file.Stmts, stream{})
	rest := 0
	if len(file.Stmts) > 1 {
		// The last statement may be the one that was cut short.
		rest = int(file.Stmts[len(file.Stmts)-1].Pos().Offset())
	}
	r.lines(r.rest(text, rest), r.looseLine)
	return stream{inexact: true}
}

// shellFile reads a script that is written to a file. In a part of a file, only a whole line is sure to be a comment.
func (r *Reader) shellFile(text word, fragment bool) stream {
	incomplete := r.call.Incomplete
	r.call.Incomplete = false
	out := r.script(langShell, text, stream{})
	if r.call.Incomplete && fragment {
		r.config(text)
	}
	r.call.Incomplete = incomplete
	return out
}

func (r *Reader) shellPrefix(text word, in stream) {
	r.dialect = langShell
	file, _ := r.parse(text.text)
	s := script{Reader: r, text: text}
	s.statements(file.Stmts, in)
}

func (r *Reader) shellTree(text word, file *syntax.File, in stream) stream {
	s := &script{Reader: r, text: text}
	if strings.Contains(text.text, "#") {
		syntax.Walk(file, func(node syntax.Node) bool {
			if comment, ok := node.(*syntax.Comment); ok && !strings.HasPrefix(comment.Text, "!") {
				r.comment(s.at(comment))
			}
			return true
		})
	}
	return s.statements(file.Stmts, in)
}

// looseLine finds the commands in one line of a script that does not parse.
func (r *Reader) looseLine(line word) {
	if !r.spend(0) {
		return
	}
	if _, ok := r.plainShell(line, stream{}); ok {
		return
	}
	if file, err := r.parse(line.text); err == nil {
		r.shellTree(line, file, stream{})
		return
	}
	for start := 0; start < len(line.text); {
		length := strings.IndexAny(line.text[start:], ";&|()`")
		if length < 0 {
			length = len(line.text) - start
		}
		words := r.fields(nil, r.slice(line, start, start+length))
		for i := range words {
			words[i].text = strings.Trim(words[i].text, `"'`)
			words[i].pieces = nil
		}
		for len(words) > 0 && syntax.IsKeyword(words[0].text) {
			words = words[1:]
		}
		r.run(words, stream{})
		start += length + 1
	}
}

func (s *script) at(node syntax.Node) word {
	return s.slice(s.text, int(node.Pos().Offset()), int(node.End().Offset()))
}

func (s *script) statements(list []*syntax.Stmt, in stream) (out stream) {
	if len(list) == 1 {
		return s.statement(list[0], in)
	}
	for _, statement := range list {
		s.extend(&out, s.statement(statement, in))
	}
	return out
}

// subshell reads statements whose variables and cd do not last.
func (s *script) subshell(list []*syntax.Stmt, in stream) stream {
	defer s.rejoin(s.fork())
	return s.statements(list, in)
}

// branch reads statements that may not run.
func (s *script) branch(list []*syntax.Stmt, in stream) (out stream) {
	s.perhaps(func() { out = s.statements(list, in) })
	return out
}

// pipeline runs each command in a subshell, though zsh keeps the variables of the last.
func (s *script) pipeline(node *syntax.BinaryCmd, in stream) stream {
	in = s.subshell([]*syntax.Stmt{node.X}, in)
	defer s.returnTo(s.state)
	return s.branch([]*syntax.Stmt{node.Y}, in)
}

// andOr reads commands that && and || join. Only the first is sure to run.
func (s *script) andOr(node *syntax.BinaryCmd, in stream) (out stream) {
	later := []*syntax.Stmt{node.Y}
	for left, ok := node.X.Cmd.(*syntax.BinaryCmd); ok && !isPipe(left); left, ok = node.X.Cmd.(*syntax.BinaryCmd) {
		node, later = left, append(later, left.Y)
	}
	slices.Reverse(later)
	s.extend(&out, s.statement(node.X, in))
	s.extend(&out, s.branch(later, in))
	return out
}

func isPipe(node *syntax.BinaryCmd) bool { return node.Op == syntax.Pipe || node.Op == syntax.PipeAll }

func (s *script) statement(statement *syntax.Stmt, in stream) stream {
	if statement == nil || !s.spend(0) {
		return stream{}
	}
	if statement.Background {
		defer s.rejoin(s.fork())
	}
	_, isCall := statement.Cmd.(*syntax.CallExpr)
	if isCall && s.budget < workFree {
		s.renew(s.at(statement))
	}
	for _, redirect := range statement.Redirs {
		in = s.redirectInput(redirect, in)
	}
	if !isCall && len(in.files) > 0 {
		in = s.openInput(s.add(in.files[0], Command{}), in)
	}
	out := s.command(statement.Cmd, in)
	if statement.Cmd == nil {
		// As in $(<file).
		out = in
	}
	for _, redirect := range statement.Redirs {
		out = s.redirectOutput(redirect, out)
	}
	if s.redirected {
		s.consume(out)
	}
	return out
}

func (s *script) command(node syntax.Command, in stream) (out stream) {
	switch node := node.(type) {
	case nil:
	case *syntax.CallExpr:
		return s.simpleCommand(node, in)
	case *syntax.BinaryCmd:
		if isPipe(node) {
			return s.pipeline(node, in)
		}
		return s.andOr(node, in)
	case *syntax.Subshell:
		return s.subshell(node.Stmts, in)
	case *syntax.Block:
		return s.statements(node.Stmts, in)
	case *syntax.IfClause:
		for ; node != nil; node = node.Else {
			s.extend(&out, s.branch(slices.Concat(node.Cond, node.Then), in))
		}
		out.inexact = true
	case *syntax.WhileClause:
		out = s.branch(slices.Concat(node.Cond, node.Do), in)
	case *syntax.ForClause:
		s.perhaps(func() { out = s.loop(node, in) })
	case *syntax.CaseClause:
		s.substitutions(node.Word)
		for _, item := range node.Items {
			for _, pattern := range item.Patterns {
				s.mention(s.word(pattern))
			}
			s.extend(&out, s.branch(item.Stmts, in))
		}
		out.inexact = true
	case *syntax.FuncDecl:
		s.define(node)
	case *syntax.DeclClause:
		return s.declare(node, in)
	case *syntax.TimeClause:
		return s.statement(node.Stmt, in)
	case *syntax.TestClause:
		s.test(node.X)
	default:
		s.consume(in)
		s.substitutions(node)
	}
	return out
}

// substitutions reads the commands inside a node that is otherwise not followed.
func (s *script) substitutions(node syntax.Node) (from []int) {
	syntax.Walk(node, func(node syntax.Node) bool {
		statement, isStatement := node.(*syntax.Stmt)
		if isStatement {
			out := s.statement(statement, stream{})
			s.consume(out)
			from = union(from, out.from)
		}
		return !isStatement
	})
	return from
}

// test reads [[ ... ]], which only looks at the files that it names.
func (s *script) test(node syntax.TestExpr) {
	switch node := node.(type) {
	case *syntax.UnaryTest:
		if operand, ok := node.X.(*syntax.Word); ok && node.Op != syntax.TsVarSet {
			s.mention(s.word(operand))
		} else {
			s.test(node.X)
		}
	case *syntax.BinaryTest:
		if node.Op != syntax.AndTest && node.Op != syntax.OrTest {
			// A comparison can run text as arithmetic, or keep it in BASH_REMATCH.
			s.substitutions(node)
			return
		}
		s.test(node.X)
		s.test(node.Y)
	default:
		s.substitutions(node)
	}
}

func (s *script) loop(node *syntax.ForClause, in stream) (out stream) {
	over, ok := node.Loop.(*syntax.WordIter)
	if !ok || over.Name == nil {
		s.substitutions(node.Loop)
		return s.statements(node.Do, in)
	}
	items := s.expand(nil, over.Items)
	size := repeatCost * int(node.End().Offset()-node.DoPos.Offset())
	if len(items) == 0 || len(items)*size > s.budget/4 {
		// One reading with every item at once still shows each path that the loop may touch.
		s.set(over.Name.Value, items...)
		if len(items) == 0 {
			s.restore(over.Name.Value, state{})
		}
		return s.statements(node.Do, in)
	}
	for i, item := range items {
		if i == 0 || s.spend(size) {
			s.set(over.Name.Value, item)
			s.follow(over.Name.Value, item)
			s.extend(&out, s.statements(node.Do, in))
		}
	}
	return out
}

// define reads a function's body at once, since a later call may run it, and again wherever this call does.
func (s *script) define(node *syntax.FuncDecl) {
	if node.Name != nil {
		s.redefine(node.Name.Value, function{script: s, body: node.Body})
	}
	defer s.returnTo(s.state)
	if out := s.branch([]*syntax.Stmt{node.Body}, stream{}); s.use == Ran {
		s.consume(out)
	} else {
		s.display(out)
	}
}

func (r *Reader) redefine(name string, f function) {
	if r.redefined == nil {
		r.redefined = map[string]function{}
	}
	r.redefined[name] = f
}

// callFunction reads a function's body with its arguments.
func (r *Reader) callFunction(f function, arguments []word, in stream) stream {
	if len(f.alias) > 0 && r.depth < maxCallDepth && r.spend(len(f.alias)+len(arguments)) {
		r.depth++
		defer func() { r.depth-- }()
		return r.runProgram(slices.Concat(f.alias, arguments), in)
	}
	// The body was read where it is defined, so it need not be read again.
	if f.body == nil || r.depth >= maxCallDepth || f.size() > r.budget/4 || !r.spend(f.size()) {
		r.consume(in)
		return stream{inexact: true}
	}
	r.setArguments(arguments)
	r.depth++
	defer func() { r.depth-- }()
	return f.script.branch([]*syntax.Stmt{f.body}, in)
}

const maxCallDepth = 6

func (f function) size() int {
	return repeatCost * (repeatCost + int(f.body.End().Offset()-f.body.Pos().Offset()))
}

func (r *Reader) setArguments(arguments []word) {
	const numbered = 9
	if len(arguments) == 0 {
		return
	}
	r.set("@", arguments...)
	r.set("*", arguments...)
	for i, argument := range arguments[:min(len(arguments), numbered)] {
		r.set(strconv.Itoa(i+1), argument)
	}
}

func (s *script) simpleCommand(node *syntax.CallExpr, in stream) stream {
	words := s.expand(nil, node.Args)
	if len(words) == 1 && words[0].text == "exec" {
		s.redirected = true
	}
	if len(node.Assigns) == 0 {
		return s.run(words, in)
	}
	if len(words) > 0 {
		// Settings before a program last only while it runs.
		before := s.fork()
		defer func() {
			for _, assign := range node.Assigns {
				if assign.Name != nil {
					s.restore(assign.Name.Value, before)
				}
			}
		}()
	}
	outer, settings := s.env, make([]word, len(node.Assigns))
	defer func() { s.env = outer }()
	s.env = slices.Clip(s.env)
	for i, assign := range node.Assigns {
		settings[i] = s.assign(assign, len(words) == 0)
		s.env = append(s.env, settings[i].text)
	}
	if len(words) == 0 {
		all := join(settings, " ")
		s.add(all, Command{From: all.from})
		return stream{}
	}
	return s.run(words, in)
}

// assign sets a variable, and returns the word NAME=value. isBare says that no command goes with it.
func (s *script) assign(node *syntax.Assign, isBare bool) word {
	if node.Index != nil {
		s.substitutions(node.Index)
	}
	var values []word
	switch {
	case node.Array != nil:
		for _, element := range node.Array.Elems {
			if element.Value != nil {
				values = s.expand(values, []*syntax.Word{element.Value})
			}
		}
	case node.Value != nil:
		values = []word{s.word(node.Value)}
	}
	value := join(values, " ")
	if node.Name == nil {
		return value
	}
	name := node.Name.Value
	setting := s.at(node).computed(name)
	if node.Naked {
		return setting
	}
	if old := s.variables[name]; node.Append && s.spend(len(old)) {
		s.variable(name, setting) // The old value lives on where it is not followed.
		if values = slices.Concat(old, values); node.Array == nil {
			values = []word{join(values, "")}
			s.spend(len(values[0].text))
		}
	}
	s.set(name, values...)
	if isBare && node.Value != nil && !node.Append && isTalkName(name) {
		s.follow(name, value)
	}
	s.setting(name, value)
	setting.text, setting.from = name+"="+value.text, value.from
	return setting
}

func (s *script) declare(node *syntax.DeclClause, in stream) stream {
	words := []word{s.at(node.Variant)}
	for _, assign := range node.Args {
		setting := s.assign(assign, false)
		if words = append(words, setting); assign.Name != nil && containsAny(assign.Name.Value, placeNames) {
			s.addAround(setting.text)
		}
	}
	return s.run(words, in)
}
