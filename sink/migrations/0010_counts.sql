-- Exact counts. The tables that a write fills hold only what a copy cannot change. Numbers are counted from them
-- afterwards, and a read adds what has not been counted yet. docs/storage.md describes it.

-- A partition key cannot be added to finding_rows, and would keep a finding's copies from merging.
ALTER TABLE {{local "finding_rows"}} {{onCluster}} MODIFY SETTING {{boundedParts}};

-- A group's page merges a set of executions from each part of this table.
ALTER TABLE {{local "tool_totals"}} {{onCluster}} MODIFY SETTING min_age_to_force_merge_seconds = 600;

-- Findings by the hour of their event, without their evidence. A copy that lost to one in another hour is superseded.
CREATE TABLE IF NOT EXISTS {{local "finding_times"}} {{onCluster}} (
    hour DateTime('UTC'),
    project_id LowCardinality(String),
    group_id FixedString(32),
    finding_key FixedString(16) CODEC(NONE),
    precedence UInt64,
    superseded Bool,
    timestamp DateTime64(9, 'UTC'),
    execution_key UInt64,
    detector LowCardinality(String),
    pattern_id LowCardinality(String),
    snippet String,
    agent LowCardinality(String),
    tool_name LowCardinality(String),
    severity UInt8,
    backfill Bool,
    host String,
    labels Map(LowCardinality(String), String),
    ingested_at DateTime64(3, 'UTC') DEFAULT now64(3),
    INDEX by_arrival ingested_at TYPE minmax GRANULARITY 1
) ENGINE = {{engine "ReplacingMergeTree" "precedence"}}
PARTITION BY toYYYYMM(ingested_at)
ORDER BY (hour, project_id, group_id, finding_key)
TTL {{expiry}}
SETTINGS {{durable}}, {{boundedParts}}, index_granularity = 2048;
{{distribute "finding_times" "execution_key"}};

-- When each hour of event time was first and last written to. writes counts copies too, and only sizes a recount.
CREATE TABLE IF NOT EXISTS {{local "finding_hours"}} {{onCluster}} (
    hour DateTime('UTC'),
    writes SimpleAggregateFunction(sum, UInt64),
    first_ingested_at SimpleAggregateFunction(min, DateTime64(3, 'UTC')),
    ingested_at SimpleAggregateFunction(max, DateTime64(3, 'UTC'))
) ENGINE = {{engine "AggregatingMergeTree"}}
ORDER BY hour
TTL {{expiry}}
SETTINGS {{durable}};
{{distribute "finding_hours" "toUInt32(hour)"}};

CREATE MATERIALIZED VIEW IF NOT EXISTS fill_finding_hours {{onCluster}} TO {{local "finding_hours"}} AS
SELECT hour, count() AS writes, min(t.ingested_at) AS first_ingested_at, now64(3, 'UTC') AS ingested_at
FROM {{local "finding_times"}} AS t GROUP BY hour;

{{define "byTime"}}SELECT toStartOfHour(timestamp) AS hour, project_id, group_id, finding_key, precedence, false AS superseded, timestamp,
    execution_key, detector, pattern_id, snippet, agent, tool_name, severity, backfill, host, labels, ingested_at{{end}}
CREATE MATERIALIZED VIEW IF NOT EXISTS fill_finding_times {{onCluster}} TO {{local "finding_times"}} AS
{{template "byTime"}} FROM {{local "finding_rows"}};

-- The findings of a period of event time: of each project (kind total), pattern, agent and group. A recount replaces
-- a row. The columns named hidden are for what the allowlist covered. Sets of executions are uniqCombined64 states,
-- kept as strings so that a read decodes only those that it uses.
CREATE TABLE IF NOT EXISTS {{local "period_counts"}} {{onCluster}} (
    -- The last three kinds are the first three added up over all projects.
    kind Enum8('total' = 1, 'pattern' = 2, 'agent' = 3, 'group' = 4, 'all total' = 5, 'all pattern' = 6, 'all agent' = 7),
    name String,
    width UInt32,
    start UInt32,
    project_id LowCardinality(String),
    -- A group has a row for each severity. For the other kinds this is zero.
    severity UInt8,
    findings UInt64,
    hidden_findings UInt64,
    -- Findings of each severity, low first, and then the same for hidden ones.
    severities Array(UInt64),
    execution_count UInt64,
    executions String,
    hidden_executions String,
    -- Hashes of group ids, for the kind total.
    groups Array(UInt64),
    hidden_groups Array(UInt64),
    ingested_at DateTime64(3, 'UTC')
) ENGINE = {{engine "ReplacingMergeTree" "ingested_at"}}
PARTITION BY kind = 'group'
ORDER BY (kind, width, start, name, project_id, severity)
TTL {{expiry}}
SETTINGS {{durable}}, {{boundedParts}}, index_granularity = 512, index_granularity_bytes = 131072, merge_max_block_size = 1024,
    min_compress_block_size = 16384;
{{distribute "period_counts" "cityHash64(name, start)"}};

-- What each period's counts rest on. A row is written after them, and they are used only while it is still true.
CREATE TABLE IF NOT EXISTS {{local "counted_periods"}} {{onCluster}} (
    width UInt32,
    start UInt32,
    -- Every project was counted, with all that had arrived before this.
    as_of DateTime64(3, 'UTC'),
    first_ingested_at DateTime64(3, 'UTC'),
    -- A hash of each project's allowlist.
    allowlists Map(String, UInt64),
    ingested_at DateTime64(3, 'UTC')
) ENGINE = {{engine "ReplacingMergeTree" "ingested_at"}}
ORDER BY (width, start)
TTL {{expiry}}
SETTINGS {{durable}};
{{distribute "counted_periods" "start"}};

-- Each group's names, times and severity. The queue reads this table and the next across all groups, so their older
-- parts are merged even when ClickHouse would not think it worthwhile.
CREATE TABLE IF NOT EXISTS {{local "group_summaries"}} {{onCluster}} (
    group_id FixedString(32),
    project_id LowCardinality(String),
    detector LowCardinality(String),
    pattern_id LowCardinality(String),
    snippet SimpleAggregateFunction(any, String),
    severity SimpleAggregateFunction(max, UInt8),
    first_seen SimpleAggregateFunction(min, DateTime64(9, 'UTC')),
    last_seen SimpleAggregateFunction(max, DateTime64(9, 'UTC')),
    live_severity SimpleAggregateFunction(max, UInt8),
    live_last_seen SimpleAggregateFunction(max, DateTime64(9, 'UTC')),
    first_ingested_at SimpleAggregateFunction(min, DateTime64(3, 'UTC')),
    ingested_at SimpleAggregateFunction(max, DateTime64(3, 'UTC'))
) ENGINE = {{engine "AggregatingMergeTree"}}
PRIMARY KEY group_id
ORDER BY (group_id, project_id, detector, pattern_id)
TTL {{expiry}}
SETTINGS {{durable}}, index_granularity = 1024, min_age_to_force_merge_seconds = 600;
{{distribute "group_summaries" "cityHash64(group_id)"}};

CREATE MATERIALIZED VIEW IF NOT EXISTS fill_group_summaries {{onCluster}} TO {{local "group_summaries"}} AS
SELECT group_id, project_id, detector, pattern_id, any(f.snippet) AS snippet, max(f.severity) AS severity,
    min(timestamp) AS first_seen, max(timestamp) AS last_seen,
    maxIf(f.severity, NOT backfill) AS live_severity, maxIf(timestamp, NOT backfill) AS live_last_seen,
    min(f.ingested_at) AS first_ingested_at, max(f.ingested_at) AS ingested_at
FROM {{local "finding_rows"}} AS f
GROUP BY group_id, project_id, detector, pattern_id;

-- The findings and executions of each group, and of each of its agents and tools, that first arrived before as_of.
-- epoch is when they were last counted from nothing. Both are in milliseconds, and the highest version holds.
{{define "counts"}}
    epoch UInt64,
    as_of UInt64,
    findings UInt64,
    executions UInt64,
    version UInt128 MATERIALIZED bitShiftLeft(toUInt128(epoch), 64) + as_of,
    ingested_at DateTime('UTC') DEFAULT now()
) ENGINE = {{engine "ReplacingMergeTree" "version"}}
{{- end}}
CREATE TABLE IF NOT EXISTS {{local "group_counts"}} {{onCluster}} (
    group_id FixedString(32),
    project_id LowCardinality(String),
    detector LowCardinality(String),
    pattern_id LowCardinality(String),{{template "counts"}}
ORDER BY group_id
TTL {{expiry}}
SETTINGS {{durable}}, index_granularity = 1024, min_age_to_force_merge_seconds = 600;
{{distribute "group_counts" "cityHash64(group_id)"}};

CREATE TABLE IF NOT EXISTS {{local "share_counts"}} {{onCluster}} (
    group_id FixedString(32),
    agent LowCardinality(String),
    tool_name LowCardinality(String),{{template "counts"}}
ORDER BY (group_id, agent, tool_name)
TTL {{expiry}}
SETTINGS {{durable}}, index_granularity = 1024;
{{distribute "share_counts" "cityHash64(group_id)"}};

-- Counting from nothing writes here what each slice of the executions adds to one of those two tables, and then adds it up.
CREATE TABLE IF NOT EXISTS {{local "count_slices"}} {{onCluster}} (
    epoch UInt64,
    as_of UInt64,
    counts LowCardinality(String),
    slice UInt32,
    group_id FixedString(32),
    project_id LowCardinality(String),
    detector LowCardinality(String),
    pattern_id LowCardinality(String),
    agent LowCardinality(String),
    tool_name LowCardinality(String),
    findings UInt64,
    executions UInt64,
    ingested_at DateTime('UTC') DEFAULT now()
) ENGINE = {{engine "ReplacingMergeTree"}}
PARTITION BY toDate(ingested_at)
ORDER BY (epoch, as_of, counts, slice, group_id, project_id, detector, pattern_id, agent, tool_name)
TTL ingested_at + INTERVAL 2 DAY
SETTINGS {{durable}}, ttl_only_drop_parts = 1;
{{distribute "count_slices" "cityHash64(group_id)"}};

-- group_counts and share_counts hold everything that arrived before as_of. Without a row they are counted again from nothing.
CREATE TABLE IF NOT EXISTS {{local "count_progress"}} {{onCluster}} (
    epoch UInt64,
    as_of UInt64,
    -- When groups with expired findings were last counted again.
    expiry_checked UInt64,
    version UInt128 MATERIALIZED bitShiftLeft(toUInt128(epoch), 64) + as_of
) ENGINE = {{engine "ReplacingMergeTree" "version"}}
ORDER BY tuple()
SETTINGS {{durable}};
{{distribute "count_progress" "0 * epoch"}};

-- The highest rank that each execution with a medium or worse finding can have, so that a list starts from the top.
-- An execution that gets another finding gets another row.
CREATE TABLE IF NOT EXISTS {{local "risk_bounds"}} {{onCluster}} (
    risk UInt8,
    ranked_at DateTime64(9, 'UTC'),
    execution_key UInt64,
    project_id LowCardinality(String),
    ingested_at DateTime64(3, 'UTC')
) ENGINE = {{engine "ReplacingMergeTree" "ingested_at"}}
PARTITION BY toYYYYMM(ingested_at)
ORDER BY (risk, ranked_at, execution_key)
TTL {{expiry}}
SETTINGS {{durable}}, {{boundedParts}}, index_granularity = 2048;
{{distribute "risk_bounds" "execution_key"}};

-- Traffic in longer periods than minutes. agent is set only where calls came without content.
CREATE TABLE IF NOT EXISTS {{local "activity_periods"}} {{onCluster}} (
    width UInt32,
    start UInt32,
    project_id LowCardinality(String),
    agent LowCardinality(String),
    executions AggregateFunction(uniqCombined64, UInt64),
    no_content AggregateFunction(uniqCombined64, UInt64),
    ingested_at SimpleAggregateFunction(max, DateTime64(3, 'UTC'))
) ENGINE = {{engine "AggregatingMergeTree"}}
ORDER BY (width, start, project_id, agent)
TTL {{expiry}}
SETTINGS {{durable}}, index_granularity = 8, merge_max_block_size = 256;
{{distribute "activity_periods" "cityHash64(project_id)"}};

{{define "periods"}}arrayJoin({{trafficWidths}}) AS width, intDiv(toUInt32(minute), width) * width AS start, project_id{{end}}
CREATE MATERIALIZED VIEW IF NOT EXISTS fill_activity_periods {{onCluster}} TO {{local "activity_periods"}} AS
SELECT {{template "periods"}}, if(empty(no_content_keys), '', a.agent) AS agent,
    uniqCombined64ArrayState(execution_keys) AS executions, uniqCombined64ArrayState(no_content_keys) AS no_content,
    max(a.ingested_at) AS ingested_at
FROM {{local "activity_feed"}} AS a
GROUP BY width, start, project_id, agent;

-- What is already stored is copied in slices, as in migration 5.
{{if upgrading}}{{range 16}}
INSERT INTO {{table "finding_times"}} {{template "byTime"}}
FROM {{table "finding_rows"}} FINAL WHERE startsWith(group_id, '{{printf "%x" .}}');
INSERT INTO {{table "activity_periods"}}
SELECT {{template "periods"}}, if(finalizeAggregation(a.no_content) = 0, '', a.agent) AS agent,
    uniqCombined64MergeState(a.executions), uniqCombined64MergeState(a.no_content), max(ingested_at)
FROM {{table "activity_minutes"}} AS a WHERE intDiv(toUInt32(minute), 86400) % 16 = {{.}}
GROUP BY width, start, project_id, agent SETTINGS max_block_size = 1024;
{{end}}
INSERT INTO {{table "group_summaries"}}
SELECT group_id, project_id, detector, pattern_id, snippet, severity, first_seen, last_seen, if(backfill, 0, severity),
    if(backfill, toDateTime64(0, 9, 'UTC'), last_seen), first_ingested_at, ingested_at
FROM {{table "group_scopes"}};
{{end}}

-- Status and allowlisting as of now. A group with no row here is open and not allowlisted.
CREATE OR REPLACE VIEW group_states {{onCluster}} AS
WITH {{digestAllowlist}} AS digested
{{groupStates}};

-- Schema 3 counted with sketches. Its two tables stay, empty, since a replica that is still migrating alters them.
ALTER TABLE fill_tool_hits {{onCluster}} MODIFY QUERY
SELECT project_id, pattern_id, agent, tool_name, uniqCombined64State(execution_key) AS executions,
    min(timestamp) AS first_seen, max(timestamp) AS last_seen, max(f.ingested_at) AS ingested_at
FROM {{local "finding_rows"}} AS f
GROUP BY project_id, pattern_id, agent, tool_name;

DROP VIEW IF EXISTS fill_finding_minutes {{onCluster}};
DROP VIEW IF EXISTS fill_group_totals {{onCluster}};
{{if upgrading}}
ALTER TABLE {{local "finding_minutes"}} {{onCluster}} DROP PARTITION tuple() SETTINGS max_partition_size_to_drop = 0;
ALTER TABLE {{local "group_totals"}} {{onCluster}} DROP PARTITION tuple() SETTINGS max_partition_size_to_drop = 0;
{{end}}
