package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Cover is the periods and the single hours that together make up a span.
type Cover struct {
	since, until time.Time
	step         int64
	// starts holds the counted periods of each width. hours and all are ranges of hours, both ends included: those
	// that are read from findings, and those that are for the stale projects.
	starts     map[int64][]int64
	hours, all [][2]int64
	stale      []string
}

// Cover chooses the widest periods that lie within the steps of a series, in seconds. Zero is one step for all.
func (p *Periods) Cover(step int64) Cover {
	return p.cover(step, p.hours, func(width int64) bool { return step%width == 0 })
}

func (p *Periods) cover(step int64, hours []int64, usable func(width int64) bool) Cover {
	c := Cover{since: p.since, until: p.until, step: step, starts: map[int64][]int64{}}
	_, to := p.seconds()
	// A range may pass over hours without findings, but not over one that is left out.
	extend := func(ranges [][2]int64, start int64) [][2]int64 {
		if i, _ := slices.BinarySearch(p.hours, start); len(ranges) > 0 && ranges[len(ranges)-1][1] == p.hours[i-1] {
			ranges[len(ranges)-1][1] = start
			return ranges
		}
		return append(ranges, [2]int64{start, start})
	}
	var covered int64
	stale := map[string]bool{}
	for _, at := range hours {
		if c.all = extend(c.all, at); at < covered {
			continue
		}
		i := slices.IndexFunc(periodWidths, func(width int64) bool {
			start := at - at%width
			return usable(width) && !time.Unix(start, 0).Before(p.since) && start+width <= to && p.states[period{width, start}].counted()
		})
		if i < 0 {
			c.hours = extend(c.hours, at)
			continue
		}
		width := periodWidths[i]
		start := at - at%width
		c.starts[width], covered = append(c.starts[width], start), start+width
		for _, project := range p.states[period{width, start}].stale {
			stale[project] = true
		}
	}
	c.stale = slices.Sorted(maps.Keys(stale))
	return c
}

// The kinds of count. Each but Total has a row for every name.
const (
	Total     = "total"
	ByPattern = "pattern"
	ByAgent   = "agent"
	ByGroup   = "group"
)

// allProjects starts the kind of a row that adds up those of every project. It has fewer sets to merge.
const allProjects = "all "

var nameColumns = map[string]string{Total: "''", ByPattern: "pattern_id", ByAgent: "agent", ByGroup: "group_id"}

// CountQuery asks for the counts of some kinds.
type CountQuery struct {
	Kinds []string
	// Columns lists some of countColumns, with commas. Each costs time to plan, whether or not it is used.
	Columns string
	// Projects is a condition on project_id, and Names a list for IN, which goes with one kind. Either may be empty.
	Projects, Names string
	// WholeSteps gives the executions of a period that is a whole step as a number, and leaves its set empty.
	WholeSteps bool
}

const (
	executionSet = "'AggregateFunction(uniqCombined64, UInt64)'"
	noExecutions = "defaultValueOfTypeName(" + executionSet + ")"
)

// countColumn says how a column is read from the period p, from such a period that is a whole step, and from the
// findings f. An empty expression is like the one before it, or else the stored column.
type countColumn struct {
	stored, wholeStep, found string
	isKey                    bool
}

// countColumns are those of period_counts. at stands for width and start, and is a time in the row's step. Sets are
// states, and execution_count is what they leave out.
var countColumns = map[string]countColumn{
	"kind":            {stored: "substringIndex(toString(p.kind), ' ', -1)", found: "$kind", isKey: true},
	"name":            {found: "$name", isKey: true},
	"project_id":      {found: "f.project_id", isKey: true},
	"at":              {stored: "start", found: "$at", isKey: true},
	"severity":        {found: "if($kind = 'group', f.severity, 0)", isKey: true},
	"findings":        {found: "countIf(NOT hidden)"},
	"hidden_findings": {found: "countIf(hidden)"},
	"severities":      {found: "countResample(1, 9, 1)(f.severity + 4 * hidden)"},
	"execution_count": {stored: "toUInt64(0)", wholeStep: "p.execution_count", found: "toUInt64(0)"},
	"executions": {
		stored: "CAST(p.executions, " + executionSet + ")", wholeStep: noExecutions, found: "uniqCombined64StateIf(execution_key, NOT hidden)",
	},
	"hidden_executions": {
		stored: "CAST(p.hidden_executions, " + executionSet + ")", wholeStep: noExecutions,
		found: "uniqCombined64StateIf(execution_key, hidden AND $kind = 'group')",
	},
	"groups":        {found: "groupUniqArrayIf(" + GroupHash + ", NOT hidden AND $kind = 'total')"},
	"hidden_groups": {found: "groupUniqArrayIf(" + GroupHash + ", hidden AND $kind = 'total')"},
}

// allCountColumns is in the table's order.
const allCountColumns = "kind, name, project_id, at, severity, findings, hidden_findings, severities, execution_count, " +
	"executions, hidden_executions, groups, hidden_groups"

func (q CountQuery) selected(expression func(countColumn) string) string {
	var columns []string
	for name := range strings.SplitSeq(q.Columns, ", ") {
		columns = append(columns, cmp.Or(expression(countColumns[name]), "p."+name)+" AS "+name)
	}
	return "SELECT " + strings.Join(columns, ", ")
}

// SQL returns a query whose rows add up to the span.
func (c Cover) SQL(q CountQuery, params Params) string {
	var fresh string
	hours := hourRanges(c.hours)
	if len(c.stale) > 0 {
		params["stale"], fresh = c.stale, "project_id NOT IN {stale:Array(String)}"
		hours += " OR project_id IN {stale:Array(String)} AND (" + hourRanges(c.all) + ")"
	}
	var names, summed string
	if q.Projects+fresh == "" && !slices.Contains(q.Kinds, ByGroup) {
		summed = allProjects
	}
	if q.Names != "" {
		names = "name IN " + q.Names
	}
	var whole, others []string
	for _, width := range periodWidths {
		for _, start := range c.starts[width] {
			if period := fmt.Sprintf("(%d, %d)", width, start); q.WholeSteps && width == c.step {
				whole = append(whole, period)
			} else {
				others = append(others, period)
			}
		}
	}
	var parts []string
	stored := func(periods []string, expression func(countColumn) string) {
		if len(periods) > 0 {
			parts = append(parts, q.selected(expression)+" FROM period_counts AS p FINAL PREWHERE "+
				all("p.kind IN ('"+summed+strings.Join(q.Kinds, "', '"+summed)+"')", names, "(width, start) IN ["+strings.Join(periods, ", ")+"]", q.Projects, fresh)+
				" WHERE p.findings + p.hidden_findings > 0")
		}
	}
	stored(whole, func(column countColumn) string { return cmp.Or(column.wholeStep, column.stored) })
	stored(others, func(column countColumn) string { return column.stored })
	if len(parts) == 0 || len(c.hours)+len(c.stale) > 0 {
		parts = append(parts, c.fromFindings(q, hours))
	}
	return strings.Join(parts, "\nUNION ALL ")
}

// fromFindings counts the hours that no period covers.
func (c Cover) fromFindings(q CountQuery, hours string) string {
	var pairs, keys []string
	for _, kind := range q.Kinds {
		pairs = append(pairs, fmt.Sprintf("('%s', CAST(%s, 'String'))", kind, nameColumns[kind]))
	}
	with, kind, name := "WITH toUInt8("+Allowlisted+") AS hidden", "'"+q.Kinds[0]+"'", "CAST("+nameColumns[q.Kinds[0]]+", 'String')"
	if len(q.Kinds) > 1 {
		with, kind, name = with+", arrayJoin(["+strings.Join(pairs, ", ")+"]) AS pair", "pair.1", "pair.2"
	}
	var named, since, until, grouped string
	if q.Names != "" {
		named = nameColumns[q.Kinds[0]] + " IN " + q.Names
	}
	if !c.since.IsZero() {
		since = "timestamp >= toDateTime64('" + timeParam(c.since) + "', 9, 'UTC')"
	}
	if !c.until.IsZero() {
		until = "timestamp < toDateTime64('" + timeParam(c.until) + "', 9, 'UTC')"
	}
	at := "toUInt32(0)"
	if c.step > 0 {
		at = fmt.Sprintf("toUInt32(intDiv(toUnixTimestamp(timestamp), %[1]d) * %[1]d)", c.step)
	}
	for column := range strings.SplitSeq(q.Columns, ", ") {
		if countColumns[column].isKey {
			keys = append(keys, column)
		}
	}
	if len(keys) > 0 {
		grouped = " GROUP BY " + strings.Join(keys, ", ")
	}
	filled := strings.NewReplacer("$kind", kind, "$name", name, "$at", at)
	return "(" + with + " " + q.selected(func(column countColumn) string { return filled.Replace(column.found) }) +
		" FROM finding_times AS f FINAL PREWHERE " + all(hours, q.Projects) +
		" WHERE " + all("NOT superseded", since, until, named) + grouped + ")"
}

// GroupHash is how the column groups holds a group.
const GroupHash = "cityHash64(group_id)"

func hourRanges(ranges [][2]int64) string {
	conditions := make([]string, len(ranges))
	for i, r := range ranges {
		conditions[i] = fmt.Sprintf("hour BETWEEN %d AND %d", r[0], r[1])
	}
	return cmp.Or(strings.Join(conditions, " OR "), "false")
}

// all joins the conditions that are not empty.
func all(conditions ...string) string {
	return join(slices.DeleteFunc(conditions, func(c string) bool { return c == "" })...)
}

func numbers[T int64 | uint64](values []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ", ")
}
