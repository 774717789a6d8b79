package alertdb

import (
	"context"
	"fmt"
	"time"

	"picket/internal/store"
	"picket/rules"
)

// executionSeenSQL is the key of the Seen row of an execution that has turned critical.
const executionSeenSQL = "concat('execution:', hex(execution_key))"

// findingsSQL gives each finding of execution_findings that meets a condition and may page, once.
func findingsSQL(condition string) string {
	return `(
		SELECT project_id, execution_key, group_id, detector, pattern_id, severity, agent, tool_name, any(execution_id) AS execution,
			toString(any(snippet)) AS its_snippet, CAST(any(labels), 'Map(String, String)') AS its_labels,
			min(timestamp) AS at, min(first_ingested_at) AS arrived
		FROM (SELECT * FROM execution_findings WHERE ({backfill:Bool} OR NOT backfill) AND ` + condition + ` AND ` + pageable + `)
		GROUP BY project_id, execution_key, group_id, detector, pattern_id, severity, agent, tool_name, finding_key)`
}

const findingColumns = "project_id, toString(group_id), detector, pattern_id, its_snippet, severity, agent, tool_name, at, execution, its_labels"

// findings reads a query. key is an expression for the Key of each row.
func (r Rollups[M]) findings(ctx context.Context, sql, key string, params store.Params) (all []Appearance, err error) {
	err = r.query(ctx, "SELECT "+findingColumns+", "+key+" FROM "+sql, params, func(scan store.Scan) error {
		var a Appearance
		err := scan(&a.ProjectID, &a.GroupID, &a.Detector, &a.PatternID, &a.Snippet, (*uint8)(&a.Severity), &a.Agent, &a.ToolName,
			&a.At, &a.ExecutionID, &a.Labels, &a.Key)
		a.At = a.At.UTC()
		all = append(all, a)
		return err
	})
	return all, failed("reading executions", err)
}

const (
	// critical leaves out what an analyst has called a false positive.
	critical = "severity = 4 AND NOT (" + isFalsePositive + ")"
	// A chain says most about a run, so it leads.
	leadingFirst = " ORDER BY startsWith(pattern_id, 'chain_') DESC, at, group_id LIMIT 1 BY execution_key, detector"
)

const recentlyCritical = " FROM execution_findings WHERE severity = 4 AND NOT backfill AND ingested_at >= {since:DateTime64(9)}"

// CriticalExecutions returns the executions that have no Seen row and whose critical live findings include one that
// first arrived since a time. Each comes once for each detector, with its leading finding, and Key is that of its Seen row.
// A project with over most such findings is read only from a later time, which cut gives.
func (r Rollups[M]) CriticalExecutions(ctx context.Context, since time.Time, most int) (found []Appearance, cut map[string]time.Time, err error) {
	params := store.Params{"since": since, "backfill": false}
	var written uint64
	err = r.DB.Query(ctx, fmt.Sprint("SELECT count() FROM (SELECT 1", recentlyCritical, " LIMIT ", most+1, ")"), params,
		func(scan store.Scan) error { return scan(&written) })
	if err == nil && written > uint64(most) {
		cut, err = byKey[time.Time](ctx, r.query, fmt.Sprintf(`
			SELECT project_id, fromUnixTimestamp64Milli(-groupArraySorted(%d)(-toUnixTimestamp64Milli(ingested_at))[-1], 'UTC')%s AND %s AND %s
			GROUP BY project_id HAVING count() > %[1]d`, most, recentlyCritical, critical, pageable), params)
	}
	if err != nil || written == 0 {
		return nil, nil, failed("reading arrivals", err)
	}
	recent := recentlyCritical
	for project, from := range cut {
		recent += fmt.Sprintf(" AND (project_id != x'%x' OR toUnixTimestamp64Milli(ingested_at) >= %d)", project, from.UnixMilli())
	}
	found, err = r.findings(ctx, findingsSQL(critical+" AND execution_key GLOBAL IN (SELECT execution_key"+recent+")")+`
		WHERE arrived >= {since:DateTime64(9)} AND `+executionSeenSQL+` GLOBAL NOT IN (
			SELECT key FROM alert_ledger WHERE kind = 'seen' AND key GLOBAL IN (SELECT `+executionSeenSQL+recent+"))"+leadingFirst,
		executionSeenSQL, params)
	return found, cut, err
}

// AllCriticalExecutions is CriticalExecutions for one project over all time, back-fill included.
func (r Rollups[M]) AllCriticalExecutions(ctx context.Context, project string) ([]Appearance, error) {
	return r.findings(ctx, findingsSQL(critical+" AND project_id = {project:String}")+leadingFirst, executionSeenSQL,
		store.Params{"project": project, "backfill": true})
}

// Which of a group's findings stands for an alert about it. Each is the value of which that finding has the least.
const (
	FirstArrived = "(ingested_at, timestamp, execution_id)"
	LastArrived  = "(-toUnixTimestamp64Milli(ingested_at), -toUnixTimestamp64Nano(timestamp), execution_id)"
	// FirstInTime includes back-fill, for a backtest.
	FirstInTime = "(timestamp, execution_id)"
)

// FindingsOfGroups returns one finding of the groups for each agent, tool and severity from least up. It reads the table
// that is in order of group, so its cost does not grow with the store.
func (r Rollups[M]) FindingsOfGroups(ctx context.Context, groups []string, least rules.Severity, which string) (all []Appearance, err error) {
	for _, batch := range Batches(groups, func(id string) int { return len(id) }) {
		found, err := r.findings(ctx, `(
			SELECT project_id, group_id, detector, pattern_id, severity, agent, tool_name,
				(argMin((snippet, timestamp, execution_id, CAST(labels, 'Map(String, String)')), `+which+`) AS chosen).1 AS its_snippet,
				chosen.2 AS at, chosen.3 AS execution, chosen.4 AS its_labels
			FROM finding_rows
			WHERE group_id IN {groups:Array(String)} AND severity >= {least:UInt8} AND ({backfill:Bool} OR NOT backfill) AND `+pageable+`
			GROUP BY project_id, group_id, detector, pattern_id, severity, agent, tool_name)`, "''",
			store.Params{"groups": batch, "least": uint8(least), "backfill": which == FirstInTime})
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}
