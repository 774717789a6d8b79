package store

import "strings"

// ClickHouse plans a query twice if it names a view, so the pages read triage with the subqueries below. Their columns
// have names that no table of findings has.

func decided(field string) string { return "substring(fields['" + field + "'], 25)" }

func decidedTime(field string) string {
	return "fromUnixTimestamp64Nano(toInt64OrZero(" + decided(field) + "), 'UTC') AS " + field
}

// An empty decision is open. seen_severity and seen_until say how far a group or execution had come when it was made.
var decisionColumns = decided("status") + " AS decision, " + decided("assignee") + " AS assignee, toUInt8OrZero(" + decided("seen_severity") + ") AS seen_severity"

// groupDecisions has a row for each group that somebody has triaged. reopened says that a finding has first arrived
// since the decision. The alert evaluator sets it by naming the decision's time, so it ends with the next one.
func groupDecisions(prefix string, more ...string) string {
	return "SELECT " + strings.Join(append([]string{
		"toFixedString(substring(id, 1, 32), 32) AS triaged_id", decisionColumns, decidedTime("seen_until"),
		"fromUnixTimestamp64Milli(toInt64OrNull(" + decided("muted_until") + "), 'UTC') AS mute_end",
		decided("reopened") + " != '' AND " + decided("reopened") + " = " + decided("decided_at") + " AS reopened",
	}, more...), ", ") + " FROM " + prefix + "decisions FINAL WHERE kind = 'group'"
}

func (l layout) groupTriageView() string {
	return groupDecisions(l.table(""), "triaged_id AS group_id, project_id, decision AS status, mute_end AS muted_until",
		decidedTime("decided_at"), decidedTime("updated_at"))
}

func executionDecisions(prefix string) string {
	return "SELECT project_id AS triaged_project, id AS triaged_id, " + decisionColumns + " FROM " + prefix + "decisions FINAL WHERE kind = 'execution'"
}
