package detector

import (
	"fmt"
	"slices"

	"picket/detector/internal/call"
	"picket/detector/internal/match"
	"picket/rules"
)

// Options says what a Detector looks for.
type Options struct {
	// Rules are the rules that report. The built-in data_leakage rules redact even when they are not among them.
	Rules []rules.Rule
	// Deobfuscate also reports matches in encoded and disguised text. Secrets in such text are masked either way.
	// It also lets a match's Use change its severity. It is off for the core pack alone.
	Deobfuscate bool
	// Tools come before the built-in table of tools.
	Tools []rules.Tool
}

// Detector is a compiled list of rules. It never changes and is safe for concurrent use.
type Detector struct {
	options Options
	shared  *ruleSet
	custom  map[string]*ruleSet
	// chains are those of every project together. See chainsOf.
	chains []*rules.Rule
	// takesAnyValue says that some chain can use a value from a call that has no finding.
	takesAnyValue bool
	tools         *call.Tools
	deobfuscate   bool
}

// New compiles the rules. Its error names the first rule that is wrong.
func New(options Options) (*Detector, error) { return new(Detector).With(options) }

// Options returns what the detector was made from. The caller must not change its lists.
func (d *Detector) Options() Options { return d.options }

// With is like New, but keeps the projects' own rules, and reuses the expressions that d has compiled.
func (d *Detector) With(options Options) (*Detector, error) {
	redacting, err := rules.Builtin(rules.DataLeakage)
	if err != nil {
		return nil, fmt.Errorf("load redaction rules: %w", err)
	}
	all := slices.Clone(options.Rules)
	for _, rule := range redacting {
		if !slices.ContainsFunc(options.Rules, func(chosen rules.Rule) bool { return chosen.ID == rule.ID }) {
			all = append(all, rule)
		}
	}
	shared, err := compileRules(all, len(options.Rules), d.shared)
	if err != nil {
		return nil, err
	}
	tools, err := call.NewTools(options.Tools)
	if err != nil {
		return nil, fmt.Errorf("tools: %w", err)
	}
	next := &Detector{options: options, shared: shared, custom: d.custom, tools: tools, deobfuscate: options.Deobfuscate}
	next.gatherChains()
	return next, nil
}

// WithCustom returns a detector whose projects have these rules of their own, in place of any that d's have.
// Expressions that d has already compiled for a project are reused, so call it on the latest detector.
func (d *Detector) WithCustom(byProject map[string][]rules.Rule) (*Detector, error) {
	next := *d
	next.custom = make(map[string]*ruleSet, len(byProject))
	for project, list := range byProject {
		if len(list) == 0 {
			continue
		}
		set := d.custom[project]
		if set == nil || !set.holds(list) {
			var err error
			if set, err = compileRules(slices.Clone(list), len(list), set); err != nil {
				return nil, fmt.Errorf("project %q: %w", project, err)
			}
		}
		next.custom[project] = set
	}
	next.gatherChains()
	return &next, nil
}

// Chains returns the rules that are judged over an execution's findings, which is the caller's job.
func (d *Detector) Chains() []*rules.Rule { return d.chains }

// NewScanner returns a scanner for one goroutine.
func (d *Detector) NewScanner() *Scanner {
	return &Scanner{detector: d}
}

// Anchored reports whether every match of a valid expression holds a literal text to search for first.
// An expression without one is slower, because all text must be read with it.
func Anchored(regex string) bool {
	compiled, err := match.Compile(regex)
	return err == nil && compiled.Anchored()
}
