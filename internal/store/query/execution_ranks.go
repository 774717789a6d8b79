package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"picket/internal/store"
	"picket/rules"
)

var executionStatuses = []string{Open, Acknowledged, Resolved, FalsePositive, Regressed}

// mostCandidates is the most executions that a query is narrowed to by their keys.
var mostCandidates = 2000

// executionRank places an execution in a list, highest first. It is also the list's cursor.
type executionRank struct {
	Risk uint8  `json:"r"`
	Time int64  `json:"t"`
	Key  uint64 `json:"k"`
}

func (a executionRank) compare(b executionRank) int {
	return cmp.Or(cmp.Compare(a.Risk, b.Risk), cmp.Compare(a.Time, b.Time), cmp.Compare(a.Key, b.Key))
}

func rankFields(e *executionRank) []any { return []any{&e.Risk, &e.Time, &e.Key} }

func keysOf(ranks []executionRank) []uint64 {
	keys := make([]uint64, len(ranks))
	for i, rank := range ranks {
		keys[i] = rank.Key
	}
	return keys
}

// ranking is the work of ordering one page of executions.
type ranking struct {
	*Reader
	scope  Scope
	filter ExecutionFilter
	from   *executionRank
	limit  int
	// among is nil to rank all executions. lookedUp says that it holds just those of the filter's first look-up.
	among    []uint64
	lookedUp bool
}

func (k ranking) projects(s *statement) string {
	return join(s.within(k.scope), s.oneOf("project_id", k.filter.Projects))
}

func (k ranking) page(ctx context.Context) (ranks []executionRank, err error) {
	// A ranking would repeat a look-up for each table that it reads. One that finds few executions is made only once.
	s := newStatement()
	if lookups := s.lookups(k.projects(s), k.filter); len(lookups) > 0 {
		found, err := collect(ctx, k.Reader, s, fmt.Sprint("SELECT DISTINCT execution_key FROM (", lookups[0], ") LIMIT ", mostCandidates+1),
			func(key *uint64) []any { return []any{key} })
		if err != nil {
			return nil, err
		}
		if k.lookedUp = len(found) <= mostCandidates; k.lookedUp {
			k.among = found
		}
	}
	if k.filter.Sort == ByLastSeen {
		return k.fromTheTop(ctx, store.Ranking, 8*k.limit, k.latest)
	}
	// Executions with a medium or worse finding outrank all others and are few, so they alone usually fill a page.
	onlyNotable := k.filter.MinSeverity >= rules.Medium
	if onlyNotable || !k.lookedUp || len(k.among) > 4*k.limit {
		if ranks, err = k.fromTheTop(ctx, store.NotableOnly, 2*k.limit+10, k.riskiest); err != nil || onlyNotable || len(ranks) == k.limit {
			return ranks, err
		}
	}
	return k.rank(ctx, store.Ranking)
}

// bounds returns a query of the highest ranks. An execution that it leaves out ranks no higher than its lowest row.
type bounds func(ctx context.Context, s *statement, rows int) (string, error)

func (k ranking) riskiest(ctx context.Context, s *statement, rows int) (string, error) {
	counts, err := k.store.Counts(ctx)
	highest := counts.RiskBounds(cmp.Or(k.projects(s), "true"), inEach(s.lookups(k.projects(s), k.filter)...), rows)
	return "SELECT risk, toUnixTimestamp64Nano(ranked_at), execution_key FROM (" + highest + ")", err
}

func (k ranking) latest(_ context.Context, s *statement, rows int) (string, error) {
	agents := s.oneOf("agent", k.filter.Agents)
	var before string
	if k.from != nil {
		before = "at <= " + s.bind("Int64", k.from.Time)
	}
	return `SELECT toUInt8(0), at, execution_key FROM (
			SELECT toUnixTimestamp64Nano(last_seen) AS at, execution_key, project_id FROM trail_executions
			UNION ALL SELECT toUnixTimestamp64Nano(timestamp), execution_key, project_id FROM execution_findings
		)` + where(k.projects(s), before, inEach(append(s.lookups(k.projects(s), k.filter), s.executionsWith(agents, agents))...)) +
		fmt.Sprint("ORDER BY at DESC, execution_key DESC LIMIT ", rows), nil
}

// fromTheTop ranks the executions that may rank highest. It tries a few, then more, and then all.
func (k ranking) fromTheTop(ctx context.Context, detail store.Detail, few int, highest bounds) ([]executionRank, error) {
	// Few of those would be one person's.
	if k.lookedUp || k.filter.Assignee != "" {
		return k.rank(ctx, detail)
	}
	for _, tried := range slices.Compact([]int{min(few, mostCandidates), mostCandidates}) {
		s := newStatement()
		sql, err := highest(ctx, s, tried)
		if err != nil {
			return nil, err
		}
		candidates, err := collect(ctx, k.Reader, s, sql, rankFields)
		if err != nil {
			return nil, err
		}
		top := k
		isEarlier := func(c executionRank) bool { return time.Unix(0, c.Time).Before(k.filter.Since) }
		if k.filter.Until.IsZero() && !slices.ContainsFunc(candidates, isEarlier) {
			top.filter.Span = Span{} // Each has a call or finding in it.
		}
		top.among = keysOf(candidates)
		slices.Sort(top.among)
		top.among = slices.Compact(top.among)
		ranks, err := top.rank(ctx, detail)
		if err != nil || len(candidates) < tried || len(ranks) == k.limit && ranks[k.limit-1].compare(slices.MinFunc(candidates, executionRank.compare)) >= 0 {
			return ranks, err
		}
	}
	return k.rank(ctx, detail)
}

func (k ranking) rank(ctx context.Context, detail store.Detail) ([]executionRank, error) {
	s, f := newStatement(), k.filter
	rank := "risk, toUnixTimestamp64Nano(ranked_at), execution_key"
	if f.Sort == ByLastSeen {
		rank = "toUInt8(0), toUnixTimestamp64Nano(last_seen), execution_key"
	}
	var after, severe string
	if k.from != nil {
		after = "(" + rank + ") < (" + s.bind("UInt8", k.from.Risk) + ", " + s.bind("Int64", k.from.Time) + ", " + s.bind("UInt64", k.from.Key) + ")"
	}
	if f.MinSeverity > 0 {
		severe = fmt.Sprint("top_severity >= ", uint8(f.MinSeverity))
	}
	s.check("status", f.Statuses, executionStatuses)
	totals := store.ExecutionQuery{Where: cmp.Or(k.chosen(s, detail), "true"), Detail: detail}
	if len(k.among) <= 4*k.limit {
		totals.Few = s.among
	}
	return collect(ctx, k.Reader, s, `
		SELECT `+rank+` FROM (`+totals.SQL()+`)`+
		where(after, severe, s.oneOf("status", f.Statuses), s.equals("assignee", f.Assignee))+`
		ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT `+fmt.Sprint(k.limit), rankFields)
}

// chosen returns a condition on execution_key and project_id. It leaves out what is known only once an execution's rows
// are summed up: its triage, and its severity after the allowlist.
func (k ranking) chosen(s *statement, detail store.Detail) string {
	if k.among != nil {
		s.among = "execution_key IN " + s.bind("Array(UInt64)", k.among)
	}
	f, projects := k.filter, k.projects(s)
	queries := s.lookups(projects, f)
	if k.lookedUp {
		queries = queries[1:]
	}
	agents := s.oneOf("agent", f.Agents)
	queries = append(queries, s.executionsWith(agents, agents),
		s.executionsWith(s.overlaps("first_seen", "last_seen", f.Span), s.overlaps("timestamp", "timestamp", f.Span)))
	if f.MinSeverity > rules.Medium || f.MinSeverity > 0 && detail != store.NotableOnly {
		queries = append(queries, s.executionsWith("", fmt.Sprint("severity >= ", uint8(f.MinSeverity))))
	}
	return join(s.among, projects, inEach(queries...))
}
