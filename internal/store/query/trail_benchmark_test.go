package query_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"picket/internal/config"
	"picket/internal/store"
	"picket/internal/store/query"
	"picket/internal/testkit/storetest"
	"picket/rules"
)

var benchCalls = flag.Int("calls", 1_500_000, "calls in the trail benchmark's store")

// madeUpRuns is 30 days of executions with 50 calls each, in 5 projects, by 2,000 users. Hosts follow Zipf's law.
const madeUpRuns = `
	WITH intDiv(number, 50) AS run, number % 50 AS step, cityHash64(run) AS execution, cityHash64(number, 1) AS dice,
		concat('project', run % 5) AS project, concat('agent', execution % 8) AS who, concat('run-', run) AS id,
		now64(9) - toIntervalSecond(toUInt64((1 - run * 50 / {total:UInt64}) * 30 * 86400) + 50 - step) AS at,
		concat('host-', toUInt32(pow(100000, cityHash64(number, 2) / 0x1p64)), '.example') AS site,
		concat('/work/repo', execution % 300, '/src/file', dice % 40, '.go') AS file,
		multiIf(dice % 100 < 9, 2, dice % 100 < 10, 3, 1) AS ended
	SELECT $columns FROM numbers({from:UInt64}, {count:UInt64})`

// One call in ten names a host, and one in ten fails. Six executions in ten have three low findings, one in twenty a
// medium one, and one in a hundred a high or critical one.
var madeUpTrail = []string{
	`INSERT INTO trail (day, execution_key, call_key, project_id, agent, execution_id, event_id, tool_call_id, tool_name, kind, outcome,
		summary, hosts, paths, labels, sequence, timestamp)` + strings.Replace(madeUpRuns, "$columns", `
		today() - {age:UInt16}, execution, dice, project, who, id, toString(number), hex(dice), 'Bash', 'shell', ended,
		concat('grep -n func ', file, ' | head -', step), if(step % 10 = 0, [site], []), if(step % 2 = 0, [file], []),
		concat('{"user":"user', execution % 2000, '"}'), step, at`, 1),
	`INSERT INTO call_outcomes (outcome, execution_key, call_key)` + strings.Replace(madeUpRuns, "$columns", "ended, execution, dice", 1),
	`INSERT INTO finding_rows (group_id, execution_key, finding_key, call_key, project_id, detector, pattern_id, snippet, severity, agent,
		tool_name, execution_id, event_id, use, labels, evidence, sequence, timestamp)` + strings.Replace(madeUpRuns, "$columns", `
		lower(hex(sipHash128(project, step, dice % 500))), execution, sipHash128(number), dice, project, 'sandbox_escape',
		concat('pattern', step), concat('snippet ', dice % 500), greatest(step - 2, 1), who, 'Bash', id, toString(number), 'ran',
		map('user', concat('user', execution % 2000)), concat(repeat('some words around it ', 8), file), step, at`, 1) + `
		WHERE step <= 6 AND execution % 1000 < [600, 600, 600, 0, 50, 7, 3][step + 1]`,
}

func fillTrail(b *testing.B, db *store.Store) {
	began, perDay := time.Now(), *benchCalls/30/50*50
	var days errgroup.Group
	days.SetLimit(2)
	for day := range 30 {
		for _, statement := range madeUpTrail {
			days.Go(func() error {
				return db.Exec(b.Context(), statement, store.Params{"total": *benchCalls, "from": day * perDay, "count": perDay, "age": 29 - day})
			})
		}
	}
	must(b, days.Wait())
	for i := range 10 {
		entry := query.AllowlistEntry{ProjectID: fmt.Sprint("project", i%5), PatternID: fmt.Sprint("pattern", 4*(i/5)), Label: fmt.Sprint("user:user", i)}
		allow(b, db, fmt.Sprint(i), entry, nil, false)
	}
	b.Logf("loaded in %s, with %s of the engine's CPU", time.Since(began).Round(time.Second), engineCPU(b, db).Round(time.Second))
}

// BenchmarkTrail reports the median and p95 of the reads behind the pages about executions, on the embedded engine.
func BenchmarkTrail(b *testing.B) {
	cfg := config.Default()
	cfg.DataDir = cmp.Or(*benchDir, b.TempDir())
	db := storetest.Open(b, cfg)
	if storetest.Rows(b, db, "SELECT count() FROM trail") == "(0)" {
		fillTrail(b, db)
	}
	catchUp(b, db)
	runs, err := strconv.Atoi(strings.Trim(storetest.Rows(b, db, "SELECT intDiv(count(), 50) FROM trail"), "()"))
	must(b, err)
	b.Logf("%d executions; (table, rows, parts, bytes on disk for each call): %s", runs, storetest.Rows(b, db, fmt.Sprintf(`
		SELECT table, sum(rows), count(), round(sum(bytes_on_disk) / %d, 1) FROM system.parts WHERE database = currentDatabase() AND active
		AND table IN ('trail', 'trail_executions', 'call_outcomes', 'execution_findings') GROUP BY table ORDER BY table`, 50*runs)))

	r, ctx, random := query.New(db), b.Context(), rand.New(rand.NewPCG(1, 2))
	list := func(filter query.ExecutionFilter) query.Page[query.Execution] {
		filter.Limit = 50
		page, err := r.Executions(store.WithSharedReads(ctx), nil, filter)
		must(b, err)
		if len(page.Items) == 0 {
			b.Fatalf("no execution passes %+v", filter)
		}
		return page
	}
	// These range from a host in a quarter of all executions to one in a few.
	host := func(i int) string {
		return fmt.Sprint("host-", []int{1, 10, 100, runs / 100, runs / 20}[i%5], ".example")
	}
	timed(b, db, "execution", func(int) {
		id := fmt.Sprint("run-", random.IntN(runs))
		list(query.ExecutionFilter{ExecutionIDs: []string{id}})
		page, err := r.Calls(ctx, nil, id, query.CallFilter{})
		must(b, err)
		expect(b, "calls", len(page.Items), 50)
	})
	timed(b, db, "queue", func(int) {
		list(query.ExecutionFilter{MinSeverity: rules.Medium, Statuses: []string{query.Open, query.Acknowledged, query.Regressed}})
	})
	timed(b, db, "by_host", func(i int) { list(query.ExecutionFilter{Hosts: []string{host(i)}}) })
	timed(b, db, "by_label", func(i int) { list(query.ExecutionFilter{Labels: []string{fmt.Sprint("user:user", i%2000)}}) })
	timed(b, db, "search_box", func(i int) { list(query.ExecutionFilter{Text: host(i)}) })
	timed(b, db, "latest", func(int) { list(query.ExecutionFilter{Sort: query.ByLastSeen}) })
}
