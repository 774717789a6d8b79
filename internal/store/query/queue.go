package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"picket/sink"
)

// rank places a group in a list, highest first.
type rank struct {
	Tier  uint64 `json:"t"`
	Value uint64 `json:"v"`
	ID    string `json:"i"`
}

func (a rank) compare(b rank) int {
	return cmp.Or(cmp.Compare(a.Tier, b.Tier), cmp.Compare(a.Value, b.Value), cmp.Compare(a.ID, b.ID))
}

// order gives a rank's tier and value in SQL.
type order struct{ tier, value string }

func (o order) columns() string {
	return "toUInt64(" + o.tier + ") AS tier, toUInt64(" + o.value + ") AS value, toString(group_id)"
}

var orders = map[string]order{
	ByRank:       {"2 * top_severity + novel", "finding_count"},
	ByFindings:   {"0", "finding_count"},
	ByExecutions: {"0", "execution_count"},
	BySeverity:   {"top_severity", "toUnixTimestamp64Nano(latest)"},
	ByLastSeen:   {"0", "toUnixTimestamp64Nano(latest)"},
	ByFirstSeen:  {"0", "toUnixTimestamp64Nano(earliest)"},
}

// queuePosition is a list's cursor.
type queuePosition struct {
	// After is the last group shown.
	After rank `json:"a"`
	// Began, in Unix seconds, fixes what is novel.
	Began int64 `json:"b"`
}

// listed is a row of a list, whose names are still to be read.
type listed struct {
	Group
	rank rank
	fold uint64
}

// listing is the work on one page.
type listing struct {
	*Reader
	scope  Scope
	filter GroupFilter
	order  order
	limit  int
	began  time.Time
	from   *queuePosition
}

// Groups returns a page of the groups that pass the filter. No group is on two pages, though one that rises
// while they are being read can move to a page already read.
func (r *Reader) Groups(ctx context.Context, scope Scope, filter GroupFilter) (page Page[Group], err error) {
	filter.Sort = cmp.Or(filter.Sort, ByRank)
	list := "groups by " + filter.Sort
	l := listing{Reader: r, scope: scope, filter: filter, order: orders[filter.Sort], began: time.Now().Truncate(time.Second)}
	if l.order.value == "" {
		return page, fmt.Errorf("%w: sort must be rank, severity, findings, executions, last_seen or first_seen", ErrInvalid)
	}
	if l.limit, l.from, err = openPage[queuePosition](filter.Paging, list); err != nil {
		return page, err
	}
	if l.from != nil {
		l.began = time.Unix(l.from.Began, 0)
	}
	// Floods are rare, so the groups are fetched meanwhile as if there were none.
	var floods, rows []listed
	var both errgroup.Group
	both.Go(func() (err error) { floods, err = l.floods(ctx); return err })
	both.Go(func() (err error) { rows, err = l.singles(ctx, nil); return err })
	if err = both.Wait(); err == nil && len(floods) > 0 {
		rows, err = l.withFloods(ctx, floods)
	}
	if err != nil {
		return page, err
	}
	if len(rows) > l.limit {
		rows, page.NextCursor = rows[:l.limit], nextCursor(list, queuePosition{rows[l.limit-1].rank, l.began.Unix()})
	}
	page.Items, err = r.named(ctx, rows)
	return page, err
}

// singles returns a page and one more of the groups that are in none of the folds.
func (l *listing) singles(ctx context.Context, folds []uint64) ([]listed, error) {
	s := newStatement()
	selected, err := l.selection(ctx, s, l.scope, l.filter, s.novel(l.began, l.scope, l.filter), l.order.columns())
	if err != nil {
		return nil, err
	}
	if l.from != nil {
		last := l.from.After
		selected += "AND (tier, value, toString(group_id)) < (" + s.bind("UInt64", last.Tier) + ", " + s.bind("UInt64", last.Value) + ", " + s.text(last.ID) + ") "
	}
	if len(folds) > 0 {
		selected += "AND fold NOT IN " + s.bind("Array(UInt64)", folds)
	}
	return collect(ctx, l.Reader, s, selected+" ORDER BY tier DESC, value DESC, group_id DESC LIMIT "+fmt.Sprint(l.limit+1), listedFields)
}

// listedFields are for selectionColumns, novel and the columns of an order.
func listedFields(c *listed) []any {
	return []any{&c.GroupID, &c.fold, severityField(&c.Severity), &c.FirstSeen, &c.LastSeen, &c.Findings, &c.Executions, &c.Allowlisted,
		&c.Status, &c.Assignee, &c.MutedUntil, &c.Novel, &c.rank.Tier, &c.rank.Value, &c.rank.ID}
}

// named reads the names of a page's groups, which would slow down a query over all groups.
func (r *Reader) named(ctx context.Context, rows []listed) ([]Group, error) {
	groups, ids := make([]Group, len(rows)), make([]string, len(rows))
	if len(rows) == 0 {
		return groups, nil
	}
	for i, row := range rows {
		groups[i], ids[i] = row.Group, row.GroupID
	}
	s := newStatement()
	names, err := keyed[string](ctx, r, s, "SELECT group_id, project_id, detector, pattern_id, snippet FROM group_summaries"+where(s.oneOf("group_id", ids)),
		func(g *Group) []any { return []any{&g.ProjectID, &g.Detector, &g.PatternID, &g.Snippet} })
	for i := range groups {
		g, name := &groups[i], names[ids[i]]
		g.ProjectID, g.Detector, g.PatternID, g.Snippet = name.ProjectID, name.Detector, name.PatternID, name.Snippet
		g.Signature = sink.Signature(g.Detector, g.PatternID, g.Snippet)
	}
	// A purge may have taken a group between the two steps.
	return slices.DeleteFunc(groups, func(g Group) bool { return names[g.GroupID] == Group{} }), err
}
