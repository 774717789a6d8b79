package query

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"picket/internal/store"
)

// topRows is the length of the overview's lists.
const topRows = 10

// busySpan is the number of findings from which reading them all would make the overview slow.
var busySpan uint64 = 500_000

// IsBusy reports whether a span has so many findings that reading it takes a noticeable time.
func (r *Reader) IsBusy(ctx context.Context, span Span) (bool, error) {
	periods, err := r.periods(ctx, span)
	return err == nil && periods.Writes() > busySpan, err
}

// Overview sums up a span. Its open ends are those of the traffic, which is counted to the minute.
func (r *Reader) Overview(ctx context.Context, scope Scope, span Span) (Overview, error) {
	return r.overview(ctx, scope, span, true)
}

// BriefOverview is Overview without the executions of the top patterns and agents, which take the longest.
func (r *Reader) BriefOverview(ctx context.Context, scope Scope, span Span) (Overview, error) {
	return r.overview(ctx, scope, span, false)
}

func (r *Reader) overview(ctx context.Context, scope Scope, span Span, topExecutions bool) (Overview, error) {
	var o Overview
	periods, err := r.periods(ctx, span)
	if err != nil {
		return o, err
	}
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() (err error) {
		o.TopPatterns, o.TopAgents, err = r.tops(ctx, scope, periods.Cover(0), topExecutions)
		return err
	})
	parts.Go(func() (err error) { o.Series, err = r.overviewSeries(ctx, scope, span, periods); return err })
	parts.Go(func() error { return r.addTraffic(ctx, scope, span, &o) })
	parts.Go(func() error {
		s := newStatement()
		return r.one(ctx, s, `
			SELECT uniqExactArray(groups), assumeNotNull((SELECT count() FROM rejects FINAL`+where(s.within(scope), s.overlaps("timestamp", "timestamp", span))+`))
			FROM (`+periods.Cover(0).SQL(store.CountQuery{Kinds: []string{store.Total}, Columns: "groups", Projects: s.within(scope)}, s.params)+")", &o.Groups, &o.Rejects)
	})
	if err := parts.Wait(); err != nil {
		return Overview{}, err
	}
	for _, point := range o.Series.Points {
		o.Findings += point.Findings
	}
	return o, nil
}

func (r *Reader) addTraffic(ctx context.Context, scope Scope, span Span, o *Overview) error {
	s := newStatement()
	traffic := func(projects string) string {
		return " FROM (" + store.TrafficSQL(span.Since, span.Until, projects) + ")"
	}
	err := r.one(ctx, s, "SELECT uniqCombined64Merge(executions), uniqCombined64Merge(no_content)"+traffic(s.within(scope)), &o.Executions, &o.NoContent)
	if o.NoContentBy = []Blind{}; err == nil && o.NoContent > 0 {
		o.NoContentBy, err = collect(ctx, r, s, "SELECT project_id, agent, uniqCombined64Merge(no_content) AS calls"+traffic(cmp.Or(s.within(scope), "true"))+
			" GROUP BY project_id, agent HAVING calls > 0 ORDER BY calls DESC, project_id, agent LIMIT "+fmt.Sprint(topRows),
			func(b *Blind) []any { return []any{&b.ProjectID, &b.Agent, &b.ToolCalls} })
	}
	return err
}

// tops finds the patterns and the agents with the most findings, and then merges the sets of executions of only those.
func (r *Reader) tops(ctx context.Context, scope Scope, cover store.Cover, withExecutions bool) (patterns, agents []Tally, err error) {
	type row struct {
		Tally
		kind string
	}
	s := newStatement()
	counts := store.CountQuery{Kinds: []string{store.ByPattern, store.ByAgent}, Columns: "kind, name, findings, severities", Projects: s.within(scope)}
	rows, err := collect(ctx, r, s, `
		SELECT kind, name, toUInt8(arrayLastIndex(n -> n > 0, arraySlice(sumForEach(severities), 1, 4))), sum(findings) AS total
		FROM (`+cover.SQL(counts, s.params)+`) GROUP BY kind, name HAVING total > 0
		ORDER BY total DESC, name LIMIT `+fmt.Sprint(topRows)+" BY kind",
		func(t *row) []any { return []any{&t.kind, &t.Name, severityField(&t.Severity), &t.Findings} })
	tops := map[string][]Tally{store.ByPattern: {}, store.ByAgent: {}}
	for _, t := range rows {
		tops[t.kind] = append(tops[t.kind], t.Tally)
	}
	if err == nil && withExecutions {
		// ClickHouse merges a query's sets on one core.
		both, ctx := errgroup.WithContext(ctx)
		for kind, tallies := range tops {
			both.Go(func() error { return r.addExecutions(ctx, scope, cover, kind, tallies) })
		}
		err = both.Wait()
	}
	return tops[store.ByPattern], tops[store.ByAgent], err
}

func (r *Reader) addExecutions(ctx context.Context, scope Scope, cover store.Cover, kind string, tallies []Tally) error {
	if len(tallies) == 0 {
		return nil
	}
	names := make([]string, len(tallies))
	for i, t := range tallies {
		names[i] = t.Name
	}
	s := newStatement()
	counts := store.CountQuery{Kinds: []string{kind}, Columns: "name, executions", Projects: s.within(scope), Names: s.bind("Array(String)", names)}
	executions, err := keyed[string](ctx, r, s, "SELECT name, uniqCombined64Merge(executions) FROM ("+cover.SQL(counts, s.params)+") GROUP BY name",
		func(count *uint64) []any { return []any{count} })
	for i, t := range tallies {
		tallies[i].Executions = min(executions[t.Name], t.Findings)
	}
	return err
}

func (r *Reader) overviewSeries(ctx context.Context, scope Scope, span Span, periods *store.Periods) (Series, error) {
	var first, last time.Time
	if span.Since.IsZero() || span.Until.IsZero() {
		var rows uint64
		s := newStatement()
		if err := r.one(ctx, s, "SELECT min(first_seen), max(last_seen), count() FROM tool_totals"+where(s.within(scope)), &first, &last, &rows); err != nil {
			return Series{}, err
		}
		if rows == 0 {
			last = cmp.Or(span.Until, time.Now())
			first = last
		}
	}
	steps, err := newGrid(span, first, last, 0)
	// Steps under an hour are counted from the findings themselves, so a busy span of several hours gets whole hours.
	if step := time.Duration(steps.step) * time.Second; step > time.Minute && step < time.Hour && periods.Writes() > busySpan {
		steps, err = newGrid(span, first, last, time.Hour)
	}
	if err != nil {
		return Series{}, err
	}
	// An execution belongs to one project, so the projects' counts add up.
	s := newStatement()
	counts := store.CountQuery{Kinds: []string{store.Total}, Projects: s.within(scope), WholeSteps: true}
	return r.series(ctx, s, steps, periods, counts, false)
}

// Facets returns the values seen in findings, sorted, up to 1,000 of each kind. Projects include those with no findings.
func (r *Reader) Facets(ctx context.Context, scope Scope) (Facets, error) {
	var f Facets
	values := func(column, condition string) string {
		return "arraySlice(arraySort(groupUniqArrayIf(toString(" + column + "), " + column + " != '' AND " + condition + ")), 1, 1000)"
	}
	const hit = "pattern_id != ''"
	s := newStatement()
	err := r.one(ctx, s, "SELECT "+values("project_id", "true")+", "+values("pattern_id", hit)+", "+values("agent", hit)+", "+
		values("tool_name", hit)+" FROM tool_totals"+where(s.within(scope)), &f.Projects, &f.Patterns, &f.Agents, &f.Tools)
	return f, err
}

// PatternHits returns, by pattern id, how often each pattern has fired.
func (r *Reader) PatternHits(ctx context.Context, scope Scope) (map[string]Hits, error) {
	counts, err := r.store.Counts(ctx)
	if err != nil {
		return nil, err
	}
	s := newStatement()
	return keyed[string](ctx, r, s, `
		SELECT pattern_id, finding_count, least(execution_count, finding_count), latest FROM (
			SELECT pattern_id, sum(`+store.Findings+`) AS finding_count
			FROM `+r.store.GroupSummaries()+counts.Join(store.GroupCounts, cmp.Or(s.within(scope), "true"))+where(s.within(scope))+`
			GROUP BY pattern_id HAVING finding_count > 0
		) AS f JOIN (
			SELECT pattern_id, uniqCombined64Merge(executions) AS execution_count, max(last_seen) AS latest
			FROM tool_totals`+where(s.within(scope), "pattern_id != ''")+`GROUP BY pattern_id
		) AS t USING pattern_id`,
		func(h *Hits) []any { return []any{&h.Findings, &h.Executions, &h.LastSeen} })
}

// Coverage counts exactly the stored findings that an allowlist entry covers, or would if it were added.
func (r *Reader) Coverage(ctx context.Context, scope Scope, entry AllowlistEntry) (Coverage, error) {
	var c Coverage
	s := newStatement()
	project, pattern := s.text(entry.ProjectID), s.text(entry.PatternID)
	covered := store.AllowlistedBy(fmt.Sprintf(
		"(SELECT %s AS project_id, %s AS pattern_id, %s AS agent, %s AS tool_name, %s AS snippet, %s AS host, %s AS label)", project, pattern,
		s.text(entry.Agent), s.text(entry.ToolName), s.text(entry.Snippet), s.text(entry.Host), s.text(entry.Label)))
	groups := "SELECT group_id FROM group_scopes" + where(s.within(scope), covered)
	err := r.one(ctx, s, "SELECT count(), uniqExact(execution_key), uniqExact(group_id) FROM finding_rows FINAL"+
		where("group_id GLOBAL IN ("+groups+")", covered), &c.Findings, &c.Executions, &c.Groups)
	return c, err
}
