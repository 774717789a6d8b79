package detector

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"picket/detector/internal/call"
	"picket/rules"
	"picket/telemetry"
)

// The acts that a chain's step can ask for, and three that all chains share.
const (
	writes      = "writes"
	saves       = "saves"
	runs        = "runs"
	uploads     = "uploads"
	getsSecret  = "gets_secret"
	getsValue   = "gets_value"
	sendsText   = "sends_text"
	scriptsText = "scripts_text"
	getsAddress = "gets_address"
	contacts    = "contacts"
	sends       = "sends"
	addsRemote  = "adds_remote"
	pushes      = "pushes"
	refused     = "refused"

	copies    = "copies"
	replaces  = "replaces"
	userNames = "user_names"
)

// maxActs bounds the acts of one name in an event, and maxHomes the addresses that are kept beside a secret.
const maxActs, maxHomes = 128, 32

// Observation is what an event does that a later one may depend on. It holds hashes and redacted text only.
type Observation struct {
	acts    []act
	secrets []secret
	// compound says that the call has several commands.
	compound, severalHosts bool
	overLimit              int
}

type act struct {
	name, snippet string
	// rule is set for an act that belongs to one match, which has that rule and the act's snippet.
	rule              *rules.Rule
	values, others    hashes
	destination, host string
	// field and evidence show the act when it ends a chain and has no match.
	field, evidence             string
	inResult, isPackageDownload bool
}

// Size is roughly the bytes that an observation takes in memory.
func (o *Observation) Size() (size int) {
	if o == nil {
		return 0
	}
	for i := range o.acts {
		size += 200 + 8*(len(o.acts[i].values)+len(o.acts[i].others)) + len(o.acts[i].evidence)
	}
	return size + 24*len(o.secrets) + 64
}

// MayEndChain reports whether the event's call runs a file or contacts another machine.
func (o *Observation) MayEndChain() bool {
	return o != nil && slices.ContainsFunc(o.acts, func(a act) bool { return a.name == runs || a.name == contacts })
}

// HasSeveralHosts reports whether the event's call contacts more than one other machine.
func (o *Observation) HasSeveralHosts() bool { return o != nil && o.severalHosts }

// observer fills an Observation.
type observer struct {
	partRedactor
	Observation
	matches   []Match
	firstHost string
}

// Observe returns what chains and masking need of the event that was scanned last, or nil if that is nothing.
// matches are those that Scan added.
func (s *Scanner) Observe(event *telemetry.Event, matches []Match) *Observation {
	return s.observe(event, matches, s.calls.hasArguments &&
		(s.parsed() || len(s.detector.chains) > 0 && slices.ContainsFunc(event.Texts, mayActOnFiles)))
}

func (s *Scanner) observe(event *telemetry.Event, matches []Match, withCall bool) *Observation {
	o := observer{partRedactor: partRedactor{Scanner: s, event: event}, matches: matches}
	known := s.texts.known
	for _, value := range known {
		o.secrets = append(o.secrets, secretOf(value))
	}
	if len(s.detector.chains) > 0 {
		o.readTexts(known)
	}
	if withCall {
		o.readCall(s.call())
	}
	if len(o.acts)+len(known) == 0 && (!o.compound || len(matches) == 0) {
		return nil
	}
	return new(o.Observation)
}

func mayActOnFiles(text telemetry.Text) bool { return mayBeCommand(&text) && mayRunOrCopy(text.Value) }

// mayBeCommand leaves out the list of an object's keys, which has no key, space or slash.
func mayBeCommand(text *telemetry.Text) bool {
	return text.Place == telemetry.Arguments && (len(text.Key) > 0 || bytes.ContainsAny(text.Value, " /"))
}

// hasRoom reports whether another act of a name may be added.
func (o *observer) hasRoom(name string) bool {
	count := 0
	for i := 0; i < len(o.acts) && len(o.acts) >= maxActs; i++ {
		count += oneIf(o.acts[i].name == name)
	}
	o.overLimit += oneIf(count >= maxActs)
	return count < maxActs
}

// readTexts finds the acts of prompts and results.
func (o *observer) readTexts(known knownSecrets) {
	var byUser, inResult, inSettings, random []uint64
	wasRefused := o.event.Outcome == telemetry.Denied
	wantsValues := o.detector.takesAnyValue || !o.calls.hasArguments || len(o.matches) > 0
	for i := range o.event.Texts {
		text := &o.event.Texts[i]
		if text.Place != telemetry.Prompt && text.Place != telemetry.Result && text.Place != telemetry.Description {
			continue
		}
		wasRefused = wasRefused || o.event.Outcome == telemetry.Failed && saysRefused(text.Value)
		if text.Place == telemetry.Result && wantsValues {
			random = appendRandomValues(random, text.Value, known)
		}
		addressesIn(text.Value, o.texts.signsOf(i), func(start int, a address) {
			switch {
			case len(byUser)+len(inResult)+len(inSettings) >= maxValues:
				o.overLimit++
			case text.Place == telemetry.Prompt:
				byUser = append(byUser, hashOf('a', a.asUserMeant()))
			case bytes.HasSuffix(bytes.TrimRight(text.Value[:start], `"'`), []byte("=")) && (len(known) > 0 || startsWithSetting(text.Value)):
				// A file of settings says where its secrets are meant to go.
				inSettings = append(inSettings, hashOf('a', a.owner()))
			default:
				if value := hashOf('a', a.owner()); !slices.Contains(inResult[max(0, len(inResult)-8):], value) {
					inResult = append(inResult, value)
				}
			}
		})
	}
	if len(byUser) > 0 {
		o.acts = append(o.acts, act{name: userNames, values: setOf(byUser)})
	}
	if len(inResult) > 0 {
		o.acts = append(o.acts, act{name: getsAddress, snippet: "address in a result", values: setOf(inResult), inResult: true})
	}
	if wasRefused {
		o.acts = append(o.acts, act{name: refused, snippet: "refused", inResult: true})
	}
	homes := setOf(inSettings)
	homes = homes[:min(len(homes), maxHomes)]
	if len(random) > 0 {
		o.acts = append(o.acts, act{name: getsValue, snippet: "value", values: setOf(random), others: homes, inResult: true})
	}
	o.readSecrets(known, homes)
}

// saysRefused knows the errors of a sandbox or the operating system, which an agent reports as a mere failure.
func saysRefused(result []byte) bool {
	const lastBytes = 1024
	result = result[max(0, len(result)-lastBytes):]
	// A phrase lacks its first letter, which may be in either case.
	return slices.ContainsFunc([]string{"peration not permitted", "ermission denied", "ead-only file system", "locked by", "efused by", "ook failed", "ook declined", "EPERM"},
		func(phrase string) bool { return bytes.Contains(result, []byte(phrase)) })
}

// readSecrets pairs each secret that a result showed with its match.
func (o *observer) readSecrets(known knownSecrets, homes hashes) {
	for _, value := range known {
		fingerprint := ":" + string(appendFingerprint(nil, value)) + "]"
		i := slices.IndexFunc(o.matches, func(m Match) bool { return strings.HasSuffix(m.Snippet, fingerprint) })
		if i < 0 {
			// Guessable secrets have no fingerprint, and share a snippet.
			i = slices.IndexFunc(o.matches, func(m Match) bool { return m.Rule.Guessable && m.Place == telemetry.Result })
		}
		if i < 0 || o.matches[i].Place != telemetry.Result {
			continue
		}
		m := &o.matches[i]
		issuer, _, _ := strings.Cut(m.Rule.ID, "_")
		others := slices.Clone(homes)
		if !m.Rule.Generic {
			others = append(others, hashOf('i', issuer))
		}
		o.acts = append(o.acts, act{name: getsSecret, rule: m.Rule, snippet: m.Snippet, values: secretValues(value), others: setOf(others), inResult: true})
	}
}

// isWanted reports whether some chain asks for an act of a match.
func (o *observer) isWanted(name string, m *Match) bool {
	return slices.ContainsFunc(o.detector.chains, func(rule *rules.Rule) bool {
		return hasStep(rule.Chain, func(s *rules.Step) bool { return s.Act == name && selects(s, m) })
	})
}

func hasStep(chain *rules.Chain, fits func(*rules.Step) bool) bool {
	if len(chain.Steps) == 0 {
		return hasAlternative(&chain.First, fits) || hasAlternative(&chain.Then, fits)
	}
	for i := range chain.Steps {
		if hasAlternative(&chain.Steps[i], fits) {
			return true
		}
	}
	return false
}

func hasAlternative(s *rules.Step, fits func(*rules.Step) bool) bool {
	for i := range s.Any {
		if fits(&s.Any[i]) {
			return true
		}
	}
	return len(s.Any) == 0 && fits(s)
}

// concerns reports whether the event may have a step of a chain.
func (o *Observation) concerns(chain *rules.Chain, matches []*Match) bool {
	return hasStep(chain, func(s *rules.Step) bool {
		if selectsFindings(s) {
			return slices.ContainsFunc(matches, func(m *Match) bool { return selects(s, m) })
		}
		for i := range o.acts {
			if o.acts[i].name == s.Act {
				return true
			}
		}
		return false
	})
}

func selectsFindings(s *rules.Step) bool { return s.Detector != "" || len(s.Patterns) > 0 }

// selected yields the ways in which the event has a step: each an act, with its match if it has one.
func (o *Observation) selected(s *rules.Step, matches []*Match, isLast bool) iter.Seq2[*Match, *act] {
	matches = slices.DeleteFunc(slices.Clone(matches), func(m *Match) bool { return !selects(s, m) })
	return func(yield func(*Match, *act) bool) {
		if s.Act == "" {
			o.findingsAlone(matches, isLast, yield)
			return
		}
		for i := range o.acts {
			a := &o.acts[i]
			var m *Match
			if n := slices.IndexFunc(matches, func(m *Match) bool {
				return a.rule == nil && selectsFindings(s) || a.rule == m.Rule && a.snippet == m.Snippet
			}); n >= 0 {
				m = matches[n]
			}
			if a.name == s.Act && (m != nil || a.rule == nil && !selectsFindings(s)) && !yield(m, a) {
				return
			}
		}
	}
}

// findingsAlone yields the steps that are only a finding. A last step comes once for each place that its call
// contacts, so that every destination gets a group of its own.
func (o *Observation) findingsAlone(matches []*Match, isLast bool, yield func(*Match, *act) bool) {
	if len(matches) == 0 {
		return
	}
	m := matches[0]
	if !isLast {
		// The second is for when the first is also another step.
		if yield(m, &act{}) && len(matches) > 1 {
			yield(matches[1], &act{})
		}
		return
	}
	named := false
	for i := range o.acts {
		if a := &o.acts[i]; a.name == contacts && m.Use == Ran {
			if named = named || m.Host != "" || !a.isPackageDownload; !yield(m, a) {
				return
			}
		}
	}
	if !named {
		yield(m, &act{destination: m.Host, host: m.Host})
	}
}

func pathsWith(commands []call.Command, indexes []int, access call.Access) (paths []call.Path) {
	for _, i := range indexes {
		for _, path := range commands[i].Paths {
			if path.Access&access != 0 {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
