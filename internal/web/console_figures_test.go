package web_test

import (
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// figure is a kind of number that is a link. expression finds the address and the number, and counts counts the same
// thing on the page at that address.
type figure struct {
	name, expression string
	counts           func(c *crawl, address string) int
}

var (
	overviewFigures = []figure{
		{"findings", `href="([^"]+)"><span>Findings</span><strong>(\d+)`, (*crawl).queueFindings},
		{"groups", `href="([^"]+)"><span>Findings</span>.*?in (\d+) group`, (*crawl).rows},
		{"executions", `href="([^"]+)"><span>Executions</span><strong>(\d+)`, func(c *crawl, address string) int {
			// The undecodable record was scanned as a run of its own. It has no call or finding to list, and the page says so.
			equal(c.t, "the list says what it leaves out", strings.Contains(c.page(address), `id="unlisted"`), true)
			return c.rows(address) + 1
		}},
		{"rejects", `href="([^"]+)"><span>Rejects</span><strong>(\d+)`, func(c *crawl, address string) int { return strings.Count(c.page(address), "<article") }},
		{"calls without content", `href="([^"]+)"><span>Without content</span><strong>(\d+)`, func(c *crawl, address string) int {
			return c.sum(`class="gap">[^<]*</strong><span class="clip muted">(\d+)`, c.page(address))
		}},
		{"a bar", `href="([^"]+)" tabindex="-1"><title>[^<]*UTC: (\d+)`, (*crawl).queueFindings},
		{"a top pattern or agent", `(?s)<a class="clip" href="([^"]+)">.*?<td class="number">(\d+)`, (*crawl).queueFindings},
	}
	queueFigures = []figure{{"a row", `(?s)data-row href="(/groups/[^"]+)".*?"chosen">(\d+)`, (*crawl).groupFindings}}
	groupFigures = []figure{
		{"a group's findings", `href="([^"]+)">(\d+) findings?</a> in`, (*crawl).groupFindings},
		{"a group's executions", `in <a href="([^"]+)">(\d+) execution`, (*crawl).rows},
		{"a group's bar", `href="([^"]+)" tabindex="-1"><title>[^<]*UTC: (\d+)`, (*crawl).groupFindings},
		{"an agent's share", `(?s)class="title clip" href="([^"]+)".*?(\d+) findings? here`, (*crawl).groupFindings},
	}
	executionFigures = []figure{{"an execution's findings", `href="([^"]+)">(\d+) findings?</a>`, (*crawl).queueFindings}}
	ruleFigures      = []figure{{"a rule's findings", `href="([^"]+)">(\d+) findings? in`, (*crawl).queueFindings}}
	agentFigures     = []figure{{"an agent's executions", `(?s)data-row href="([^"]+)".*?"number optional">(\d+)`, (*crawl).rows}}
)

// crawl follows figures, and reads each page once.
type crawl struct {
	*browser
	pages map[string]string
}

func (c *crawl) page(address string) string {
	address, _, _ = strings.Cut(html.UnescapeString(address), "#")
	if c.pages[address] == "" {
		c.pages[address] = c.expect(http.StatusOK, "GET "+address, "").body
	}
	return c.pages[address]
}

func (c *crawl) follow(from string, figures []figure) {
	for _, f := range figures {
		found := regexp.MustCompile(f.expression).FindAllStringSubmatch(c.page(from), -1)
		equal(c.t, from+" shows "+f.name, len(found) > 0, true)
		for _, link := range found {
			equal(c.t, fmt.Sprintf("%s on %s opens %s", f.name, from, link[1]), strconv.Itoa(f.counts(c, link[1])), link[2])
		}
	}
}

func (c *crawl) sum(expression, page string) (sum int) {
	for _, found := range regexp.MustCompile(expression).FindAllStringSubmatch(page, -1) {
		number, err := strconv.Atoi(found[1])
		must(c.t, err)
		sum += number
	}
	return sum
}

// rows counts a list over all its pages.
func (c *crawl) rows(address string) int {
	rows := strings.Count(c.page(address), "data-row")
	if next := regexp.MustCompile(`rel="next" href="([^"]+)"`).FindStringSubmatch(c.page(address)); next != nil {
		rows += c.rows(next[1])
	}
	return rows
}

func (c *crawl) exported(address, label string) int {
	export := c.open("GET "+find(c.t, `href="([^"]+)">`+label, c.page(address)), "").header.Get("Location")
	return strings.Count(c.open("GET "+strings.Replace(export, "format=csv", "format=jsonl", 1), "").body, "\n")
}

// queueFindings adds up a queue's rows, and checks its total and its export against them.
func (c *crawl) queueFindings(address string) int {
	findings := c.sum(`(?s)data-row.*?"chosen">(\d+)`, c.page(address))
	equal(c.t, "the total of "+address, c.sum(`id="totals">(\d+)`, c.page(address)), findings)
	equal(c.t, "the export of "+address, c.exported(address, "CSV"), findings)
	return findings
}

// groupFindings counts a group's calls, and checks its export and any count of them in its heading.
func (c *crawl) groupFindings(address string) int {
	findings := c.rows(address)
	equal(c.t, "the export of "+address, c.exported(address, "Export CSV"), findings)
	if strings.Contains(c.page(address), `id="chosen"`) {
		equal(c.t, "the heading of "+address, c.sum(`id="chosen"><a href="#calls">(\d+)`, c.page(address)), findings)
	}
	return findings
}

func TestEveryFigureOpensWhatItCounts(t *testing.T) {
	r := start(t)
	random := rand.New(rand.NewPCG(1, 2))
	// Two times are on either side of the range's start, and one is ahead of the clock.
	now, ages := time.Now(), []time.Duration{-2 * time.Hour, 9 * time.Hour, 24*time.Hour - 7*time.Minute, 24*time.Hour + 2*time.Minute, 70 * time.Hour}
	events := []any{"not an event", with(event("p", "blind", ""), "payload", object{"tool_name": "python"})}
	for i := range 45 {
		e := event("p", fmt.Sprint("e", i), []string{"import os", "import socket", "open('/etc/passwd')", "print(1)"}[i%4])
		if i%8 == 2 {
			e["payload"] = object{"tool_name": "cat", "return_value": "see /etc/passwd"} // The same group, and milder.
		}
		e["agent"] = []string{"", "coder", "trusted"}[random.IntN(3)]
		events = append(events, with(e, "timestamp", now.Add(-ages[i%len(ages)])))
	}
	r.admin("POST /events", append(events, with(event("p", "both", "import os, socket; open('/etc/passwd')"), "agent", "trusted")))
	r.admin("POST /projects/p/allowlist", object{"pattern_id": "host_secret_read", "agent": "trusted", "reason": "r"})
	c := &crawl{r.signedIn(adminKey), map[string]string{}}

	c.follow("/?range=24h", overviewFigures)
	c.follow("/?range=all", overviewFigures[:5])
	for _, queue := range []string{"/groups", "/groups?severity=high", "/groups?since=24h&agent=-"} {
		c.queueFindings(queue)
		c.follow(queue, queueFigures)
	}
	c.follow(fmt.Sprint("/groups/", r.only("/groups?severity=high")["group_id"], "?range=24h"), groupFigures)
	c.follow("/executions/both", executionFigures)
	c.follow("/rules/host_secret_read", ruleFigures)
	c.follow("/agents?since=24h&project_id=p", agentFigures)

	const narrowed = "/groups?since=24h&severity=high"
	has(t, "the API's totals", r.admin("GET /groups/totals?since=24h&severity=high", nil), object{"groups": c.rows(narrowed), "findings": c.queueFindings(narrowed)})
	top, _, _ := strings.Cut(c.page("/?range=1h&project_id=p"), "Latest alerts")
	_, top, _ = strings.Cut(top, "Top of the queue")
	equal(t, "the top of the queue", strings.Count(top, "data-row"), c.rows(find(t, `href="([^"]+)">Open the queue`, top)))
}

func TestABusyOverviewLeavesItsListsForLater(t *testing.T) {
	r := start(t)
	r.send(with(event("p", "risky-run", "open('/etc/passwd')"), "timestamp", time.Now().Add(-time.Minute)))
	c := &crawl{r.signedIn(adminKey), map[string]string{}}
	listed := func(page string) string {
		return fmt.Sprint(strings.Count(page, "data-row"), strings.Contains(page, "risky-run"), strings.Count(page, "data-inline"))
	}
	equal(t, "rows, the execution and links on a quiet store", listed(c.page("/?range=24h")), "2 true 0")
	must(t, r.store.Exec(t.Context(), "INSERT INTO finding_hours SELECT toStartOfHour(now()), 1000000, now(), now()", nil))
	busy := c.page("/?range=7d")
	equal(t, "the same on a busy one", listed(busy), "0 false 2")
	equal(t, "where a link leads without scripts", listed(c.page(find(t, `href="([^"]+)" data-inline>Show the top`, busy))), "2 true 0")
}

func TestAGroupShowsItsMostSevereFinding(t *testing.T) {
	r := start(t)
	events := []object{with(event("p", "ran", "open('/etc/passwd')"), "timestamp", time.Now().Add(-time.Hour))}
	for i := range 12 {
		events = append(events, with(event("p", fmt.Sprint("read-", i), ""), "payload", object{"tool_name": "cat", "return_value": "see /etc/passwd"}))
	}
	r.send(events...)
	page := r.signedIn(adminKey).open(fmt.Sprint("GET /groups/", r.only("/groups")["group_id"]), "").body
	equal(t, "the execution under What fired", find(t, `<dt>Execution</dt><dd><code>([^<]+)`, page), "ran")
}
