package daemon

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	runtimemetrics "runtime/metrics"
	"time"
)

// limitMemory makes Go collect garbage sooner once the heap is large, until ctx ends. By default Go waits until the
// heap has doubled, so one large record would take twice the memory that it needs. A fixed limit would instead
// keep the collector running whenever more than that is in use. GOMEMLIMIT, if it is set, replaces this.
func limitMemory(ctx context.Context) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	least := int64(256+32*min(runtime.GOMAXPROCS(0), 3)) << 20
	followHeap(ctx, 200*time.Millisecond, func(live int64) { debug.SetMemoryLimit(max(least, live/4*5)) })
}

// PaceCollector lets a command's heap grow by 64 MiB between collections, or by half if that is more, until ctx ends.
// Loading the rules then needs none, and a long scan takes little more than a short one. GOGC, if it is set, replaces this.
func PaceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const growth, smallestHeap = 64 << 20, 4 << 20
	var last int64
	pace := func(live int64) {
		if live = max(live, smallestHeap); live != last {
			debug.SetGCPercent(int(max(50, 100*growth/live)))
			last = live
		}
	}
	pace(0)
	go followHeap(ctx, 10*time.Millisecond, pace)
}

// followHeap gives the bytes that the last collection found in use, at once and then at intervals.
func followHeap(ctx context.Context, interval time.Duration, use func(live int64)) {
	live := []runtimemetrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for tick := time.Tick(interval); ; {
		runtimemetrics.Read(live)
		use(int64(live[0].Value.Uint64()))
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}
