package alert

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"picket/internal/alert/notify"
	"picket/internal/config"
	"picket/internal/store/alertdb"
	"picket/rules"
)

// findingPlace is what an alert about a group knows of the finding that caused it.
type findingPlace struct {
	group, agent, tool string
	severity           rules.Severity
}

func byPlace(findings []alertdb.Appearance) map[findingPlace]alertdb.Appearance {
	places := map[findingPlace]alertdb.Appearance{}
	for _, f := range findings {
		places[findingPlace{f.GroupID, f.Agent, f.ToolName, f.Severity}] = f
	}
	return places
}

// nameExecutions gives the groups that wait in a fold the execution and labels of their finding. A finding that is
// not yet visible is looked for again at the next evaluation.
func (e *evaluator) nameExecutions(ctx context.Context) error {
	for alertType, which := range map[string]string{
		notify.NewGroup: alertdb.FirstArrived, notify.Escalation: alertdb.FirstArrived, notify.Regression: alertdb.LastArrived,
	} {
		unnamed := map[string]*project{}
		for _, p := range e.projects {
			for id, m := range p.members(alertType) {
				if m.ExecutionID == "" {
					unnamed[id] = p
				}
			}
		}
		findings, err := e.rollups.FindingsOfGroups(ctx, slices.Collect(maps.Keys(unnamed)), e.settings.MinSeverity, which)
		if err != nil {
			return err
		}
		places := byPlace(findings)
		for id, p := range unnamed {
			m := p.members(alertType)[id]
			finding := places[findingPlace{id, m.Agent, m.ToolName, m.Severity}]
			m.ExecutionID, m.Labels = finding.ExecutionID, finding.Labels
			p.members(alertType)[id], p.changed = m, true
		}
	}
	return nil
}

func (p *project) members(alertType string) map[string]member {
	return cmp.Or(p.Folds[alertType], &fold{}).Members
}

// foldExecutions marks each execution as seen in the same commit that holds it in a fold.
func (e *evaluator) foldExecutions(ctx context.Context, d *decisions, since time.Time) error {
	critical, cut, err := e.rollups.CriticalExecutions(ctx, since, e.mostCritical)
	for project, from := range cut {
		e.state.logger.Warn("a project has too many new critical findings; its execution alert leaves out the runs that turned critical earlier",
			"project", project, "limit", e.mostCritical, "from", from)
	}
	for _, finding := range critical {
		d.rows = append(d.rows, alertdb.Row{Kind: alertdb.Seen, Key: finding.Key})
		e.project(finding.ProjectID).addExecution(finding, d.now)
	}
	return err
}

func (p *project) addExecution(finding alertdb.Appearance, now time.Time) {
	p.join(notify.Execution, finding.Key+" "+finding.Detector, newMember(finding), now)
}

// leads puts a chain first, since it says most about a run, and then the earlier finding.
func (m member) leads(other member) int {
	if chain := strings.HasPrefix(m.PatternID, "chain_"); chain != strings.HasPrefix(other.PatternID, "chain_") {
		if chain {
			return -1
		}
		return 1
	}
	return m.At.Compare(other.At)
}

// dropAnnounced keeps a critical finding from paging twice. An execution that a waiting alert about a group already
// names goes only to the channels that do not get that alert, and makes no alert if there is none.
func (p *project) dropAnnounced(channels []config.Channel) {
	executions := p.members(notify.Execution)
	if len(executions) == 0 {
		return
	}
	announced := map[string][]notify.Announcement{}
	for _, alertType := range []string{notify.NewGroup, notify.Escalation, notify.Regression} {
		for _, m := range p.members(alertType) {
			if m.Severity == rules.Critical {
				announced[m.ExecutionID] = append(announced[m.ExecutionID], notify.Announcement{Type: alertType, Detector: m.Detector})
			}
		}
	}
	for key, m := range executions {
		if announced[m.ExecutionID] == nil {
			continue
		}
		for _, a := range announced[m.ExecutionID] {
			if !slices.Contains(m.AnnouncedAs, a) {
				m.AnnouncedAs = append(m.AnnouncedAs, a)
			}
		}
		executions[key], p.changed = m, true
		alone := notify.Message{Type: notify.Execution, ProjectID: p.ID, Groups: []notify.Group{m.Group}}
		if !slices.ContainsFunc(channels, func(c config.Channel) bool { _, wanted := notify.Route(c, alone); return wanted }) {
			delete(executions, key)
		}
	}
}
