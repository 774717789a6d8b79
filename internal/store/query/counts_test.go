package query_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"picket/internal/store"
	"picket/internal/store/query"
	"picket/internal/testkit/storetest"
	"picket/rules"
	"picket/sink"
)

// model is what a store should hold: the winning copy of each finding, and the allowlist.
type model struct {
	findings map[string]sink.Finding
	entries  []store.AllowlistEntry
}

func (m *model) write(t *testing.T, db *store.Store, findings ...sink.Finding) {
	storetest.Write(t, db, findings...)
	for _, f := range findings {
		if old, known := m.findings[f.FindingID]; !known || cmp.Or(cmp.Compare(f.Severity, old.Severity), old.Timestamp.Compare(f.Timestamp)) > 0 {
			m.findings[f.FindingID] = f
		}
	}
}

// tally counts the findings that pass, and their executions.
func (m *model) tally(passes func(*sink.Finding) bool) [2]uint64 {
	findings, executions := uint64(0), map[uint64]bool{}
	for _, f := range m.findings {
		if passes(&f) {
			findings, executions[sink.ExecutionKey(f.ProjectID, f.ExecutionID)] = findings+1, true
		}
	}
	return [2]uint64{findings, uint64(len(executions))}
}

// check compares every count that the store gives for a span with the model's.
func (m *model) check(t *testing.T, when string, r *query.Reader, span query.Span) {
	t.Helper()
	when = fmt.Sprintf("%s, from %s to %s: ", when, span.Since, span.Until)
	ctx, covered := t.Context(), store.CoveredBy(m.entries)
	within := func(f *sink.Finding, since, until time.Time) bool {
		return !f.Timestamp.Before(since) && (until.IsZero() || f.Timestamp.Before(until))
	}
	shown := func(f *sink.Finding) bool { return within(f, span.Since, span.Until) && !covered(f) }
	checkSeries := func(what string, series query.Series, passes func(*sink.Finding) bool) {
		for _, p := range series.Points {
			end := p.Time.Add(time.Duration(series.StepSeconds) * time.Second)
			inStep := func(f *sink.Finding) bool { return passes(f) && within(f, p.Time, end) }
			expect(t, fmt.Sprint(when, what, " at ", p.Time), [2]uint64{p.Findings, p.Executions}, m.tally(inStep))
			expect(t, fmt.Sprint(when, what, ", high, at ", p.Time), p.BySeverity[2], m.tally(func(f *sink.Finding) bool { return inStep(f) && f.Severity == rules.High })[0])
		}
	}
	o, err := r.Overview(ctx, nil, span)
	must(t, err)
	expect(t, when+"findings", o.Findings, m.tally(shown)[0])
	checkSeries("overview", o.Series, shown)
	for _, top := range slices.Concat(o.TopPatterns, o.TopAgents) {
		expect(t, when+top.Name, [2]uint64{top.Findings, top.Executions},
			m.tally(func(f *sink.Finding) bool { return shown(f) && (f.PatternID == top.Name || f.Agent == top.Name) }))
	}

	filter := query.GroupFilter{Span: span, Sort: query.ByFindings}
	listed := groups(t, r, nil, filter, 100)
	totals, err := r.Totals(ctx, nil, filter)
	must(t, err)
	expect(t, when+"groups and totals", [3]uint64{uint64(len(listed)), totals.Groups, totals.Findings}, [3]uint64{o.Groups, o.Groups, o.Findings})
	filter.MinSeverity = rules.Medium
	must(t, r.CountInRange(ctx, nil, filter, listed))
	for _, g := range listed {
		its := func(f *sink.Finding) bool { return f.GroupID == g.GroupID }
		expect(t, when+g.Signature, [2]uint64{g.Findings, g.Executions}, m.tally(its))
		expect(t, when+g.Signature+" in range", [2]uint64{*g.FindingsInRange, *g.ExecutionsInRange},
			m.tally(func(f *sink.Finding) bool { return its(f) && shown(f) && f.Severity >= rules.Medium }))
	}

	id := listed[0].GroupID
	alone, err := r.Group(ctx, nil, id)
	must(t, err)
	expect(t, when+"the largest group, read alone", [2]uint64{alone.Findings, alone.Executions}, [2]uint64{listed[0].Findings, listed[0].Executions})
	inSpan := func(f *sink.Finding) bool { return f.GroupID == id && within(f, span.Since, span.Until) }
	series, err := r.Series(ctx, nil, id, span, 0)
	must(t, err)
	checkSeries("the largest group", series, inSpan)
	shares, err := r.Breakdown(ctx, nil, id)
	must(t, err)
	for _, s := range shares {
		expect(t, when+s.Agent+s.ToolName, [2]uint64{s.Findings, s.Executions},
			m.tally(func(f *sink.Finding) bool { return f.GroupID == id && f.Agent == s.Agent && f.ToolName == s.ToolName }))
	}
	want := slices.DeleteFunc(slices.Collect(maps.Values(m.findings)), func(f sink.Finding) bool { return !inSpan(&f) })
	slices.SortFunc(want, func(a, b sink.Finding) int { return b.Timestamp.Compare(a.Timestamp) })
	got := walk(t, 1+len(want)/2, func(p query.Paging) (query.Page[sink.Finding], error) {
		return r.Findings(ctx, nil, id, query.FindingFilter{Span: span, Paging: p})
	})
	name := func(f sink.Finding) any { return f.FindingID }
	expect(t, when+"its findings", each(got, name), each(want, name))
}

// Two replicas write, replay, recount and are interrupted. After each step every figure is that of the model.
func TestCountsAreExactWhateverHasBeenCounted(t *testing.T) {
	defer query.SetLargeGroup(1)()
	cfg, ctx, random := storetest.Config(t), t.Context(), rand.New(rand.NewPCG(1, 2))
	db, other := storetest.Open(t, cfg), storetest.Open(t, cfg)
	m, r := &model{findings: map[string]sink.Finding{}}, query.New(other)
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	const month = 30 * 24 * time.Hour
	var all []sink.Finding
	add := func(count int) {
		for range count {
			f := storetest.Finding(pick("a", "b"), pick("p", "q"), pick("x", "x", "y"), fmt.Sprint("run", random.IntN(40)), fmt.Sprint(len(all)))
			f.Agent, f.ToolName, f.Severity = pick("coder", "ops"), pick("bash", "sql"), rules.Severity(1+random.IntN(3))
			f.Timestamp = noon.Add(time.Duration(random.Int64N(int64(month))))
			all = append(all, f)
		}
		m.write(t, db, all[len(all)-count:]...)
	}
	check := func(when string) {
		t.Helper()
		// Each length of span has its own step, and so uses other periods.
		length := []time.Duration{month, 7 * 24 * time.Hour, 3 * 24 * time.Hour}[random.IntN(3)]
		since := noon.Add(time.Duration(random.Int64N(int64(month - length/2))))
		m.check(t, when, r, query.Span{Since: since, Until: since.Add(length)})
	}
	recountTogether := func() {
		storetest.AwaitInserts(t, db)
		var both sync.WaitGroup
		for _, replica := range []*store.Store{db, other} {
			both.Go(func() {
				if err := replica.Recount(ctx); err != nil {
					t.Error(err)
				}
			})
		}
		both.Wait()
	}

	add(600)
	check("before any count")
	recountTogether()
	expect(t, "findings in the stored counts", storetest.Rows(t, db, `
		SELECT sum(findings) FROM period_counts FINAL WHERE kind = 'total' GROUP BY width UNION ALL SELECT sum(findings) FROM group_counts FINAL`),
		"(600) (600) (600) (600) (600) (600)")
	check("counted")

	add(20)
	m.write(t, other, all[:30]...)
	m.entries = append(m.entries, store.AllowlistEntry{ProjectID: "a", PatternID: "p", ToolName: "sql"})
	allow(t, db, "1", m.entries[0], nil, false)
	check("after late findings, a replay and an allowlist entry")

	// A recount is killed after its counts, and before it could say how far they go.
	for _, table := range []string{"count_progress", "counted_periods"} {
		must(t, db.Exec(ctx, "ALTER TABLE "+table+" ADD CONSTRAINT killed CHECK false", nil))
		storetest.AwaitInserts(t, db)
		expect(t, "the recount fails", db.Recount(ctx) != nil, true)
		must(t, db.Exec(ctx, "ALTER TABLE "+table+" DROP CONSTRAINT killed", nil))
		add(10)
	}
	check("after half a recount")
	add(1001)
	m.write(t, other, all[30:60]...)
	check("after more findings than a query can name")

	moved := slices.Clone(all[100:160])
	for i := range moved {
		moved[i].Timestamp = noon.Add(time.Duration(random.Int64N(int64(month))))
		moved[i].Severity = rules.Severity(1 + random.IntN(3))
	}
	m.write(t, other, moved...)
	recountTogether()
	m.check(t, "after copies with other times and severities", r, query.Span{})

	m.entries = nil
	allow(t, db, "1", store.AllowlistEntry{ProjectID: "a"}, nil, true)
	check("after the entry is removed")
	must(t, db.Recount(ctx))
	purge, err := db.FindExecution(ctx, "a", "run7")
	must(t, err)
	must(t, db.Purge(ctx, purge))
	maps.DeleteFunc(m.findings, func(_ string, f sink.Finding) bool { return f.ProjectID == "a" && f.ExecutionID == "run7" })
	check("after a purge")
	must(t, db.Recount(ctx))
	m.check(t, "counted again", r, query.Span{})
}

func TestABusyDayIsChartedInHours(t *testing.T) {
	db := storetest.New(t)
	storetest.Write(t, db, finding("a", "p", "s", 1), finding("a", "p", "s", 20), finding("a", "p", "s", 70))
	must(t, db.Recount(t.Context()))
	for _, c := range []struct {
		busy   uint64
		length time.Duration
		want   string
	}{{3, 24 * time.Hour, "[900 3 1]"}, {2, 24 * time.Hour, "[3600 3 2]"}, {1, time.Hour, "[60 2 0]"}} {
		restore := query.SetBusySpan(c.busy)
		o, err := query.New(db).Overview(t.Context(), nil, query.Span{Since: noon, Until: noon.Add(c.length)})
		restore()
		must(t, err)
		expect(t, fmt.Sprint("step, findings and first bar of ", c), fmt.Sprint([]any{o.Series.StepSeconds, o.Findings, o.Series.Points[0].Findings}), c.want)
	}
}

func TestDaemonKeepsCounting(t *testing.T) {
	db := storetest.New(t)
	storetest.Write(t, db, finding("a", "p", "s", 0), finding("a", "p", "s", 1))
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { db.KeepCounted(ctx) })
	for storetest.Rows(t, db, "SELECT max(findings) FROM group_counts") != "(2)" {
		must(t, ctx.Err())
		time.Sleep(20 * time.Millisecond)
	}
}

func TestTrafficOfAnySpan(t *testing.T) {
	db, random := storetest.New(t), rand.New(rand.NewPCG(1, 2))
	batch := &sink.Batch{}
	minute := func() time.Time { return noon.Add(time.Duration(random.IntN(20*24*60)) * time.Minute) }
	for i := range uint64(2000) {
		batch.Activity = append(batch.Activity, sink.Activity{ProjectID: []string{"a", "a", "b"}[i%3], Agent: "coder", Minute: minute(), Executions: []uint64{i}, NoContent: []uint64{i}[:i%2]})
	}
	must(t, db.Sink().Write(t.Context(), batch))
	for i := range 6 {
		// The ends fall on minutes that have traffic.
		ends := []time.Time{batch.Activity[2*i].Minute, batch.Activity[2*i+1].Minute}
		slices.SortFunc(ends, time.Time.Compare)
		span := query.Span{Since: ends[0].Add(time.Second), Until: ends[1].Add(time.Duration(i % 2))}
		var want [2]uint64
		scope := []query.Scope{nil, nil, {"a"}}[i%3]
		for _, a := range batch.Activity {
			if !a.Minute.Before(ends[0]) && a.Minute.Before(span.Until) && (scope == nil || a.ProjectID == "a") {
				want[0], want[1] = want[0]+1, want[1]+uint64(len(a.NoContent))
			}
		}
		o, err := query.New(db).Overview(t.Context(), scope, span)
		must(t, err)
		expect(t, fmt.Sprint(span), [2]uint64{o.Executions, o.NoContent}, want)
		for _, blind := range o.NoContentBy {
			expect(t, "a named project and agent", blind.ProjectID != "" && blind.Agent == "coder", true)
			want[1] -= blind.ToolCalls
		}
		expect(t, "calls without content that no agent has", want[1], 0)
	}
}

// A read skips the parts that were written before an execution's first finding arrived, and no others.
func TestAnOldExecutionThatGoesOnIsCountedOnce(t *testing.T) {
	db := storetest.New(t)
	must(t, db.Exec(t.Context(), "SYSTEM STOP MERGES execution_findings", nil))
	of := func(execution, event string) sink.Finding { return storetest.Finding("a", "p", "s", execution, event) }
	counts := func() string {
		g := groups(t, query.New(db), nil, query.GroupFilter{}, 10)[0]
		return fmt.Sprint(g.Findings, " in ", g.Executions)
	}
	for _, step := range []struct {
		findings []sink.Finding
		want     string
	}{
		{[]sink.Finding{of("old", "1")}, "1 in 1"},
		{[]sink.Finding{of("old", "2"), of("young", "1")}, "3 in 2"},
		{[]sink.Finding{of("old", "1"), of("young", "2")}, "4 in 2"},
		{[]sink.Finding{of("new", "1")}, "5 in 3"},
	} {
		storetest.Write(t, db, step.findings...)
		expect(t, "before the recount", counts(), step.want)
		storetest.AwaitInserts(t, db)
		must(t, db.Recount(t.Context()))
		expect(t, "after the recount", counts(), step.want)
	}
}
