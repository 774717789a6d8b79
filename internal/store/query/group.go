package query

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"picket/internal/store"
	"picket/sink"
)

// maxShares keeps a breakdown readable when an agent's name is unique to each run.
const maxShares = 100

// Group returns one group.
func (r *Reader) Group(ctx context.Context, scope Scope, id string) (Group, error) {
	g, err := r.Locate(ctx, scope, id)
	if err != nil {
		return Group{}, err
	}
	l := listing{Reader: r, scope: scope, order: orders[ByRank], began: time.Now(), filter: GroupFilter{
		GroupIDs: []string{id}, Projects: []string{g.ProjectID}, Patterns: []string{g.PatternID}, Allowlisted: IncludeAllowlisted,
	}}
	rows, err := l.singles(ctx, nil)
	if err != nil || len(rows) == 0 {
		return Group{}, cmp.Or(err, errNoGroup)
	}
	found := rows[0].Group
	found.ProjectID, found.Detector, found.PatternID, found.Snippet = g.ProjectID, g.Detector, g.PatternID, g.Snippet
	found.Signature = sink.Signature(g.Detector, g.PatternID, g.Snippet)
	return found, nil
}

// Locate checks that a group is in scope, and returns its names and times without reading its findings.
func (r *Reader) Locate(ctx context.Context, scope Scope, id string) (Group, error) {
	return store.Shared(ctx, fmt.Sprintf("group %q in %#v", id, scope), func(ctx context.Context) (Group, error) {
		s := newStatement()
		groups, err := collect(ctx, r, s, `
			SELECT any(project_id), any(detector), any(pattern_id), any(snippet), min(first_seen), max(last_seen), group_id
			FROM group_summaries`+where(s.group(scope, id))+`GROUP BY group_id`,
			func(g *Group) []any {
				return []any{&g.ProjectID, &g.Detector, &g.PatternID, &g.Snippet, &g.FirstSeen, &g.LastSeen, &g.GroupID}
			})
		if err != nil || len(groups) == 0 {
			return Group{}, cmp.Or(err, errNoGroup)
		}
		return groups[0], nil
	})
}

// Breakdown returns a group's agents and tools, those with the most findings first, up to 100.
func (r *Reader) Breakdown(ctx context.Context, scope Scope, id string) ([]Share, error) {
	return r.BriefBreakdown(ctx, scope, id, maxShares)
}

// BriefBreakdown is Breakdown, but says how usual the pattern is for only the first few shares, since that takes longest.
func (r *Reader) BriefBreakdown(ctx context.Context, scope Scope, id string, few int) ([]Share, error) {
	group, err := r.Locate(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	shares, err := r.shares(ctx, group)
	if err != nil {
		return nil, err
	}
	return shares, r.addUsualness(ctx, group, shares[:min(few, len(shares))])
}

// scopesOf picks a group's rows in group_scopes.
func (s *statement) scopesOf(group Group) string {
	return join(s.equals("project_id", group.ProjectID), s.equals("pattern_id", group.PatternID), s.group(nil, group.GroupID))
}

func (r *Reader) shares(ctx context.Context, group Group) ([]Share, error) {
	counts, err := r.store.Counts(ctx)
	if err != nil {
		return nil, err
	}
	s := newStatement()
	return collect(ctx, r, s, `
		SELECT g.agent, g.tool_name, top_severity, `+store.Findings+` AS finding_count, `+store.Executions+`, earliest, latest, covered
		FROM (
			SELECT group_id, agent, tool_name, max(severity) AS top_severity, min(first_seen) AS earliest, max(last_seen) AS latest,
				toBool(min(`+store.Allowlisted+`)) AS covered
			FROM group_scopes WHERE `+s.scopesOf(group)+` GROUP BY group_id, agent, tool_name
		) AS g`+counts.Of(group.GroupID).Join(store.ShareCounts, s.group(nil, group.GroupID))+`
		WHERE finding_count > 0 ORDER BY finding_count DESC, g.agent, g.tool_name LIMIT `+fmt.Sprint(maxShares),
		func(s *Share) []any {
			return []any{&s.Agent, &s.ToolName, severityField(&s.Severity), &s.Findings, &s.Executions, &s.FirstSeen, &s.LastSeen, &s.Allowlisted}
		})
}

// addUsualness says for each share how usual the group's pattern is for its agent and tool.
func (r *Reader) addUsualness(ctx context.Context, group Group, shares []Share) error {
	if len(shares) == 0 {
		return nil
	}
	// Names that ClickHouse itself returned, and perhaps too long for a parameter.
	pairs := make([]string, len(shares))
	for i, share := range shares {
		pairs[i] = fmt.Sprintf("(x'%x', x'%x')", share.Agent, share.ToolName)
	}
	type total struct {
		pattern, agent, tool string
		executions           uint64
		first                time.Time
	}
	s := newStatement()
	totals, err := collect(ctx, r, s, "SELECT pattern_id, agent, tool_name, uniqCombined64Merge(executions), min(first_seen) FROM tool_totals"+
		where(s.equals("project_id", group.ProjectID), s.oneOf("pattern_id", []string{"", group.PatternID}),
			"(agent, tool_name) IN ["+strings.Join(pairs, ", ")+"]")+"GROUP BY pattern_id, agent, tool_name",
		func(t *total) []any { return []any{&t.pattern, &t.agent, &t.tool, &t.executions, &t.first} })
	for i := range shares {
		share := &shares[i]
		// The larger sets are sketches, which must not come out below a set that they contain.
		share.PatternExecutions, share.ToolExecutions = share.Executions, share.Executions
		for _, t := range totals {
			if t.agent != share.Agent || t.tool != share.ToolName {
				continue
			}
			if share.ToolExecutions = max(share.ToolExecutions, t.executions); t.pattern != "" {
				share.PatternExecutions, share.PatternFirstSeen = max(share.PatternExecutions, t.executions), t.first
			}
		}
		share.PatternShare = float64(share.PatternExecutions) / float64(share.ToolExecutions)
		share.Novel = time.Since(share.PatternFirstSeen) <= NoveltyWindow
	}
	return err
}
