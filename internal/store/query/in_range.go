package query

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"picket/internal/store"
)

// CountInRange gives each group of a list its in-range counts: those of the findings that FindingsOfGroups would
// return under the list's filter.
func (r *Reader) CountInRange(ctx context.Context, scope Scope, f GroupFilter, groups []Group) error {
	var singles []Group
	for i := range groups {
		g := &groups[i]
		g.FindingsInRange, g.ExecutionsInRange = new(g.Findings), new(g.Executions)
		if g.FoldedGroups == 0 {
			singles = append(singles, *g)
		} else if err := r.countFlood(ctx, scope, f, g); err != nil {
			return err
		}
	}
	var cut []Group
	var periods *store.Periods
	var both errgroup.Group
	both.Go(func() (err error) { cut, err = r.partlyChosen(ctx, f, singles); return err })
	if f.fitsPeriods() {
		both.Go(func() (err error) { periods, err = r.periods(ctx, f.Span); return err })
	}
	if err := both.Wait(); err != nil || len(cut) == 0 {
		return err
	}
	s := newStatement()
	ids, projects := s.bind("Array(String)", column(cut, groupID)), s.oneOf("project_id", column(cut, projectID))
	sql := "SELECT group_id, " + rowCounts + s.inRange("group_id IN "+ids, projects, f, f.Since.IsZero()) + "GROUP BY group_id"
	if periods != nil {
		counts := store.CountQuery{
			Kinds: []string{store.ByGroup}, Projects: projects, Names: ids,
			Columns: "name, severity, " + f.chosen("findings", ", ") + ", " + f.chosen("executions", ", "),
		}
		sql = "SELECT name, sum(" + f.chosen("findings", " + ") + "), uniqCombined64Merge(" + f.chosen("executions", " + ") + ") FROM (" +
			periods.Cover(0).SQL(counts, s.params) + ")" + where(s.severities(f)) + "GROUP BY name"
	}
	counts, err := keyed[string](ctx, r, s, sql, tallyCounts)
	for i := range groups {
		if g := &groups[i]; slices.ContainsFunc(cut, func(c Group) bool { return c.GroupID == g.GroupID }) {
			g.setInRange(counts[g.GroupID])
		}
	}
	return err
}

// Totals counts the groups that pass a filter, unfolded, and their findings in range. It leaves Executions zero.
func (r *Reader) Totals(ctx context.Context, scope Scope, f GroupFilter) (c Coverage, err error) {
	s := newStatement()
	selection, err := r.selection(ctx, s, scope, f)
	if err != nil {
		return c, err
	}
	projects := join(s.within(scope), s.oneOf("project_id", f.Projects))
	if !f.fitsPeriods() {
		findings := "SELECT count() FROM " + s.inRange("group_id GLOBAL IN (SELECT group_id FROM ("+selection+"))", projects, f, false)
		err = r.one(ctx, s, "SELECT count(), assumeNotNull(("+findings+")) FROM ("+selection+")", &c.Groups, &c.Findings)
		return c, err
	}
	periods, err := r.periods(ctx, f.Span)
	if err != nil {
		return c, err
	}
	counts := store.CountQuery{Kinds: []string{store.ByGroup}, Columns: "name, severity, " + f.chosen("findings", ", "), Projects: projects}
	err = r.one(ctx, s, `
		SELECT count(), sum(n) FROM (`+selection+`) AS chosen GLOBAL LEFT JOIN (
			SELECT toFixedString(name, 32) AS id, sum(`+f.chosen("findings", " + ")+`) AS n
			FROM (`+periods.Cover(0).SQL(counts, s.params)+")"+
		where(s.severities(f))+`GROUP BY id
		) AS c ON c.id = chosen.group_id`, &c.Groups, &c.Findings)
	return c, err
}

// chosen is a column of the periods' counts, and its hidden twin if the filter shows what is allowlisted.
func (f GroupFilter) chosen(column, separator string) string {
	if f.hidesAllowlisted() {
		return column
	}
	return column + separator + "hidden_" + column
}

// setInRange keeps an estimate of executions within what is known exactly.
func (g *Group) setInRange(count Tally) {
	if count.Executions = min(count.Executions, count.Findings, g.Executions); count.Findings == g.Findings {
		count.Executions = g.Executions
	}
	g.FindingsInRange, g.ExecutionsInRange = &count.Findings, &count.Executions
}

func (r *Reader) countFlood(ctx context.Context, scope Scope, f GroupFilter, flood *Group) error {
	s, members := newStatement(), f
	members.FoldedWith, members.Projects, members.Patterns = flood.GroupID, []string{flood.ProjectID}, []string{flood.PatternID}
	selection, err := r.selection(ctx, s, scope, members)
	if err != nil {
		return err
	}
	var count Tally
	narrowed := join(s.equals("project_id", flood.ProjectID), s.hours(Span{flood.FirstSeen, flood.LastSeen.Add(1)}))
	err = r.one(ctx, s, "SELECT "+rowCounts+s.inRange("group_id GLOBAL IN (SELECT group_id FROM ("+selection+"))", narrowed, f, false), tallyCounts(&count)...)
	flood.setInRange(count)
	return err
}

func tallyCounts(t *Tally) []any { return []any{&t.Findings, &t.Executions} }

func groupID(g Group) string   { return g.GroupID }
func projectID(g Group) string { return g.ProjectID }
func patternID(g Group) string { return g.PatternID }

// column lists the distinct values of a field.
func column(groups []Group, field func(Group) string) []string {
	values := make([]string, len(groups))
	for i, g := range groups {
		values[i] = field(g)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// needsRows says that the filter names something which only finding_rows has.
func (f GroupFilter) needsRows() bool {
	return len(f.ExecutionIDs)+len(f.Labels)+len(f.Hosts)+len(f.Uses)+len(f.Outcomes) > 0
}

// fitsPeriods says that the filter chooses findings only by what the counts of periods keep apart.
func (f GroupFilter) fitsPeriods() bool { return !f.needsRows() && len(f.Agents)+len(f.Tools) == 0 }

func (f GroupFilter) hidesAllowlisted() bool {
	return f.Allowlisted == "" || f.Allowlisted == ExcludeAllowlisted
}

// shown is the filter's condition on the allowlisting of a finding.
func (f GroupFilter) shown() string {
	if f.hidesAllowlisted() {
		return "NOT " + store.Allowlisted
	}
	return ""
}

// partlyChosen returns the groups that may have findings which the filter leaves out. The rest need no counting.
func (r *Reader) partlyChosen(ctx context.Context, f GroupFilter, groups []Group) ([]Group, error) {
	outside := func(g Group) bool {
		return g.FirstSeen.Before(f.Since) || !f.Until.IsZero() && !g.LastSeen.Before(f.Until)
	}
	if f.needsRows() || !slices.ContainsFunc(groups, func(g Group) bool { return !outside(g) }) {
		return groups, nil
	}
	s := newStatement()
	chosen := join(s.oneOf("agent", f.Agents), s.oneOf("tool_name", f.Tools), s.severities(f), f.shown())
	var cut []string
	var err error
	if chosen != "" {
		cut, err = collect(ctx, r, s, "SELECT DISTINCT group_id FROM group_scopes"+where(s.oneOf("project_id", column(groups, projectID)),
			s.oneOf("pattern_id", column(groups, patternID)), s.oneOf("group_id", column(groups, groupID)), "NOT ("+chosen+")"),
			func(id *string) []any { return []any{id} })
	}
	return slices.DeleteFunc(groups, func(g Group) bool { return !outside(g) && !slices.Contains(cut, g.GroupID) }), err
}

const rowCounts = "count(), uniqCombined64(execution_key) FROM "

// inRange is the table and the conditions of the findings that a filter chooses. narrowed helps the index of finding_times.
// byGroup chooses finding_rows instead, which is faster for a few groups over all time.
func (s *statement) inRange(groups, narrowed string, f GroupFilter, byGroup bool) string {
	chosen := join(groups, s.matching(groups, f.findings()), s.severities(f), f.shown())
	if byGroup || f.needsRows() {
		return "finding_rows AS f FINAL" + where(chosen)
	}
	return "finding_times FINAL" + where(chosen, narrowed, s.hours(f.Span), "NOT superseded")
}
