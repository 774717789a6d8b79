package store

import "strings"

// A group's status and allowlisting are expressions over its summary and two joins. The queries around them stay flat,
// because ClickHouse plans a subquery again at each level above it.

// groupStateJoins reads a group's scopes only if an entry could cover just some of its findings.
const groupStateJoins = `
	GLOBAL LEFT JOIN (
		SELECT group_id AS id, true AS in_part, min($covered AS covered) AS all_covered,
			maxIf(last_seen, NOT backfill AND NOT covered) AS shown_time, maxIf(severity, NOT backfill AND NOT covered) AS shown_severity
		FROM $db.group_scopes WHERE ($where) AND $partly GROUP BY group_id
	) AS scopes ON scopes.id = g.group_id
	GLOBAL LEFT JOIN ($decisions) AS t ON triaged_id = g.group_id`

const groupStateColumns = `
	toBool(all_covered OR $wholly) AS allowlisted,
	multiIf(
		decision = '', 'open',
		decision = 'resolved' AND NOT allowlisted AND (reopened OR if(in_part, shown_time, live_last_seen) > seen_until), 'regressed',
		(decision IN ('false_positive', 'muted') OR decision = 'resolved' AND seen_severity > 0) AND NOT allowlisted
			AND if(in_part, shown_severity, live_severity) > seen_severity, 'regressed',
		decision = 'muted' AND ifNull(mute_end <= now64(3), false), 'open',
		decision) AS status,
	assignee, if(status = 'muted', mute_end, NULL) AS muted_until`

// GroupStates returns the columns allowlisted, status, assignee and muted_until, and the joins that they need after
// GroupSummaries. where is a condition on project_id, pattern_id and group_id that the groups of interest pass.
func GroupStates(where string) (columns, joins string) {
	return groupStates("", digestedAllowlist, where)
}

func groupStates(prefix, digested, where string, decided ...string) (columns, joins string) {
	filled := strings.NewReplacer("$db.", prefix, "$covered", covered(digested), "$wholly", whollyCovered(digested),
		"$partly", partlyListed(digested), "$decisions", groupDecisions(prefix, decided...), "$where", where)
	return filled.Replace(groupStateColumns), filled.Replace(groupStateJoins)
}

// groupStatesView leaves out the groups that are open and not allowlisted, and that nobody has touched.
func (l layout) groupStatesView() string {
	columns, joins := groupStates(l.table(""), "digested", "true", decidedTime("updated_at"))
	return "SELECT group_id, project_id, pattern_id, status, assignee, muted_until, triaged_at, allowlisted FROM (" +
		"SELECT group_id, project_id, pattern_id, updated_at AS triaged_at, " + columns + " FROM " + l.groupSummaries(l.table("")) + joins +
		" WHERE allowlisted OR notEmpty(triaged_id))"
}

// GroupSummaries is a table called g with one row for each group: its names, severity, first_seen and last_seen.
func (s *Store) GroupSummaries() string { return s.layout.groupSummaries("") }

func (l layout) groupSummaries(prefix string) string {
	if !l.sharded() {
		return prefix + "group_summaries AS g FINAL"
	}
	// Each shard has a row for the findings that it holds.
	return `(SELECT group_id, project_id, detector, pattern_id, any(s.snippet) AS snippet, max(s.severity) AS severity,
			min(s.first_seen) AS first_seen, max(s.last_seen) AS last_seen,
			max(s.live_severity) AS live_severity, max(s.live_last_seen) AS live_last_seen
		FROM ` + prefix + `group_summaries AS s GROUP BY group_id, project_id, detector, pattern_id) AS g`
}
