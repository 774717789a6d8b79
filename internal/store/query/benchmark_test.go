package query_test

import (
	"cmp"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"picket/internal/app/daemon"
	"picket/internal/config"
	"picket/internal/store"
	"picket/internal/store/query"
	"picket/internal/testkit/storetest"
	"picket/internal/text/fakesecret"
	"picket/internal/web"
	"picket/rules"
)

var (
	benchFindings = flag.Int("findings", 1_000_000, "findings in the benchmark's store")
	benchGroups   = flag.Int("groups", 50_000, "groups in the benchmark's store")
	benchDir      = flag.String("data-dir", "", "keep the benchmark's store here, and fill it only once")
)

// madeUp is 30 days of findings in 5 projects, of 60 patterns, 40 agents and 3 tools, with 5 findings to a run.
// Group sizes follow Zipf's law: the largest of 50,000 groups has 6% of the findings.
const madeUp = `
	WITH if(number < {groups:UInt64}, number, toUInt64(pow({groups:UInt64} + 1, cityHash64(number) / 0x1p64) - 1)) AS g,
		intDiv(number, 5) AS run, intDiv(g, 5) % 60 AS pattern, cityHash64(run, g % 5) AS execution, concat('project', g % 5) AS project,
		concat('agent', g % 5, '-', cityHash64(run) % 8) AS who, ['bash', 'python', 'fetch'][1 + cityHash64(number, 2) % 3] AS tool,
		{end:DateTime64(9)} - toIntervalMillisecond(toInt64((1 - number / {total:UInt64}) * 30 * 86400000)) AS at`

const madeUpFindings = `
	INSERT INTO finding_rows (group_id, execution_key, finding_key, precedence, project_id, detector, pattern_id, snippet,
		severity, agent, tool_name, execution_id, event_id, tool_call_id, field, evidence, timestamp, source_topic, source_offset)` + madeUp + `
	SELECT lower(hex(sipHash128(g))), execution, sipHash128(number, 1), 1, project, 'sandbox_escape',
		concat('pattern', pattern), concat('curl https://host-', g, '.example/path'), 1 + cityHash64(pattern) % 4, who, tool,
		concat('run-', run), concat('event-', number), concat('call-', number), 'arguments.command',
		concat(repeat('some words around it ', 8), number), at, 'agent-telemetry', number
	FROM numbers({from:UInt64}, {count:UInt64})`

const madeUpTraffic = `
	INSERT INTO activity_feed (minute, project_id, agent, tool_name, execution_keys)` + madeUp + `
	SELECT toStartOfMinute(at) AS minute, project, who, tool, groupArray(execution)
	FROM numbers({from:UInt64}, {count:UInt64}) GROUP BY minute, project, who, tool`

// fill ends with a replay, triage and an allowlist.
func fill(b *testing.B, db *store.Store) {
	const chunk = 250_000
	began := time.Now()
	params := store.Params{"groups": *benchGroups, "total": *benchFindings, "end": began}
	var chunks errgroup.Group
	chunks.SetLimit(2)
	for from := 0; from < *benchFindings; from += chunk {
		params := maps.Clone(params)
		params["from"], params["count"] = from, min(chunk, *benchFindings-from)
		for _, statement := range []string{madeUpTraffic, madeUpFindings} {
			chunks.Go(func() error { return db.Exec(b.Context(), statement, params) })
		}
	}
	must(b, chunks.Wait())
	b.Logf("loaded in %s, with %s of the engine's CPU", time.Since(began).Round(time.Second), engineCPU(b, db).Round(time.Second))
	params["from"], params["count"] = *benchFindings-*benchFindings/100, *benchFindings/100
	must(b, db.Exec(b.Context(), madeUpFindings, params))
	must(b, db.Exec(b.Context(), `
		INSERT INTO triage (group_id, project_id, status, seen_severity, seen_until, updated_at)
		SELECT group_id, any(project_id), ['resolved', 'muted', 'acknowledged'][1 + cityHash64(group_id) % 3], max(severity), max(last_seen), now()
		FROM group_summaries WHERE cityHash64(group_id) % 50 = 0 GROUP BY group_id`, nil))
	for i := range 20 {
		entry := query.AllowlistEntry{ProjectID: fmt.Sprint("project", i%5), PatternID: fmt.Sprint("pattern", 3*i+1), ToolName: []string{"", "bash"}[i%2]}
		allow(b, db, fmt.Sprint(i), entry, nil, false)
	}
}

// fillUpTo goes on at the same rate for the time that has passed, so that the present hour is as busy as on a live store.
func fillUpTo(b *testing.B, db *store.Store, end time.Time) {
	const month = 30 * 24 * time.Hour
	var first time.Time
	var stored int64
	must(b, db.Query(b.Context(), "SELECT (SELECT min(first_seen) FROM group_summaries)::DateTime64(9), max(source_offset) + 1 FROM finding_rows WHERE source_topic != ''", nil,
		func(scan store.Scan) error { return scan(&first, &stored) }))
	due := int64(float64(*benchFindings) * float64(end.Sub(first)) / float64(month))
	for _, statement := range []string{madeUpTraffic, madeUpFindings} {
		must(b, db.Exec(b.Context(), statement, store.Params{
			"groups": *benchGroups, "total": *benchFindings, "end": first.Add(month), "from": stored, "count": max(due-stored, 0),
		}))
	}
}

func recount(b *testing.B, db *store.Store) {
	began, before := time.Now(), engineCPU(b, db)
	must(b, db.Recount(b.Context()))
	b.Logf("recounted in %s, with %s of the engine's CPU", time.Since(began).Round(time.Second), (engineCPU(b, db) - before).Round(time.Second))
}

// catchUp does what a daemon and the tables' settings would within ten minutes, and then adds findings that are not counted.
func catchUp(b *testing.B, db *store.Store) {
	recount(b, db)
	for _, table := range []string{"group_summaries", "group_counts", "group_scopes", "tool_totals"} {
		must(b, db.Exec(b.Context(), "OPTIMIZE TABLE "+table+" FINAL", nil))
	}
	for i := range 5 {
		storetest.Write(b, db, finding("project0", "pattern0", fmt.Sprint("new ", i), i, at(time.Now()), by("newcomer", "bash"), severity(rules.High)))
	}
	for storetest.Rows(b, db, "SELECT count() FROM system.merges") != "(0)" {
		time.Sleep(time.Second)
	}
}

// consolePages returns a function that has the console draw a whole page.
func consolePages(b *testing.B, cfg config.Config, db *store.Store) func(path string) {
	base, err := daemon.NewDetector(cfg)
	must(b, err)
	key := fakesecret.Expand("{{alnum:40}}")
	site, err := web.New(web.Options{Config: cfg, AdminKey: key, Store: db, Detector: base, Logger: slog.Default()})
	must(b, err)
	return func(path string) {
		request, page := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+key)
		if request.URL.Query().Has("list") {
			request.Header.Set("X-Fragment", "1")
		}
		if site.Console.ServeHTTP(page, request); page.Code != http.StatusOK {
			b.Errorf("%s: %d %s", path, page.Code, page.Body)
		}
	}
}

// BenchmarkPages reports the median and p95 of each page, on the embedded engine.
func BenchmarkPages(b *testing.B) {
	cfg := config.Default()
	cfg.DataDir = cmp.Or(*benchDir, b.TempDir())
	db := storetest.Open(b, cfg)
	if storetest.Rows(b, db, "SELECT count() FROM active_allowlist") == "(0)" {
		fill(b, db)
		recount(b, db)
	}
	fillUpTo(b, db, time.Now())
	catchUp(b, db)
	r, ctx, random := query.New(db), b.Context(), rand.New(rand.NewPCG(1, 2))
	list := func(filter query.GroupFilter) query.Page[query.Group] {
		filter.Limit = cmp.Or(filter.Limit, 50)
		page, err := r.Groups(ctx, nil, filter)
		must(b, err)
		if len(page.Items) == 0 {
			b.Fatalf("no group passes %+v", filter)
		}
		return page
	}
	queue, largest := list(query.GroupFilter{}), list(query.GroupFilter{Sort: query.ByFindings}).Items[0]
	arbitrary := list(query.GroupFilter{Sort: query.ByFirstSeen, Paging: query.Paging{Limit: query.MaxLimit}}).Items
	b.Logf("(findings, groups) = %s, the largest with %d findings",
		storetest.Rows(b, db, "SELECT sum(findings), count() FROM group_counts FINAL"), largest.Findings)

	now := time.Now()
	filters := []query.GroupFilter{
		{Paging: query.Paging{Cursor: *queue.NextCursor}}, {Projects: []string{"project1"}}, {Statuses: []string{query.Open, query.Regressed}},
		{Agents: []string{"agent2-3"}}, {Tools: []string{"bash"}}, {Text: "host-12"}, {Span: query.Span{Since: now.Add(-24 * time.Hour)}},
		{Span: query.Span{Since: now.Add(-48 * time.Hour), Until: now.Add(-24 * time.Hour)}}, {Sort: query.ByFindings}, {Sort: query.ByLastSeen},
	}
	open := consolePages(b, cfg, db)
	timed(b, db, "queue", func(int) { open("/groups") })
	timed(b, db, "queue_filtered", func(i int) { list(filters[i%len(filters)]) })
	timed(b, db, "group_from_queue", func(i int) { open("/groups/" + queue.Items[i%len(queue.Items)].GroupID) })
	timed(b, db, "group_small", func(int) { open("/groups/" + arbitrary[random.IntN(len(arbitrary))].GroupID) })
	timed(b, db, "group_largest", func(int) { open("/groups/" + largest.GroupID) })
	timed(b, db, "execution", func(int) {
		page, err := r.Execution(ctx, nil, fmt.Sprint("run-", random.IntN(*benchFindings/5)), query.Paging{})
		must(b, err)
		if len(page.Items) != 5 {
			b.Fatalf("the execution has %d findings, want 5", len(page.Items))
		}
	})
	for _, span := range []string{"24h", "7d", "30d"} {
		timed(b, db, "overview_"+span, func(int) { open("/?range=" + span) })
		timed(b, db, "overview_lists_"+span, func(int) {
			// A browser asks for both at once, when the page has come.
			var both sync.WaitGroup
			both.Go(func() { open("/?list=queue&range=" + span) })
			open("/?list=executions&range=" + span)
			both.Wait()
		})
		timed(b, db, "overview_data_"+span, func(int) {
			length, err := config.ParseDuration(span)
			must(b, err)
			_, err = r.Overview(store.WithSharedReads(ctx), nil, query.Span{Since: time.Now().Add(-length), Until: time.Now()})
			must(b, err)
		})
		timed(b, db, "queue_"+span, func(int) { open("/groups?since=" + span) })
	}
	// Between two counts, a daemon has about five seconds of findings that a page must add.
	b.Run("arriving", func(b *testing.B) {
		now := time.Now()
		fillUpTo(b, db, now.Add(-5*time.Second))
		catchUp(b, db)
		fillUpTo(b, db, now)
		timed(b, db, "queue", func(int) { open("/groups") })
		timed(b, db, "group_largest", func(int) { open("/groups/" + largest.GroupID) })
		timed(b, db, "overview_30d", func(int) { open("/?range=30d") })
	})
}

// engineCPU is the processor time that the engine's queries and merges have used.
func engineCPU(b *testing.B, db *store.Store) time.Duration {
	var micros uint64
	must(b, db.Query(b.Context(), "SELECT sum(value) FROM system.events WHERE event IN ('UserTimeMicroseconds', 'SystemTimeMicroseconds')",
		nil, func(scan store.Scan) error { return scan(&micros) }))
	return time.Duration(micros) * time.Microsecond
}

func timed(b *testing.B, db *store.Store, name string, page func(round int)) {
	b.Run(name, func(b *testing.B) {
		var times []float64
		before := engineCPU(b, db)
		for b.Loop() {
			began := time.Now()
			page(len(times))
			times = append(times, time.Since(began).Seconds()*1000)
		}
		b.ReportMetric(float64((engineCPU(b, db)-before).Milliseconds())/float64(len(times)), "engine-cpu-ms")
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2], "p50-ms")
		b.ReportMetric(times[(len(times)*95+99)/100-1], "p95-ms")
	})
}
