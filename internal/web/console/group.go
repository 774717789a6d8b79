package console

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"picket/internal/alert"
	"picket/internal/control"
	"picket/internal/store"
	"picket/internal/store/query"
	"picket/internal/web/display"
	"picket/rules"
	"picket/sink"
)

const (
	findingRows = 10
	shareRows   = 8
	historyRows = 20
	// fewExecutions is too little traffic to call a share usual or rare.
	fewExecutions = 20
)

type groupPage struct {
	query.Group
	Rule   rules.Rule
	Range  string
	Chart  chart
	Shares []query.Share
	Calls  query.Page[sink.Finding]
	// Worst is the newest finding of the group's own severity, or else the most severe of Calls.
	Worst    *sink.Finding
	Filtered bool
	// Chosen is how many findings pass the filter.
	Chosen uint64
	Chips  []chip
	// Export is the address of the findings that Calls is a page of.
	Export   string
	Playbook playbook
	// Alerts are the latest in Range, and AlertsLink lists them all.
	Alerts     []alert.Alert
	MoreAlerts bool
	AlertsLink string
	History    query.Page[control.AuditEntry]
	// Entries are the allowlist entries that cover some of the group.
	Entries []control.AllowlistEntry
}

// Verdict says in a word how usual the pattern is for an agent and tool.
func (groupPage) Verdict(share query.Share) string {
	switch {
	case share.Novel:
		return "new"
	case share.ToolExecutions < fewExecutions:
		return "unknown"
	case share.PatternShare < 0.02:
		return "rare"
	case share.PatternShare < 0.2:
		return "occasional"
	}
	return "common"
}

// TopShares are those that the page has room for.
func (p groupPage) TopShares() []query.Share { return p.Shares[:min(len(p.Shares), shareRows)] }

// Scopes offers allowlist entries for the group, narrowest first. Each is URL-encoded, since a form would alter a
// name's line breaks.
func (p groupPage) Scopes(current string) []choice {
	var pairs []string
	offer := func(words string, parts ...string) {
		scope := url.Values{"project_id": {p.ProjectID}, "pattern_id": {p.PatternID}}
		for part := range slices.Chunk(parts, 2) {
			if part[1] != "" {
				scope.Set(part[0], part[1])
			}
		}
		if !slices.Contains(pairs, scope.Encode()) {
			pairs = append(pairs, scope.Encode(), words)
		}
	}
	for _, what := range [][2]string{{"This snippet", p.Snippet}, {"The whole pattern", ""}} {
		for _, share := range p.TopShares() {
			who := display.Name(cmp.Or(share.Agent, "any agent")) + " / " + display.Name(cmp.Or(share.ToolName, "any tool"))
			offer(what[0]+" from "+who, "snippet", what[1], "agent", share.Agent, "tool_name", share.ToolName)
		}
		for _, share := range p.TopShares() {
			if share.ToolName != "" {
				offer(what[0]+" from "+display.Name(share.ToolName)+", any agent", "snippet", what[1], "tool_name", share.ToolName)
			}
		}
		for _, f := range p.Calls.Items {
			if f.Host != "" {
				offer(what[0]+" to the host "+display.Name(f.Host), "snippet", what[1], "host", f.Host)
			}
		}
		if f := p.Worst; f != nil {
			for _, name := range slices.Sorted(maps.Keys(f.Labels)) {
				if label := name + ":" + f.Labels[name]; name != store.TraceLabel {
					offer(what[0]+" with the label "+display.Name(label), "snippet", what[1], "label", label)
				}
			}
		}
		offer(what[0]+" anywhere in this project", "snippet", what[1])
	}
	return named(current, pairs...)
}

func (c *Console) group(r *request) (view, error) {
	reads, id := c.services.Reader, r.PathValue("id")
	page := groupPage{Range: r.query.Get("range")}
	page.Filtered = r.query.Has("cursor") || narrowed[control.FindingFilter](r.query)
	page.Chips = chips[control.FindingFilter](groupPath(r), r.query)
	page.Export = relink("/export", only[control.FindingFilter](r.query), "group_id", id, "format", "csv")
	parts, ctx := errgroup.WithContext(r.ctx)
	parts.Go(func() (err error) { page.Shares, err = reads.BriefBreakdown(ctx, id, shareRows); return err })
	parts.Go(func() (err error) {
		page.Calls, err = reads.Findings(ctx, id, readFilter[control.FindingFilter](r.query), r.paging(findingRows))
		return err
	})
	if narrowed[control.FindingFilter](r.query) {
		parts.Go(func() error {
			filter := control.GroupFilter{GroupIDs: []string{id}, Unfolded: true, FindingFilter: readFilter[control.FindingFilter](r.query)}
			rows, err := reads.GroupsInRange(ctx, filter, query.Paging{Limit: 1})
			for _, row := range rows.Items {
				page.Chosen = *row.FindingsInRange
			}
			return err
		})
	}
	parts.Go(func() (err error) {
		page.History, err = c.services.Audit.List(ctx, control.AuditFilter{Action: "group", Object: id, Paging: query.Paging{Limit: historyRows}})
		return err
	})
	parts.Go(func() (err error) { page.Group, err = reads.Group(ctx, id); return err })
	parts.Go(func() error {
		group, err := reads.GroupNames(ctx, id)
		if err != nil {
			return err
		}
		parts.Go(func() (err error) { page.Entries, err = c.services.Policy.Entries(ctx, group.ProjectID); return err })
		parts.Go(func() error { page.Rule = reads.Rule(ctx, group); return nil })
		return c.drawGroup(ctx, &page, group)
	})
	err := parts.Wait()
	if err != nil {
		return view{}, err
	}
	page.Entries = slices.DeleteFunc(page.Entries, func(e control.AllowlistEntry) bool {
		return !slices.ContainsFunc(page.Shares, func(share query.Share) bool {
			return e.PatternID == page.PatternID &&
				e.Covers(&sink.Finding{Snippet: page.Snippet, Agent: share.Agent, ToolName: share.ToolName})
		})
	})
	if len(page.Calls.Items) > 0 {
		page.Worst = new(slices.MaxFunc(page.Calls.Items, func(a, b sink.Finding) int { return cmp.Compare(a.Severity, b.Severity) }))
	}
	if page.Worst != nil && page.Worst.Severity < page.Severity {
		worst, err := reads.NewestAtLeast(r.ctx, id, readFilter[control.FindingFilter](r.query), page.Severity)
		if err != nil {
			return view{}, err
		}
		page.Worst = &append(worst, *page.Worst)[0]
	}
	page.Playbook, err = renderPlaybook(control.FillPlaybook(&page.Rule, page.Group, page.Shares, page.Calls.Items).Markdown)
	form := url.Values{"assignee": {page.Assignee}, "severity": {page.Severity.String()}}
	return view{page: "group", title: display.RuleTitle(page.PatternID), section: "/groups", path: groupPath(r), form: form, data: &page}, err
}

// fittingRange is short for a new group, and all time for one with no recent finding.
func fittingRange(group query.Group) string {
	const day = 24 * time.Hour
	switch age := time.Since(group.FirstSeen); {
	case time.Since(group.LastSeen) > 7*day || time.Until(group.LastSeen) > time.Minute:
		return allTime
	case age < time.Hour:
		return "1h"
	case age < day:
		return "24h"
	}
	return defaultRange
}

func (c *Console) drawGroup(ctx context.Context, page *groupPage, group query.Group) error {
	page.Range = cmp.Or(page.Range, fittingRange(group))
	span, err := chartSpan(page.Range, group.LastSeen)
	if err != nil {
		return err
	}
	series, err := c.services.Reader.Series(ctx, group.GroupID, span, 0)
	if err != nil {
		return err
	}
	about := url.Values{"group_id": {group.GroupID}, "since": {sinceOf(page.Range)}}
	alerts, err := c.services.Reader.Alerts(ctx, readFilter[control.AlertListFilter](about), query.Paging{Limit: markedAlerts})
	page.Alerts, page.MoreAlerts, page.AlertsLink = alerts.Items, alerts.NextCursor != nil, relink("/alerts", about)
	for i, a := range page.Alerts {
		// An alert about several groups starts with the earliest of them, which may be before this one.
		if !a.Lasting() && a.StartedAt.Before(group.FirstSeen) {
			page.Alerts[i].StartedAt = group.FirstSeen
		}
	}
	page.Chart = newChart(series, span.Since, alerts.Items, func(since, until string) string {
		return link("/groups/"+group.GroupID, "range", page.Range, "since", since, "until", until) + "#calls"
	})
	return err
}

func groupPath(r *request) string { return "/groups/" + url.PathEscape(r.PathValue("id")) }

func (c *Console) triageOne(r *request) (view, error) {
	_, err := c.services.Triage.Change(r.ctx, []string{r.PathValue("id")}, triageChange(r))
	return done("triaged", groupPath(r), nil), err
}

func (c *Console) allowlistGroup(r *request) (view, error) {
	group, err := c.services.Reader.Group(r.ctx, r.PathValue("id"))
	if err != nil {
		return view{}, err
	}
	_, change := entryChange(r)
	_, err = c.services.Policy.CreateEntry(r.ctx, group.ProjectID, change)
	return done("allowlisted", groupPath(r), nil), err
}
