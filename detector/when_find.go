package detector

import (
	"cmp"
	"slices"
	"strings"

	"picket/detector/internal/call"
	"picket/internal/text"
	"picket/rules"
	"picket/telemetry"
)

// whenHit is a condition that holds. Its snippet is not redacted yet.
type whenHit struct {
	rule     *rules.Rule
	severity rules.Severity
	snippet  string
	// at.Text is -1 if the call has no text to show.
	at call.At
}

// whenSearch is one scanner's working memory for conditions.
type whenSearch struct {
	event *telemetry.Event
	call  *call.Call
	hits  []whenHit
	// best has the hit of each rule for each part of the current command, since only the most severe is reported.
	best map[hitKey]bestHit
	// matched lists the expressions that the current condition has matched so far, for its snippet.
	matched []matchedText
	// fieldText is the index of the last text that a field condition matched, or -1.
	fieldText, longestField int
	// work counts the texts that were tested for the call, with long ones as several.
	work int
	// forTool caches the conditions of onTool whose globs match a tool's name.
	forTool    map[toolKey][]*condition
	candidates []*condition
	// folded is unfolded in lower case. Many expressions in a row look at the same text.
	unfolded, folded string
	// statements is the SQL of the command statementsOf, and lines the subcommands of linesOf.
	statements, lines     []string
	statementsOf, linesOf *call.Command
}

// subject is what a condition is tested on. Its exceptions are tested on the same path, host and statement.
type subject struct {
	command   *call.Command
	path      *call.Path
	host      *call.Host
	statement string
}

type hitKey struct {
	rule *rules.Rule
	subject
}

type bestHit struct{ index, order int }

type toolKey struct {
	set  *whenSet
	tool string
}

const (
	maxCachedTools    = 256
	maxCachedToolName = 256
	// maxWork bounds the tests for one call, in which each of a command's paths may be tested against all of its arguments.
	maxWork, bytesPerWork = 5_000_000, 128
)

// matchConditions adds a match for each condition that the event's call meets.
func (s *Scanner) matchConditions(event *telemetry.Event) {
	var parsed *call.Call
	if s.mayAct() || slices.ContainsFunc(s.texts.sets, func(set *ruleSet) bool {
		return set.when.always || slices.ContainsFunc(s.when.conditionsOfTool(set.when, event.ToolName), needsCommand)
	}) {
		parsed = s.call()
	}
	for _, set := range s.texts.sets {
		for _, hit := range s.findConditions(set, event, parsed) {
			s.recordCall(hit.rule, hit.severity, hit.at, hit.snippet)
		}
	}
}

// find returns the hits of a tool call. c is nil if the call was not parsed.
func (w *whenSearch) find(set *whenSet, event *telemetry.Event, c *call.Call) []whenHit {
	w.event, w.call, w.hits, w.fieldText, w.work = event, c, nil, -1, 0
	ofTool := w.conditionsOfTool(set, event.ToolName)
	w.longestField = longestField(event)
	w.testAll(ofTool, nil)
	if c == nil && len(w.hits) == 0 {
		w.event, w.hits, w.unfolded, w.folded = nil, nil, "", ""
		return nil
	}
	var commands []call.Command
	if c != nil {
		// A call in which nothing was recognized still has a kind and a context.
		if commands = c.Commands; len(commands) == 0 {
			commands = []call.Command{{At: w.locate(subject{})}}
		}
	}
	for i := range commands {
		command := &commands[i]
		w.best = nil
		w.testAll(ofTool, command)
		w.testAll(set.byProgram[command.Program], command)
		if set.onPaths != nil {
			w.candidates = set.onPaths.candidates(w.candidates[:0], command.Paths)
			w.testAll(w.candidates, command)
		}
		if len(command.From) > 0 {
			w.testAll(set.onInput, command)
		}
		if len(command.Env) > 0 {
			w.testAll(set.onEnv, command)
		}
		if len(command.SQL) > 0 {
			w.testAll(set.onSQL, command)
		}
		if len(command.Hosts) > 0 {
			w.testAll(set.onHosts, command)
		}
		if w.testAll(set.onAny, command); w.work > maxWork {
			w.work = 0
			w.testAll(set.byProgram[call.Unread], &call.Command{At: call.At{Text: command.Text, Start: command.Start, End: command.Start}, Program: call.Unread})
			break
		}
	}
	hits := w.hits
	*w = whenSearch{matched: w.matched[:0], forTool: w.forTool, candidates: w.candidates}
	return hits
}

func (w *whenSearch) conditionsOfTool(set *whenSet, tool string) []*condition {
	found, cached := w.forTool[toolKey{set, tool}]
	if cached {
		return found
	}
	for _, c := range set.onTool {
		if len(c.Tool) == 0 || matchesGlob(c.Tool, tool) {
			found = append(found, c)
		}
	}
	if w.forTool == nil || len(w.forTool) == maxCachedTools {
		w.forTool = map[toolKey][]*condition{}
	}
	if len(tool) <= maxCachedToolName {
		w.forTool[toolKey{set, strings.Clone(tool)}] = found
	}
	return found
}

// testAll tests the conditions that look at a command or, if command is nil, the others.
func (w *whenSearch) testAll(conditions []*condition, command *call.Command) {
	for _, c := range conditions {
		if c.toolOnly != (command == nil) || c.fieldLength > w.longestField || !c.rule.Scope.Allows(w.event.Agent, w.event.ToolName) {
			continue
		}
		w.matched, w.fieldText = w.matched[:0], -1
		w.each(c, subject{command: command}, func(s subject, severity rules.Severity) bool {
			w.report(c, s, severity)
			return true
		})
	}
}

// each calls yield, until that returns false, for each path, host or statement of the subject for which c holds.
// It reports whether yield stopped it.
func (w *whenSearch) each(c *condition, s subject, yield func(subject, rules.Severity) bool) (stopped bool) {
	if w.work > maxWork || !w.holdsForCommand(c, s.command) {
		return false
	}
	paths, statements := 1, 1
	pickPath, pickStatement := c.hasPath && s.path == nil, c.sql != nil && s.statement == ""
	if pickPath {
		paths = len(s.command.Paths)
	}
	if pickStatement {
		statements = len(w.statementsIn(s.command))
	}
	start := len(w.matched)
	for i := 0; i < paths*statements && w.work <= maxWork; i++ {
		if pickPath {
			s.path = &s.command.Paths[i/statements]
		}
		if pickStatement {
			s.statement = w.statementsIn(s.command)[i%statements]
		}
		w.matched = w.matched[:start]
		if c.hasPath && !w.holdsForPath(c, s.path) || !w.matches(c.sql, s.statement) {
			continue
		}
		if w.eachHost(c, s, pickPath, yield) {
			return true
		}
	}
	return false
}

// eachHost is each for a subject whose path and statement are chosen. With once, it yields for one host at most.
func (w *whenSearch) eachHost(c *condition, s subject, once bool, yield func(subject, rules.Severity) bool) (stopped bool) {
	hosts, pickHost := 1, c.hasHost && s.host == nil
	if pickHost {
		hosts = len(s.command.Hosts)
	}
	for i, start := 0, len(w.matched); i < hosts && w.work <= maxWork; i, w.work = i+1, w.work+1 {
		if pickHost {
			s.host = &s.command.Hosts[i]
		}
		w.matched = w.matched[:start]
		if c.hasHost && !w.holdsForHost(c, s.host) || !w.holdsForData(c, s.command) {
			continue
		}
		if severity, dropped := w.applyExceptions(c, s); !dropped {
			if stopped = !yield(s, severity); stopped || once {
				return stopped
			}
		}
	}
	return false
}

func (w *whenSearch) holds(c *condition, s subject) bool {
	start := len(w.matched)
	if w.each(c, s, func(subject, rules.Severity) bool { return false }) {
		return true
	}
	w.matched = w.matched[:start]
	return false
}

// applyExceptions returns the severity of the first exception that holds, unless any that holds drops the finding.
func (w *whenSearch) applyExceptions(c *condition, s subject) (severity rules.Severity, dropped bool) {
	start, fieldText := len(w.matched), w.fieldText
	for _, exception := range c.unless {
		if (severity == 0 || exception.Severity == 0) && w.holds(exception, s) {
			if exception.Severity == 0 {
				return 0, true
			}
			severity = exception.Severity
		}
	}
	w.matched, w.fieldText = w.matched[:start], fieldText
	return cmp.Or(severity, c.Severity), false
}

// holdsForCommand tests the keys that are cheap and do not choose a path, host or statement.
func (w *whenSearch) holdsForCommand(c *condition, command *call.Command) bool {
	if !c.toolOnly {
		if len(c.Program) > 0 && !matchesGlob(c.Program, command.Program) ||
			len(c.Kind) > 0 && !slices.Contains(c.Kind, string(w.call.Kind)) ||
			c.RunsInput && !command.RunsInput || c.Sends && !sendsAway(command) || len(c.from) > 0 && len(command.From) == 0 ||
			len(c.Via) > 0 && !slices.ContainsFunc(command.Via, func(wrapper string) bool { return matchesGlob(c.Via, wrapper) }) ||
			c.env != nil && !w.matchesAny(c.env, command.Env) ||
			c.subcommand != nil && !w.matchesAny(c.subcommand, w.subcommandsOf(command)) ||
			slices.ContainsFunc(c.args, func(arg *expression) bool { return !w.matchesAny(arg, command.Args) }) {
			return false
		}
	}
	return len(c.Tool) == 0 || matchesGlob(c.Tool, w.event.ToolName)
}

func (w *whenSearch) holdsForPath(c *condition, path *call.Path) bool {
	w.work++
	if c.access != 0 && c.access&path.Access == 0 || c.Recursive && !path.Recursive ||
		len(c.Zone) > 0 && !slices.Contains(c.Zone, string(path.Zone)) || !w.matches(c.path, path.Name) {
		return false
	}
	w.matched = append(w.matched, matchedText{variable: "path", text: path.Name})
	return true
}

func (w *whenSearch) holdsForHost(c *condition, host *call.Host) bool {
	if host.Local || !w.matches(c.host, host.Name) || !w.matches(c.address, host.Address) {
		return false
	}
	w.matched = append(w.matched, matchedText{variable: "host", text: host.Name})
	return true
}

// holdsForData tests the keys that may read long texts or other commands.
func (w *whenSearch) holdsForData(c *condition, command *call.Command) bool {
	if hasFields := !slices.ContainsFunc(c.fields, func(field fieldCondition) bool { return !w.hasField(field) }); !hasFields || c.toolOnly {
		return hasFields
	}
	if !w.matches(c.content, command.Content) || !w.matches(c.removed, command.Removed) ||
		c.contextExpr != nil && !w.inContext(c.contextExpr, command) {
		return false
	}
	for _, source := range c.from {
		for _, index := range command.From {
			if w.holds(source, subject{command: &w.call.Commands[index]}) {
				return true
			}
		}
	}
	return len(c.from) == 0
}

func sendsAway(command *call.Command) bool {
	return command.Sends && (len(command.Hosts) == 0 || slices.ContainsFunc(command.Hosts, isRemote))
}

func isRemote(host call.Host) bool { return !host.Local }

func matchesGlob(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return text.Glob(glob, name) })
}

func (w *whenSearch) report(c *condition, s subject, severity rules.Severity) {
	if severity = c.rule.Overridden(w.event.ProjectID, cmp.Or(severity, c.rule.Severity)); severity == 0 {
		return
	}
	key := hitKey{c.rule, s}
	best, seen := w.best[key]
	if !seen {
		best.index, w.hits = len(w.hits), append(w.hits, whenHit{})
	} else if old := w.hits[best.index].severity; old > severity || old == severity && best.order < c.order {
		return
	}
	if w.best == nil {
		w.best = map[hitKey]bestHit{}
	}
	w.best[key] = bestHit{best.index, c.order}
	w.hits[best.index] = whenHit{c.rule, severity, w.snippet(c, s), w.locate(s)}
}

// locate returns the text to show as evidence: the command, or else the field that matched or the first argument.
func (w *whenSearch) locate(s subject) call.At {
	if s.command != nil {
		return s.command.At
	}
	index := w.fieldText
	if index < 0 {
		index = slices.IndexFunc(w.event.Texts, func(t telemetry.Text) bool { return t.Place == telemetry.Arguments })
	}
	if index < 0 {
		return call.At{Text: -1}
	}
	return call.At{Text: index, End: len(w.event.Texts[index].Value)}
}
