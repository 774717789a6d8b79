package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// Planning the subquery in Allowlisted takes longer than most queries take to run. So a read has the list written into
// it, which is kept for as long as a much cheaper query shows that it has not changed.

// A list that is longer than this, or has more shapes, stays a subquery.
const (
	maxInlineEntries = 500
	maxInlineShapes  = 16
)

// inlineAllowlist is what stands in for the conditions on one version of the list. replacer is nil for a long list.
type inlineAllowlist struct {
	version  uint64
	replacer *strings.Replacer
	params   Params
}

// entryVersion never returns to an earlier value, since each change of an entry has a new version.
const entryVersion = `sipHash64(id, fields,
	ifNull(toInt64OrNull(substring(fields['expires_at'], 25)) <= toUnixTimestamp64Milli(now64(3)), false))`

// withAllowlist returns a query that gives the same rows as sql does now.
func (s *Store) withAllowlist(ctx context.Context, sql string, params Params) (string, Params, error) {
	if !strings.Contains(sql, Allowlisted) {
		return sql, params, nil
	}
	list, err := Shared(ctx, "allowlist", s.currentAllowlist)
	if err != nil || list.replacer == nil {
		return sql, params, err
	}
	both := maps.Clone(list.params)
	maps.Copy(both, params)
	return list.replacer.Replace(sql), both, nil
}

func (s *Store) currentAllowlist(ctx context.Context) (*inlineAllowlist, error) {
	var version uint64
	err := s.Query(ctx, "SELECT sum("+entryVersion+") FROM decisions FINAL WHERE kind = 'allowlist'", nil,
		func(scan Scan) error { return scan(&version) })
	list := s.allowlist.Load()
	if err == nil && (list == nil || list.version != version) {
		if list, err = s.readAllowlist(ctx, version); err == nil {
			s.allowlist.Store(list)
		}
	}
	return list, err
}

// entryColumns are the fields that an entry is matched by. A row's hash is the sum of their hashes, each times a random
// number. ClickHouse then hashes a name once for all its rows, and a sender cannot make one sum equal another.
var entryColumns = [...]string{"project_id", "pattern_id", "agent", "tool_name", "snippet", "host", "label"}

// requiredColumns is how many of those an entry always names.
const requiredColumns = 2

type entryWeights [len(entryColumns)]uint64

func (s *Store) readAllowlist(ctx context.Context, version uint64) (*inlineAllowlist, error) {
	var weights entryWeights
	var terms []string
	for i, column := range entryColumns {
		weights[i] = rand.Uint64() | 1<<63 | 1 // ClickHouse reads a number this large as UInt64.
		terms = append(terms, fmt.Sprintf("if(%s != '' OR %t, sipHash64(%[1]s) * %[3]d, 0)", column, i < requiredColumns, weights[i]))
	}
	var hashes []uint64
	var shapes, wholeShapes, projects, patterns []string
	var size int
	err := s.Query(ctx, fmt.Sprint("SELECT ", strings.Join(entryColumns[:], ", "), ", toUInt64(", strings.Join(terms, " + "),
		") FROM active_allowlist LIMIT ", maxInlineEntries+1), nil, func(scan Scan) error {
		var e AllowlistEntry
		var hash uint64
		err := scan(&e.ProjectID, &e.PatternID, &e.Agent, &e.ToolName, &e.Snippet, &e.Host, &e.Label, &hash)
		shape := e.shape(weights) + " IN {allowed:Array(UInt64)}"
		hashes, shapes = append(hashes, hash), append(shapes, shape)
		if e.Agent+e.ToolName+e.Host+e.Label == "" {
			wholeShapes = append(wholeShapes, shape)
		} else {
			projects, patterns = append(projects, e.ProjectID), append(patterns, e.PatternID)
			size += len(e.ProjectID) + len(e.PatternID)
		}
		return err
	})
	list := &inlineAllowlist{version: version, params: Params{"allowed": hashes, "partly_projects": projects, "partly_patterns": patterns}}
	if shapes = distinct(shapes); len(hashes) > maxInlineEntries || len(shapes) > maxInlineShapes || size > maxInlineEntries*64 {
		return list, err
	}
	inPart := "false"
	if len(projects) > 0 {
		inPart = "((project_id, pattern_id) IN arrayZip({partly_projects:Array(String)}, {partly_patterns:Array(String)}))"
	}
	list.replacer = strings.NewReplacer(Allowlisted, anyOf(shapes), whollyCovered(digestedAllowlist), anyOf(distinct(wholeShapes)),
		partlyListed(digestedAllowlist), inPart)
	return list, err
}

func distinct[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

func anyOf(conditions []string) string {
	return "(" + cmp.Or(strings.Join(conditions, " OR "), "false") + ")"
}

// shape is an SQL expression that gives the entry's hash for the rows that it covers.
func (e AllowlistEntry) shape(weights entryWeights) string {
	name, _, _ := strings.Cut(e.Label, ":")
	var terms []string
	for i, field := range [...]string{e.ProjectID, e.PatternID, e.Agent, e.ToolName, e.Snippet, e.Host, name} {
		column := entryColumns[i]
		if column == "label" {
			column = fmt.Sprintf("concat(x'%x', ':', labels[x'%[1]x'])", name)
		}
		if field != "" || i < requiredColumns {
			terms = append(terms, fmt.Sprintf("sipHash64(%s) * %d", column, weights[i]))
		}
	}
	return "toUInt64(" + strings.Join(terms, " + ") + ")"
}
