package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// ErrNothingToPurge says that no table holds the group or the execution.
var ErrNothingToPurge = errors.New("nothing to purge")

// Purge is a group or an execution that has been looked up, and can be removed.
type Purge struct {
	ProjectID string
	// ID is the group's or the execution's.
	ID string
	// Findings are deleted. An execution's Calls are deleted too, and a group's lose their text.
	Findings, Calls uint64

	params           Params
	statements, last []string
	// Between those two lists, the groups that pass one condition are counted again, from the findings that pass the other.
	groups, kept string
}

// FindGroup prepares the purge of a group.
func (s *Store) FindGroup(ctx context.Context, id string) (*Purge, error) {
	p := &Purge{ID: id, params: Params{"id": id}}
	var patterns []string
	err := s.Query(ctx, `
		SELECT any(project_id), groupUniqArray(toString(pattern_id)),
			assumeNotNull((SELECT count() FROM finding_rows FINAL WHERE group_id = {id:String})),
			assumeNotNull((SELECT uniqExact(execution_key, call_key) FROM trail WHERE (execution_key, call_key) GLOBAL IN (
				SELECT execution_key, call_key FROM execution_findings WHERE group_id = {id:String})))
		FROM (
			SELECT project_id, pattern_id FROM group_summaries WHERE group_id = {id:String}
			UNION ALL SELECT project_id, pattern_id FROM execution_findings WHERE group_id = {id:String}
		)`, p.params, func(scan Scan) error { return scan(&p.ProjectID, &patterns, &p.Findings, &p.Calls) })
	if err != nil {
		return nil, err
	}
	if len(patterns) == 0 {
		return nil, fmt.Errorf("%w: no group has the id %q", ErrNothingToPurge, id)
	}
	p.params["project"], p.params["patterns"] = p.ProjectID, patterns
	const this = "group_id = {id:String}"
	// Both tables are sharded by execution, as execution_findings is, so each shard's own rows are enough.
	findings := " FROM " + s.layout.local("execution_findings") + " WHERE " + this + ")"
	p.statements = append(p.statements,
		s.mutation("trail", "UPDATE summary = '', result = '', hosts = [], paths = []", "(execution_key, call_key) IN (SELECT execution_key, call_key"+findings),
		s.mutation("marks", "DELETE", "execution_key IN (SELECT execution_key"+findings),
		s.mutation("decisions", "DELETE", "kind = 'group' AND id = {id:String}"),
		s.mutation("alert_ledger", "DELETE", "kind IN ('alert', 'delivery') AND (has(group_ids, {id:String}) OR position(body, {id:String}) > 0)"))
	p.statements = append(p.statements, s.deletions(this, "triage", "shadow_findings", "finding_rows", "finding_arrivals", "finding_times", "group_scopes")...)
	p.statements = append(p.statements, s.recountTools()...)
	p.statements = append(p.statements, recountHours(this), s.mutation("period_counts", "DELETE", "kind = 'group' AND name = {id:String}"))
	p.last = s.deletions(this, "execution_findings", "count_slices", "group_counts", "share_counts", "group_summaries")
	return p, nil
}

// FindExecution prepares the purge of an execution. project may be empty if only one project has the id.
func (s *Store) FindExecution(ctx context.Context, project, id string) (*Purge, error) {
	p := &Purge{ID: id, params: Params{"id": id, "project": project}}
	const named = " WHERE execution_id = {id:String} AND {project:String} IN ('', project_id)"
	var projects, groups, patterns []string
	var key uint64
	err := s.Query(ctx, `
		SELECT arraySort(groupUniqArray(toString(project_id))), any(execution_key), groupUniqArrayIf(group_id, group_id != ''),
			groupUniqArrayIf(toString(pattern_id), group_id != ''), uniqExactIf(finding, group_id != ''),
			assumeNotNull((SELECT uniqExact(call_key) FROM trail WHERE execution_key GLOBAL IN (SELECT execution_key FROM trail_executions`+named+`)))
		FROM (
			SELECT project_id, execution_key, toString(group_id) AS group_id, pattern_id, hex(finding_key) AS finding FROM execution_findings`+named+`
			UNION ALL SELECT project_id, execution_key, '', '', '' FROM trail_executions`+named+`
		)`, p.params, func(scan Scan) error { return scan(&projects, &key, &groups, &patterns, &p.Findings, &p.Calls) })
	switch {
	case err != nil:
		return nil, err
	case len(projects) == 0:
		return nil, fmt.Errorf("%w: no execution has the id %q", ErrNothingToPurge, id)
	case len(projects) > 1:
		return nil, fmt.Errorf("the projects %q each have an execution %q: name one", projects, id)
	}
	p.ProjectID = projects[0]
	p.params = Params{"id": id, "project": p.ProjectID, "key": key, "groups": groups, "patterns": patterns}
	const this, itsGroups = "execution_key = {key:UInt64}", "group_id IN {groups:Array(String)}"
	p.statements = append(s.deletions(this, "trail", "call_outcomes", "marks", "shadow_findings", "finding_rows", "finding_arrivals", "finding_times", "risk_bounds"),
		s.mutation("decisions", "DELETE", "kind = 'execution' AND project_id = {project:String} AND id = {id:String}"),
		s.mutation("alert_ledger", "DELETE", "kind IN ('alert', 'delivery') AND project_id = {project:String} AND "+
			"has(arrayMap(text -> JSONExtractString(text), extractAll(body, '\"(?:[^\"\\\\\\\\]|\\\\\\\\.)*\"')), {id:String})"))
	if len(groups) > 0 {
		// A rollup cannot forget one execution. So its groups' rows are deleted, and their other findings written again.
		p.statements = append(p.statements, s.deletions(itsGroups, "group_scopes", "group_summaries", "count_slices", "group_counts", "share_counts")...)
		p.statements = append(p.statements, s.mutation("period_counts", "DELETE", "kind = 'group' AND name IN {groups:Array(String)}"),
			"INSERT INTO finding_rows SELECT * FROM finding_rows FINAL WHERE "+itsGroups)
		p.statements = append(append(p.statements, s.recountTools()...), recountHours(this))
		p.groups, p.kept = itsGroups, "NOT "+this
	}
	p.last = s.deletions(this, "execution_findings", "trail_executions", "execution_spans")
	return p, nil
}

// Purge removes what was found, and returns when no query can read it. The tables that it was found in are done last,
// so a purge that was interrupted can be found and run again.
func (s *Store) Purge(ctx context.Context, p *Purge) error {
	if err := s.runPurge(ctx, p, p.statements); err != nil {
		return err
	}
	if p.groups != "" {
		counts, err := s.Counts(ctx)
		if err != nil {
			return err
		}
		complete, _, err := s.ArrivalsComplete(ctx)
		if err != nil {
			return err
		}
		if err := s.countAfresh(ctx, counts, uint64(complete.UnixMilli()), p.groups, p.kept, p.params); err != nil {
			return err
		}
	}
	return s.runPurge(ctx, p, p.last)
}

// recountHours marks the hours of some findings as written to, so that their counts are no longer used.
func recountHours(findings string) string {
	return `INSERT INTO finding_hours (hour, first_ingested_at, ingested_at)
		SELECT toDateTime(arrayJoin(range(toUInt64(toStartOfHour(first)), toUInt64(toDateTime(last)) + 1, 3600)), 'UTC') AS hour, now64(3), now64(3)
		FROM (SELECT min(timestamp) AS first, max(last_timestamp) AS last FROM execution_findings WHERE ` + findings + ` GROUP BY execution_key, finding_key)
		GROUP BY hour`
}

func (s *Store) runPurge(ctx context.Context, p *Purge, statements []string) error {
	for _, statement := range statements {
		targets := [][]string{s.options.Addr}
		if strings.HasPrefix(statement, "ALTER") {
			targets = s.ddlTargets()
		}
		for _, hosts := range targets {
			if err := s.execOn(ctx, s.layout.database, hosts, p.params, statement); err != nil {
				return err
			}
		}
	}
	return nil
}

// mutation rewrites the table's files, where a lightweight DELETE would only hide the rows.
func (s *Store) mutation(table, action, condition string) string {
	return fmt.Sprintf("ALTER TABLE %s %s %s\nWHERE %s SETTINGS mutations_sync = 2, allow_nondeterministic_mutations = 1",
		s.layout.local(table), s.layout.onCluster(), action, condition)
}

func (s *Store) deletions(condition string, tables ...string) (statements []string) {
	for _, table := range tables {
		statements = append(statements, s.mutation(table, "DELETE", condition))
	}
	return statements
}

// recountTools counts the purged patterns again from the findings that remain.
func (s *Store) recountTools() []string {
	const patterns = "project_id = {project:String} AND pattern_id IN {patterns:Array(String)}"
	return []string{s.mutation("tool_totals", "DELETE", patterns), `INSERT INTO tool_totals
			(project_id, pattern_id, agent, tool_name, executions, first_seen, last_seen, ingested_at)
		SELECT project_id, pattern_id, agent, tool_name, uniqCombined64State(execution_key),
			min(timestamp), max(timestamp), max(ingested_at)
		FROM finding_rows WHERE ` + patterns + ` GROUP BY project_id, pattern_id, agent, tool_name`}
}
