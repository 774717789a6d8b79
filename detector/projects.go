package detector

import (
	"maps"
	"slices"
	"time"

	"picket/detector/internal/call"
	"picket/rules"
	"picket/telemetry"
)

func (d *Detector) gatherChains() {
	d.chains = slices.Clone(d.shared.chains)
	for _, project := range slices.Sorted(maps.Keys(d.custom)) {
		d.chains = append(d.chains, d.custom[project].chains...)
	}
	d.takesAnyValue = slices.ContainsFunc(d.chains, takesAnyValue)
}

// takesAnyValue is false if each gets_value of a chain must be in the same call as a finding.
func takesAnyValue(rule *rules.Rule) bool {
	steps := rule.Chain.Sequence()
	for i := range steps {
		followsFinding := steps[i].Act == getsValue && i > 0 && i < len(steps)-1 &&
			!hasAlternative(&steps[i-1], func(s *rules.Step) bool { return !selectsFindings(s) })
		if !followsFinding && hasAlternative(&steps[i], func(s *rules.Step) bool { return s.Act == getsValue }) {
			return true
		}
	}
	return false
}

// chainsOf returns the chains that run in a project, at the severity that they have there.
func (d *Detector) chainsOf(project string) []*rules.Rule {
	own := d.custom[project]
	if (own == nil || own.chains == nil) && !slices.ContainsFunc(d.shared.chains, func(r *rules.Rule) bool { return len(r.Overrides) > 0 }) {
		return d.shared.chains
	}
	var chains []*rules.Rule
	for _, rule := range d.shared.chains {
		switch severity := rule.Overridden(project, rule.Severity); severity {
		case 0:
		case rule.Severity:
			chains = append(chains, rule)
		default:
			regraded := *rule
			regraded.Severity, chains = severity, append(chains, &regraded)
		}
	}
	if own != nil {
		chains = append(chains, own.chains...)
	}
	return chains
}

// withoutShadow returns the matches that can be steps of a live chain.
func withoutShadow(matches []*Match, project string) []*Match {
	inShadow := func(m *Match) bool { return m.Rule.InShadow(project) }
	if !slices.ContainsFunc(matches, inShadow) {
		return matches
	}
	return slices.DeleteFunc(slices.Clone(matches), inShadow)
}

// findConditions charges a project for the time that its own conditions take.
func (s *Scanner) findConditions(set *ruleSet, event *telemetry.Event, parsed *call.Call) []whenHit {
	if set != s.detector.shared {
		defer func(start time.Time) { s.texts.customTime += time.Since(start) }(time.Now())
	}
	return s.when.find(set.when, event, parsed)
}
