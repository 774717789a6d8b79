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

-- Whatever was counted without this table is counted again.
{{if upgrading}}
ALTER TABLE {{local "count_progress"}} {{onCluster}} DROP PARTITION tuple();
{{end}}
