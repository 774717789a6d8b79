package store

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// A group's counts are stored with the time of arrival that they are good up to. Each finding has one first arrival,
// which no replay changes, so a read that adds the later ones is exact whether or not anything has been counted.

// Counts is how far the counting of groups has come. Read it before the counts themselves.
type Counts struct {
	// These are milliseconds by ClickHouse's clock.
	epoch, asOf, expiryChecked, now uint64
	// pending is the number of findings written since asOf, up to maxPending.
	pending uint64
	// listed has the execution keys of those findings by their group, or is nil if there are too many to name.
	listed map[string][]uint64
}

const (
	// maxPending is where counting from nothing becomes cheaper than adding.
	maxPending = 1_000_000
	// maxListed bounds the executions that a query names.
	maxListed = 1000
)

// Counts reads how far the counting has come.
func (s *Store) Counts(ctx context.Context) (Counts, error) {
	return Shared(ctx, "counts", s.readCounts)
}

func (s *Store) readCounts(ctx context.Context) (c Counts, err error) {
	var groups []string
	var executions []uint64
	err = s.Query(ctx, `
		WITH assumeNotNull((SELECT max((epoch, as_of, expiry_checked)) FROM count_progress)) AS progress
		SELECT progress.1, progress.2, progress.3, toUInt64(toUnixTimestamp64Milli(now64(3))), count(),
			(groupArray(`+fmt.Sprint(maxListed)+`)((group_id, execution_key)) AS first).1, first.2
		FROM (
			SELECT group_id, execution_key FROM execution_findings WHERE ingested_at >= fromUnixTimestamp64Milli(toInt64(progress.2), 'UTC')
			LIMIT `+fmt.Sprint(maxPending)+`)`, nil,
		func(scan Scan) error {
			return scan(&c.epoch, &c.asOf, &c.expiryChecked, &c.now, &c.pending, &groups, &executions)
		})
	if c.pending <= maxListed {
		c.listed = map[string][]uint64{}
		for i, group := range groups {
			c.listed[group] = append(c.listed[group], executions[i])
		}
	}
	return c, err
}

// Of narrows the counts to some groups, unless none is given.
func (c Counts) Of(groups ...string) Counts {
	if c.listed == nil || len(groups) == 0 {
		return c
	}
	all := c.listed
	c.listed, c.pending = map[string][]uint64{}, 0
	for _, group := range groups {
		c.listed[group] = all[group]
		c.pending += uint64(len(all[group]))
	}
	return c
}

// CountTable is a table of counts, with the columns that identify a row, and all its keys. on joins it, as $, to g.
type CountTable struct{ name, identity, keys, on string }

// The counts of each group, and of each agent and tool within a group.
var (
	// A join of all groups is built in half the time on a number.
	GroupCounts = CountTable{"group_counts", "group_id", "group_id, project_id, detector, pattern_id", "cityHash64($.group_id) = cityHash64(g.group_id)"}
	ShareCounts = CountTable{
		"share_counts", "group_id, agent, tool_name", "group_id, agent, tool_name", "$.group_id = g.group_id AND $.agent = g.agent AND $.tool_name = g.tool_name",
	}
)

// Join adds the counts to a table that is called g and has their keys. It then has Findings and Executions.
// where is a condition on the keys.
func (c Counts) Join(t CountTable, where string) string {
	joined := func(name, query string) string {
		return " GLOBAL ANY LEFT JOIN (" + query + ") AS " + name + " ON " + strings.ReplaceAll(t.on, "$", name)
	}
	stored := "SELECT " + t.identity + ", as_of, findings, executions"
	from := " FROM " + t.name + " FINAL WHERE " + where
	if c.pending == 0 {
		return joined("counted", stored+", CAST([], 'Array(Int64)') AS later"+from)
	}
	return joined("counted", stored+from) + joined("uncounted", c.later(t.identity, where))
}

// Findings and Executions are expressions over a Join.
const (
	Findings   = "toUInt64(counted.findings + arrayCount(at -> at > 0 AND at >= counted.as_of, later))"
	Executions = "toUInt64(counted.executions + arrayCount(at -> at < 0 AND -at >= counted.as_of, later))"
)

// later is a query of some keys and of the first arrivals that may not be counted yet: those of findings as positive
// times, and those of executions as negative ones.
func (c Counts) later(keys, where string) string {
	// Only executions that were written to can have a new finding. All their rows are read, to tell it from a replay.
	return firstArrivals(keys, join("severity IN (1, 2, 3, 4)", c.writtenExecutions(where)), fmt.Sprintf(
		"arrayFilter(at -> abs(at) >= %d, arrayConcat(groupArray(arrived), arrayMap(at -> -at, minMap([execution_key], [arrived]).2))) AS later", c.asOf))
}

func (c Counts) written() string { return "ingested_at >= " + millis(c.asOf) }

func millis(at uint64) string { return fmt.Sprintf("fromUnixTimestamp64Milli(toInt64(%d), 'UTC')", at) }

func join(conditions ...string) string { return "(" + strings.Join(conditions, ") AND (") + ")" }

// firstArrivals groups findings by some keys, as they first arrived. The aggregates can use arrived and execution_key.
func firstArrivals(keys, where, aggregates string) string {
	var inner, outer string
	for key := range strings.SplitSeq(keys, ", ") {
		if key == "group_id" || key == "execution_key" {
			outer += key + ", "
		} else {
			inner += "argMin(" + key + ", first_ingested_at) AS first_" + key + ", "
			outer += "first_" + key + " AS " + key + ", "
		}
	}
	return "SELECT " + outer + aggregates + ` FROM (
			SELECT group_id, execution_key, ` + inner + `toUnixTimestamp64Milli(min(first_ingested_at)) AS arrived
			FROM execution_findings WHERE ` + where + ` GROUP BY group_id, execution_key, finding_key
		) GROUP BY ` + keys
}

// countGroups brings the stored counts up to a time before which every finding can be read.
func (s *Store) countGroups(ctx context.Context, complete time.Time) error {
	c, err := s.Counts(ctx)
	end := uint64(complete.UnixMilli())
	if err != nil || end <= c.asOf {
		return err
	}
	if c.pending > 0 {
		if err := s.inSlices(ctx, c, s.supersede, s.boundRisks, s.noteSpans); err != nil {
			return err
		}
	}
	switch {
	case c.epoch == 0 && c.pending == 0:
		return nil
	case c.epoch == 0 || c.pending == maxPending:
		c.expiryChecked = c.now
		return s.countAfresh(ctx, c, end, "true", "true", nil)
	case c.pending > 0:
		if err := s.addPending(ctx, c, end); err != nil {
			return err
		}
		c.asOf = end
	}
	if c.now-min(c.expiryChecked, c.now) < uint64(s.expiryLag().Milliseconds()) {
		return nil
	}
	c.expiryChecked = c.now
	return s.countAfresh(ctx, c, end, "group_id GLOBAL NOT IN (SELECT group_id FROM group_summaries GROUP BY group_id HAVING min(first_ingested_at) > "+
		millis(c.now-min(c.now, uint64(s.layout.retention.Milliseconds())))+")", "true", nil)
}

// addPending writes whole counts, never differences, so it may be repeated or run by several replicas at once.
func (s *Store) addPending(ctx context.Context, c Counts, end uint64) error {
	for _, t := range []CountTable{GroupCounts, ShareCounts} {
		written := "group_id GLOBAL IN (SELECT group_id FROM execution_findings WHERE " + c.written() + ")"
		// A group that is first written to during the statement may miss its stored count, but then has nothing to add.
		err := s.Exec(ctx, fmt.Sprintf(`INSERT INTO %[1]s (%[2]s, epoch, as_of, findings, executions)
			SELECT %[2]s, counted.epoch, %[3]d, %[4]s, %[5]s
			FROM (SELECT %[2]s, arrayFilter(at -> abs(at) < %[3]d, r.later) AS later FROM (%[6]s) AS r) AS g
			GLOBAL LEFT JOIN (SELECT %[7]s, epoch, as_of, findings, executions FROM %[1]s FINAL WHERE %[8]s) AS counted USING (%[7]s)
			WHERE counted.as_of < %[3]d AND (counted.as_of > 0 OR notEmpty(later))`, t.name, t.keys, end, Findings, Executions, c.later(t.keys, "true"), t.identity, written), nil)
		if err != nil {
			return err
		}
	}
	return s.Insert(ctx, progressColumns, []any{c.epoch, end, c.expiryChecked})
}

const progressColumns = "count_progress (epoch, as_of, expiry_checked)"

// countAfresh counts some groups from nothing, with the findings that pass kept. It starts a new epoch, so that its
// counts win over any that another replica adds to meanwhile.
func (s *Store) countAfresh(ctx context.Context, c Counts, end uint64, groups, kept string, params Params) error {
	var rows uint64
	if err := s.Query(ctx, "SELECT count() FROM execution_findings WHERE "+groups, params, func(scan Scan) error { return scan(&rows) }); err != nil {
		return err
	}
	epoch := max(c.now, c.epoch+1)
	for _, t := range []CountTable{GroupCounts, ShareCounts} {
		// Executions are counted a slice at a time, which bounds memory and reads each row once. The slices add up.
		for i, slice := range executionSlices(rows) {
			err := s.Exec(ctx, fmt.Sprintf(`INSERT INTO count_slices (epoch, as_of, counts, slice, %[1]s, findings, executions)
				SELECT %[2]d, %[3]d, '%[4]s', %[5]d, %[1]s, sum(n), countIf(n > 0) FROM (%[6]s) GROUP BY %[1]s`+spill, t.keys, epoch, end, t.name, i,
				firstArrivals(t.keys+", execution_key", join("severity IN (1, 2, 3, 4)", slice, groups, kept), fmt.Sprintf("countIf(arrived < %d) AS n", end))), params)
			if err != nil {
				return err
			}
		}
		// A row with no finding left is set to zero. A group that has left the condition meanwhile may lack slices.
		err := s.Exec(ctx, fmt.Sprintf(`INSERT INTO %[1]s (%[2]s, epoch, as_of, findings, executions)
			SELECT %[2]s, %[3]d, %[4]d, sum(findings), sum(executions) FROM (
				SELECT %[2]s, findings, executions FROM count_slices FINAL WHERE epoch = %[3]d AND as_of = %[4]d AND counts = '%[1]s'
				UNION ALL SELECT %[2]s, 0, 0 FROM %[1]s FINAL WHERE findings > 0
			) WHERE %[5]s GROUP BY %[2]s`+spill, t.name, t.keys, epoch, end, groups), params)
		if err != nil {
			return err
		}
	}
	if groups == "true" {
		c.asOf = end
	}
	return s.Insert(ctx, progressColumns, []any{epoch, min(c.asOf, end), c.expiryChecked})
}

// inSlices gives each step a condition on execution_findings that chooses executions which were written to, until it has had all.
func (s *Store) inSlices(ctx context.Context, c Counts, steps ...func(ctx context.Context, written string) error) error {
	rows := c.pending
	if rows == maxPending {
		if err := s.Query(ctx, "SELECT count() FROM execution_findings", nil, func(scan Scan) error { return scan(&rows) }); err != nil {
			return err
		}
	}
	for _, slice := range executionSlices(rows) {
		for _, step := range steps {
			if err := step(ctx, c.writtenExecutions(slice)); err != nil {
				return err
			}
		}
	}
	return nil
}

// executionSlices returns conditions on execution_key that each take about recountRows of so many rows.
func executionSlices(rows uint64) (conditions []string) {
	slices := (rows + recountRows - 1) / recountRows
	for i := range slices {
		width := math.MaxUint64 / slices
		last := (i+1)*width - 1
		if i == slices-1 {
			last = math.MaxUint64
		}
		conditions = append(conditions, fmt.Sprintf("execution_key BETWEEN %d AND %d", i*width, last))
	}
	return conditions
}

// writtenExecutions chooses the rows of execution_findings that pass a condition, in the executions that were written
// to since the last count. Most are young, so the index need not be searched in older parts.
func (c Counts) writtenExecutions(where string) string {
	executions := "execution_key GLOBAL IN (SELECT execution_key FROM execution_findings WHERE " + join(c.written(), where) + ")"
	if c.listed != nil {
		executions = "execution_key IN (" + numbers(distinct(slices.Concat(slices.Collect(maps.Values(c.listed))...))) + ")"
	}
	return join(executions, where, fmt.Sprintf(
		"ingested_at >= assumeNotNull((SELECT least(ifNull(minOrNull(first_ingested_at), %[1]s), %[1]s) FROM execution_spans WHERE %[2]s))", millis(c.asOf), executions))
}

func (s *Store) noteSpans(ctx context.Context, written string) error {
	return s.Exec(ctx, `INSERT INTO execution_spans SELECT execution_key, min(ingested_at), max(ingested_at)
		FROM execution_findings WHERE severity IN (1, 2, 3, 4) AND `+written+" GROUP BY execution_key"+spill, nil)
}

// supersede marks the copies in finding_times that lost to a copy in another hour, where no merge would find them.
func (s *Store) supersede(ctx context.Context, written string) error {
	moved := `SELECT group_id, finding_key, toStartOfHour(min(timestamp)) AS first, toStartOfHour(max(last_timestamp)) AS last
		FROM execution_findings WHERE severity IN (1, 2, 3, 4) AND ` + written + `
		GROUP BY execution_key, group_id, finding_key HAVING first != last`
	var from, to uint32
	err := s.ingest.QueryRow(ctx, "SELECT toUInt32(min(first)), toUInt32(max(last)) FROM ("+moved+")"+spill).Scan(&from, &to)
	if err != nil || from == to {
		return explain(err)
	}
	return s.Exec(ctx, fmt.Sprintf(`INSERT INTO finding_times SELECT * EXCEPT place REPLACE (true AS superseded) FROM (
			SELECT *, row_number() OVER (PARTITION BY finding_key ORDER BY precedence DESC, hour) AS place FROM finding_times FINAL
			WHERE hour BETWEEN %d AND %d AND (group_id, finding_key) GLOBAL IN (SELECT group_id, finding_key FROM (%s))
			QUALIFY place > 1 AND NOT superseded)`+spill, from, to, moved), nil)
}
