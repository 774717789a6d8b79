// Package console serves the pages in which analysts triage. It reads and writes only through package control, which
// checks the caller's role and projects.
package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/sync/singleflight"

	"picket/internal/control"
	"picket/internal/problem"
	"picket/internal/store"
	"picket/internal/web/api"
)

const (
	maxFormBytes = 1 << 20

	contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Options are what the console shows besides what the services know.
type Options struct {
	// Lag is nil without Kafka.
	Lag func() []PartitionLag
	// Prefix is the path under which browsers reach the console, such as "/picket", or empty.
	Prefix string
}

// PartitionLag is how many records of a partition are not yet committed.
type PartitionLag struct {
	Topic     string
	Partition int
	Lag       int64
}

// Console is an http.Handler for every path that nothing else serves.
type Console struct {
	services *control.Services
	options  Options
	mux      *http.ServeMux
	// saving joins the copies of a form that arrive at once.
	saving singleflight.Group
}

// request is one call, with who made it.
type request struct {
	*http.Request
	w      http.ResponseWriter
	ctx    context.Context
	query  url.Values
	caller control.Caller
	csrf   string
	prefix string
	// staleToken says that the session is good, and the form is from an earlier one.
	staleToken bool
	warnings   []string
	// refusal is shown above a page that can still be drawn, such as a form with a wrong field.
	refusal *problem.Problem
}

func (r *request) project() string { return r.query.Get("project_id") }

// handler answers with a page, a part of one, or a redirect.
type handler func(*request) (view, error)

type route struct {
	pattern string
	// role is empty for the sign-in pages.
	role   control.Role
	handle handler
}

func (c *Console) routes() []route {
	return []route{
		{"GET /signin", "", c.signInPage},
		{"POST /signin", "", c.orRedraw(c.signIn, c.signInForm)},
		{"GET /signin/oidc", "", c.orRedraw(c.beginSSO, c.signInForm)},
		{"GET " + control.CallbackPath, "", c.orRedraw(c.finishSSO, c.signInForm)},
		{"POST /signout", control.Viewer, c.signOut},

		{"GET /{$}", control.Viewer, takes(c.overview, "range", "list")},
		{"GET /groups", control.Viewer, takes(c.queue, parameters[control.GroupFilter]("totals")...)},
		{"POST /groups", control.Analyst, c.save(c.triageMany, c.queue)},
		{"GET /groups/{id}", control.Viewer, takes(c.group, parameters[control.FindingFilter]("range")...)},
		{"POST /groups/{id}", control.Analyst, c.save(c.triageOne, c.group)},
		{"POST /groups/{id}/allowlist", control.Analyst, c.save(c.allowlistGroup, c.group)},
		{"GET /export", control.Viewer, c.export},

		// POST /executions belongs to ingest, and not every id, such as "..", can be part of a path.
		{"GET /executions", control.Viewer, c.executions},
		{"GET /executions/{id}", control.Viewer, takes(c.execution, executionParameters...)},
		{"POST /executions/triage", control.Analyst, c.save(c.triageExecution, c.execution)},
		{"POST /executions/selected", control.Analyst, c.save(c.triageExecutions, c.executionQueue)},
		{"GET /case", control.Viewer, c.downloadCase},

		{"GET /agents", control.Viewer, takes(c.agents, parameters[control.ListFilter]()...)},
		{"GET /alerts", control.Viewer, takes(c.alerts, parameters[control.AlertListFilter]("silence", "silence_agent")...)},
		{"POST /silences", control.Analyst, c.save(c.addSilence, c.alerts)},
		{"POST /silences/{id}/delete", control.Analyst, c.save(c.endSilence, c.alerts)},
		{"GET /rejects", control.Viewer, takes(c.rejects, parameters[control.ListFilter]()...)},
		{"GET /audit", control.Viewer, takes(c.audit, parameters[control.AuditListFilter]()...)},
		{"GET /rules", control.Viewer, takes(c.rules, "q", "detector")},
		{"GET /rules/{id}", control.Viewer, takes(c.rule)},
		{"POST /rules/{id}", control.Analyst, c.save(c.saveOverride, c.rule)},
		{"POST /rules/{id}/delete", control.Analyst, c.save(c.deleteOverride, c.rule)},

		{"GET /patterns", control.Viewer, takes(c.patterns)},
		{"GET /patterns/new", control.Analyst, takes(c.patternEditor)},
		{"POST /patterns/new", control.Analyst, c.save(c.savePattern, c.patternEditor)},
		{"POST /patterns/try", control.Analyst, c.tryPattern},
		{"POST /patterns/backtest", control.Analyst, c.backtestPattern},
		{"GET /patterns/{id}", control.Viewer, takes(c.patternEditor, sharedParameter)},
		{"POST /patterns/{id}", control.Analyst, c.save(c.savePattern, c.patternEditor)},
		{"POST /patterns/{id}/delete", control.Analyst, c.save(c.deletePattern, c.patterns)},

		{"GET /allowlist", control.Viewer, takes(c.allowlist)},
		{"POST /allowlist", control.Analyst, c.save(c.addEntry, c.allowlist)},
		{"POST /allowlist/preview", control.Viewer, c.previewEntry},
		{"POST /allowlist/{id}/renew", control.Analyst, c.save(c.renewEntry, c.allowlist)},
		{"POST /allowlist/{id}/delete", control.Analyst, c.save(c.deleteEntry, c.allowlist)},

		{"GET /keys", control.Admin, takes(c.keys)},
		{"POST /keys", control.Admin, c.save(c.createKey, c.keys)},
		{"POST /keys/{id}/revoke", control.Admin, c.save(c.revokeKey, c.keys)},
	}
}

// takes makes a page warn of any query parameter but those named, and those that every page takes.
func takes(page handler, names ...string) handler {
	known := append([]string{"project_id", "cursor", "done"}, names...)
	return func(r *request) (view, error) {
		r.warnings = api.Warn(r.w, r.Request, known)
		return page(r)
	}
}

// New serves the console.
func New(services *control.Services, options Options) *Console {
	c := &Console{services: services, options: options, mux: http.NewServeMux()}
	for _, route := range c.routes() {
		c.mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, route) })
	}
	c.mux.HandleFunc("GET /static/{name}", serveStatic)
	c.mux.HandleFunc("/", c.noRoute)
	return c
}

// Patterns lists the routes, as http.ServeMux writes them.
func (c *Console) Patterns() (patterns []string) {
	for _, route := range c.routes() {
		patterns = append(patterns, route.pattern)
	}
	return patterns
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	// With no-referrer a browser would send "Origin: null" on our own forms, which looks like another site.
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	c.mux.ServeHTTP(w, r)
}

func (c *Console) serve(w http.ResponseWriter, raw *http.Request, route route) {
	r := &request{Request: raw, w: w, ctx: raw.Context(), query: raw.URL.Query(), prefix: c.options.Prefix}
	if raw.Method == http.MethodGet {
		r.ctx = store.WithSharedReads(r.ctx)
	}
	var answer view
	err := c.authorize(r, route.role)
	if err == nil {
		answer, err = route.handle(r)
	}
	if err != nil {
		answer = c.failure(r, err)
	}
	c.write(r, answer)
}

// authorize reads the form and finds the caller.
func (c *Console) authorize(r *request, role control.Role) (err error) {
	r.Body = http.MaxBytesReader(r.w, r.Body, maxFormBytes)
	if err := r.ParseForm(); err != nil {
		if errors.As(err, new(*http.MaxBytesError)) {
			return problem.New(http.StatusRequestEntityTooLarge, "the form is larger than 1 MiB")
		}
		return problem.New(http.StatusBadRequest, "the address or form is not URL-encoded properly")
	}
	if role == "" {
		return nil
	}
	if r.Header.Get("Authorization") != "" {
		r.caller, err = c.services.Auth.Bearer(r.Request)
	} else {
		err = c.useSession(r)
	}
	if err != nil {
		return err
	}
	r.ctx = control.WithCaller(r.ctx, r.caller)
	_, err = control.Require(r.ctx, role)
	return err
}

func (c *Console) useSession(r *request) error {
	session, err := c.services.Auth.Session(r.Request)
	if err != nil {
		return err
	}
	r.caller, r.csrf = session.Caller, session.CSRF
	err = c.services.Auth.CheckCSRF(r.Request, session, r.field(csrfField))
	r.staleToken = err != nil && r.PostForm.Has(csrfField)
	return err
}

func (c *Console) failure(r *request, err error) view {
	r.refusal = c.services.Explain(r.ctx, err)
	if r.refusal.Status == http.StatusUnauthorized && r.Method != http.MethodPost && r.Header.Get("Authorization") == "" {
		next := r.URL.RequestURI()
		if r.URL.Path == "/export" || r.URL.Path == "/case" {
			// A download would leave the sign-in form on the screen.
			next = r.previousPage()
		}
		return view{redirect: link("/signin", "next", next)}
	}
	r.query = nil
	switch {
	case r.Header.Get(fragmentHeader) != "":
		return view{fragment: "refusal", data: r.refusal}
	case r.canResend():
		return unsaved(r)
	}
	return view{page: "error", title: r.refusal.Title}
}

// noRoute gives a browser an error page, and a program, such as an exporter with a wrong path, a JSON problem.
func (c *Console) noRoute(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet || !strings.Contains(r.Header.Get("Accept"), "text/html") {
		problem.Write(w, problem.NotFound("route"))
		return
	}
	c.serve(w, r, route{role: control.Viewer, handle: func(*request) (view, error) { return view{}, problem.NotFound("page") }})
}
