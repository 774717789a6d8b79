package alert

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"picket/internal/alert/notify"
	"picket/internal/config"
	"picket/internal/store/controldb"
	"picket/internal/store/query"
	"picket/rules"
	"picket/sink"
)

var critical = severity(rules.Critical)

func execution(id, user string) func(*sink.Finding) {
	return func(f *sink.Finding) { f.ExecutionID, f.Labels = id, map[string]string{"user": user} }
}

// sent lists the last evaluation's outbox as "channel type observed".
func (tl *timeline) sent(want ...string) {
	tl.Helper()
	var got []string
	for _, outgoing := range tl.last.outbox {
		got = append(got, fmt.Sprint(outgoing.Channel, " ", outgoing.Message.Type, " ", outgoing.Message.Observed))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		tl.Errorf("sent %q, want %q", got, want)
	}
}

func TestAnExecutionPagesOnceWhenItTurnsCritical(t *testing.T) {
	tl := newTimeline(t, func(c *config.Alerts) { c.Spike.MinExecutions = 1000 })
	tl.hits("p", "metadata", 0, 0, 1, critical, execution("first", "ana"))
	tl.expect(0)
	if m := tl.expect(0, "new_group firing p metadata")[0]; m.ExecutionID != "first" || m.Labels["user"] != "ana" {
		t.Errorf("got %+v, want the group's alert to name the execution", m)
	}

	// A second run joins the known group.
	tl.hits("p", "metadata", 2, 2, 1, critical, execution("second/run", "bo"))
	second := tl.store(false)
	tl.expect(2)
	tl.restart()
	m := tl.expect(2, "execution firing p metadata")[0]
	if m.ExecutionID != "second/run" || m.Labels["user"] != "bo" || m.URL != "http://127.0.0.1:8470/executions/second%2Frun?project_id=p" {
		t.Errorf("got %+v", m)
	}

	// None of these is a run turning critical.
	tl.hits("p", "metadata", 4, 4, 1, critical, execution("imported", "bo"))
	tl.store(true)
	tl.batch = second
	tl.hits("p", "metadata", 4, 4, 1, critical, execution("first", "ana"), func(f *sink.Finding) { f.EventID = "later" })
	tl.hits("p", "metadata", 4, 4, 1, high)
	tl.decide(controldb.AllowlistEntry, "p", "entry", controldb.Fields{"pattern_id": "metadata", "label": "user:scanner"})
	tl.hits("p", "metadata", 4, 4, 1, critical, execution("allowlisted", "scanner"))
	tl.expect(4)
	tl.expect(4)

	for range 2 {
		tl.hits("p", "metadata", 6, 6, 15, critical)
		tl.expect(6)
	}
	if m := tl.expect(6, "execution firing p metadata")[0]; m.Observed != 30 || len(m.Executions) != 10 || len(m.Groups) != 1 || m.Groups[0].Executions != 30 {
		t.Errorf("got %+v, want one alert for the burst", m)
	}

	tl.triage("p", "metadata", "false_positive", rules.Critical, 6)
	tl.hits("p", "metadata", 8, 8, 1, critical)
	tl.expect(8)
	tl.expect(8)
}

func TestEachChannelHearsOfACriticalExecutionOnce(t *testing.T) {
	tl := newTimeline(t, func(c *config.Alerts) {
		c.Channels = []config.Channel{{Name: "all"}, {Name: "groups", Types: []string{"new_group"}}, {Name: "runs", Types: []string{"execution"}}}
	})
	tl.hits("p", "metadata", 0, 0, 1, critical, execution("first", "ana"))
	tl.expect(0)
	live := tl.expect(0, "new_group firing p metadata", "execution firing p metadata")
	tl.sent("all new_group 1", "groups new_group 1", "runs execution 1")

	replayed, err := Backtest(t.Context(), tl.cfg, tl.db, nil, query.Span{Since: at(-1), Until: at(1)})
	if err != nil || len(replayed) != 2 {
		t.Fatalf("the backtest gives %+v, %v", replayed, err)
	}
	for _, r := range replayed {
		if r.Type == notify.Execution && (r.AlertID != live[0].AlertID || !slices.Equal(r.Channels, []string{"runs"})) {
			t.Errorf("the backtest gives %+v", r)
		}
	}
}

func TestATimedSilenceHoldsAlertsBackUntilItEnds(t *testing.T) {
	tl := newTimeline(t, func(c *config.Alerts) { c.Channels = []config.Channel{{Name: "soc"}} })
	for _, pattern := range []string{"shell", "brief", "passwd"} {
		tl.decide(controldb.Silence, "p", pattern, controldb.Encode(&TimedSilence{PatternID: pattern, ExpiresAt: new(at(6))}))
	}
	tl.traffic("p", -30, 0, 20)
	tl.hits("p", "shell", 0, 0, 30)
	tl.hits("p", "brief", 0, 0, 30)
	tl.hits("p", "passwd", 0, 0, 1, high)
	tl.hits("p", "token", 0, 0, 1, high)
	if m := tl.expect(0, "spike firing p brief", "spike firing p shell")[1]; m.SilencedBy != "shell" {
		t.Errorf("got %+v", m)
	}
	tl.sent()
	tl.now = at(1)
	tl.evaluate()
	tl.sent("soc new_group 1")

	tl.traffic("p", 1, 5, 20)
	tl.hits("p", "shell", 1, 5, 30)
	tl.expect(5)
	tl.expect(5, "spike resolved p brief")
	tl.sent()
	tl.restart()
	tl.expect(6)
	tl.sent("soc spike 60")
}

func TestAFloodOfCriticalFindingsIsCutShortForItsOwnProjectOnly(t *testing.T) {
	tl := newTimeline(t, func(c *config.Alerts) { c.Spike.MinExecutions = 1000 })
	for _, project := range []string{"flooded", "quiet"} {
		tl.hits(project, "metadata", 0, 0, 1, critical)
	}
	tl.expect(0)
	tl.expect(0, "new_group firing flooded metadata", "new_group firing quiet metadata")

	var log strings.Builder
	tl.e.mostCritical, tl.e.state.logger = 3, slog.New(slog.NewTextHandler(&log, nil))
	tl.decide(controldb.AllowlistEntry, "quiet", "entry", controldb.Fields{"pattern_id": "noisy"})
	tl.hits("quiet", "metadata", 2, 2, 2, critical)
	tl.hits("flooded", "metadata", 2, 2, 5, critical)
	tl.store(false)
	tl.hits("quiet", "noisy", 2, 2, 5, critical)
	tl.hits("flooded", "metadata", 2, 2, 3, critical)
	tl.expect(2)
	alerts := tl.expect(2, "execution firing flooded metadata", "execution firing quiet metadata")
	if alerts[0].Observed != 3 || alerts[1].Observed != 2 {
		t.Errorf("the alerts count %v and %v executions, want the newest 3 and both 2", alerts[0].Observed, alerts[1].Observed)
	}
	if !strings.Contains(log.String(), "project=flooded") || strings.Contains(log.String(), "project=quiet") {
		t.Errorf("the log must name only the flooded project: %s", &log)
	}
}
