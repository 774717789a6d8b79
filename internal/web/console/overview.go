package console

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"picket/internal/alert"
	"picket/internal/alert/notify"
	"picket/internal/control"
	"picket/internal/problem"
	"picket/internal/store/query"
)

const (
	defaultRange       = "7d"
	allTime            = "all"
	overviewRows       = 6
	overviewExecutions = 4
	markedAlerts       = 50
)

type overviewPage struct {
	query.Overview
	// Since is the range as the queue takes it.
	Range, Since string
	Chart        chart
	Projects     []string
	Urgent       []query.Group
	Alerts       []alert.Alert
	Learning     []alert.Learning
	Riskiest     []query.Execution
	// ListsLater leaves Urgent and Riskiest to requests of their own.
	ListsLater bool
	Refused    uint64
	Kafka      bool
	Lag        int64
	// Partitions says that the caller may see where the lag is.
	Partitions bool
	Origin     string
	queue      url.Values
}

// Share is a tally's length beside the first of its list, in percent.
func (overviewPage) Share(tally query.Tally, all []query.Tally) float64 {
	return max(100*float64(tally.Findings)/float64(max(all[0].Findings, 1)), 1)
}

// Queue is the address of the list that Urgent is the top of.
func (p overviewPage) Queue() string { return relink("/groups", p.queue) }

// Row is the address of what a row of Urgent counts.
func (p overviewPage) Row(g query.Group) string { return rowLink(p.queue, g) }

// sinceOf is a chart's range as a list takes it.
func sinceOf(chosen string) string {
	if chosen == allTime {
		return ""
	}
	return chosen
}

// chartSpan runs up to the present, so that a quiet stretch at the end shows. A list of the same range has no end, so
// the span also takes in the latest event, which a sender's fast clock may have dated ahead.
func chartSpan(chosen string, latest time.Time) (query.Span, error) {
	if chosen == allTime {
		return query.Span{}, nil
	}
	span, err := control.Period{Since: chosen}.Span()
	if err != nil {
		return span, problem.BadParameter("range", "must be all, or a duration such as 24h or 7d")
	}
	if now := time.Now(); now.After(latest) {
		latest = now
	}
	return query.Span{Since: span.Since.Truncate(time.Second), Until: latest.Truncate(time.Minute).Add(time.Minute)}, nil
}

func (c *Console) overview(r *request) (view, error) {
	reads, project := c.services.Reader, r.project()
	page := overviewPage{Range: cmp.Or(r.query.Get("range"), defaultRange), Origin: c.services.Auth.Origin(r.Request), Partitions: c.listsPartitions(r)}
	page.Since = sinceOf(page.Range)
	page.queue = url.Values{"project_id": {project}, "since": {page.Since}, "status": {activeStatus}, "severity": {mediumAndAbove}}
	switch list := r.query.Get("list"); {
	case r.Header.Get(fragmentHeader) == "":
	case list == "queue":
		return view{fragment: "urgent", data: &page}, c.readUrgent(r.ctx, &page)
	case list == "executions":
		return view{fragment: "riskiest", data: &page}, c.readRiskiest(r.ctx, project, &page)
	}
	latest, err := reads.LatestEvent(r.ctx, project)
	if err != nil {
		return view{}, err
	}
	span, err := chartSpan(page.Range, latest)
	if err != nil {
		return view{}, err
	}
	period := control.Period{Since: page.Since}
	var alerts query.Page[alert.Alert]
	parts, ctx := errgroup.WithContext(r.ctx)
	parts.Go(func() (err error) { page.Overview, err = reads.BriefOverview(ctx, project, span); return err })
	parts.Go(func() (err error) { page.Projects, err = reads.Projects(ctx); return err })
	parts.Go(func() (err error) { page.Learning, err = reads.Learning(ctx, project); return err })
	parts.Go(func() (err error) {
		alerts, err = reads.Alerts(ctx, control.AlertListFilter{ListFilter: control.ListFilter{Project: project, Period: period}}, query.Paging{Limit: markedAlerts})
		return err
	})
	parts.Go(func() (err error) {
		// The lists take as long as all the rest, so on a large store the figures come first.
		if page.ListsLater, err = reads.IsBusy(ctx, span); err != nil || page.ListsLater && r.query.Get("list") == "" {
			return err
		}
		page.ListsLater = false
		parts.Go(func() error { return c.readRiskiest(ctx, project, &page) })
		return c.readUrgent(ctx, &page)
	})
	parts.Go(func() error {
		refusals, err := reads.Refusals(ctx, project, span)
		for _, refusal := range refusals {
			page.Refused += refusal.Count
		}
		return err
	})
	if err := parts.Wait(); err != nil {
		return view{}, err
	}
	// Alerts that are still firing come first.
	over := func(a alert.Alert) bool { return !a.Lasting() || a.State != notify.Firing }
	page.Alerts = slices.Concat(slices.DeleteFunc(slices.Clone(alerts.Items), over),
		slices.DeleteFunc(slices.Clone(alerts.Items), func(a alert.Alert) bool { return !over(a) }))
	page.Alerts = page.Alerts[:min(len(page.Alerts), overviewRows)]
	page.Chart = newChart(page.Series, span.Since, alerts.Items, func(since, until string) string {
		return link("/groups", "project_id", project, "status", "all", "since", since, "until", until)
	})
	if page.Kafka = c.options.Lag != nil; page.Kafka {
		for _, partition := range c.options.Lag() {
			page.Lag += max(partition.Lag, 0)
		}
	}
	return view{page: "overview", title: "Overview", section: "/", data: page}, nil
}

func (c *Console) readUrgent(ctx context.Context, page *overviewPage) error {
	urgent, err := c.services.Reader.Groups(ctx, readFilter[control.GroupFilter](page.queue), query.Paging{Limit: overviewRows})
	page.Urgent = urgent.Items
	return err
}

func (c *Console) readRiskiest(ctx context.Context, project string, page *overviewPage) error {
	filter := control.ExecutionFilter{Projects: []string{project}, Statuses: []string{activeStatus}, MinSeverity: "medium", Period: control.Period{Since: page.Since}}
	riskiest, err := c.services.Reader.Executions(ctx, filter, query.Paging{Limit: overviewExecutions})
	page.Riskiest = riskiest.Items
	return err
}
