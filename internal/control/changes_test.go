package control

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"picket/detector"
	"picket/internal/config"
	"picket/internal/problem"
	"picket/internal/store"
	"picket/internal/store/query"
	"picket/internal/testkit/storetest"
	"picket/rules"
)

var baseDetector = sync.OnceValues(func() (*detector.Detector, error) {
	core, err := rules.Builtin("core")
	if err != nil {
		return nil, err
	}
	return detector.New(detector.Options{Rules: core})
})

// replica is the services over a real store, with an admin's context.
type replica struct {
	*Services
	*testing.T
	ctx context.Context
	db  *store.Store
}

func start(t *testing.T) *replica {
	t.Parallel()
	_, db := storetest.Reuse(t)
	return newReplica(t, db)
}

func newReplica(t *testing.T, db *store.Store) *replica {
	base, err := baseDetector()
	must(t, err)
	services, err := New(Options{Config: config.Default(), Store: db, Detector: base, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	return &replica{services, t, WithCaller(t.Context(), Local("ana")), db}
}

var must = storetest.Must

func refused(t *testing.T, err error, status int, detail string) {
	t.Helper()
	if p, ok := errors.AsType[*problem.Problem](err); !ok || p.Status != status || !strings.Contains(p.Detail, detail) {
		t.Errorf("got %v, want a %d about %q", err, status, detail)
	}
}

func (r *replica) expectRows(sql, want string) {
	r.Helper()
	if got := storetest.Rows(r.T, r.db, sql); got != want {
		r.Errorf("%s: got %s, want %s", sql, got, want)
	}
}

func patternChange(name, expression string) PatternChange {
	return PatternChange{Name: &name, Detector: new(rules.SandboxEscape), Pattern: &expression}
}

// overlapping returns a replica on which the next change, once it has read what it changes, waits for another
// replica's change. Every change asks for a redactor before it writes.
func (r *replica) overlapping(other func() error) *replica {
	slow := newReplica(r.T, r.db)
	redactor, meanwhile := slow.Audit.redactor, sync.OnceValue(other)
	slow.Audit.redactor = func(ctx context.Context) (Redact, error) {
		must(r.T, meanwhile())
		return redactor(ctx)
	}
	return slow
}

func errorOf[T any](_ T, err error) error { return err }

func TestOverlappingChangesKeepEachOthersFields(t *testing.T) {
	r := start(t)
	key, err := r.Auth.CreateKey(r.ctx, KeyChange{Name: new("old"), Role: new("admin")})
	must(t, err)
	key, err = r.overlapping(func() error { return errorOf(r.Auth.UpdateKey(r.ctx, key.ID, KeyChange{Role: new("viewer")})) }).
		Auth.UpdateKey(r.ctx, key.ID, KeyChange{Name: new("new")})
	if err != nil || key.Role != Viewer || key.Name != "new" {
		t.Errorf("the key is %s, %s, %v", key.Name, key.Role, err)
	}

	must(t, errorOf(r.Policy.CreatePattern(r.ctx, "p", patternChange("x", "abc"))))
	pattern, err := r.overlapping(func() error {
		return errorOf(r.Policy.UpdatePattern(r.ctx, "p", "x", PatternChange{Enabled: new(false)}))
	}).
		Policy.UpdatePattern(r.ctx, "p", "x", PatternChange{Scope: &PatternScope{Agent: new("coder")}})
	if err != nil || pattern.Enabled || pattern.Agent != "coder" {
		t.Errorf("the pattern is %+v, %v", pattern, err)
	}

	entry, err := r.Policy.CreateEntry(r.ctx, "p", EntryChange{PatternID: new("custom:x"), Reason: new("r")})
	must(t, err)
	must(t, errorOf(r.overlapping(func() error {
		return errorOf(r.Policy.UpdateEntry(r.ctx, "p", entry.ID, EntryChange{Host: new("API.example.")}))
	}).
		Policy.UpdateEntry(r.ctx, "p", entry.ID, EntryChange{Label: new("user: ana")})))
	r.expectRows("SELECT host, label FROM active_allowlist", "('api.example','user:ana')")

	finding := storetest.Finding("p", "python_os_import", "import os", "run", "event")
	storetest.Write(t, r.db, finding)
	ids, resolve, assign := []string{finding.GroupID}, TriageChange{Status: query.Resolved}, TriageChange{Assignee: new("bo")}
	groups, err := r.overlapping(func() error { return errorOf(r.Triage.Change(r.ctx, ids, resolve)) }).Triage.Change(r.ctx, ids, assign)
	if err != nil || groups[0].Status != query.Resolved || groups[0].Assignee != "bo" {
		t.Errorf("the group is %+v, %v", groups, err)
	}
	execution, err := r.overlapping(func() error { return errorOf(r.Triage.ChangeExecution(r.ctx, "p", "run", assign)) }).
		Triage.ChangeExecution(r.ctx, "", "run", resolve)
	if err != nil || execution.Status != query.Resolved || execution.Assignee != "bo" {
		t.Errorf("the execution is %+v, %v", execution, err)
	}
	r.expectRows("SELECT count() FROM audit WHERE action = 'execution.triage' AND object = 'run' AND project_id = 'p'", "(2)")
}

func TestAnOverlappingEditDoesNotUndoADelete(t *testing.T) {
	r := start(t)
	key, err := r.Auth.CreateKey(r.ctx, KeyChange{Name: new("k"), Role: new("admin")})
	must(t, err)
	_, err = r.overlapping(func() error { return r.Auth.RevokeKey(r.ctx, key.ID) }).Auth.UpdateKey(r.ctx, key.ID, KeyChange{Name: new("new")})
	refused(t, err, http.StatusNotFound, "key")

	must(t, errorOf(r.Policy.CreatePattern(r.ctx, "p", patternChange("x", "first-expression"))))
	_, err = r.overlapping(func() error { return r.Policy.DeletePattern(r.ctx, "p", "x", "") }).
		Policy.UpdatePattern(r.ctx, "p", "x", PatternChange{Pattern: new("second-expression")})
	refused(t, err, http.StatusNotFound, "pattern")
	r.expectRows("SELECT count() FROM decisions FINAL WHERE toString(fields) LIKE '%-expression%'", "(0)")

	entry, err := r.Policy.CreateEntry(r.ctx, "p", EntryChange{PatternID: new("custom:x"), Reason: new("r")})
	must(t, err)
	_, err = r.overlapping(func() error { return r.Policy.DeleteEntry(r.ctx, "p", entry.ID, "") }).
		Policy.UpdateEntry(r.ctx, "p", entry.ID, EntryChange{Agent: new("coder")})
	refused(t, err, http.StatusNotFound, "entry")
	r.expectRows("SELECT count() FROM active_allowlist", "(0)")
}

func TestRowsOfSchemaThreeKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	cfg := storetest.Config(t)
	db, made, ends := storetest.Open(t, cfg), time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC), time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC)
	insert := func(table string, row ...any) { must(t, db.Insert(t.Context(), table, row)) }
	const keys = "api_keys (key_id, key_hash, name, role, projects, expires_at, created_at, revoked, version)"
	insert(keys, "1", hash("kept"), "kept", "ingest", []string{`a"/é`, "b"}, &ends, made, false, uint64(made.UnixNano()))
	insert(keys, "2", hash("revoked"), "revoked", "admin", []string{}, nil, made, true, uint64(math.MaxUint64))
	const patterns = "custom_patterns (project_id, id, name, detector, pattern, severity, enabled, place, deleted, updated_at)"
	insert(patterns, "p", "3", "off", "sandbox_escape", `a\b'`, "high", false, "result", false, made)
	insert(patterns, "p", "4", "deleted", "sandbox_escape", "", "high", true, "", true, made)
	insert("allowlist (project_id, entry_id, pattern_id, agent, reason, expires_at, updated_at)", "p", "5", "custom:off", "coder", "why", &ends, made)
	// This leaves the rows as an upgrade finds them.
	for _, sql := range []string{"TRUNCATE TABLE decisions", "DELETE FROM schema_versions WHERE version = 4"} {
		must(t, db.Exec(t.Context(), sql, nil))
	}
	r := newReplica(t, storetest.Open(t, cfg))

	stored, err := r.Auth.Keys(r.ctx)
	if must(t, err); len(stored) != 1 || !slices.Equal(stored[0].Projects, []string{`a"/é`, "b"}) || !stored[0].ExpiresAt.Equal(ends) || !stored[0].CreatedAt.Equal(made) {
		t.Errorf("the keys are %+v", stored)
	}
	if caller, found, err := r.Auth.lookUp(r.ctx, hash("kept")); !found || err != nil || caller.Role != Ingest {
		t.Errorf("the kept key gives %+v, %v", caller, err)
	}
	listed, err := r.Policy.Patterns(r.ctx, "p")
	if must(t, err); len(listed) != 1 || listed[0].Pattern != `a\b'` || listed[0].Enabled || listed[0].Where != "result" {
		t.Errorf("the patterns are %+v", listed)
	}
	entry, err := r.Policy.UpdateEntry(r.ctx, "p", "5", EntryChange{ToolName: new("bash")})
	if err != nil || entry.Agent != "coder" || entry.ToolName != "bash" || entry.Reason != "why" || !entry.ExpiresAt.Equal(ends) {
		t.Errorf("the entry is %+v, %v", entry, err)
	}

	// During a rolling upgrade, a delete on either release holds on the other.
	insert(patterns, "p", "3", "off", "sandbox_escape", "", "high", false, "", true, time.Now())
	refused(t, errorOf(r.Policy.Pattern(r.ctx, "p", "3")), http.StatusNotFound, "pattern")
	must(t, r.Auth.RevokeKey(r.ctx, "kept"))
	r.expectRows("SELECT count() FROM api_keys FINAL WHERE NOT revoked", "(0)")
}

func TestAnOlderEditorCannotUndoALaterEdit(t *testing.T) {
	r := start(t)
	opened, err := r.Policy.CreatePattern(r.ctx, "p", patternChange("x", "abc"))
	must(t, err)
	must(t, errorOf(r.Policy.UpdatePattern(r.ctx, "p", "x", PatternChange{Severity: new("high")})))
	based := Condition{IfVersion: opened.Version}
	_, err = r.Policy.UpdatePattern(r.ctx, "p", "x", PatternChange{Severity: &opened.Severity, Pattern: new("abd"), Condition: based})
	refused(t, err, http.StatusConflict, "changed severity since")
	if saved, err := r.Policy.UpdatePattern(r.ctx, "p", "x", PatternChange{Pattern: new("abd"), Condition: based}); err != nil || saved.Severity != "high" {
		t.Errorf("an edit of another field gives %+v, %v", saved, err)
	}
}

func TestTheAuditLogHasBeforeAndAfter(t *testing.T) {
	r := start(t)
	must(t, errorOf(r.Auth.CreateKey(r.ctx, KeyChange{Name: new("k"), Role: new("viewer"), Projects: &[]string{"p"}})))
	must(t, errorOf(r.Auth.UpdateKey(r.ctx, "k", KeyChange{Role: new("viewer"), Projects: &[]string{}})))
	page, err := r.Audit.List(r.ctx, AuditFilter{Action: "key.update", Actor: "AN"})
	want := map[string]string{"name": "k", "role": "viewer", "expires_at": "never", "changed": "projects", "previous_projects": "p", "projects": "(all)"}
	if err != nil || len(page.Items) != 1 || !maps.Equal(page.Items[0].Details, want) {
		t.Errorf("got %+v, %v", page.Items, err)
	}
}

func TestADecisionCoversOnlyTheSeverityThatWasSeen(t *testing.T) {
	r := start(t)
	seen, meanwhile := storetest.Finding("p", "host_secret_read", "/etc/passwd", "run", "1"), storetest.Finding("p", "host_secret_read", "/etc/passwd", "run", "2")
	meanwhile.Severity = rules.High
	storetest.Write(t, r.db, seen, meanwhile)
	for _, status := range []string{query.FalsePositive, query.Resolved} {
		for severity, want := range map[string]string{"medium": query.Regressed, "high": status, "": status} {
			change := TriageChange{Status: status, SeenSeverity: severity}
			if groups, err := r.Triage.Change(r.ctx, []string{seen.GroupID}, change); err != nil || groups[0].Status != want {
				t.Errorf("%+v: the group is %+v, %v", change, groups, err)
			}
			if execution, err := r.Triage.ChangeExecution(r.ctx, "p", "run", change); err != nil || execution.Status != want {
				t.Errorf("%+v: the execution is %s, %v", change, execution.Status, err)
			}
		}
	}
}

func TestExecutionTriageChecksAccess(t *testing.T) {
	r := start(t)
	storetest.Write(t, r.db, storetest.Finding("p", "python_os_import", "import os", "run", "1"), storetest.Finding("q", "python_os_import", "import os", "run", "1"))
	for _, c := range []struct {
		caller          Caller
		project, status string
		code            int
		detail          string
	}{
		{Caller{Role: Viewer}, "p", query.Resolved, http.StatusForbidden, "analyst role"},
		{Caller{Role: Analyst, Projects: []string{"q"}}, "p", query.Resolved, http.StatusForbidden, "outside your scope"},
		{Caller{Role: Analyst, Projects: []string{"other"}}, "", query.Resolved, http.StatusNotFound, "execution"},
		{Caller{Role: Analyst}, "", query.Resolved, http.StatusConflict, "give project_id"},
		{Caller{Role: Analyst}, "p", query.Muted, http.StatusUnprocessableEntity, "status"},
	} {
		_, err := r.Triage.ChangeExecution(WithCaller(r.ctx, c.caller), c.project, "run", TriageChange{Status: c.status})
		refused(t, err, c.code, c.detail)
	}
	r.expectRows("SELECT count() FROM decisions WHERE kind = 'execution'", "(0)")
}

func TestRefusalsAreBoundedAndScoped(t *testing.T) {
	r := start(t)
	expired, err := r.Auth.CreateKey(r.ctx, KeyChange{Name: new("old"), Role: new("ingest"), Projects: &[]string{"p"}, ExpiresAt: new("2020-01-01")})
	must(t, err)
	refuse := func(address, key string) {
		request := &http.Request{RemoteAddr: address + ":1", Pattern: "/events", Header: http.Header{"Authorization": {"Bearer " + key}}}
		r.Refusals.Note(request, Caller{}, "wrong_key")
	}
	_, _, _ = r.Auth.lookUp(r.ctx, expired.Hash)
	refuse("192.0.2.1", expired.Secret)
	for range 2 {
		for i := range 250 {
			refuse(fmt.Sprint("198.51.100.", i), "unknown")
		}
		must(t, r.Refusals.save(r.ctx))
	}
	all, err := r.Reader.Refusals(r.ctx, "", query.Span{})
	var total uint64
	for _, refusal := range all {
		total += refusal.Count
	}

	if err != nil || total != 501 || len(all) > maxRefusalSources+1 {
		t.Errorf("%d rows count %d requests, %v", len(all), total, err)
	}
	for project, want := range map[string]int{"p": 1, "q": 0} {
		own, err := r.Reader.Refusals(WithCaller(r.ctx, Caller{Role: Viewer, Projects: []string{project}}), "", query.Span{})
		if err != nil || len(own) != want || want == 1 && (own[0].Reason != "expired_key" || own[0].KeyName != "old") {
			t.Errorf("a viewer of %s sees %+v, %v", project, own, err)
		}
	}
}
