package query

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// maxFloods bounds the work on one page. The groups of any further flood are listed singly.
const maxFloods = 1000

// floods returns a row for each flood, led by its first most severe group. Its executions are still to be counted.
func (l *listing) floods(ctx context.Context) ([]listed, error) {
	if l.filter.Unfolded || l.filter.FoldedWith != "" || len(l.filter.GroupIDs) > 0 {
		return nil, nil
	}
	// Most stores hold no flood, which a cheap query over the unmerged rows shows.
	s := newStatement()
	identity := s.identity(l.scope, l.filter)
	folds, err := collect(ctx, l.Reader, s, "SELECT "+foldKey+" AS fold FROM group_summaries"+where(identity)+
		fmt.Sprint("GROUP BY fold HAVING count() > ", l.store.FloodGroups(), " ORDER BY count() DESC, fold LIMIT ", maxFloods),
		func(fold *uint64) []any { return []any{fold} })
	if err != nil || len(folds) == 0 {
		return nil, err
	}
	patterns, err := collect(ctx, l.Reader, s, "SELECT DISTINCT pattern_id FROM group_summaries"+where(identity, foldKey+" IN "+s.bind("Array(UInt64)", folds)),
		func(pattern *string) []any { return []any{pattern} })
	if err != nil || len(patterns) == 0 {
		return nil, err
	}
	suspects := l.filter
	suspects.Patterns = patterns

	s = newStatement()
	selected, err := l.selection(ctx, s, l.scope, suspects, s.novel(l.began, l.scope, suspects))
	if err != nil {
		return nil, err
	}
	return collect(ctx, l.Reader, s, `
		SELECT `+selectionColumns+`, novel, `+l.order.columns()+`, members FROM (
			SELECT fold, count() AS members, argMax(m.group_id, lead) AS group_id, max(m.top_severity) AS top_severity,
				max(m.novel) AS novel, min(m.earliest) AS earliest, max(m.latest) AS latest,
				argMax(m.status, lead) AS status, argMax(m.assignee, lead) AS assignee, argMax(m.muted_until, lead) AS muted_until,
				min(m.allowlisted) AS allowlisted, sum(m.finding_count) AS finding_count, toUInt64(0) AS execution_count
			FROM (SELECT *, (top_severity, -toUnixTimestamp64Nano(earliest), group_id) AS lead FROM (`+selected+`)) AS m
			GROUP BY fold HAVING members > `+fmt.Sprint(l.store.FloodGroups(), " ORDER BY members DESC, fold LIMIT ", maxFloods)+`
		)`, func(c *listed) []any { return append(listedFields(c), &c.FoldedGroups) })
}

// withFloods returns a page and one more of the floods and the groups that are in none.
func (l *listing) withFloods(ctx context.Context, floods []listed) ([]listed, error) {
	folds := make([]uint64, len(floods))
	for i, flood := range floods {
		folds[i] = flood.fold
	}
	// A flood's executions take longest to count, so only those of the page are, unless they decide the order.
	if l.filter.Sort == ByExecutions {
		if err := l.countExecutions(ctx, floods); err != nil {
			return nil, err
		}
		for i := range floods {
			floods[i].rank.Value = floods[i].Executions
		}
	}
	rows, err := l.singles(ctx, folds)
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(append(rows, floods...), func(c listed) bool { return l.from != nil && c.rank.compare(l.from.After) >= 0 })
	slices.SortFunc(rows, func(a, b listed) int { return b.rank.compare(a.rank) })
	rows = rows[:min(len(rows), l.limit+1)]
	return rows, l.countExecutions(ctx, rows)
}

// countExecutions fills in those of the rows that are floods. Groups share executions, so their counts do not add up.
func (l *listing) countExecutions(ctx context.Context, rows []listed) error {
	floods := slices.DeleteFunc(slices.Clone(rows), func(c listed) bool { return c.Executions > 0 || c.FoldedGroups == 0 })
	leads, err := l.named(ctx, floods)
	if err != nil || len(leads) == 0 {
		return err
	}
	s, members := newStatement(), l.filter
	members.Projects, members.Patterns = nil, nil
	var spans []string
	var folds []uint64
	for _, lead := range leads {
		members.Projects, members.Patterns = append(members.Projects, lead.ProjectID), append(members.Patterns, lead.PatternID)
		spans = append(spans, fmt.Sprintf("hour BETWEEN %d AND %d", lead.FirstSeen.Truncate(time.Hour).Unix(), lead.LastSeen.Unix()))
	}
	for _, flood := range floods {
		folds = append(folds, flood.fold)
	}
	selection, err := l.selection(ctx, s, l.scope, members)
	if err != nil {
		return err
	}
	counts, err := keyed[uint64](ctx, l.Reader, s, `
		SELECT fold, uniqCombined64(execution_key)
		FROM (SELECT group_id, execution_key FROM finding_times`+where(either(spans...), s.identity(l.scope, members))+`) AS t
		GLOBAL JOIN (SELECT group_id, fold FROM (`+selection+`) WHERE fold IN `+s.bind("Array(UInt64)", folds)+`) AS m USING group_id
		GROUP BY fold`, func(count *uint64) []any { return []any{count} })
	for i := range rows {
		if count, found := counts[rows[i].fold]; found && rows[i].FoldedGroups > 0 {
			rows[i].Executions = count
		}
	}
	return err
}
