-- What people decide about keys, patterns, allowlist entries, groups and executions.

-- A row holds only the fields that one change sets, so two changes at once lose nothing. Each value starts with the
-- change's version, 24 hex digits that sort by time, so a merge keeps each field's newest value. No change unsets
-- the field "deleted". Times are nanoseconds since the epoch, and deadlines are milliseconds or empty.
CREATE TABLE IF NOT EXISTS {{local "decisions"}} {{onCluster}} (
    kind LowCardinality(String),
    -- Empty for keys.
    project_id LowCardinality(String),
    id String,
    fields SimpleAggregateFunction(maxMap, Map(String, String)) CODEC(ZSTD(1))
) ENGINE = {{engine "AggregatingMergeTree"}}
ORDER BY (kind, project_id, id)
SETTINGS {{durable}}, index_granularity = 128, min_age_to_force_merge_seconds = 600;
{{distribute "decisions" "cityHash64(id)"}};

-- Schema 3 kept whole rows in four tables, where a replica that is not yet upgraded still writes them. The next
-- views turn each such row into a change that sets every field.
{{define "versioned"}}mapApply((name, value) -> (name, concat(lower(leftPad(hex(toUInt64({{.}})), 16, '0')), '00000000', value)){{end}}

CREATE MATERIALIZED VIEW IF NOT EXISTS copy_api_keys {{onCluster}} TO {{local "decisions"}} AS
SELECT 'key' AS kind, '' AS project_id, key_id AS id, mapUpdate({{template "versioned" "version"}}, map(
    'hash', key_hash, 'prefix', prefix, 'name', k.name, 'role', toString(role), 'projects', toJSONString(projects),
    'expires_at', ifNull(toString(toUnixTimestamp64Milli(expires_at)), ''), 'created_by', created_by,
    'created_at', toString(toUnixTimestamp64Nano(created_at)), 'updated_at', toString(version))),
    map('deleted', if(revoked, 'ffffffffffffffffffffffff', ''))) AS fields
FROM {{local "api_keys"}} AS k;

CREATE MATERIALIZED VIEW IF NOT EXISTS copy_custom_patterns {{onCluster}} TO {{local "decisions"}} AS
SELECT 'pattern' AS kind, project_id, id, mapUpdate({{template "versioned" "toUnixTimestamp64Nano(updated_at)"}}, map(
    'name', p.name, 'detector', toString(detector), 'pattern', pattern, 'severity', toString(severity), 'description', description,
    'enabled', if(enabled, 'true', 'false'), 'agent', agent, 'tool_name', tool_name, 'where', toString(place), 'created_by', created_by,
    'created_at', toString(toUnixTimestamp64Nano(created_at)), 'updated_at', toString(toUnixTimestamp64Nano(updated_at)))),
    map('deleted', if(deleted, 'ffffffffffffffffffffffff', ''))) AS fields
FROM {{local "custom_patterns"}} AS p;

CREATE MATERIALIZED VIEW IF NOT EXISTS copy_allowlist {{onCluster}} TO {{local "decisions"}} AS
SELECT 'allowlist' AS kind, project_id, entry_id AS id, mapUpdate({{template "versioned" "toUnixTimestamp64Nano(updated_at)"}}, map(
    'pattern_id', pattern_id, 'agent', agent, 'tool_name', tool_name, 'snippet', snippet, 'reason', reason,
    'expires_at', ifNull(toString(toUnixTimestamp64Milli(expires_at)), ''), 'created_by', created_by,
    'created_at', toString(toUnixTimestamp64Nano(created_at)), 'updated_at', toString(toUnixTimestamp64Nano(updated_at)))),
    map('deleted', if(deleted, 'ffffffffffffffffffffffff', ''))) AS fields
FROM {{local "allowlist"}};

CREATE MATERIALIZED VIEW IF NOT EXISTS copy_triage {{onCluster}} TO {{local "decisions"}} AS
SELECT 'group' AS kind, project_id, toString(group_id) AS id, {{template "versioned" "toUnixTimestamp64Nano(updated_at)"}}, map(
    'status', toString(status), 'assignee', assignee, 'muted_until', ifNull(toString(toUnixTimestamp64Milli(muted_until)), ''),
    'seen_severity', toString(seen_severity), 'seen_until', toString(toUnixTimestamp64Nano(seen_until)), 'decided_at', '',
    'updated_by', updated_by, 'updated_at', toString(toUnixTimestamp64Nano(updated_at)))) AS fields
FROM {{local "triage"}};

-- Writing the rows again sends them through those views, and changes nothing else.
INSERT INTO {{table "api_keys"}} SELECT * FROM {{table "api_keys"}} FINAL;
INSERT INTO {{table "custom_patterns"}} SELECT * FROM {{table "custom_patterns"}} FINAL;
INSERT INTO {{table "allowlist"}} SELECT * FROM {{table "allowlist"}} FINAL;
INSERT INTO {{table "triage"}} SELECT * FROM {{table "triage"}} FINAL;

{{define "text"}}substring(fields['{{.}}'], 25){{end}}
{{define "deadline"}}fromUnixTimestamp64Milli(toInt64OrNull({{template "text" .}}), 'UTC') AS {{.}}{{end}}

-- decided_at is ClickHouse's time when the status was set, or zero for a row of schema 3.
CREATE VIEW IF NOT EXISTS group_triage {{onCluster}} AS {{groupTriage}};

-- Expired entries are included.
CREATE VIEW IF NOT EXISTS allowlist_entries {{onCluster}} AS
SELECT project_id, id AS entry_id, {{template "text" "pattern_id"}} AS pattern_id, {{template "text" "agent"}} AS agent,
    {{template "text" "tool_name"}} AS tool_name, {{template "text" "snippet"}} AS snippet, {{template "text" "label"}} AS label,
    {{template "text" "host"}} AS host, {{template "deadline" "expires_at"}}
FROM {{table "decisions"}} FINAL WHERE kind = 'allowlist' AND fields['deleted'] = '';
