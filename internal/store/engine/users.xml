<!-- Written afresh whenever the engine starts. Put your own users in users.d/*.xml beside this file. -->
<clickhouse>
    <profiles>
        <default>
            <max_bytes_before_external_group_by>{{.SpillAt}}</max_bytes_before_external_group_by>
            <max_bytes_before_external_sort>{{.SpillAt}}</max_bytes_before_external_sort>
            <!-- Each of these costs more than it saves on small inserts and short queries. -->
            <max_insert_threads>1</max_insert_threads>
            <deduplicate_insert>disable</deduplicate_insert>
            <compile_expressions>0</compile_expressions>
            <compile_aggregate_expressions>0</compile_aggregate_expressions>
            <compile_sort_description>0</compile_sort_description>
            <use_statistics>0</use_statistics>
            <join_algorithm>hash</join_algorithm>
            <query_plan_remove_unused_columns>0</query_plan_remove_unused_columns>
            <split_intersecting_parts_ranges_into_layers_final>0</split_intersecting_parts_ranges_into_layers_final>
            {{- if .Temporary}}
            <fsync_metadata>0</fsync_metadata>
            {{- end}}
        </default>
    </profiles>
    <users>
        <!-- The engine starts as this user, which cannot have a password, so anyone on the machine can be it.
             It can read no data, and starting uses up its quota. -->
        <default>
            <password></password>
            <networks><ip>127.0.0.1</ip><ip>::1</ip></networks>
            <profile>default</profile>
            <quota>bootstrap</quota>
            <grants>
                <query>GRANT SYSTEM LISTEN ON *.*</query>
                <query>GRANT SELECT ON system.numbers</query>
            </grants>
        </default>
        <picket>
            <password_sha256_hex>{{.PasswordHash}}</password_sha256_hex>
            <networks><ip>127.0.0.1</ip></networks>
            <profile>default</profile>
            <quota>unlimited</quota>
        </picket>
    </users>
    <quotas>
        <unlimited/>
        <bootstrap>
            <interval>
                <duration>2000000000</duration>
                <queries>2</queries>
            </interval>
        </bootstrap>
    </quotas>
</clickhouse>
