package query

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"picket/internal/store"
	"picket/rules"
)

var statuses = []string{Open, Acknowledged, Resolved, FalsePositive, Muted, Regressed}

// foldKey is shared by the groups that one pattern made in one project and hour.
const foldKey = "toUInt64(sipHash64(project_id) + 3 * sipHash64(pattern_id) + intHash64(intDiv(toUnixTimestamp(first_seen), 3600)))"

// identity holds the conditions whose columns every rollup has.
func (s *statement) identity(scope Scope, f GroupFilter) string {
	var alerted string
	if f.AlertID != "" {
		alerted = "toString(group_id) GLOBAL IN (SELECT arrayJoin(group_ids) FROM alert_ledger FINAL WHERE kind = 'alert' AND key = " + s.text(f.AlertID) + ")"
	}
	return join(s.scoped(scope, f), s.oneOf("detector", f.Detectors), alerted)
}

// selectionColumns are those that every selection starts with.
const selectionColumns = "group_id, fold, top_severity, earliest, latest, finding_count, execution_count, allowlisted, status, assignee, muted_until"

// selection returns a query with a row for each group that passes the filter, and with some more columns. It ends in
// a condition, to which others can be added.
func (r *Reader) selection(ctx context.Context, s *statement, scope Scope, f GroupFilter, more ...string) (string, error) {
	var counts store.Counts
	var periods *store.Periods
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() (err error) { counts, err = r.store.Counts(ctx); return err })
	if f.Span != (Span{}) && f.fitsPeriods() {
		both.Go(func() (err error) { periods, err = r.periods(ctx, f.Span); return err })
	}
	if err := both.Wait(); err != nil {
		return "", err
	}
	identity := s.identity(scope, f)
	var text, sameFold string
	if f.Text != "" {
		text = s.named(f.Text)
	}
	if f.FoldedWith != "" {
		sameFold = "fold GLOBAL IN (SELECT argMin(" + foldKey + ", first_seen) FROM group_summaries WHERE group_id = " + s.text(f.FoldedWith) + ")"
	}
	states, stateJoins := store.GroupStates(cmp.Or(s.scoped(scope, f), "true"))
	return `
		SELECT g.group_id AS group_id, ` + foldKey + ` AS fold, severity AS top_severity, first_seen AS earliest, last_seen AS latest,
			` + store.Findings + ` AS finding_count, ` + store.Executions + ` AS execution_count, ` + strings.Join(append([]string{states}, more...), ", ") + `
		FROM ` + r.store.GroupSummaries() + counts.Of(f.GroupIDs...).Join(store.GroupCounts, cmp.Or(identity, "true")) + stateJoins +
		where(identity, text, s.seen(scope, f, periods), s.overlaps("first_seen", "last_seen", f.Span), s.severities(f), sameFold,
			"finding_count > 0", s.triaged(f)), nil
}

// patterns holds the filter's conditions on project_id and pattern_id, and scoped those on group_id too.
func (s *statement) patterns(scope Scope, f GroupFilter) string {
	return join(s.within(scope), s.oneOf("project_id", f.Projects), s.oneOf("pattern_id", f.Patterns))
}

func (s *statement) scoped(scope Scope, f GroupFilter) string {
	return join(s.patterns(scope, f), s.groupIDs(f.GroupIDs))
}

// groupIDs skips values that are not ids, since ClickHouse would refuse one that is too long.
func (s *statement) groupIDs(ids []string) string {
	if len(ids) == 0 {
		return ""
	}
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !groupIDForm.MatchString(id) })
	if len(ids) == 0 {
		return "false"
	}
	return s.oneOf("group_id", ids)
}

// seen checks that a group has a finding that passes the filter. It reads the smallest table that can tell.
func (s *statement) seen(scope Scope, f GroupFilter, periods *store.Periods) string {
	identity, who := s.identity(scope, f), join(s.oneOf("agent", f.Agents), s.oneOf("tool_name", f.Tools))
	among := func(table string, conditions ...string) string {
		return "group_id GLOBAL IN (SELECT group_id FROM " + table + where(identity, join(conditions...), f.shown()) + ")"
	}
	switch {
	case f.needsRows():
		return among("finding_rows AS f", s.matching(identity, f.findings()))
	case periods != nil:
		totals := store.CountQuery{Kinds: []string{store.Total}, Columns: f.chosen("groups", ", "), Projects: join(s.within(scope), s.oneOf("project_id", f.Projects))}
		return store.GroupHash + " GLOBAL IN (SELECT arrayJoin(arrayConcat(" + totals.Columns + ")) FROM (" + periods.Cover(0).SQL(totals, s.params) + "))"
	case who == "":
		return ""
	case f.Since.IsZero() || f.Until.IsZero():
		return among("group_scopes", who, s.overlaps("first_seen", "last_seen", f.Span))
	}
	// A group may have been seen before and after the span, and never in it.
	return among("finding_times", who, s.hours(f.Span))
}

func (s *statement) severities(f GroupFilter) string {
	var wanted []int
	for severity := rules.Low; severity <= rules.Critical; severity++ {
		if severity >= f.MinSeverity && (len(f.Severities) == 0 || slices.Contains(f.Severities, severity)) {
			wanted = append(wanted, int(severity))
		}
	}
	if len(wanted) == int(rules.Critical) {
		return ""
	}
	return "has(" + s.bind("Array(UInt8)", wanted) + ", severity)"
}

func (s *statement) triaged(f GroupFilter) string {
	s.check("status", f.Statuses, statuses)
	allowlisted, known := map[string]string{
		"": "NOT allowlisted", ExcludeAllowlisted: "NOT allowlisted", OnlyAllowlisted: "allowlisted", IncludeAllowlisted: "",
	}[f.Allowlisted]
	if !known {
		s.err = errAllowlistMode
	}
	return join(s.oneOf("status", f.Statuses), s.equals("assignee", f.Assignee), allowlisted)
}

// novel is a column that says whether the pattern is new, as of now, to one of a group's agents and tools.
func (s *statement) novel(now time.Time, scope Scope, f GroupFilter) string {
	return `toBool(g.group_id GLOBAL IN (SELECT group_id FROM group_scopes` + where(s.scoped(scope, f), `
		(project_id, pattern_id, agent, tool_name) GLOBAL IN (
			SELECT project_id, pattern_id, agent, tool_name FROM tool_totals`+where("pattern_id != ''", s.patterns(scope, f))+`
			GROUP BY project_id, pattern_id, agent, tool_name
			HAVING min(first_seen) >= `+s.time(now.Add(-NoveltyWindow))+`)`) + `)) AS novel`
}
