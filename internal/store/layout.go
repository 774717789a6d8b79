package store

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"picket/internal/config"
)

// localSuffix marks a shard's own part of a table. The plain name is then a Distributed table over the parts.
const localSuffix = "_local"

// boundedParts stops merges at 1 GiB. Only parts that were written one after another merge, so each then holds a short
// stretch of ingestion. Retention drops such parts whole, and rewrites only those that it has reached half way.
const boundedParts = "max_bytes_to_merge_at_max_space_in_pool = 1073741824"

// layout is how tables are spread over servers. It fills in the migrations' templates.
type layout struct {
	database                  string
	cluster                   config.Cluster
	retention, trailRetention time.Duration

	databaseExists bool
	// upgrading says that the database may already hold findings.
	upgrading bool
	// ClickHouse Cloud and Replicated databases spread DDL themselves, and refuse ON CLUSTER and Keeper paths.
	cloud, replicatedDatabase bool
}

func (l layout) sharded() bool { return l.cluster.Name != "" }

func (l layout) replicated() bool {
	return !l.cloud && (l.replicatedDatabase || l.sharded() && l.cluster.Replicated)
}

func (l layout) eachHost() bool {
	return l.sharded() && !l.replicatedDatabase && l.cluster.DDL == config.DDLEachHost
}

// writeSettings make a write outlive one server. Reads and writes go to the same replica while it is up.
func (l layout) writeSettings() clickhouse.Settings {
	switch {
	case l.cloud:
		return clickhouse.Settings{"select_sequential_consistency": 1}
	case l.replicated():
		quorum := "auto"
		if l.cluster.Quorum > 0 {
			quorum = strconv.Itoa(l.cluster.Quorum)
		}
		return clickhouse.Settings{"insert_quorum": quorum, "load_balancing": "in_order", "prefer_localhost_replica": 0}
	}
	return clickhouse.Settings{}
}

// controlSettings let every picket read what any other wrote about keys, policy, triage and alerts. A replica that is
// behind then refuses a read. ClickHouse can tell that only of tables whose quorum inserts are made one at a time,
// which is too slow for ingest. With a quorum of one it cannot tell at all.
func (l layout) controlSettings() clickhouse.Settings {
	if l.cluster.Quorum == 1 {
		return nil
	}
	return clickhouse.Settings{"select_sequential_consistency": 1, "insert_quorum_parallel": 0}
}

// statements renders a migration. A statement ends with a semicolon at the end of a line.
func (l layout) statements(source string) ([]string, error) {
	parsed, err := template.New("migration").Funcs(template.FuncMap{
		"table":           l.table,
		"local":           l.local,
		"onCluster":       l.onCluster,
		"engine":          l.engine,
		"distribute":      l.distribute,
		"durable":         l.durable,
		"boundedParts":    func() string { return boundedParts },
		"trafficWidths":   func() string { return "CAST([" + numbers(trafficWidths) + "], 'Array(UInt32)')" },
		"expiry":          l.expiry,
		"trailExpiry":     l.trailExpiry,
		"sharded":         l.sharded,
		"upgrading":       func() bool { return l.upgrading },
		"randomKey":       randomKey,
		"digestAllowlist": func() string { return digestAllowlist(l.table("active_allowlist")) },
		"covered":         func() string { return covered("digested") },
		"groupTriage":     l.groupTriageView,
		"groupStates":     l.groupStatesView,
		"outcome": func() string {
			return outcomeAmong(l.table(""), "SELECT execution_key, call_key FROM "+l.table("execution_findings"))
		},
		"executions": ExecutionQuery{Where: "true", Detail: Exact, prefix: l.table("")}.SQL,
		// Only migration 1 uses these two, in views that later ones replace.
		"allowlisted":  func() string { return "false" },
		"hasEntry":     func() string { return "false" },
		"severityType": func() string { return `'Enum8(\'low\' = 1, \'medium\' = 2, \'high\' = 3, \'critical\' = 4)'` },
	}).Parse(source)
	if err != nil {
		return nil, err
	}
	var rendered strings.Builder
	if err := parsed.Execute(&rendered, nil); err != nil {
		return nil, err
	}
	var statements, lines []string
	for line := range strings.Lines(rendered.String() + "\n;") {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "--") {
			continue
		}
		line, last := strings.CutSuffix(line, ";")
		if lines = append(lines, line); !last {
			continue
		}
		if statement := strings.TrimSpace(strings.Join(lines, "\n")); statement != "" {
			statements = append(statements, statement)
		}
		lines = nil
	}
	return statements, nil
}

func (l layout) table(name string) string { return "`" + l.database + "`." + name }

func (l layout) local(name string) string { return l.table(l.localName(name)) }

func (l layout) localName(name string) string {
	if l.sharded() {
		return name + localSuffix
	}
	return name
}

func (l layout) onCluster() string {
	if !l.sharded() || l.replicatedDatabase || l.eachHost() {
		return ""
	}
	return "ON CLUSTER '" + l.cluster.Name + "'"
}

func (l layout) engine(name string, args ...string) string {
	if l.replicated() {
		name = "Replicated" + name
		if !l.replicatedDatabase {
			args = append([]string{"'/clickhouse/tables/{shard}/{database}/{table}'", "'{replica}'"}, args...)
		}
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

// distribute needs a key on which all copies of a row agree, since they merge only within a shard.
func (l layout) distribute(name, shardKey string) string {
	if !l.sharded() {
		return ""
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s %s AS %s ENGINE = Distributed('%s', '%s', '%s', %s)",
		l.table(name), l.onCluster(), l.local(name), l.cluster.Name, l.database, name+localSuffix, shardKey)
}

func (l layout) durable() string {
	// A change of retention then rewrites no data; expired rows go when their parts next merge.
	settings := "materialize_ttl_recalculate_only = 1"
	if l.cloud {
		return settings // An insert is in object storage before it is acknowledged.
	}
	return settings + ", fsync_after_insert = 1, fsync_part_directory = 1"
}

func (l layout) expiry() string {
	return fmt.Sprintf("toDateTime(ingested_at) + toIntervalSecond(%d)", int64(l.retention.Seconds()))
}

// trailExpiry counts from the end of a day, so that no call goes early.
func (l layout) trailExpiry() string {
	return fmt.Sprintf("toDateTime(day + 1, 'UTC') + toIntervalSecond(%d)", int64(l.trailRetention.Seconds()))
}

func randomKey() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	return hex.EncodeToString(key)
}
