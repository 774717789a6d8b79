package control

import (
	"context"
	"errors"
	"slices"
	"time"

	"picket/internal/alert"
	"picket/internal/problem"
	"picket/internal/store"
	"picket/internal/store/query"
	"picket/sink"
)

// Reader reads for viewers. Wherever it takes a project, an empty one stands for all the caller's.
type Reader struct {
	store    *store.Store
	refusals *Refusals
	reader   *query.Reader
	alerts   *alert.Reader
	policy   *Policy
}

// within runs a read in the caller's scope. kind names what the read may fail to find.
func within[T any](ctx context.Context, project, kind string, read func(query.Scope) (T, error)) (result T, err error) {
	scope, err := readScope(ctx, project)
	if err != nil {
		return result, err
	}
	if result, err = read(scope); errors.Is(err, query.ErrNotFound) {
		err = problem.NotFound(kind)
	}
	return result, err
}

// Groups lists failure groups.
func (s *Reader) Groups(ctx context.Context, filter GroupFilter, paging query.Paging) (page query.Page[query.Group], err error) {
	scope, parsed, err := s.open(ctx, filter, paging)
	if err != nil {
		return page, err
	}
	return s.reader.Groups(ctx, scope, parsed)
}

// Group has exact counts.
func (s *Reader) Group(ctx context.Context, id string) (query.Group, error) {
	return within(ctx, "", "group", func(scope query.Scope) (query.Group, error) { return s.reader.Group(ctx, scope, id) })
}

// GroupNames has only a group's names and times, and is quicker.
func (s *Reader) GroupNames(ctx context.Context, id string) (query.Group, error) {
	return within(ctx, "", "group", func(scope query.Scope) (query.Group, error) { return s.reader.Locate(ctx, scope, id) })
}

// Findings lists a group's findings, newest first.
func (s *Reader) Findings(ctx context.Context, id string, filter FindingFilter, paging query.Paging) (query.Page[sink.Finding], error) {
	return within(ctx, "", "group", func(scope query.Scope) (page query.Page[sink.Finding], err error) {
		parsed, err := filter.parse(paging)
		if err != nil {
			return page, err
		}
		return s.reader.Findings(ctx, scope, id, parsed)
	})
}

// Series chooses a step if it is 0.
func (s *Reader) Series(ctx context.Context, id string, span query.Span, step time.Duration) (query.Series, error) {
	return within(ctx, "", "group", func(scope query.Scope) (query.Series, error) { return s.reader.Series(ctx, scope, id, span, step) })
}

// Breakdown splits a group by agent and tool.
func (s *Reader) Breakdown(ctx context.Context, id string) ([]query.Share, error) {
	return within(ctx, "", "group", func(scope query.Scope) ([]query.Share, error) { return s.reader.Breakdown(ctx, scope, id) })
}

// BriefBreakdown is Breakdown, but says how usual the pattern is for only the first few shares.
func (s *Reader) BriefBreakdown(ctx context.Context, id string, few int) ([]query.Share, error) {
	return within(ctx, "", "group", func(scope query.Scope) ([]query.Share, error) { return s.reader.BriefBreakdown(ctx, scope, id, few) })
}

// Execution lists an execution's findings in order.
func (s *Reader) Execution(ctx context.Context, project, id string, paging query.Paging) (query.Page[sink.Finding], error) {
	return within(ctx, project, "execution with findings", func(scope query.Scope) (query.Page[sink.Finding], error) {
		return s.reader.Execution(ctx, scope, id, paging)
	})
}

// Overview sums up a span.
func (s *Reader) Overview(ctx context.Context, project string, span query.Span) (query.Overview, error) {
	return within(ctx, project, "project", func(scope query.Scope) (query.Overview, error) { return s.reader.Overview(ctx, scope, span) })
}

// BriefOverview is Overview without the executions of the top patterns and agents.
func (s *Reader) BriefOverview(ctx context.Context, project string, span query.Span) (query.Overview, error) {
	return within(ctx, project, "project", func(scope query.Scope) (query.Overview, error) { return s.reader.BriefOverview(ctx, scope, span) })
}

// IsBusy reports whether a span has so many findings that reading it takes a noticeable time.
func (s *Reader) IsBusy(ctx context.Context, span query.Span) (bool, error) {
	return within(ctx, "", "project", func(query.Scope) (bool, error) { return s.reader.IsBusy(ctx, span) })
}

// Facets lists the values that filters can take.
func (s *Reader) Facets(ctx context.Context, project string) (query.Facets, error) {
	return within(ctx, project, "project", func(scope query.Scope) (query.Facets, error) { return s.reader.Facets(ctx, scope) })
}

// Projects lists those that have sent telemetry, and those that the caller's scope names.
func (s *Reader) Projects(ctx context.Context) ([]string, error) {
	facets, err := s.Facets(ctx, "")
	caller, _ := CallerOf(ctx)
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(facets.Projects, caller.Projects)))), err
}

// Hits counts by pattern id.
func (s *Reader) Hits(ctx context.Context, project string) (map[string]query.Hits, error) {
	return within(ctx, project, "project", func(scope query.Scope) (map[string]query.Hits, error) { return s.reader.PatternHits(ctx, scope) })
}

// Learning lists the projects that have no baseline yet.
func (s *Reader) Learning(ctx context.Context, project string) ([]alert.Learning, error) {
	return within(ctx, project, "project", func(scope query.Scope) ([]alert.Learning, error) { return s.alerts.Learning(ctx, scope) })
}

// AlertsStalledSince is the time of the last alert evaluation, if that is too long ago. Otherwise it is zero.
func (s *Reader) AlertsStalledSince(ctx context.Context) (time.Time, error) {
	return within(ctx, "", "alert", func(query.Scope) (time.Time, error) { return s.alerts.StalledSince(ctx) })
}
