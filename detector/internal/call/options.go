package call

import (
	"slices"
	"strings"
)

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
