package web_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"picket/internal/testkit/storetest"
)

func find(t *testing.T, expression, page string) string {
	t.Helper()
	found := regexp.MustCompile(expression).FindStringSubmatch(page)
	if found == nil {
		t.Fatalf("nothing matches %s in %s", expression, page)
	}
	return html.UnescapeString(found[1])
}

func TestEmptyPagesSayWhatToDo(t *testing.T) {
	b := start(t).signedIn(adminKey)
	for path, text := range map[string]string{
		"/": "curl " + b.url + "/events", "/?range=all": "No findings in this range", "/groups": "See how to send some",
		"/alerts": "alerts.channels", "/rejects": "Every record was decoded", "/patterns": "Write the first",
		"/allowlist": "allowlist it from its group", "/keys": "an ingest key", "/audit?action=group": "Remove a filter",
		"/rules?q=nothing-like-it": "write a pattern", "/executions": "See how to send some", "/agents": "picket hook install",
	} {
		b.expect(http.StatusOK, "GET "+path, "", text)
	}
	b.expect(http.StatusNotFound, "GET /nowhere", "", "No such page")
	equal(t, "what an exporter with a wrong path gets", b.open("POST /v1/metrics", "").header.Get("Content-Type"), "application/problem+json")
}

func TestQueue(t *testing.T) {
	r := start(t)
	b := r.signedIn(adminKey)
	var events []object
	for i := range 60 {
		events = append(events, event(fmt.Sprint("p", i), "e", "import os"))
	}
	r.send(append(events, event("p0", "e", "import socket"))...)
	const box = `name="group_id"`
	first := b.open("GET /groups?pattern_id=python_os_import", "").body
	second := b.open("GET "+find(t, `rel="next" href="([^"]+)"`, first), "").body
	totals := find(t, `href="([^"]+)" data-inline`, first)
	equal(t, "the totals of both", b.open("GET "+totals, "", "X-Fragment", "1").body, `<span id="totals">60 findings in 60 groups</span>`)
	b.expect(http.StatusOK, "GET "+totals, "", "60 findings in 60 groups", box)
	equal(t, "rows on two pages", [2]int{strings.Count(first, box), strings.Count(second, box)}, [2]int{50, 10})
	equal(t, "exported lines", strings.Count(b.open("GET "+b.open("GET "+find(t, `href="([^"]+)">CSV`, second), "").header.Get("Location"), "").body, "\n"), 1+60)

	both := b.expect(http.StatusOK, "GET /groups?project_id=p0&project_id=p1&min_severity=low", "", "Project: p1 ×", "Lowest severity: low ×")
	equal(t, "rows of two projects", strings.Count(both.body, box), 3)
	equal(t, "rows with a title", strings.Count(b.open("GET /groups?q=opens+a+RAW", "").body, box), 1)
	equal(t, "groups of an agent with a semicolon", len(r.list("/groups?agent=a;b")), 0)
	b.expect(http.StatusBadRequest, "GET /groups?since=soon", "", "Since: must be a time", `role="search"`)

	form := url.Values{"status": {"muted"}, "muted_until": {"soon"}, "comment": {"a load test"}}
	for _, group := range r.list("/groups?project_id=p0") {
		form.Add("group_id", group["group_id"].(string))
	}
	refused := b.expect(http.StatusUnprocessableEntity, "POST /groups?project_id=p0&status=active", form.Encode(), "must be a time", `value="a load test"`)
	equal(t, "rows still selected", strings.Count(refused.body, " checked"), 2)
	form.Set("muted_until", "1h")
	changed := b.expect(http.StatusSeeOther, "POST /groups?project_id=p0&status=active", form.Encode())
	b.expect(http.StatusOK, "GET "+changed.header.Get("Location"), "", "groups were changed", "No group matches")
	equal(t, "muted", len(r.list("/groups?status=muted")), 2)
}

func TestAFloodIsOneRowThatOpensItsGroups(t *testing.T) {
	t.Parallel()
	cfg := storetest.Config(t)
	cfg.ClickHouse.FloodGroups = 2
	r := newReplica(t, cfg)
	r.admin("POST /projects/p/patterns", object{
		"name": "outside", "detector": "sandbox_escape", "pattern": `^/(?:home|root|var)/\w`, "tool_name": "python", "where": "arguments",
	})
	r.send(event("p", "e1", "/home/a"), event("p", "e2", "/root/a"), event("p", "e3", "/var/a"), event("p", "e4", "src/var/b"))
	b := r.signedIn(adminKey)
	folded := b.expect(http.StatusOK, "GET /groups", "", "3 findings in 3 groups", `"tag">3 groups`).body
	// Triage of the row would change only the group that leads it.
	equal(t, "rows to select", strings.Count(folded, `type="checkbox" name="group_id"`), 0)
	opened := b.open("GET "+find(t, `data-row href="([^"]+)"`, folded), "").body
	equal(t, "rows behind it", strings.Count(opened, `type="checkbox" name="group_id"`), 3)
}

func TestARefusedFormKeepsWhatWasTyped(t *testing.T) {
	r := start(t)
	b := r.signedIn(adminKey)
	r.send(with(event("p", "e", "import os"), "agent", "two\nlines"))
	group := "/groups/" + r.only("/groups")["group_id"].(string)

	const mistaken = "project_id=p&name=kept-name&detector=sandbox_escape&pattern=ab(%3F%3Dc)&sample=kept-sample"
	b.expect(http.StatusUnprocessableEntity, "POST /patterns/new", mistaken, "kept-name", "kept-sample", `aria-invalid="true"`)
	b.expect(http.StatusUnprocessableEntity, "POST /patterns/try", mistaken, "ab<mark>(</mark>?=c)")
	b.expect(http.StatusOK, "POST /patterns/try", "pattern=b%2B&sample="+url.QueryEscape("é\r\n<bb>"), "é\n&lt;<mark>bb</mark>&gt;")
	b.expect(http.StatusUnprocessableEntity, "POST /allowlist", "project_id=p&pattern_id=typo&reason=kept-reason", "kept-reason")
	b.expect(http.StatusUnprocessableEntity, "POST /keys", "name=kept-name&role=viewer&projects=,", "kept-name")
	b.expect(http.StatusUnprocessableEntity, "POST "+group, "status=done&comment=kept-comment", "kept-comment", `action="`+group+`"`)
	b.expect(http.StatusUnprocessableEntity, "POST "+group+"/allowlist", "scope=%25zz&reason=kept-reason", "kept-reason", `action="`+group+`/allowlist"`)
	b.expect(http.StatusRequestEntityTooLarge, "POST "+group, "comment="+strings.Repeat("a", 1<<20), "larger than 1 MiB")

	// A page that was opened before someone else took the group must not undo that.
	r.admin("PATCH "+group, object{"assignee": "other"})
	b.expect(http.StatusSeeOther, "POST "+group, "status=acknowledged&assignee=&shown=assignee%3D&muted_until=24h")
	equal(t, "the assignee", r.only("/groups?status=acknowledged")["assignee"], "other")

	scope := find(t, `name="scope"[^>]*><option value="([^"]+)"`, b.open("GET "+group, "").body)
	b.expect(http.StatusSeeOther, "POST "+group+"/allowlist", "reason=r&scope="+url.QueryEscape(scope))
	entry := r.only("/projects/p/allowlist")
	has(t, "the narrowest scope", entry, object{"agent": "two\nlines", "tool_name": "python", "snippet": "import os"})
	r.only("/groups?allowlisted=only")
}

func TestRemovingAnEntrySaysWhatStaysHidden(t *testing.T) {
	r := start(t)
	b := r.signedIn(adminKey)
	r.send(event("p", "e", "import os"))
	group := fmt.Sprint("/groups/", r.only("/groups")["group_id"])
	scope := find(t, `value="([^"]+)">The whole pattern from python, any agent`, b.open("GET "+group, "").body)
	b.expect(http.StatusSeeOther, "POST "+group+"/allowlist", "reason=r&scope="+url.QueryEscape(scope))
	ofTool := r.only("/projects/p/allowlist")
	has(t, "this tool, any agent", ofTool, object{"agent": "", "tool_name": "python", "snippet": ""})
	ofAgent := r.admin("POST /projects/p/allowlist", object{"pattern_id": "python_os_import", "agent": "coder", "reason": "r"})
	r.admin("POST /projects/p/allowlist", object{"pattern_id": "python_os_import", "agent": "other", "tool_name": "bash", "reason": "r"})
	for i, entry := range []object{ofTool, ofAgent} {
		next := b.open(fmt.Sprint("POST /allowlist/", entry["id"], "/delete?project_id=p"), "").header.Get("Location")
		b.expect(http.StatusOK, "GET "+next, "", []string{"findings that it covers stay hidden", "Its findings are back in view"}[i])
		equal(t, "groups in view", len(r.list("/groups")), i)
	}
}

func TestAListShowsEveryFilterThatItApplies(t *testing.T) {
	r := start(t)
	b := r.signedIn(adminKey)
	r.admin("POST /keys", object{"name": "old", "role": "viewer", "expires_at": "2020-01-01"})
	r.call(r.key("ingest"), "POST /events", []any{"not an event"})
	b.expect(http.StatusOK, "GET /keys", "", ">Expired<")
	b.expect(http.StatusOK, "GET /rejects?until=2099-01-01", "", "Until: 2099-01-01 ×", "key ingest")
	b.expect(http.StatusOK, "GET /alerts?state=firing&pattern_id=js_vm_module", "", "State: firing ×", "Pattern: js_vm_module ×")
	b.expect(http.StatusOK, "GET /alerts?type=silence&silence=true&silence_agent=coder", "", `<details class="card" open>`, `name="agent" value="coder"`)
	b.expect(http.StatusOK, "GET /audit?actor=+DMI", "", "key.create")
	for _, list := range []string{"/alerts", "/rejects", "/audit"} {
		b.expect(http.StatusBadRequest, "GET "+list+"?since=soon", "", "Since: must be a time", `name="since"`)
		b.expect(http.StatusOK, "GET "+list+"?after=1h", "", "parameter after was ignored")
	}
	b.expect(http.StatusBadRequest, "GET /?range=soon", "", "Range: must be all")
}

func TestAQueryThatRunsTooLongIsCancelledWithAClearMessage(t *testing.T) {
	r := start(t)
	r.send(event("p", "e", "import os"))
	must(t, r.store.Exec(t.Context(), "RENAME TABLE group_scopes TO quick_scopes", nil))
	must(t, r.store.Exec(t.Context(), `CREATE VIEW group_scopes AS SELECT * FROM quick_scopes
		WHERE project_id NOT IN (SELECT toString(number) FROM system.numbers WHERE sleep(0.1) = 1)`, nil))
	impatient := r.cfg
	impatient.ClickHouse.QueryTimeout = 3 * time.Second
	r = newReplica(t, impatient)
	r.refused(http.StatusGatewayTimeout, "ran too long and was cancelled; narrow it", "GET /groups", nil)
	r.signedIn(adminKey).expect(http.StatusGatewayTimeout, "GET /groups", "", "ran too long and was cancelled", `role="search"`)
}
