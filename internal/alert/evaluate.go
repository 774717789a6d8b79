package alert

import (
	"context"
	"time"

	"picket/internal/alert/notify"
	"picket/internal/store/alertdb"
	"picket/internal/store/controldb"
)

// insertOverlap is how far each evaluation looks back before the last one. A row is stamped when its insert starts and
// shows when it ends. Reading it twice decides nothing twice.
const insertOverlap = time.Minute

// mostCritical is how many of a project's critical findings one evaluation takes. With millions it would time out, and
// so would every later one.
const mostCritical = 20_000

// saveEvery is how often progress is stored when nothing else is.
const saveEvery = time.Minute

// progress is where evaluation stands.
type progress struct {
	// Cursor is ClickHouse's time at the start of the last evaluation.
	Cursor      time.Time `json:"cursor"`
	EvaluatedAt time.Time `json:"evaluated_at"`
	// WatchingSince is the end of the last break in evaluation. Silence before it does not count.
	WatchingSince time.Time `json:"watching_since"`
	// StalledAfter is the age of EvaluatedAt at which evaluation has stalled. A reader does not know the interval.
	StalledAfter time.Duration `json:"stalled_after,omitempty"`
}

// evaluator is the state that the replica with the lease decides from. All but the histories is stored.
type evaluator struct {
	settings *settings
	rollups  rollups
	state    *stateWriter
	clock    func() time.Time
	overlap  time.Duration
	// mostCritical is lower in tests.
	mostCritical int

	progress  progress
	savedAt   time.Time
	projects  map[string]*project
	histories map[string]*history
	// stale says that this state differs from the stored one: it is yet to be read, or an evaluation failed half way.
	stale bool
}

// decisions is what one evaluation commits.
type decisions struct {
	settings  *settings
	now       time.Time
	rows      []alertdb.Row
	audit     []controldb.AuditEntry
	silences  timedSilences
	announced []notify.Message
	outbox    []notify.Outgoing
}

func newEvaluator(s *settings, state *stateWriter) *evaluator {
	return &evaluator{settings: s, rollups: newRollups(state.db, s), state: state, clock: time.Now, overlap: insertOverlap, mostCritical: mostCritical, stale: true}
}

func (e *evaluator) restore(ctx context.Context) error {
	saved, err := alertdb.Read[progress](ctx, e.state.db, alertdb.Filter{Kind: alertdb.Progress})
	if err != nil {
		return err
	}
	projects, err := alertdb.Read[*project](ctx, e.state.db, alertdb.Filter{Kind: alertdb.Project})
	if err != nil {
		return err
	}
	e.progress, e.projects, e.histories, e.stale = progress{}, map[string]*project{}, map[string]*history{}, false
	if len(saved) > 0 {
		e.progress = saved[0]
	}
	e.savedAt = e.progress.EvaluatedAt
	for _, p := range projects {
		p.saved, e.projects[p.ID] = encode(p), p
	}
	return nil
}

// evaluate decides on what has arrived and commits that. A stop ends its reads, but lets its one write finish.
func (e *evaluator) evaluate(reading, writing context.Context) (*decisions, error) {
	if e.stale {
		if err := e.restore(reading); err != nil {
			return nil, err
		}
	}
	e.stale = true
	d := &decisions{settings: e.settings, now: e.clock().UTC().Truncate(time.Millisecond)}
	if err := e.decide(reading, d); err != nil {
		return nil, err
	}
	for _, p := range e.projects {
		if !p.changed {
			continue
		}
		if body := encode(p); body != p.saved {
			d.rows, p.saved = append(d.rows, alertdb.Row{Kind: alertdb.Project, Key: p.ID, ProjectID: p.ID, Body: body}), body
		}
		p.changed = false
	}
	if len(d.rows) > 0 || d.now.Sub(e.savedAt) >= min(saveEvery, e.longestBreak()/2) {
		d.rows, e.savedAt = append(d.rows, alertdb.Row{Kind: alertdb.Progress, Body: encode(e.progress)}), d.now
	}
	// An entry is repeated rather than lost if the commit then fails.
	if err := controldb.WriteAudit(writing, e.state.db, d.audit); err != nil {
		return nil, err
	}
	if err := e.state.commit(writing, d.rows); err != nil {
		return nil, err
	}
	e.stale = false
	return d, nil
}

// longestBreak is the longest pause in evaluation across which a lack of arrivals still counts.
func (e *evaluator) longestBreak() time.Duration {
	return max(min(e.settings.Silence.After, 3*e.settings.Spike.Window)/2, 3*e.settings.Interval)
}

func (e *evaluator) decide(ctx context.Context, d *decisions) error {
	since := latest(e.progress.Cursor.Add(-e.overlap), time.Unix(0, 0))
	cursor, arrivals, err := e.rollups.Arrivals(ctx, since)
	if err != nil {
		return err
	}
	if d.silences, err = loadSilences(ctx, e.state.db, d.now); err != nil {
		return err
	}
	if d.now.Sub(e.progress.EvaluatedAt) > e.longestBreak() {
		e.progress.WatchingSince = d.now
	}
	e.progress.Cursor, e.progress.EvaluatedAt, e.progress.StalledAfter = cursor, d.now, e.settings.stalledAfter()+saveEvery

	for id, a := range arrivals {
		p := e.project(id)
		p.changed = true
		p.Span.add(a.Minutes, d.now)
		p.Span.Baseline = e.settings.baseline()
		p.recordArrival(a, func(at time.Time) time.Time { return d.now.Add(-max(0, cursor.Sub(at))) }, e.progress.WatchingSince, e.settings.Silence)
		if p.forgetAgents(d.now) > 0 && !p.warned {
			p.warned = true
			e.state.logger.Warn("a project has too many agents; only those that have sent for longest are watched for silence", "project", id, "limit", maxAgents)
		}
	}
	if err := e.decideSpikes(ctx, d, arrivals); err != nil {
		return err
	}
	if len(arrivals) > 0 {
		if err := e.fold(ctx, d, since); err != nil {
			return err
		}
	}
	for _, p := range e.projects {
		p.dropAnnounced(e.settings.Channels)
		for _, m := range p.dueFolds(d.now, e.settings.Fold) {
			d.announce(m)
		}
		p.decideSilences(d, e.progress.WatchingSince)
		p.remind(d)
	}
	return nil
}

// fold reads executions last, so that each one that an alert about a group names is known before that alert is sent.
func (e *evaluator) fold(ctx context.Context, d *decisions, since time.Time) error {
	if err := e.rollups.Reopen(ctx, since); err != nil {
		return err
	}
	if err := e.foldAppearances(ctx, d, since); err != nil {
		return err
	}
	if err := e.nameExecutions(ctx); err != nil {
		return err
	}
	return e.foldExecutions(ctx, d, since)
}

func (e *evaluator) project(id string) *project {
	if e.projects[id] == nil {
		e.projects[id] = &project{ID: id}
	}
	return e.projects[id]
}

func (e *evaluator) openAlerts() []notify.Message {
	var open []notify.Message
	for _, p := range e.projects {
		for _, alert := range p.openAlerts() {
			if alert.Message.SilencedBy == "" {
				open = append(open, alert.Message.Finished(e.settings.base))
			}
		}
	}
	return open
}

// record stores an alert as it now stands, and tells nobody.
func (d *decisions) record(m notify.Message) {
	d.rows = append(d.rows, alertRow(m.Finished(d.settings.base), m.Groups))
}

// announce stores an alert and, unless it is silenced, puts it in the outbox of each channel that asks for it.
func (d *decisions) announce(m notify.Message) {
	audible := m
	if !m.Lasting() {
		audible, m.SilencedBy = d.silences.audible(m)
	}
	d.record(m)
	d.announced = append(d.announced, m.Finished(d.settings.base))
	if m.SilencedBy == "" {
		d.send(audible)
	}
}

func (d *decisions) send(m notify.Message) {
	for _, channel := range d.settings.Channels {
		if routed, wanted := notify.Route(channel, m); wanted {
			outgoing := notify.NewOutgoing(channel.Name, routed.Finished(d.settings.base), d.now)
			d.outbox, d.rows = append(d.outbox, outgoing), append(d.rows, deliveryRow(outgoing))
		}
	}
}
