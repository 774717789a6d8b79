package query

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"picket/internal/store"
	"picket/sink"
	"picket/telemetry"
)

// A page of findings is read in two steps: its keys, from narrow columns, and then the whole of only those rows.

// findingRef is where a finding is stored, and where it falls in a list. It is also the cursor of such a list.
type findingRef struct {
	Group     string `json:"g"`
	Execution uint64 `json:"e"`
	Finding   string `json:"f"`
	Time      int64  `json:"t"`
	Sequence  int64  `json:"s"`
}

const (
	refColumns = "group_id, execution_key, lower(hex(finding_key))"
	nanos      = "toUnixTimestamp64Nano(timestamp)"
)

func refFields(p *findingRef) []any {
	return []any{&p.Group, &p.Execution, &p.Finding, &p.Time, &p.Sequence}
}

func (s *statement) findingKey(p *findingRef) string { return "unhex(" + s.text(p.Finding) + ")" }

// largeGroup is the number of findings from which sorting them all takes longer than a few more queries.
var largeGroup uint64 = 100_000

// Findings returns a page of a group's findings, newest first.
func (r *Reader) Findings(ctx context.Context, scope Scope, groupID string, f FindingFilter) (Page[sink.Finding], error) {
	group, err := r.Locate(ctx, scope, groupID)
	if err != nil {
		return Page[sink.Finding]{}, err
	}
	limit, from, err := openPage[findingRef](f.Paging, "findings")
	if err != nil {
		return Page[sink.Finding]{}, err
	}
	s := newStatement()
	chosen := join(s.group(nil, groupID), s.matching(s.group(nil, groupID), f), s.allowlistedRows(f.Allowlisted))
	newest := group.LastSeen
	if from != nil {
		chosen = join(chosen, "("+nanos+", finding_key) < ("+s.bind("Int64", from.Time)+", "+s.findingKey(from)+")")
		newest = time.Unix(0, from.Time)
	}
	if !f.Until.IsZero() && f.Until.Before(newest) {
		newest = f.Until
	}
	read := func(table string, conditions ...string) ([]findingRef, error) {
		return collect(ctx, r, s, "SELECT "+refColumns+", "+nanos+", toInt64(0) FROM "+table+" AS f FINAL"+where(chosen, join(conditions...))+
			"ORDER BY timestamp DESC, finding_key DESC LIMIT "+fmt.Sprint(limit+1), refFields)
	}
	// A large group is read in order of time, further back each round, until the page is full.
	var refs []findingRef
	var size uint64
	if len(f.ExecutionIDs)+len(f.Uses)+len(f.Outcomes) == 0 {
		err = r.one(ctx, s, "SELECT max(findings) FROM group_counts"+where(s.group(nil, groupID)), &size)
	}
	if err == nil && size < largeGroup {
		refs, err = read("finding_rows")
	}
	for back := time.Hour; err == nil && size >= largeGroup && len(refs) <= limit; back *= 16 {
		span := Span{newest.Add(-back), newest.Add(1)}
		if back > 365*day || !span.Since.After(group.FirstSeen) || !span.Since.After(f.Since) {
			span.Since, size = time.Time{}, 0
		}
		refs, err = read("finding_times", s.equals("project_id", group.ProjectID), s.hours(span), s.hours(f.Span), "NOT superseded")
	}
	if err != nil {
		return Page[sink.Finding]{}, err
	}
	return r.pageOf(ctx, "findings", refs, limit)
}

// FindingsOfGroups walks the findings of all groups that pass the filter, group by group, for an export.
// Each finding must pass the filter's severities, its allowlisting and its fields for findings. Order and folding do not apply.
func (r *Reader) FindingsOfGroups(ctx context.Context, scope Scope, f GroupFilter) (Page[sink.Finding], error) {
	s := newStatement()
	selection, err := r.selection(ctx, s, scope, f)
	if err != nil {
		return Page[sink.Finding]{}, err
	}
	return r.findingPage(ctx, s, "export", f.Paging, func(from *findingRef) string {
		var after string
		if from != nil {
			group := s.text(from.Group)
			after = "group_id > " + group + " OR group_id = " + group + " AND (execution_key, finding_key) > (" +
				s.bind("UInt64", from.Execution) + ", " + s.findingKey(from) + ") AND execution_key >= " + s.bind("UInt64", from.Execution)
		}
		return `SELECT ` + refColumns + `, toInt64(0), toInt64(0) FROM finding_rows AS f FINAL` +
			where("group_id GLOBAL IN (SELECT group_id FROM ("+selection+"))", s.severities(f),
				s.matching(s.identity(scope, f), f.findings()), f.shown(), after) +
			`ORDER BY group_id, execution_key, finding_key`
	})
}

// Execution returns a page of an execution's findings, by sequence and then time.
func (r *Reader) Execution(ctx context.Context, scope Scope, executionID string, paging Paging) (Page[sink.Finding], error) {
	s := newStatement()
	page, err := r.findingPage(ctx, s, "execution", paging, func(from *findingRef) string {
		var after string
		if from != nil {
			after = "HAVING (step, at, finding_key) > (" + s.bind("Int64", from.Sequence) + ", " + s.bind("Int64", from.Time) + ", " + s.findingKey(from) + ")"
		}
		// FINAL would widen what the index on execution_id has narrowed.
		return `SELECT ` + refColumns + `, argMax(` + nanos + `, precedence) AS at, argMax(sequence, precedence) AS step
			FROM finding_rows` + where("execution_id = "+s.text(executionID), s.within(scope)) + `
			GROUP BY group_id, execution_key, finding_key ` + after + ` ORDER BY step, at, finding_key`
	})
	if err == nil && len(page.Items) == 0 && paging.Cursor == "" {
		err = fmt.Errorf("execution %w: it has no findings", ErrNotFound)
	}
	return page, err
}

func (r *Reader) findingPage(ctx context.Context, s *statement, list string, paging Paging, query func(*findingRef) string) (page Page[sink.Finding], err error) {
	limit, from, err := openPage[findingRef](paging, list)
	if err != nil {
		return page, err
	}
	refs, err := collect(ctx, r, s, query(from)+fmt.Sprint(" LIMIT ", limit+1), refFields)
	if err != nil {
		return page, err
	}
	return r.pageOf(ctx, list, refs, limit)
}

// pageOf takes one ref more than the limit if the list goes on.
func (r *Reader) pageOf(ctx context.Context, list string, refs []findingRef, limit int) (page Page[sink.Finding], err error) {
	if len(refs) > limit {
		refs, page.NextCursor = refs[:limit], nextCursor(list, refs[limit-1])
	}
	page.Items, err = r.findingsAt(ctx, refs)
	return page, err
}

type findingRow struct {
	sink.Finding
	start, end uint32
	steps      string
}

// findingsAt returns the findings in the order of refs.
func (r *Reader) findingsAt(ctx context.Context, refs []findingRef) ([]sink.Finding, error) {
	findings := make([]sink.Finding, 0, len(refs))
	for some := range slices.Chunk(refs, MaxLimit) {
		rows, err := r.findingRows(ctx, some)
		if err != nil {
			return nil, err
		}
		for _, ref := range some {
			f, found := rows[ref.Finding]
			if !found {
				continue // Retention took it between the two steps.
			}
			f.FindingID, f.Signature = ref.Finding, sink.Signature(f.Detector, f.PatternID, f.Snippet)
			f.MatchStart, f.MatchEnd = int(f.start), int(f.end)
			if err := json.Unmarshal([]byte(cmp.Or(f.steps, "null")), &f.Steps); err != nil {
				return nil, fmt.Errorf("the steps of finding %s: %w", f.FindingID, err)
			}
			findings = append(findings, f.Finding)
		}
	}
	return findings, nil
}

func (r *Reader) findingRows(ctx context.Context, refs []findingRef) (map[string]findingRow, error) {
	// These are digits that ClickHouse itself returned, and too many for a parameter.
	keys := make([]string, len(refs))
	for i, p := range refs {
		keys[i] = fmt.Sprintf("(x'%x', %d, x'%s')", p.Group, p.Execution, p.Finding)
	}
	executions := keyList(refs, func(p findingRef) uint64 { return p.Execution })
	// The narrowest column rules out nearly every row that the index leaves.
	return keyed[string](ctx, r, newStatement(), `
		SELECT lower(hex(finding_key)), group_id, detector, pattern_id, snippet, severity, project_id, agent, execution_id,
			event_id, sequence, tool_name, tool_call_id, field, evidence, match_start, match_end, decoded_by, timestamp,
			time_replaced, backfill, toBool(`+store.Allowlisted+`), use, call_key, host, CAST(labels, 'Map(String, String)'), steps,
			`+store.Outcome+`, `+sourceColumns+`
		FROM (
			SELECT * FROM finding_rows PREWHERE execution_key IN (`+executions+`) AND (group_id, execution_key, finding_key) IN (`+strings.Join(keys, ", ")+`)
			ORDER BY precedence DESC, ingested_at DESC LIMIT 1 BY finding_key
		) AS f`+store.JoinOutcomes(executions),
		func(f *findingRow) []any {
			return append([]any{&f.GroupID, &f.Detector, &f.PatternID, &f.Snippet, severityField(&f.Severity), &f.ProjectID,
				&f.Agent, &f.ExecutionID, &f.EventID, &f.Sequence, &f.ToolName, &f.ToolCallID, &f.Field, &f.Evidence, &f.start,
				&f.end, &f.DecodedBy, &f.Timestamp, &f.TimeReplaced, &f.Backfill, &f.Allowlisted, &f.Use, (*uint64)(&f.CallKey),
				&f.Host, &f.Labels, &f.steps, (*uint8)(&f.Outcome)}, sourceFields(&f.Source)...)
		})
}

const sourceColumns = "source_topic, source_partition, source_offset, source_file, source_line, source_route"

func sourceFields(s *telemetry.Source) []any {
	return []any{&s.Topic, &s.Partition, &s.Offset, &s.File, &s.Line, &s.Route}
}

type rejectPosition struct {
	Time    time.Time `json:"t"`
	Project string    `json:"p"`
	ID      string    `json:"i"`
}

// Rejects returns a page of rejects, newest first.
func (r *Reader) Rejects(ctx context.Context, scope Scope, f RejectFilter) (page Page[sink.Reject], err error) {
	limit, from, err := openPage[rejectPosition](f.Paging, "rejects")
	if err != nil {
		return page, err
	}
	s := newStatement()
	var after string
	if from != nil {
		after = "(timestamp, project_id, reject_id) < (" + s.time(from.Time) + ", " + s.text(from.Project) + ", " + s.text(from.ID) + ")"
	}
	page.Items, err = collect(ctx, r, s, `
		SELECT reject_id, project_id, reason, excerpt, timestamp, key_name, `+sourceColumns+` FROM rejects FINAL`+
		where(s.within(scope), s.oneOf("project_id", f.Projects), s.overlaps("timestamp", "timestamp", f.Span), after)+`
		ORDER BY timestamp DESC, project_id DESC, reject_id DESC LIMIT `+fmt.Sprint(limit+1),
		func(r *sink.Reject) []any {
			return append([]any{&r.ID, &r.ProjectID, &r.Reason, &r.Excerpt, &r.Timestamp, &r.Key}, sourceFields(&r.Source)...)
		})
	if len(page.Items) > limit {
		last := page.Items[limit-1]
		page.Items, page.NextCursor = page.Items[:limit], nextCursor("rejects", rejectPosition{last.Timestamp, last.ProjectID, last.ID})
	}
	return page, err
}
