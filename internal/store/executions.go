package store

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"picket/rules"
	"picket/sink"
	"picket/telemetry"
)

// Risk is computed in Go for scans and in SQL for the store. TestRiskFormsAgree holds the two equal.

// riskBases is the risk that one finding of each severity starts from: if its call failed or was denied, and if not.
var riskBases = [...][2]int{rules.Low: {10, 10}, rules.Medium: {20, 30}, rules.High: {45, 55}, rules.Critical: {70, 85}}

// Risk ranks an execution from 0 to 100. It is the highest base among its findings, plus 1, 2 or 3 for each detector
// whose worst finding is medium, high or critical. Chains count as a fifth detector. Allowlisted findings do not count.
func Risk(findings []sink.Finding) int {
	risk, worst := 0, map[string]rules.Severity{}
	for i := range findings {
		f := &findings[i]
		if f.Allowlisted {
			continue
		}
		base, kind := riskBases[f.Severity][1], f.Detector
		// Text that a failed call returned was read all the same.
		if f.Outcome >= telemetry.Failed && f.Use != "read" {
			base = riskBases[f.Severity][0]
		}
		if len(f.Steps) > 0 || strings.HasPrefix(f.PatternID, "chain_") {
			kind = "chain"
		}
		risk, worst[kind] = max(risk, base), max(worst[kind], f.Severity)
	}
	for _, severity := range worst {
		risk += max(int(severity)-1, 0)
	}
	return risk
}

// Outcome is an SQL expression for the outcome of the finding f, also if its result came in another record.
// It needs JoinOutcomes.
const Outcome = "greatest(f.outcome, o.ended)"

// JoinOutcomes follows the table f. executions lists the execution keys that f may have.
func JoinOutcomes(executions string) string {
	return ` GLOBAL LEFT JOIN (
		SELECT execution_key, call_key, max(outcome) AS ended FROM call_outcomes
		WHERE outcome IN (1, 2, 3) AND execution_key IN (` + executions + `) GROUP BY execution_key, call_key
	) AS o USING (execution_key, call_key) `
}

// OutcomeAmong is Outcome without a join, where f may be any of many findings. calls is a query of their execution_key
// and call_key.
func OutcomeAmong(calls string) string { return outcomeAmong("", calls) }

// outcomeAmong takes the prefix of table names, which a view needs.
func outcomeAmong(prefix, calls string) string {
	return `greatest(f.outcome, arrayLast(ended -> (ended, f.execution_key, f.call_key) GLOBAL IN (
		SELECT o.outcome, o.execution_key, o.call_key FROM ` + prefix + `call_outcomes AS o
		WHERE o.outcome IN (1, 2, 3) AND (o.execution_key, o.call_key) GLOBAL IN (` + calls + `)), [1, 2, 3]))`
}

// ExecutionQuery builds the SQL that sums up executions. It gives a row for each, with the columns execution_key,
// project_id, execution_id, agent, labels, top_severity, risk, status, assignee, findings, calls, first_seen,
// last_seen and ranked_at, which orders executions of equal risk.
type ExecutionQuery struct {
	// Where is a condition on execution_key and project_id.
	Where string
	// Few, if set, is a cheaper condition on execution_key alone, which few executions pass besides those of Where.
	Few string
	// Detail says how much is read.
	Detail Detail

	prefix string
}

// Detail trades the columns that are right against the rows that are read.
type Detail int

const (
	// NotableOnly has the executions with a medium or worse finding. Their severity, risk, status and ranked_at are right.
	NotableOnly Detail = iota
	// Ranking has every execution, and their times too. It does not count calls.
	Ranking
	// Exact has every column right. It reads each call, so it suits few executions.
	Exact
)

// kindBits has three bits for each detector, of which a finding sets one for each step above low.
const kindBits = `bitShiftLeft(toUInt16([0, 1, 3, 7][counted]),
	if(chain, 0, 3 * indexOf(['sandbox_escape', 'harmful_action', 'prompt_injection', 'data_leakage'], detector)))`

// Severities and outcomes are listed, since the primary key then finds an execution directly.
const executionFindings = `
	SELECT execution_key, project_id, execution_id, agent, labels, finding_key, 0 AS is_call, timestamp AS first, timestamp AS last,
		if($covered, 0, severity) AS counted,
		if(use != 'read' AND (outcome >= 2 OR (execution_key, call_key) GLOBAL IN (
			SELECT execution_key, call_key FROM $db.call_outcomes WHERE outcome IN (2, 3) AND $notable)), $stopped, $done)[counted] AS base,
		` + kindBits + ` AS kinds
	FROM $db.execution_findings WHERE severity IN $severities AND ($where)`

var executionCalls = map[Detail]string{
	Ranking: `UNION ALL
		SELECT execution_key, project_id, execution_id, agent, map(), toFixedString('', 16), 0, first_seen, last_seen, 0, 0, 0
		FROM $db.trail_executions WHERE $where`,
	// A call keeps the time of its earliest copy, so that a replay moves nothing.
	Exact: `UNION ALL
		SELECT execution_key, project_id, execution_id, max(agent), JSONExtract(max(labels), 'Map(String, String)'),
			toFixedString('', 16), 1, min((result_only, timestamp)).2 AS at, at, 0, 0, 0
		FROM $db.trail WHERE (day, execution_key) GLOBAL IN (SELECT day, execution_key FROM $db.trail_executions WHERE $where)
		GROUP BY execution_key, project_id, execution_id, call_key`,
}

const executionTotals = `
	SELECT execution_key, e.project_id AS project_id, e.execution_id AS execution_id, agent, labels, top_severity, risk,
		multiIf(decision = '', 'open', decision IN ('resolved', 'false_positive') AND top_severity > seen_severity, 'regressed', decision) AS status,
		assignee, findings, calls, first_seen, last_seen, if(top_severity >= 2, last_notable, last_seen) AS ranked_at
	FROM (
		SELECT execution_key, $names, max(r.agent) AS agent, maxMap(r.labels) AS labels, max(counted) AS top_severity,
			toUInt8(max(base) + bitCount(groupBitOr(kinds))) AS risk, uniqExactIf(finding_key, counted > 0) AS findings,
			countIf(is_call) AS calls, min(first) AS first_seen, max(last) AS last_seen, maxIf(last, counted >= 2) AS last_notable
		FROM ($rows) AS r GROUP BY $keys HAVING top_severity >= $floor
	) AS e
	GLOBAL LEFT JOIN ($decisions) AS t ON triaged_project = e.project_id AND triaged_id = e.execution_id`

// SQL returns the query.
func (q ExecutionQuery) SQL() string {
	floor, severities, names, keys := "0", "(1, 2, 3, 4)", "any(r.project_id) AS project_id, any(r.execution_id) AS execution_id", "execution_key"
	switch q.Detail {
	case NotableOnly:
		floor, severities = "2", "(2, 3, 4)"
	case Exact:
		// Grouping by the names is slower, but lets a condition on them reach the tables.
		names, keys = "project_id, execution_id", "execution_key, project_id, execution_id"
	}
	notable := cmp.Or(q.Few, "execution_key GLOBAL IN (SELECT execution_key FROM "+q.prefix+"execution_findings WHERE severity IN (2, 3, 4) AND ("+q.Where+"))")
	return strings.NewReplacer("$db.", q.prefix, "$where", q.Where, "$notable", notable, "$floor", floor, "$severities", severities, "$names", names, "$keys", keys,
		"$decisions", executionDecisions(q.prefix), "$covered", AllowlistedBy(q.prefix+"active_allowlist"), "$stopped", bases(0), "$done", bases(1),
	).Replace(strings.Replace(executionTotals, "$rows", executionFindings+"\n"+executionCalls[q.Detail], 1))
}

// bases is one column of riskBases as an SQL array.
func bases(i int) string {
	return fmt.Sprintf("[%d, %d, %d, %d]", riskBases[1][i], riskBases[2][i], riskBases[3][i], riskBases[4][i])
}

// riskBounds is a query of the columns of risk_bounds. Outcomes and the allowlist can only lower a rank, so it leaves them out.
func riskBounds(where string) string {
	return `WITH severity AS counted
		SELECT toUInt8(max(` + bases(1) + `[counted]) + bitCount(groupBitOr(` + kindBits + `))) AS risk, max(timestamp) AS ranked_at,
			execution_key, project_id, max(ingested_at) AS written_at
		FROM execution_findings WHERE severity IN (2, 3, 4) AND ` + where + " GROUP BY execution_key, project_id"
}

func (s *Store) boundRisks(ctx context.Context, written string) error {
	return s.Exec(ctx, "INSERT INTO risk_bounds "+riskBounds(written)+spill, nil)
}

// RiskBounds returns a query of risk, ranked_at and execution_key for the executions that may rank highest, in order.
// No other with a medium or worse finding ranks above its last row. projects is a condition on project_id.
// keys is one on execution_key, or empty. Executions that were written to since the last count need not pass it.
func (c Counts) RiskBounds(projects, keys string, limit int) string {
	highest := fmt.Sprint(" ORDER BY risk DESC, ranked_at DESC, execution_key DESC LIMIT ", limit)
	const columns = "SELECT risk, ranked_at, execution_key FROM "
	stored := columns + "risk_bounds WHERE " + all(projects, keys) + highest
	if c.pending == 0 {
		return stored
	}
	return columns + "((" + stored + ") UNION ALL " + columns + "(" + riskBounds(c.writtenExecutions(join("severity IN (2, 3, 4)", projects))) + "))" + highest
}
