package pipeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"picket/sink"
	"picket/telemetry"
)

const (
	maxCountedExecutions = 2_000_000
	quietDiscount        = 4
	// streamedEvents fill a flush that goes to no store. A longer list would leave the cache before it is written.
	streamedEvents = 1024
)

// collector takes scanned jobs in the order they were submitted and fills the next flush.
type collector struct {
	*Pipeline
	linker    *telemetry.Linker
	names     names
	rescanner *worker
	// executions is nil in a live pipeline, which has no end to report at.
	executions *distinct
	next       *flush
	// paidUntil is when the urgent writes so far would have ended at the paced rate.
	paidUntil time.Time

	// Events come in runs of one execution, and its key costs a SHA-256.
	lastProject, lastExecution string
	lastKey                    uint64
}

// collectJobs fills one flush while the writer works on the last. When both are full the queue fills,
// and that is what pauses the sources.
func (p *Pipeline) collectJobs(flushes chan<- *flush) {
	defer close(flushes)
	c := &collector{Pipeline: p, linker: telemetry.NewLinker(p.options.TrackedExecutions), next: &flush{}}
	if p.options.History == nil || p.options.Backfill {
		c.executions = newDistinct(maxCountedExecutions)
	}
	var head *job
	// urgent says when the flush may be written for a caller that is waiting.
	var aged, urgent <-chan time.Time
	for {
		var (
			jobs   <-chan *job
			parts  <-chan *part
			writer chan<- *flush
		)
		full := c.next.bytes >= p.options.BatchBytes || p.options.History == nil && len(c.next.events) >= streamedEvents
		switch {
		case full:
		case head == nil:
			jobs = p.ordered
		default:
			parts = head.parts
		}
		if full || c.next.due {
			writer = flushes
		}
		select {
		case head = <-jobs:
			if head == nil {
				c.next.last = true
				flushes <- c.next
				return
			}
		case scanned := <-parts:
			if aged == nil {
				aged = time.After(p.options.BatchAge)
			}
			if !c.collect(head, scanned) {
				continue
			}
			if head.batch.Urgent && urgent == nil {
				urgent = time.After(time.Until(c.paidUntil.Add(-urgentBurst)))
			}
			head = nil
		case <-aged:
			c.next.due = true
		case <-urgent:
			c.next.due = true
		case writer <- c.next:
			if urgent != nil {
				c.pace(len(c.next.waiting))
			}
			c.next, aged, urgent = &flush{}, nil, nil
			select {
			case c.next.events = <-p.spareEvents:
			default:
			}
		}
	}
}

// Each write makes a part in each table, so writes for waiting callers are paced once they have used up a burst.
// The more callers share a write, the longer the next one waits, up to maxUrgentGap.
const (
	urgentBurst                = time.Minute
	gapPerCaller, maxUrgentGap = 50 * time.Millisecond, 250 * time.Millisecond
)

func (c *collector) pace(callers int) {
	if now := time.Now(); c.paidUntil.Before(now) {
		c.paidUntil = now
	}
	c.paidUntil = c.paidUntil.Add(min(time.Duration(callers)*gapPerCaller, maxUrgentGap))
}

// collect adds a part to the next flush, and reports whether it was the job's last.
func (c *collector) collect(j *job, p *part) (last bool) {
	c.names.use(j.policy.Detector)
	added := Stats{ToolCalls: -c.linker.ModelCalls()}
	c.link(j, p)
	for i := range p.events {
		event := &p.events[i]
		added.Skipped += oneIf(event.repeat && event.Omitted)
		if event.repeat || event.Extra && event.matchFrom == event.matchEnd && event.CallKey == 0 {
			continue
		}
		added.Events += oneIf(!event.Extra)
		added.ToolCalls += oneIf(event.ToolCall)
		added.NoContent += oneIf(event.NoContent)
		added.Truncated += oneIf(event.Truncated)
		execution := c.executionKey(&event.Event)
		if c.options.History != nil {
			c.addActivity(&event.Event, execution)
		}
		c.addEvent(j, p, event, execution)
	}
	f := c.next
	for i := range p.rejects {
		f.rejects = append(f.rejects, p.rejects[i])
		f.bytes += rejectSize(&p.rejects[i])
	}
	f.due = f.due || c.options.History == nil
	c.count(func(s *Stats) {
		s.Events += added.Events
		s.ToolCalls += added.ToolCalls + c.linker.ModelCalls()
		s.NoContent += added.NoContent
		s.Skipped += added.Skipped
		s.Truncated += added.Truncated
		if c.executions != nil {
			s.Executions = c.executions.count()
		}
	})
	f.rebalanced = f.rebalanced || j.rebalanced
	j.rebalanced, last = false, p.last
	clear(p.sources) // They would keep the records alive.
	if spareParts.Put(p); last {
		c.finish(j)
	}
	return last
}

func (c *collector) finish(j *job) {
	recognised := c.linker.Recognised()
	j.outcome.Fallbacks, j.outcome.Unstructured = max(0, j.outcome.Fallbacks-recognised), max(0, j.outcome.Unstructured-recognised)
	c.next.waiting = append(c.next.waiting, waiter{j.batch.Done, j.outcome})
	c.next.bytes += waiterOverhead
	c.count(func(s *Stats) {
		s.Records += j.records
		s.Bytes += j.bytes
		s.Rejected += int64(j.outcome.Rejected)
		s.Fallbacks += int64(j.outcome.Fallbacks)
		s.QueueBytes -= j.weight
	})
	if j.hasOmitted {
		j.release()
	}
	c.room.Release(j.weight)
	close(j.collected)
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func (c *collector) executionKey(event *telemetry.Event) uint64 {
	if event.ExecutionID != c.lastExecution || event.ProjectID != c.lastProject {
		c.lastProject, c.lastExecution = event.ProjectID, event.ExecutionID
		c.lastKey = sink.ExecutionKey(event.ProjectID, event.ExecutionID)
		if c.executions != nil {
			c.executions.add(c.lastKey)
		}
	}
	return c.lastKey
}

func (c *collector) addActivity(event *telemetry.Event, execution uint64) {
	project := event.ProjectID
	row, bytes := c.next.activity.add(activityKey{
		project: c.names.common("", project),
		agent:   c.names.common(project, event.Agent),
		tool:    c.names.common(project, event.ToolName),
		minute:  event.Time.Truncate(time.Minute).Unix(),
	}, execution)
	if event.ToolCall || event.NoContent || event.Truncated {
		call := execution ^ cmp.Or(event.CallKey, xxhash.Sum64String(event.ID))
		add := func(set *[]uint64, belongs bool) {
			if belongs {
				*set, bytes = append(*set, call), bytes+8
			}
		}
		add(&row.Calls, event.ToolCall)
		add(&row.NoContent, event.NoContent)
		add(&row.Truncated, event.Truncated)
	}
	c.next.bytes += bytes
}

func (c *collector) addEvent(j *job, p *part, event *scannedEvent, execution uint64) {
	if event.matchFrom == event.matchEnd && event.seen == nil && event.later.Size() == 0 && event.trail == nil && !event.awaitsResult && !event.ResultOnly {
		return
	}
	from := &p.sources[event.source]
	if events := c.next.events; len(events) == cap(events) {
		c.next.events = slices.Grow(events, len(events)+1)
	}
	c.next.events = append(c.next.events, pendingEvent{scannedEvent: *event, execution: execution, policy: j.policy, from: from.Source})
	pending := &c.next.events[len(c.next.events)-1]
	pending.exclusive = from.isKeyedBy(&event.Event)
	for _, match := range p.matches[event.matchFrom:event.matchEnd] {
		// An event may have learned its agent and tool only when it was linked.
		if match.Rule.Scope.Covers(event.Agent, event.ToolName) {
			pending.matches = append(pending.matches, match)
		}
	}
	c.next.calls += int(oneIf(event.trail != nil))
	// An event with no match makes small rows or none, and writes of few rows are slow.
	if len(pending.matches) == 0 {
		c.next.bytes += event.size() / quietDiscount
	} else {
		c.next.bytes += event.size() + matchesSize(pending.matches)
	}
}
