package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	recountInterval = 5 * time.Second
	// recountPeriods is the most periods that a statement of a recount takes.
	recountPeriods = 200
	// spill bounds a recount's memory, whatever the size of one group or hour. It also keeps a cluster from running
	// the statement on each shard apart.
	spill = " SETTINGS max_bytes_before_external_group_by = 200000000, max_bytes_before_external_sort = 200000000, max_threads = 2, " +
		"parallel_distributed_insert_select = 0"
)

// recountRows is about how many findings a statement of a recount takes.
var recountRows uint64 = 2_000_000

// expiryLag is how long counts may still include findings that retention has removed.
func (s *Store) expiryLag() time.Duration { return min(s.layout.retention/8, 24*time.Hour) }

// KeepCounted recounts until ctx ends. Reads are right without it, and only slower.
func (s *Store) KeepCounted(ctx context.Context) {
	for failing := false; ; {
		began := time.Now()
		err := s.recount(ctx, false)
		if ctx.Err() != nil {
			return
		}
		if err != nil && !failing {
			s.logger.Warn(recountFailed, "error", err)
		}
		failing = err != nil
		// The pause leaves most of ClickHouse's time to ingest, and keeps replicas from doing the same work at once.
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(4*time.Since(began), time.Minute) + recountInterval/2 + rand.N(recountInterval)):
		}
	}
}

// Recount brings all stored counts up to date. It may be interrupted, and run by several replicas at once.
func (s *Store) Recount(ctx context.Context) error { return s.recount(ctx, true) }

// RecountOrWarn follows a back-fill, since no daemon may be running. A failure loses nothing.
func (s *Store) RecountOrWarn(ctx context.Context) {
	if err := s.Recount(ctx); err != nil && ctx.Err() == nil {
		s.logger.Warn(recountFailed, "error", err)
	}
}

const recountFailed = "cannot recount findings; pages will be slower until it works"

func (s *Store) recount(ctx context.Context, busyToo bool) error {
	complete, _, err := s.ArrivalsComplete(ctx)
	if err == nil {
		err = s.countGroups(ctx, complete)
	}
	if err == nil {
		err = s.countPeriods(ctx, busyToo)
	}
	if err != nil {
		return fmt.Errorf("recounting findings: %w", err)
	}
	return nil
}

// recount is some periods of one width that are counted by one statement.
type recount struct {
	width  int64
	starts []int64
	// projects is empty to count all.
	projects []string
	writes   uint64
}

// basis is read before anything is counted, so a later write or change of an allowlist makes the counts stale.
// Where two replicas count one period, the later version wins in both tables.
type basis struct {
	complete, version time.Time
	allowlists        map[string]uint64
}

// countPeriods goes from narrow periods to wide ones, which are added up from them.
func (s *Store) countPeriods(ctx context.Context, busyToo bool) error {
	var b basis
	var err error
	if b.complete, _, err = s.ArrivalsComplete(ctx); err != nil {
		return err
	}
	if err := s.Query(ctx, "SELECT now64(3), "+allowlistHashes, nil, func(scan Scan) error { return scan(&b.version, &b.allowlists) }); err != nil {
		return err
	}
	var p *Periods
	for _, width := range slices.Backward(periodWidths) {
		if p == nil {
			if p, err = s.readPeriods(ctx, time.Time{}, time.Time{}); err != nil {
				return err
			}
		}
		due := p.due(width, b.complete, busyToo)
		for _, r := range due {
			if err := s.countPeriod(ctx, p, r, b); err != nil {
				return err
			}
		}
		if len(due) > 0 {
			p = nil
		}
	}
	return nil
}

// due lists the periods of a width to count, newest first. Unless busyToo is set, it leaves those that will probably be
// written to again soon: the wider a period, the longer it must have been quiet.
func (p *Periods) due(width int64, complete time.Time, busyToo bool) (due []recount) {
	quiet, last := complete.Add(-time.Duration(width/360)*time.Second), int64(-1)
	for _, at := range slices.Backward(p.hours) {
		start, state := at-at%width, p.state(width, at)
		if start == last {
			continue
		}
		last = start
		current := start <= complete.Unix() && complete.Unix() < start+width
		var projects []string
		if state.counted() {
			if projects = state.stale; len(projects) == 0 {
				continue
			}
		} else if !state.lastWrite.Before(complete) || !busyToo && (current || state.lastWrite.After(quiet)) {
			continue
		}
		if n := len(due) - 1; n < 0 || !slices.Equal(due[n].projects, projects) || due[n].writes+state.writes > recountRows || len(due[n].starts) == recountPeriods {
			due = append(due, recount{width: width, projects: projects})
		}
		r := &due[len(due)-1]
		r.starts, r.writes = append(r.starts, start), r.writes+state.writes
	}
	return due
}

func (s *Store) countPeriod(ctx context.Context, p *Periods, r recount, basis basis) error {
	hours := slices.DeleteFunc(slices.Clone(p.hours), func(at int64) bool { return !slices.Contains(r.starts, at-at%r.width) })
	cover := p.cover(r.width, hours, func(width int64) bool { return width < r.width })
	params, projects := Params{"version": basis.version, "projects": r.projects}, ""
	if len(r.projects) > 0 {
		projects = "project_id IN {projects:Array(String)}"
	}
	counts := CountQuery{Kinds: []string{Total, ByPattern, ByAgent, ByGroup}, Columns: allCountColumns, Projects: projects}
	these := fmt.Sprintf("width = %d AND start IN (%s)", r.width, numbers(r.starts))
	// Rows that are there already come in empty, so that one with no finding left is set to zero.
	err := s.addUp(ctx, r.width, "kind", "project_id", cover.SQL(counts, params)+fmt.Sprintf(`
		UNION ALL SELECT toString(kind), name, project_id, start, severity, 0, 0, [], 0, %s, %[1]s, [], [] FROM period_counts WHERE %s`,
		noExecutions, all("kind IN (1, 2, 3, 4)", these, projects)), params)
	if err == nil {
		err = s.addUp(ctx, r.width, "concat('"+allProjects+"', kind)", "''", counts.selected(func(column countColumn) string { return column.stored })+
			" FROM period_counts AS p FINAL WHERE "+all("p.kind IN (1, 2, 3)", these), params)
	}
	if err != nil {
		return err
	}
	rows := make([][]any, len(r.starts))
	for i, start := range r.starts {
		state := p.state(r.width, start)
		if len(r.projects) == 0 {
			rows[i] = []any{uint32(r.width), uint32(start), basis.complete, state.firstWrite, basis.allowlists, basis.version}
		} else {
			rows[i] = []any{uint32(r.width), uint32(start), state.asOf, state.oldest, basis.allowlists, basis.version}
		}
	}
	return s.Insert(ctx, "counted_periods (width, start, as_of, first_ingested_at, allowlists, ingested_at)", rows...)
}

// addUp stores the sums of a query of allCountColumns as periods of a width. kind and project are expressions.
func (s *Store) addUp(ctx context.Context, width int64, kind, project, rows string, params Params) error {
	return s.Exec(ctx, fmt.Sprintf(`INSERT INTO period_counts
		SELECT %[1]s AS summed_kind, name, %[2]d, intDiv(at, %[2]d) * %[2]d AS period, %[3]s AS project, severity,
			sum(findings), sum(hidden_findings), sumForEach(severities),
			finalizeAggregation(uniqCombined64MergeState(executions) AS merged), CAST(merged, 'String'),
			CAST(uniqCombined64MergeState(hidden_executions), 'String'), groupUniqArrayArray(groups), groupUniqArrayArray(hidden_groups),
			{version:DateTime64(3)}
		FROM (%[4]s) GROUP BY summed_kind, name, period, project, severity`+spill+", max_block_size = 8192, min_insert_block_size_bytes = 64000000",
		kind, width, project, rows), params)
}
