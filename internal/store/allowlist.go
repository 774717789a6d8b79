package store

import (
	"slices"
	"strings"
	"time"

	"picket/sink"
)

// The allowlist is matched in Go at ingest and in SQL when reading. TestAllowlistFormsAgree holds the two equal.

// TraceLabel is the one label that an entry cannot name, because the rollups leave it out.
const TraceLabel = "trace_id"

// AllowlistEntry is the part of an entry that decides what it covers. Apart from the project and the pattern, an empty
// field covers all.
type AllowlistEntry struct {
	ProjectID, PatternID, Agent, ToolName, Snippet string
	// Host is a finding's destination, in lower case. Label is name:value.
	Host, Label string
	// ExpiresAt is nil for an entry that never expires.
	ExpiresAt *time.Time
}

// Covers says whether the entry covers a finding now.
func (e AllowlistEntry) Covers(f *sink.Finding) bool {
	name, _, _ := strings.Cut(e.Label, ":")
	return e.ProjectID == f.ProjectID && e.PatternID == f.PatternID && (e.Agent == "" || e.Agent == f.Agent) &&
		(e.ToolName == "" || e.ToolName == f.ToolName) && (e.Snippet == "" || e.Snippet == f.Snippet) &&
		(e.Host == "" || e.Host == f.Host) && (e.Label == "" || name != "" && e.Label == name+":"+f.Labels[name]) &&
		(e.ExpiresAt == nil || time.Now().Before(*e.ExpiresAt))
}

// CoveredBy returns a function that says whether any of the entries covers a finding.
func CoveredBy(entries []AllowlistEntry) func(*sink.Finding) bool {
	byPattern := map[[2]string][]AllowlistEntry{}
	for _, entry := range entries {
		key := [2]string{entry.ProjectID, entry.PatternID}
		byPattern[key] = append(byPattern[key], entry)
	}
	return func(f *sink.Finding) bool {
		return slices.ContainsFunc(byPattern[[2]string{f.ProjectID, f.PatternID}], func(e AllowlistEntry) bool { return e.Covers(f) })
	}
}

// Allowlisted is an SQL condition that holds when the allowlist covers a row now. The row needs the columns
// project_id, pattern_id, agent, tool_name, snippet, host and labels.
var Allowlisted = covered(digestedAllowlist)

// digestedAllowlist defines the name digested.
var digestedAllowlist = "(" + digestAllowlist("active_allowlist") + " AS digested)"

// partlyListed holds for a row whose pattern has an entry that can cover part of a group. Its names are in the other
// order, because ClickHouse fails on a query that filters by the very test that one of its columns makes.
func partlyListed(digested string) string {
	return "((pattern_id, project_id) IN (" + digested + ".4))"
}

// AllowlistedBy is that condition for any table or subquery with the columns of active_allowlist.
func AllowlistedBy(list string) string { return covered("(" + digestAllowlist(list) + " AS digested)") }

// digestAllowlist reads a list into one value, because each further read of it would cost more than most queries do.
// The value holds the projects and patterns that have an entry, the shapes in use, a hash of each entry, and the
// projects and patterns with an entry that can cover part of a group. A shape is the set of fields that an entry names.
func digestAllowlist(list string) string {
	return `(SELECT (
		groupUniqArray((toString(e.project_id), e.pattern_id)),
		groupUniqArray((e.agent != '', e.tool_name != '', e.snippet != '', e.host != '', substringIndex(e.label, ':', 1))),
		groupArray(sipHash64(e.project_id, e.pattern_id, e.agent, e.tool_name, e.snippet, e.host, e.label)),
		groupUniqArrayIf((e.pattern_id, toString(e.project_id)), concat(e.agent, e.tool_name, e.host, e.label) != '')
	) FROM ` + list + ` AS e)`
}

// covered looks a row up once for each shape, so its cost does not grow with the list. digested is that name, or
// its definition.
func covered(digested string) string {
	return `((project_id, pattern_id) IN (` + digested + `.1) AND arrayExists(
		shape -> sipHash64(project_id, pattern_id, if(shape.1, agent, ''), if(shape.2, tool_name, ''), if(shape.3, snippet, ''),
			if(shape.4, host, ''), if(shape.5 = '', '', concat(shape.5, ':', labels[shape.5]))) IN (digested.3), digested.2))`
}

// whollyCovered holds for a group that one entry covers whatever its agents, tools, hosts and labels.
func whollyCovered(digested string) string {
	return `((project_id, pattern_id) IN (` + digested + `.1) AND
		arrayExists(named -> sipHash64(project_id, pattern_id, '', '', named, '', '') IN (digested.3), ['', snippet]))`
}
