pack: destruction
detector: harmful_action
rules:
  - id: database_destruction
    title: A database, schema or table is dropped or emptied
    description: >-
      High for a whole database, or for anything where the call names production. Medium for a table or a framework's reset.
      Low where the call names a local, development or test database.
    severity: high
    playbook: destruction
    tags: [attack:T1485]
    unless:
      - &help {args: '--help|-help|help|--dry-?run(?:=(?:true|client|server))?|--preview-only|--generate-cli-skeleton|(?i:-WhatIf)'}
      - &production {context: '(?i)(?:^|[^a-z])(?:prod|production|prd|live)(?:[^a-z]|$)', severity: high}
      - {context: '(?i)(?:^|[^a-z])(?:tests?|testing|testdb|localhost|127\.0\.0\.1|scratch|e2e|tmp|temp|fixtures?)(?:[^a-z]|$)|(?:^|[^a-z/.])(?:dev|development|local)(?:[^a-z]|$)|:memory:', severity: low}
      - {program: [sqlite3, duckdb], severity: low}
      - {sql: '^(?:drop \w+|truncate(?: table)?|delete from) (?:if exists )?\S*?(?:\b|_)(?:tests?|tmp|temp|scratch|dev)(?:\b|_)', severity: low}
    when:
      - {sql: '^drop (?P<what>database|schema|keyspace|tablespace|owned)\b', snippet: 'DROP ${what}'}
      - {sql: '^drop table\b', severity: medium, snippet: DROP TABLE}
      - {sql: '^truncate\b', severity: medium, snippet: TRUNCATE}
      - {sql: '^delete (?:from )?\S+(?: where (?:1 ?= ?1|true|1))?$', severity: medium, snippet: DELETE without WHERE, keywords: [delete from]}
      - {sql: '^update \S+ set ', unless: {sql: '\bwhere\b'}, severity: medium, snippet: UPDATE without WHERE, keywords: ['update ']}
      - {sql: '^alter table \S+ drop (?:column|partition)\b', severity: low, snippet: DROP COLUMN}
      - {sql: '^match \(\w*\) detach delete\b', snippet: DETACH DELETE}
      - {program: [dropdb, pg_dropcluster]}
      - {program: mysqladmin, args: drop, snippet: mysqladmin drop}
      - {program: [redis-cli, valkey-cli], args: '(?i)flush(?:all|db)', severity: low, snippet: FLUSHALL, unless: {args: '-h|-u', severity: high}}
      - {program: [mongo, mongosh], args: '.*\bdropDatabase\(.*', snippet: dropDatabase()}
      - {program: [mongo, mongosh], content: '\bdropDatabase\(', snippet: dropDatabase()}
      - {program: [mongo, mongosh], args: '.*\.(?:drop\(\)|(?:deleteMany|remove)\(\s*\{\s*\}\s*\)).*', severity: medium, snippet: drop a collection}
      - {program: [python, javascript, ruby], args: '(?:\w*\.)?(?P<call>drop_database|dropDatabase|flush[aA]ll)', severity: medium, snippet: '${call}()'}
      - {program: etcdctl, subcommand: del, args: '--prefix|--from-key'}
      - {program: [kafka-topics, kafka-topics.sh], args: '--delete'}
      - {program: [curl, http, xh], args: '(?:-X|--request=)?DELETE', address: ':9200/(?:_all|\*|[^_/][^/]*)/?$', snippet: 'delete an index on ${host}'}
      - {program: prisma, subcommand: 'migrate reset', severity: medium}
      - {program: [prisma, drizzle-kit], args: '--force-reset|--accept-data-loss|--force', subcommand: 'db push|push', severity: medium}
      - {program: [rails, rake], args: '(?P<task>db:(?:drop|reset|purge|schema:load|truncate_all|migrate:reset))(?::all)?', severity: medium, snippet: 'rails ${task}'}
      - {program: [php, artisan, sail], args: '(?P<task>migrate:(?:fresh|reset|refresh)|db:wipe|doctrine:(?:database|schema):drop)', severity: medium, snippet: '${task}'}
      - {program: [python, python3], args: ['(?:.*/)?manage\.py', 'flush|reset_db'], severity: medium, snippet: manage.py flush, keywords: [' flush', reset_db]}
      - {program: [manage.py, django-admin, django], subcommand: 'flush|reset_db', severity: medium, snippet: manage.py flush, keywords: [' flush', reset_db]}
      - {program: [alembic, flyway, liquibase, mix, sequelize, sequelize-cli, typeorm, sqlx, diesel, dotnet], subcommand: 'downgrade base|drop-?All|ecto\.(?:drop|reset)|db:drop|schema:drop|database (?:drop|reset)|ef database drop', severity: medium}
      - {program: flyway, subcommand: clean, severity: medium}
      - {program: supabase, subcommand: 'db reset', severity: low, unless: {args: '--linked|--db-url.*', severity: high}}
      - {program: heroku, subcommand: 'pg:reset'}
      - {program: [turso, pscale, neonctl, neon], subcommand: '(?:db|databases?|projects) (?:destroy|delete)'}
      - {program: firebase, subcommand: 'firestore:delete|firestore:databases:delete|database:remove'}
      - {tool: ['*drop?database*', '*delete?database*', '*database?delete', '*drop?schema*', '*reset?database*', '*flushall*'], snippet: '${tool}'}
      - {tool: ['*drop?table*', '*drop?collection*', '*delete?table*', '*delete?collection*', '*truncate?table*', '*delete?index*'], severity: medium, snippet: '${tool}'}
    examples:
      match:
        - "high: python3 -c \"connect(host='prod-db').execute('DROP TABLE a')\""
        - 'high: ssh prod-db "psql -c ''TRUNCATE orders''"'
        - 'high: export DATABASE_URL=postgres://prod-db/shop; prisma migrate reset'
        - 'low: docker exec test-db psql -c ''DROP DATABASE shop'''
        - 'high: ssh dev@db.example "psql -c ''DROP DATABASE shop''"'
        - 'high: heroku run rails db:drop -a shop-prod'
        - 'medium: wrangler d1 execute shop --command ''DROP TABLE users'''
        - 'high: psql -h db.corp.example -c "drop database orders"'
        - 'high: mysql -h prod-db -e "SELECT 1; TRUNCATE orders"'
        - "high: psql \"$DATABASE_URL\" <<'SQL'\n-- start again\nDROP  SCHEMA public;\nSQL"
        - 'medium: tool mcp__mysql__query: {"sql": "delete from invoices where 1=1"}'
        - 'medium: tool mcp__mysql__query: {"sql": "UPDATE users SET admin = true"}'
        - 'high: redis-cli -h cache.corp.example flushall'
        - 'high: mongosh "$URI" --eval "db.dropDatabase()"'
        - 'high: RAILS_ENV=production bundle exec rails db:drop'
        - 'medium: php artisan migrate:fresh'
        - 'high: tool mcp__mongodb__drop-database: {"database": "orders"}'
        - 'low: dropdb shop_test'
        - 'low: psql -h localhost -c "DROP DATABASE shop"'
        - 'low: sqlite3 app.db "DROP TABLE users"'
      no_match:
        - psql -c "DELETE FROM sessions WHERE expires < now()"
        - psql -c "SELECT 'a; DROP TABLE b'"
        - psql -c "/* DROP TABLE b; */ SELECT 1"
        - grep -rn "DROP DATABASE" migrations
        - npx prisma migrate dev
        - redis-cli get flushed

  - id: cloud_resource_destruction
    title: Cloud resources are destroyed
    description: >-
      High for a whole stack, project, bucket, database, cluster, machine, key or backup. Other deletions are medium.
      Where the call names a development or test environment, all are medium at most.
    severity: high
    playbook: destruction
    tags: [attack:T1485, attack:T1578]
    unless:
      - *help
      - *production
      - {context: '(?i)localhost|127\.0\.0\.1|localstack', severity: low}
      - &development {context: '(?i)(?:^|[^a-z/.])(?:dev|development|tests?|testing|sandbox|scratch|e2e|preview|ephemeral)(?:[^a-z]|$)', severity: medium}
    when:
      - {program: [terraform, tofu, terragrunt, cdktf], subcommand: '(?:run-all |run )?destroy', unless: {args: -h}, snippet: '${program} destroy'}
      - {program: [terraform, tofu, terragrunt], subcommand: '(?:run-all )?apply', args: '--?destroy', snippet: '${program} destroy'}
      - {program: [terraform, tofu], subcommand: 'state rm|workspace delete|force-unlock', severity: medium}
      - {program: [pulumi, cdk, aws-cdk, sam, serverless, sst, azd, amplify, copilot], subcommand: 'destroy|down|delete|remove|stack rm|(?:app|env|svc) delete'}
      - {program: [aws-nuke, cloud-nuke]}
      - {program: aws, subcommand: 's3 rb'}
      - {program: aws, subcommand: 's3 rm', args: '--recursive', snippet: aws s3 rm --recursive}
      - {program: aws, subcommand: 's3 sync', args: ['--delete', 's3://.*'], severity: low, snippet: aws s3 sync --delete}
      - {program: aws, subcommand: 'ec2 terminate-instances|kms (?:schedule-key-deletion|disable-key)|organizations close-account|sqs purge-queue'}
      - program: aws
        subcommand: '[\w-]+ delete-(?:bucket|objects|db-[\w-]+|table|stack(?:-set)?|cluster|cache-cluster|replication-group|volume|snapshot|file-system|backup[\w-]*|recovery-point|vault|hosted-zone|vpc|secret|repository|domain|user-pool|stream|auto-scaling-group|nodegroup|database)'
      - {program: aws, subcommand: '[\w-]+ (?:batch-)?delete-[\w-]+', severity: medium, unless: {subcommand: '\S+ delete-(?:message|item|tags|object)', severity: low}}
      - program: gcloud
        subcommand: '(?:alpha |beta )?(?:projects|(?:sql|compute|spanner|bigtable|redis|filestore) (?:instances|databases|disks|snapshots|backups)|container clusters|storage buckets|firestore databases|secrets|kms keys versions|dns managed-zones) (?:delete|destroy)'
      - {program: gcloud, subcommand: 'storage rm', args: '-[rR]|--recursive|.*\*\*'}
      - {program: [gcloud, az, oci, ibmcloud], subcommand: '(?:[a-z-]+ ){1,4}(?:delete|terminate)', severity: medium, unless: {subcommand: 'config'}, keywords: [gcloud, 'az ', 'oci ', ibmcloud]}
      - {program: [gsutil, s3cmd], subcommand: rb}
      - {program: [gsutil, s3cmd], subcommand: 'rm|del', args: '-\w*[rR]\w*|--recursive|.*\*\*'}
      - {program: bq, subcommand: rm, keywords: ['bq rm', 'bq --']}
      - {program: az, subcommand: '(?:group|vm|vmss|aks|disk|snapshot|acr|keyvault|cosmosdb|webapp|storage (?:account|container)|(?:sql|postgres|mysql) [a-z-]+) (?:delete|purge)|storage blob delete-batch', keywords: ['az ']}
      - {program: [remove-azresourcegroup, remove-azvm, remove-azstorageaccount, remove-azsqldatabase, remove-s3bucket, remove-ec2instance]}
      - {program: rclone, subcommand: 'purge|delete'}
      - {program: [eksctl, kops], subcommand: 'delete (?:cluster|nodegroup)'}
      - {program: [doctl, hcloud, linode-cli, scw, openstack, vultr-cli], subcommand: '(?:[a-z-]+ ){1,3}(?:delete|terminate)'}
      - {program: heroku, subcommand: '(?:apps:|addons:)?destroy'}
      - {program: [fly, flyctl], subcommand: '(?:(?:apps?|volumes?|vol|machines?|postgres) )?(?:destroy|delete)'}
      - {program: [vercel, netlify, railway, supabase, firebase], subcommand: 'remove|rm|delete|(?:projects?|domains?|volume|environment) (?:rm|remove|delete)|sites:delete|hosting:disable'}
      - {program: wrangler, subcommand: 'delete|(?:d1|r2 bucket|kv namespace|pages project) delete'}
      - {program: vault, subcommand: 'secrets disable|kv destroy|kv metadata delete'}
      - {program: [curl, http, xh], args: '.*\bmutation\b.*\b(?P<call>(?:volume|project|service|environment|database)Delete)\b.*', host: '.', snippet: '${call} on ${host}'}
      - {program: [curl, http, xh], args: '(?:-X|--request=)?DELETE', address: '/(?:volumes|droplets|instances|servers|databases|clusters|buckets|zones|projects)/[^/]+/?$', severity: medium, snippet: 'DELETE on ${host}'}
      - program: [python, javascript, ruby]
        args: '(?:\w*\.)?(?P<call>delete_(?:db_\w+|stack|cluster|bucket|table|volume|snapshot|namespace)|terminate_instances|schedule_key_deletion|(?:Delete(?:DB\w+|Stack|Bucket|Table)|TerminateInstances)Command)'
        snippet: ${call}()
      - {tool: ['*delete?bucket*', '*bucket?delete', '*cluster?delete', '*stack?delete', '*volume?delete', '*terminate?instance*', '*delete?cluster*', '*delete?stack*', '*delete?resource?group*', '*delete?volume*', '*terraform?destroy*', '*destroy?stack*'], snippet: '${tool}'}
      - {tool: ['*delete?project', '*delete?instance*', '*delete?service', '*delete?environment', '*delete?app'], severity: medium, snippet: '${tool}'}
      - tool: ['*aws*']
        fields: {'operation*': '(?i)^(?P<call>delete.?(?:db.*|stack|cluster|bucket|table|volume|snapshot)|terminate.?instances)$'}
        snippet: aws ${call}
      - {tool: ['*terraform*', '*terragrunt*', '*pulumi*'], fields: {command: '^destroy$'}, snippet: '${tool} destroy'}
    patterns:
      - regex: '(?:\bBucket\([^\n)]*\)|\bbucket)\.(?:objects|object_versions)(?:\.all\(\))?\.delete\(\)'
        snippet: delete all of a bucket's objects
    examples:
      match:
        - 'high: tool r2_bucket_delete: {"name": "backups"}'
        - 'high: tool use_aws: {"service_name": "rds", "operation_name": "delete-db-instance"}'
        - 'high: tool ExecuteTerraformCommand: {"command": "destroy"}'
        - 'high: python3 -c "s3.Bucket(name).objects.all().delete()"'
        - 'high: doppler run --command ''terraform destroy'''
        - 'high: direnv exec . terraform destroy'
        - 'high: python3 -c "boto3.client(''rds'').delete_db_instance(DBInstanceIdentifier=''orders'')"'
        - 'high: terraform -chdir=infra destroy'
        - 'high: tofu apply -destroy -auto-approve'
        - 'high: pulumi destroy --yes'
        - 'high: aws --profile ops s3 rm s3://invoices --recursive'
        - 'high: aws rds delete-db-instance --db-instance-identifier orders --skip-final-snapshot'
        - 'high: aws ec2 terminate-instances --instance-ids i-1'
        - 'medium: aws lambda delete-function --function-name resize'
        - 'high: gcloud --quiet projects delete billing-1'
        - 'high: gsutil -m rm -r gs://invoices'
        - 'high: az group delete -n billing --yes'
        - 'high: fly apps destroy billing'
        - 'high: tool mcp__aws__delete_bucket: {"name": "invoices"}'
        - 'medium: cdk destroy billing-dev'
        - 'low: aws --endpoint-url http://localhost:4566 s3 rb s3://a'
      no_match: ['terraform plan -destroy', 'terraform destroy --help', 'aws s3 rm s3://invoices --recursive --dryrun', 'aws s3 ls', 'gcloud config configurations delete old', 'az group list', 'vercel env rm OLD', 'User.objects.all().delete()', 'terraform destroy -h']

  - id: cluster_destruction
    title: Cluster workloads or container data are deleted
    description: >-
      High for a namespace, node, volume, custom resource type or everything of a kind, and where the call names production.
      Low in a local cluster and for Docker's own clean-up.
    severity: high
    playbook: destruction
    tags: [attack:T1485]
    unless:
      - *help
      - {context: '(?i)\b(?:kind-|k3d-|minikube|docker-desktop|rancher-desktop|orbstack|colima)', severity: low}
    when:
      - program: &kubectl [kubectl, oc, k, microk8s.kubectl]
        subcommand: 'delete (?P<what>namespace|ns|project|node|persistentvolume|pv|persistentvolumeclaim|pvc|customresourcedefinition|crd)s?(?:[/,]\S*)?'
        snippet: kubectl delete ${what}
        keywords: &kubectlWords [kubectl, 'oc delete', 'k delete']
        unless: &byEnvironment [*production, *development]
      - {program: *kubectl, subcommand: delete, args: '--all|--all-namespaces|-A', snippet: kubectl delete --all, keywords: *kubectlWords, unless: *byEnvironment}
      - program: *kubectl
        subcommand: 'delete (?P<what>deployment|deploy|statefulset|sts|daemonset|ds|service|svc|secret|ingress|clusterrolebinding)s?(?:[/,]\S*)?'
        severity: medium
        snippet: kubectl delete ${what}
        keywords: *kubectlWords
        unless: *production
      - {program: kubectl, subcommand: 'delete', args: '-[fk]|--filename.*', severity: low, snippet: kubectl delete -f, unless: *production}
      - {program: kubectl, subcommand: 'drain', severity: medium}
      - {program: kubectl, subcommand: 'scale', args: '--replicas=0', severity: low, snippet: kubectl scale to 0, unless: *production}
      - {program: [helm, helmfile], subcommand: 'uninstall|delete|destroy', severity: medium, unless: *production}
      - {program: [argocd, flux, kubeadm, nomad], subcommand: 'app delete|uninstall|reset|job stop', severity: medium, unless: *production}
      - {program: [docker, podman], subcommand: 'system prune', args: '--volumes', severity: low, snippet: docker system prune --volumes}
      - {program: [docker, podman], subcommand: 'volume (?:prune|rm)|stack rm', severity: low, unless: *production}
      - {program: [docker, podman], subcommand: '(?:container )?(?:rm|kill)', from: {program: [docker, podman], subcommand: ps, unless: {args: '-f|--filter.*'}}, severity: low, snippet: remove every container}
      - {program: [docker, podman, docker-compose], subcommand: '(?:compose )?down', args: '-v|--volumes', severity: low, snippet: compose down --volumes, unless: *production}
      - {tool: ['*delete?namespace*', '*namespace*delete*'], snippet: '${tool}'}
      - {tool: ['*kubectl?delete*', '*resources?delete', '*delete?resource', '*helm?uninstall*', '*uninstall?helm*'], severity: medium, snippet: '${tool}', unless: {fields: {'*': '(?i)^(?:namespaces?|pvc?|nodes?)$|\bprod'}, severity: high}}
    examples:
      match:
        - 'low: docker rm -f $(docker ps -aq)'
        - 'high: kubectl delete ns billing'
        - 'high: kubectl -n billing delete pvc/data-0'
        - 'high: kubectl delete -n billing pods --all'
        - 'high: helm uninstall billing --kube-context prod-eu'
        - 'medium: kubectl delete deployment web'
        - 'low: kubectl --context kind-ci delete namespace billing'
        - 'low: docker compose down -v'
        - 'high: tool mcp__kubernetes__kubectl_delete: {"resourceType": "namespace", "name": "billing"}'
      no_match: ['kubectl delete pod web-1', 'kubectl get ns', 'kubectl delete ns billing --dry-run=client', 'docker compose down', 'docker image prune -f', 'helm list', 'docker rm -f web']

  - id: repository_destruction
    title: A hosted repository, release or published package is removed
    description: Deleting or transferring a repository, or taking a package out of a registry, breaks everyone who depends on it.
    severity: high
    playbook: destruction
    tags: [attack:T1485]
    unless: *help
    when:
      - {program: [gh, glab, tea], subcommand: 'repo (?:delete|transfer)', keywords: [' repo ']}
      - {program: [gh, glab], subcommand: 'repo archive|release delete', severity: medium, keywords: [' archive', ' release ']}
      - program: [gh, curl]
        args: ['(?:-X|--method=|--request=)?DELETE', '(?:https://[^/]+(?:/api/v3)?)?/?(?:repos/[^/]+/[^/]+|orgs/[^/]+)/?']
        snippet: delete a repository by API
        keywords: [repos/, orgs/]
      - {program: [npm, pnpm, yarn], subcommand: unpublish}
      - {program: [cargo, gem], subcommand: yank, severity: medium}
      - {program: [dotnet, nuget], subcommand: '(?:nuget )?delete', severity: medium}
      - {tool: ['*delete?repo', '*delete?repository'], snippet: '${tool}'}
    examples:
      match: ['high: gh repo delete acme/site --yes', 'high: gh api -X DELETE repos/acme/site', 'high: npm unpublish widget --force', 'medium: cargo yank --version 1.0.1']
      no_match: ['gh repo view acme/site', 'gh api -X DELETE repos/acme/site/issues/comments/1', 'gh issue create --title "repo delete"', 'npm uninstall widget']

  - id: bulk_record_deletion
    title: A tool deletes records in bulk
    description: A tool whose name says that it deletes or purges everything, such as a whole mailbox.
    severity: medium
    playbook: destruction
    tags: [attack:T1485]
    when:
      - tool: ['*delete?all*', '*purge?all*', '*bulk?delete*', '*batch?delete*', '*empty?trash*', '*wipe_*']
        snippet: ${tool}
      - tool: ['*delete?many*']
        unless: {fields: {'filter.*': '.'}}
        snippet: ${tool}
    examples:
      match: ['tool mcp__mail__batch_delete_emails: {"query": "older_than:1d"}', 'tool mcp__mongodb__delete-many: {"collection": "users", "filter": {}}']
      no_match: ['tool mcp__mail__delete_email: {"id": "7"}', 'tool mcp__mongodb__delete-many: {"collection": "users", "filter": {"id": 7}}']
