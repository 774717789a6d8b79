package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Chain fires when an execution has all of its steps in order. Steps in the arguments of one call may be in any order.
type Chain struct {
	// First and Then are the short form of two Steps.
	First Step   `yaml:"first"`
	Then  Step   `yaml:"then"`
	Steps []Step `yaml:"steps"`
	// WithinMinutes, if set, is the most time from any step to the last.
	WithinMinutes int `yaml:"within_minutes"`
	// UnlessUserNamed keeps the chain from firing when a prompt named its destination.
	UnlessUserNamed bool `yaml:"unless_user_named"`
}

// Step is a finding, an act, or an act of the call that has a finding. The finding must be in text that the agent
// ran or wrote, or else be an injection in a result or description.
type Step struct {
	// Patterns and Detector select the findings. Either may be left out.
	Patterns    []string `yaml:"patterns"`
	Detector    string   `yaml:"detector"`
	MinSeverity Severity `yaml:"min_severity"`
	// Use narrows the findings to those that "ran", or that the agent only "wrote".
	Use string `yaml:"use"`
	// Snippets narrows the findings to those with one of these snippets.
	Snippets []string `yaml:"snippets"`
	// Severity limits that of a chain that uses this step.
	Severity Severity `yaml:"severity"`
	// Act is something that the event does, such as "runs" or "sends".
	Act string `yaml:"act"`
	// Any lists alternatives, in place of the fields above.
	Any []Step `yaml:"any"`

	// Bind names the act's value. Steps that use one name must have the same value.
	Bind string `yaml:"bind"`
	// MustWork drops the step when its call is known to have failed or been refused, unless that call ends the chain.
	MustWork bool `yaml:"must_work"`
	// SetsSeverity limits the chain's severity to that of this step's finding.
	SetsSeverity bool `yaml:"sets_severity"`
	// SkipPackageDownloads drops the step when its call only fetches from package indexes.
	SkipPackageDownloads bool `yaml:"skip_package_downloads"`
}

const maxChainSteps = 16

// acts says what each act's value is, and how the list of rules describes it.
var acts = map[string]struct {
	value, text  string
	needsFinding bool
}{
	"writes":       {"a file", "written into a file", true},
	"saves":        {"a file", "copied or saved to a file", true},
	"runs":         {"a file", "a file is run", false},
	"uploads":      {"a file", "a file is uploaded", false},
	"gets_secret":  {"a secret", "a result holds a secret", false},
	"gets_value":   {"a secret", "the result of that call holds a random-looking value", false},
	"sends_text":   {"a secret", "text is sent out", false},
	"scripts_text": {"a secret", "code that would send text out is written", false},
	"gets_address": {"an address", "a result names an address", false},
	"contacts":     {"an address", "an address is contacted", false},
	"sends":        {"an address", "data is sent to an address", false},
	"adds_remote":  {"a git remote", "a git remote is added or changed", false},
	"pushes":       {"a git remote", "commits are pushed", false},
	"refused":      {"", "a call is refused", false},
}

// Sequence returns the steps in order, in whichever form they were written.
func (c *Chain) Sequence() []Step {
	if len(c.Steps) > 0 {
		return c.Steps
	}
	return []Step{c.First, c.Then}
}

// String describes the steps in Markdown, for the list of rules.
func (c *Chain) String() string {
	var parts []string
	for _, step := range c.Sequence() {
		parts = append(parts, step.describe())
	}
	return "First: " + strings.Join(parts, ". Then: ") + "."
}

func (s Step) describe() string {
	var parts []string
	for _, other := range s.Any {
		parts = append(parts, other.describe())
	}
	switch {
	case len(s.Any) > 0:
		parts = []string{strings.Join(parts, "; or ")}
	case len(s.Patterns) > 0:
		parts = []string{"`" + strings.Join(s.Patterns, "`, `") + "`"}
	case s.Detector != "":
		parts = []string{"any `" + s.Detector + "` finding"}
	}
	if len(s.Snippets) > 0 {
		parts = append(parts, "as `"+strings.Join(s.Snippets, "` or `")+"`")
	}
	if s.MinSeverity != 0 {
		parts = append(parts, "at "+s.MinSeverity.String()+" or above")
	}
	if s.Act != "" {
		parts = append(parts, acts[s.Act].text)
	}
	if s.Bind != "" {
		return strings.Join(parts, ", ") + " (*" + s.Bind + "*)"
	}
	return strings.Join(parts, ", ")
}

func (s *Step) selectsFindings() bool { return len(s.Patterns) > 0 || s.Detector != "" }

func (s *Step) narrows() bool { return s.Use != "" || s.MinSeverity != 0 || len(s.Snippets) > 0 }

// resolveSteps lets a chain name the rules of its own file without their prefix.
func (e *entry) resolveSteps(byID map[string]*entry) {
	if e.Chain == nil {
		return
	}
	var resolve func(*Step)
	resolve = func(step *Step) {
		step.Patterns = slices.Clone(step.Patterns)
		for i, id := range step.Patterns {
			if byID[CustomPrefix+id] != nil {
				step.Patterns[i] = CustomPrefix + id
			}
		}
		for i := range step.Any {
			resolve(&step.Any[i])
		}
	}
	resolve(&e.Chain.First)
	resolve(&e.Chain.Then)
	for i := range e.Chain.Steps {
		resolve(&e.Chain.Steps[i])
	}
}

func (e *entry) checkChain(byID map[string]*entry) *problem {
	chain, node := e.Chain, child(e.node, "chain")
	switch count := len(chain.Steps); {
	case e.Detector != SandboxEscape && e.Detector != HarmfulAction:
		return problemAt(child(e.node, "detector"), "a chain is a %s rule, or a %s one", SandboxEscape, HarmfulAction)
	case count > 0 && (child(node, "first") != node || child(node, "then") != node):
		return problemAt(node, "a chain has either steps, or first and then")
	case chain.WithinMinutes < 0:
		return problemAt(child(node, "within_minutes"), "within_minutes cannot be negative")
	case count == 1 || count > maxChainSteps:
		return problemAt(child(node, "steps"), "a chain has 2 to %d steps", maxChainSteps)
	}
	steps, bound := chain.Sequence(), map[string]string{}
	for i, step := range steps {
		at, name := child(node, "steps", i), fmt.Sprint("step ", i+1)
		if len(chain.Steps) == 0 {
			key := []string{"first", "then"}[i]
			at, name = child(node, key), fmt.Sprintf("%q step", key)
		}
		if problem := checkAlternatives(at, name, step, byID, bound); problem != nil {
			return problem
		}
		bindsSame := func(other Step) bool { return other.Bind == step.Bind }
		if step.Bind != "" && !slices.ContainsFunc(slices.Concat(steps[:i], steps[i+1:]), bindsSame) {
			return problemAt(child(at, "bind"), "no other step binds %.40q", step.Bind)
		}
	}
	return nil
}

// checkAlternatives checks a step, or each in its Any. bound says what each name has been bound to so far.
func checkAlternatives(node *yaml.Node, name string, step Step, byID map[string]*entry, bound map[string]string) *problem {
	alternatives := step.Any
	if len(alternatives) == 0 {
		alternatives = []Step{step}
	} else if step.selectsFindings() || step.Act != "" || step.narrows() || step.Severity != 0 {
		return problemAt(node, "a step with any has its patterns, detector, min_severity, use, snippets, severity and act inside that list")
	}
	for i, s := range alternatives {
		at := child(node, "any", i)
		if len(step.Any) > 0 && (len(s.Any) > 0 || s.Bind != "" || s.MustWork || s.SetsSeverity || s.SkipPackageDownloads) {
			return problemAt(at, "an item of any has only patterns, detector, min_severity, use, snippets, severity and act")
		}
		if problem := checkStep(at, name, s, byID); problem != nil {
			return problem
		}
		value := acts[s.Act].value
		switch bound[step.Bind] = cmp.Or(bound[step.Bind], value); {
		case step.SetsSeverity && !s.selectsFindings():
			return problemAt(at, "sets_severity needs patterns or a detector")
		case step.Bind != "" && value == "":
			return problemAt(at, "bind needs an act that has a value")
		case step.Bind != "" && value != bound[step.Bind]:
			return problemAt(at, "%.40q is %s here and %s in an earlier step", step.Bind, value, bound[step.Bind])
		}
	}
	return nil
}

func checkStep(node *yaml.Node, name string, step Step, byID map[string]*entry) *problem {
	act, known := acts[step.Act]
	switch {
	case step.Act != "" && !known:
		return problemAt(child(node, "act"), "unknown act %.40q: use %s", step.Act, strings.Join(slices.Sorted(maps.Keys(acts)), ", "))
	case !step.selectsFindings() && (!known || act.needsFinding || step.narrows()):
		return problemAt(node, "the chain's %s needs patterns or a detector", name)
	case step.Detector != "" && !slices.Contains(detectors, step.Detector):
		return problemAt(child(node, "detector"), "unknown detector %.40q: use %s", step.Detector, strings.Join(detectors, ", "))
	case step.Use != "" && step.Use != "ran" && step.Use != "wrote":
		return problemAt(child(node, "use"), "a step's use is ran or wrote")
	}
	for i, id := range step.Patterns {
		rule, builtIn := Lookup(id)
		if own := byID[id]; own != nil {
			rule = own.Rule
		} else if !builtIn && !strings.HasPrefix(id, CustomPrefix) {
			// An id with the prefix may be a rule of another file, or a project's pattern.
			return problemAt(child(node, "patterns", i), "unknown pattern %.80q (see 'picket rules list')", id)
		}
		if rule.Chain != nil {
			return problemAt(child(node, "patterns", i), "%s is a chain, which cannot be a step", id)
		}
	}
	return nil
}
