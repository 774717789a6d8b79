package bench

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"picket/internal/store"
	"picket/internal/testkit/kafkatest"
	"picket/rules"
	"picket/sink"
)

const (
	// The daemon reads this many times what scan does, so that its start and its last write count for little.
	backlogFactor = 5
	perRequest    = 1000
	longestDrain  = 10 * time.Minute
	steadyFor     = 20 * time.Second
	probeEvery    = 50 * time.Millisecond
)

// server is a running `picket serve`.
type server struct {
	url  string
	pid  int
	stop func()
}

// serve starts a daemon with some more variables, and waits until it is ready.
func serve(b *testing.B, program string, variables []string, args ...string) server {
	cmd := command(program, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	cmd.Env = append(cmd.Env, variables...)
	log := bufio.NewReader(must(cmd.StderrPipe()))
	check(cmd.Start())
	stop := sync.OnceFunc(func() {
		check(cmd.Process.Signal(syscall.SIGTERM))
		check(cmd.Wait())
	})
	b.Cleanup(stop)
	var url string
	for listens := false; !listens; {
		_, url, listens = strings.Cut(strings.TrimSpace(must(log.ReadString('\n'))), "msg=listening url=")
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		response := must(http.Get(url + "/readyz")) //nolint:bodyclose // closed on the next line
		if check(response.Body.Close()); response.StatusCode == http.StatusOK {
			return server{url, cmd.Process.Pid, stop}
		}
	}
	b.Fatal("the daemon did not become ready")
	return server{}
}

// drained is a daemon that has committed the whole of a backlog.
type drained struct {
	server
	perSecond float64
}

func (d drained) stopped() (perSecond float64) {
	d.stop()
	return d.perSecond
}

// drain times a daemon up to its last commit. earlier is the release's rate, or 0.
func drain(b *testing.B, cluster *kafkatest.Cluster, feed *feeder, name, program, dataDir string, earlier float64, variables ...string) drained {
	group := kafkatest.Name()
	d := serve(b, program, variables, "--data-dir", dataDir,
		"--kafka-brokers", strings.Join(cluster.Brokers, ","), "--kafka-topics", feed.topic, "--kafka-group", group)
	start := time.Now()
	for !cluster.CaughtUp(group, feed.topic) {
		if time.Sleep(20 * time.Millisecond); time.Since(start) > longestDrain {
			b.Fatalf("%s has not committed the backlog after %s", name, longestDrain)
		}
	}
	perSecond, share := float64(feed.added)/time.Since(start).Seconds(), ""
	if earlier > 0 {
		share = fmt.Sprintf(", %.0f%% of the release's rate", 100*perSecond/earlier)
	}
	report(name, "%7.0f records/s, %.1f s of CPU, peak memory %d MB%s", perSecond, cpuTime(d.pid).Seconds(), peakMemory(d.pid), share)
	return drained{d, perSecond}
}

// cpuTime is that of a running process without its engine, or 0 where there is no /proc.
func cpuTime(pid int) time.Duration {
	const userField, tick = 13, 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0
	}
	fields := strings.Fields(string(stat))
	return time.Duration(must(strconv.Atoi(fields[userField]))+must(strconv.Atoi(fields[userField+1]))) * tick
}

func BenchmarkHistoryFromKafka(b *testing.B) {
	lines, _ := events(b)
	cluster := kafkatest.New(b)
	feed, pending := newFeeder(b, cluster, nil), 0
	for run, record := range modelSpans(lines, genAI, backlogFactor*inputSize()) {
		feed.add([]byte(run), record)
		if feed.added, pending = feed.added+1, pending+len(record); pending > 1<<20 {
			feed.send(feed.encode())
			pending = 0
		}
	}
	if pending > 0 {
		feed.send(feed.encode())
	}
	fmt.Printf("\nFrom Kafka to ClickHouse: %d GenAI spans with history\n", feed.added)
	var earlier float64
	if release != "" {
		earlier = drain(b, cluster, feed, "the release", release, b.TempDir(), 0).stopped()
	}
	drain(b, cluster, feed, "picket serve, trail on", program, b.TempDir(), earlier).stop()
}

func BenchmarkDaemon(b *testing.B) {
	lines, size := events(b)
	cluster := kafkatest.New(b)
	feed := newFeeder(b, cluster, lines)
	feed.fill(backlogFactor * copiesOf(size) * len(lines))
	fmt.Printf("\nFrom Kafka to ClickHouse, with the broker and the engine on the same cores: %d events\n", feed.added)

	bare := float64(feed.added) / median(3, func() {
		records, _, err := kafkatest.BareFetch(b.Context(), cluster.Brokers, feed.topic)
		if check(err); records != int64(feed.added) {
			b.Fatalf("fetched %d records", records)
		}
	}).Seconds()
	report("bare kafka-go fetch", "%7.0f events/s", bare)

	var earlier float64
	if release != "" {
		earlier = drain(b, cluster, feed, "the release", release, b.TempDir(), 0).stopped()
	}
	off := drain(b, cluster, feed, "picket serve, trail off", program, b.TempDir(), earlier, "PICKET_TRAIL_MODE=off").stopped()
	report("  against the bare fetch", "%7.0f%%", 100*off/bare)
	engine, cfg := openStore(b)
	peak := drain(b, cluster, feed, "picket serve, trail on", program, cfg.DataDir, earlier).perSecond
	if testing.Short() {
		return
	}

	delays := delaysUnder(b, feed, engine, peak/2)
	report("produce to queryable, at half that", "p50 %.2f s, p99 %.2f s, of %d probes", delays[len(delays)/2].Seconds(), delays[len(delays)*99/100].Seconds(), len(delays))
}

func BenchmarkDaemonMemory(b *testing.B) {
	lines, size := events(b)
	cluster := kafkatest.New(b)
	feed := newFeeder(b, cluster, lines)
	fmt.Printf("\nThe daemon's memory, with the trail off\n")
	for _, times := range []int{backlogFactor, 10 * backlogFactor} {
		feed.fill(times * copiesOf(size) * len(lines))
		drain(b, cluster, feed, fmt.Sprint(feed.added, " events"), program, b.TempDir(), 0, "PICKET_TRAIL_MODE=off").stop()
	}
}

// fill sends events until the topic has so many.
func (f *feeder) fill(events int) {
	for f.added < events {
		f.addEvents(perRequest)
		f.send(f.encode())
	}
}

// delaysUnder keeps up a load with probes in it, and returns how long after it was due each was seen by a query.
func delaysUnder(b *testing.B, feed *feeder, engine *store.Store, perSecond float64) (delays []time.Duration) {
	const probes = int(steadyFor / probeEvery)
	requests := make([]*kmsg.ProduceRequest, probes)
	for probe := range probes {
		feed.add(fmt.Append(nil, probe), fmt.Appendf(nil,
			`{"project_id":"probe","execution_id":"%d","sequence":%[1]d,"event_type":"tool_call","timestamp":%d,"payload":{"arguments":"import os"}}`,
			probe, time.Now().Unix()))
		feed.addEvents(int(perSecond * probeEvery.Seconds()))
		requests[probe] = feed.encode()
	}
	start := time.Now()
	due := func(probe int) time.Time { return start.Add(time.Duration(probe) * probeEvery) }
	produced := make(chan struct{})
	go func() {
		defer close(produced)
		for probe, request := range requests {
			time.Sleep(time.Until(due(probe)))
			feed.send(request)
		}
	}()
	seen := map[int64]bool{}
	for len(seen) < probes {
		if time.Since(start) > steadyFor+time.Minute {
			b.Fatalf("only %d of %d probes arrived", len(seen), probes)
		}
		time.Sleep(100 * time.Millisecond)
		check(engine.Query(b.Context(), `SELECT sequence FROM finding_rows WHERE group_id = {group:String}`, store.Params{"group": probeGroup},
			func(scan store.Scan) error {
				var probe int64
				if check(scan(&probe)); !seen[probe] {
					seen[probe], delays = true, append(delays, time.Since(due(int(probe))))
				}
				return nil
			}))
	}
	<-produced
	slices.Sort(delays)
	return delays
}

var probeGroup = sink.GroupID("probe", sink.Signature(rules.SandboxEscape, "python_os_import", "import os"))
