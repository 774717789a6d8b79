-- When the counted findings of each execution arrived. To tell a new finding from a replay, a read then looks only in
-- the parts of execution_findings that were written since. A recount fills it before count_progress moves on.
CREATE TABLE IF NOT EXISTS {{local "execution_spans"}} {{onCluster}} (
    execution_key UInt64,
    first_ingested_at SimpleAggregateFunction(min, DateTime64(3, 'UTC')),
    ingested_at SimpleAggregateFunction(max, DateTime64(3, 'UTC'))
) ENGINE = {{engine "AggregatingMergeTree"}}
ORDER BY execution_key
TTL {{expiry}}
SETTINGS {{durable}}, index_granularity = 1024, min_compress_block_size = 8192;
{{distribute "execution_spans" "execution_key"}};

-- Traffic is also kept for all projects together, under an empty name, so that an overview merges fewer sets.
ALTER TABLE fill_activity_periods {{onCluster}} MODIFY QUERY
SELECT arrayJoin({{trafficWidths}}) AS width, intDiv(toUInt32(minute), width) * width AS start,
    arrayJoin([toString(a.project_id), '']) AS project_id, if(empty(no_content_keys) OR project_id = '', '', a.agent) AS agent,
    uniqCombined64ArrayState(execution_keys) AS executions, uniqCombined64ArrayState(no_content_keys) AS no_content,
    max(a.ingested_at) AS ingested_at
FROM {{local "activity_feed"}} AS a
GROUP BY width, start, project_id, agent;

{{if upgrading}}{{range 16}}
INSERT INTO {{table "activity_periods"}}
SELECT width, start, '', '', uniqCombined64MergeState(executions), uniqCombined64MergeState(no_content), max(ingested_at)
FROM {{table "activity_periods"}} WHERE intDiv(start, 86400) % 16 = {{.}}
GROUP BY width, start SETTINGS max_block_size = 256, parallel_distributed_insert_select = 0;
{{end}}
-- Whatever was counted without execution_spans is counted again.
ALTER TABLE {{local "count_progress"}} {{onCluster}} DROP PARTITION tuple();
{{end}}
