package detector

import (
	"slices"

	"picket/rules"
	"picket/telemetry"
)

// maxDeferred is the most text that is copied to be read later.
const maxDeferred = 4 << 10

// Deferred is a copy of a shell call that has no match and contacts no host. It can be a step only by running or
// copying a file, which matters in few executions, and parsing it costs as much as the rest of a scan.
// It is not redacted, and shows nothing.
type Deferred struct{ texts []telemetry.Text }

// MayDefer reports whether every chain that asks for a run file also asks for it to have been written.
func (d *Detector) MayDefer() bool {
	return !slices.ContainsFunc(d.chains, func(rule *rules.Rule) bool {
		return hasStep(rule.Chain, func(s *rules.Step) bool { return s.Act == runs }) &&
			!slices.ContainsFunc(rule.Chain.Sequence(), func(s rules.Step) bool {
				return !hasAlternative(&s, func(s *rules.Step) bool { return s.Act != writes && s.Act != saves })
			})
	})
}

// ObserveLater is Observe, except that it may leave the call to be read by Resume. Only an event with a sequence
// number and time of its own is left, since those keep its place among the others.
func (s *Scanner) ObserveLater(event *telemetry.Event, matches []Match) (*Observation, Deferred) {
	if !s.calls.hasArguments || s.parsed() || len(s.texts.known) > 0 || len(s.detector.chains) == 0 ||
		event.TimeReplaced || event.Sequence <= 0 || event.Sequence >= minTimeSequence {
		return s.Observe(event, matches), Deferred{}
	}
	size, count := 0, 0
	for i := range event.Texts {
		if text := &event.Texts[i]; mayBeCommand(text) {
			size, count = size+len(text.Field)+len(text.Key)+len(text.Value), count+1
		}
	}
	if size > maxDeferred || count != 1 {
		return s.Observe(event, matches), Deferred{}
	}
	text := event.Texts[slices.IndexFunc(event.Texts, func(text telemetry.Text) bool { return mayBeCommand(&text) })]
	if nextRandomRun(text.Value, 0) >= 0 {
		// It may type a secret into a file.
		return s.Observe(event, matches), Deferred{}
	}
	copied := append(append(append(make([]byte, 0, size), text.Field...), text.Key...), text.Value...)
	key, value := len(text.Field), len(text.Field)+len(text.Key)
	text.Field, text.Key, text.Value, text.Ends = copied[:key], copied[key:value], copied[value:], slices.Clone(text.Ends)
	return s.observe(event, matches, false), Deferred{[]telemetry.Text{text}}
}

// Size is roughly the bytes that the copy takes, or 0 if nothing was left.
func (d Deferred) Size() int {
	if d.texts == nil {
		return 0
	}
	return 128 + len(d.texts[0].Value)
}

// Resume returns what ObserveLater left out of an event's observation, or nil if that is nothing.
func (s *Scanner) Resume(event telemetry.Event, d Deferred) *Observation {
	if !mayRunOrCopy(d.texts[0].Value) {
		return nil
	}
	event.Texts, event.Outcome = d.texts, telemetry.Unknown
	s.texts.use(s.detector, event.ProjectID, nil)
	s.calls.use(&event)
	return s.Observe(&event, nil)
}

// WatchesFiles reports whether the execution has a step that made a file, so that its deferred calls matter.
func (e *Execution) WatchesFiles() bool { return e.watchesFiles }

// MayEndChain is like that of an Observation.
func (d Deferred) MayEndChain() bool { return d.texts != nil && mayRunOrCopy(d.texts[0].Value) }
