package query

import (
	"context"
	"fmt"
	"math"
	"time"

	"picket/internal/store"
)

const (
	// chartPoints is the most points of a series whose step is left to choice.
	chartPoints = 100
	maxPoints   = 2000
	day         = 24 * time.Hour
)

var chartSteps = []time.Duration{
	time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour, 6 * time.Hour,
	12 * time.Hour, day, 7 * day, 30 * day, 365 * day, 730 * day,
}

// grid is the steps of a series, in Unix seconds. They are aligned to the epoch, so they stay put as time passes.
type grid struct {
	first, step, count int64
}

// newGrid covers the span, whose open ends are those of the data. A zero step is chosen to suit a chart.
func newGrid(span Span, first, last time.Time, step time.Duration) (grid, error) {
	if step < 0 || step%time.Minute != 0 {
		return grid{}, fmt.Errorf("%w: step must be a whole number of minutes", ErrInvalid)
	}
	if !span.Since.IsZero() {
		first = span.Since
	}
	if !span.Until.IsZero() {
		last = span.Until.Add(-1)
	}
	storable := func(t time.Time) int64 { return min(max(t.Unix(), 0), math.MaxUint32) }
	with := func(step time.Duration) grid {
		seconds := int64(step / time.Second)
		from, to := storable(first)/seconds, storable(last)/seconds
		return grid{from * seconds, seconds, max(to-from+1, 0)}
	}
	for i := 0; step == 0; i++ {
		if with(chartSteps[i]).count <= chartPoints {
			step = chartSteps[i]
		}
	}
	if with(step).count > maxPoints {
		return grid{}, fmt.Errorf("%w: that step makes over %d points; use a longer step or a shorter span", ErrInvalid, maxPoints)
	}
	return with(step), nil
}

// series adds up some counts. The findings that the allowlist covers are left out, unless hiddenToo is set.
func (r *Reader) series(ctx context.Context, s *statement, g grid, periods *store.Periods, counts store.CountQuery, hiddenToo bool) (Series, error) {
	executions := "executions"
	if counts.Columns = "at, severities, execution_count, executions"; hiddenToo {
		executions, counts.Columns = "executions + hidden_executions", counts.Columns+", hidden_executions"
	}
	type step struct {
		severities []uint64
		executions uint64
	}
	steps, err := keyed[int64](ctx, r, s, fmt.Sprintf(`
		SELECT intDiv(toInt64(at) - %d, %d) AS step, sumForEach(severities), sum(execution_count) + uniqCombined64Merge(%s)
		FROM (%s) GROUP BY step`, g.first, g.step, executions, periods.Cover(g.step).SQL(counts, s.params)),
		func(s *step) []any { return []any{&s.severities, &s.executions} })
	series := Series{StepSeconds: g.step, Points: make([]Point, g.count)}
	for i := range g.count {
		point := &series.Points[i]
		for level, count := range steps[i].severities {
			if level < len(point.BySeverity) || hiddenToo {
				point.BySeverity[level%len(point.BySeverity)] += count
				point.Findings += count
			}
		}
		// An estimate must not come out above the findings.
		point.Time, point.Executions = time.Unix(g.first+i*g.step, 0).UTC(), min(steps[i].executions, point.Findings)
	}
	return series, err
}

// periods reads which counts of a span can be used.
func (r *Reader) periods(ctx context.Context, span Span) (*store.Periods, error) {
	s := newStatement()
	if s.overlaps("", "", span); s.err != nil {
		return nil, s.err
	}
	return r.store.Periods(ctx, span.Since, span.Until)
}

// Series returns a group's findings over time. A zero step is chosen to suit a chart.
func (r *Reader) Series(ctx context.Context, scope Scope, id string, span Span, step time.Duration) (Series, error) {
	group, err := r.Locate(ctx, scope, id)
	if err != nil {
		return Series{}, err
	}
	steps, err := newGrid(span, group.FirstSeen, group.LastSeen, step)
	if err != nil {
		return Series{}, err
	}
	periods, err := r.periods(ctx, span)
	if err != nil {
		return Series{}, err
	}
	s := newStatement()
	counts := store.CountQuery{Kinds: []string{store.ByGroup}, Projects: s.equals("project_id", group.ProjectID), Names: s.bind("Array(String)", []string{id})}
	// With one severity and nothing allowlisted, a period has one set of executions, whose size is stored.
	err = r.one(ctx, s, "SELECT toBool(uniqExact(severity) = 1 AND NOT max("+store.Allowlisted+")) FROM group_scopes"+where(s.scopesOf(group)), &counts.WholeSteps)
	if err != nil {
		return Series{}, err
	}
	return r.series(ctx, s, steps, periods, counts, true)
}
