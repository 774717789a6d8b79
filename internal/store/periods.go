package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"
)

// Counts over event time are kept for whole periods. A period's counts are used only if nothing was written to it since
// they were made. Otherwise a read takes narrower periods, and in the end the findings of single hours.

const hour = 3600

// periodWidths are in seconds, widest first, and each divides those before it. They include the steps of the charts
// of 7 and 30 days.
var periodWidths = []int64{192 * hour, 48 * hour, 12 * hour, 2 * hour, hour}

// maxStale bounds the list of projects in a query. Past it a period is counted again for all projects.
const maxStale = 100

type period struct{ width, start int64 }

// periodState is what has been written to a period, and what its counts rest on.
type periodState struct {
	writes                uint64
	firstWrite, lastWrite time.Time
	// asOf is zero if the period has never been counted. oldest is the first write as it was then.
	asOf, oldest time.Time
	// stale are the projects whose allowlist has changed since.
	stale []string
}

// Periods says which counts of a span can be used now.
type Periods struct {
	since, until time.Time
	// hours are those with findings, in order.
	hours  []int64
	states map[period]*periodState
}

// allowlistHashes has a hash for each project that never returns to an earlier value.
const allowlistHashes = "assumeNotNull((SELECT sumMap(map(toString(project_id), " + entryVersion + ")) FROM decisions FINAL WHERE kind = 'allowlist'))"

// Periods reads the state of a span. A zero end is open.
func (s *Store) Periods(ctx context.Context, since, until time.Time) (*Periods, error) {
	// The parts of a page work out "the last 7 days" at different moments, and can still share one read.
	from, to := since.Truncate(time.Hour), until
	if time.Since(until) < time.Hour {
		to = time.Time{}
	}
	wider, err := Shared(ctx, fmt.Sprint("periods ", from.Unix(), to.Unix()), func(ctx context.Context) (*Periods, error) {
		return s.readPeriods(ctx, from, to)
	})
	p := &Periods{since: since, until: until, states: wider.states}
	_, last := p.seconds()
	count, _ := slices.BinarySearch(wider.hours, last+1)
	p.hours = wider.hours[:count]
	return p, err
}

func (s *Store) readPeriods(ctx context.Context, since, until time.Time) (*Periods, error) {
	p := &Periods{since: since, until: until, states: map[period]*periodState{}}
	from, to := p.seconds()
	err := s.Query(ctx, fmt.Sprintf(`
		WITH %s AS current
		SELECT toUInt32(0), toUInt32(hour), sum(writes), min(first_ingested_at), max(ingested_at), CAST([], 'Array(String)')
		FROM finding_hours WHERE toUInt32(hour) BETWEEN %d AND %d GROUP BY hour
		UNION ALL
		SELECT width, start, toUInt64(0), first_ingested_at, as_of,
			arrayFilter(name -> current[name] != allowlists[name], arrayDistinct(arrayConcat(mapKeys(current), mapKeys(allowlists))))
		FROM counted_periods FINAL WHERE start BETWEEN %[2]d AND %[3]d
			AND (first_ingested_at > now() - %d OR as_of > now() - %d)`,
		allowlistHashes, from-from%hour, to, int64(s.layout.retention.Seconds()), int64(s.expiryLag().Seconds())), nil,
		func(scan Scan) error {
			var width, start uint32
			var row periodState
			if err := scan(&width, &start, &row.writes, &row.firstWrite, &row.lastWrite, &row.stale); err != nil {
				return err
			}
			if width == 0 {
				p.addHour(int64(start), row)
			} else if len(row.stale) <= maxStale {
				state := p.state(int64(width), int64(start))
				state.oldest, state.asOf, state.stale = row.firstWrite, row.lastWrite, row.stale
			}
			return nil
		})
	slices.Sort(p.hours)
	return p, err
}

func (p *Periods) state(width, within int64) *periodState {
	key := period{width, within - within%width}
	if p.states[key] == nil {
		p.states[key] = &periodState{}
	}
	return p.states[key]
}

func (p *Periods) addHour(start int64, row periodState) {
	p.hours = append(p.hours, start)
	for _, width := range periodWidths {
		state := p.state(width, start)
		if state.writes += row.writes; state.firstWrite.IsZero() || row.firstWrite.Before(state.firstWrite) {
			state.firstWrite = row.firstWrite
		}
		if row.lastWrite.After(state.lastWrite) {
			state.lastWrite = row.lastWrite
		}
	}
}

// Writes is roughly how many findings the span has.
func (p *Periods) Writes() (writes uint64) {
	for _, at := range p.hours {
		writes += p.states[period{hour, at}].writes
	}
	return writes
}

func (s *periodState) counted() bool { return s.asOf.After(s.lastWrite) }

// seconds returns the span's ends, rounded down, within what ClickHouse can store.
func (p *Periods) seconds() (from, to int64) { return spanSeconds(p.since, p.until) }

func spanSeconds(since, until time.Time) (from, to int64) {
	const end = math.MaxUint32 + 1
	if until.IsZero() {
		return min(max(since.Unix(), 0), end), end
	}
	return min(max(since.Unix(), 0), end), min(max(until.Unix(), 0), end)
}
