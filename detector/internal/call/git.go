package call

import (
	"slices"
	"strings"
)

// checkout is the branch that a call has switched to, and the folder in which it did.
type checkout struct{ dir, branch string }

func (a *act) operands() (texts []string) {
	for _, argument := range a.arguments {
		if argument.role == roleText || argument.role == roleHost {
			texts = append(texts, argument.text)
		}
	}
	return texts
}

func (a *act) gitSwitch() {
	a.applyRoles()
	// With "--" it only restores files.
	if operands := a.operands(); len(operands) > 0 && !slices.Contains(a.command().Args, "--") {
		a.checkout = checkout{a.dir, operands[0]}
	}
}

// gitConfig reads a value that git will later run, such as an alias or a pager.
func (a *act) gitConfig() {
	a.applyRoles()
	if last := len(a.arguments) - 1; last > 0 {
		a.setting(join([]word{a.arguments[last-1].word, a.arguments[last].word}, "="))
	}
}

// gitPush spells out the branch of a push that names none, if the call has switched to one.
func (a *act) gitPush() {
	a.applyRoles()
	refs := a.operands()
	refs = refs[min(1, len(refs)):]
	if c := a.command(); a.checkout.branch != "" && a.checkout.dir == a.dir && (len(refs) == 0 || strings.EqualFold(refs[0], "HEAD")) {
		c.Args = append(c.Args, a.checkout.branch)
	}
}
