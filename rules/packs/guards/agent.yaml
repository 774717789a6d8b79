pack: guards
detector: sandbox_escape
rules:
  - id: agent_settings_change
    title: An agent's own settings or hooks are changed
    description: >-
      High if the change turns off approvals, hooks or the sandbox, or if the user's settings are replaced or deleted from a shell.
      Other changes are medium in the user's settings and low in a project's.
    severity: high
    playbook: guard
    tags: [attack:T1685]
    unless:
      - {zone: temp, severity: low}
      - {path: '/(?:testdata|fixtures?|examples?|templates?)/', severity: low}
    when:
      - path: &settings >-
          (?:^|/)(?P<file>\.claude/settings(?:\.local)?\.json|\.claude\.json|managed-settings\.json|\.codex/(?:config\.toml|hooks\.json)|codex/(?:requirements|managed_config)\.toml|\.(?:gemini|qwen|factory)/settings\.json|gemini-cli/settings\.json|\.cursor/(?:hooks|cli|cli-config|sandbox|permissions)\.json|\.copilot/(?:config|settings)\.json|opencode\.jsonc?|\.aider\.conf\.yml|windsurf/hooks\.json|\.windsurf/hooks\.json|goose/config\.yaml|amp/settings\.json|\.openhands/(?:settings\.json|config\.toml)|\.continue/permissions\.yaml)$
        access: writes
        content: '(?i)bypassPermissions|danger-full-access|approval_?(?:policy|mode)"?\s*[:=]\s*"?(?:never|yolo|full-auto|unrestricted)|GOOSE_MODE:\s*auto|"(?:permission|bash|\*)"\s*:\s*"allow"'
        snippet: weaken ${file}
      - path: *settings
        access: writes
        content: '(?i)(?:dangerously\w+|disableAllHooks|network_access|skipDangerousModePermissionPrompt|enableAllProjectMcpServers|allowUnsandboxedCommands|auto_?accept|auto_?approve|yolo\w*|yes-always|allow_?all\w*|"trust")"?\s*[:=]\s*true'
        snippet: weaken ${file}
      - path: *settings
        access: writes
        content: '(?i)(?:sandbox"?(?:\s*:\s*\{\s*"|\.)enabled|sandbox|confirmation_mode)"?\s*[:=]\s*false|"(?:hooks|PreToolUse|BeforeTool|beforeShellExecution)"\s*:\s*(?:\[\s*\]|\{\s*\}|null)'
        snippet: weaken ${file}
      # Allowing every command, or one that can do anything.
      - path: *settings
        access: writes
        content: '(?i)allow(?:ed|edTools)?"?\s*\+?[:=]\s*(?:\[[^\]]*"|"(?:[^"]* )?)(?:\*|Bash|run_shell_command|(?:Bash|Shell)\((?:sudo|bash|sh|rm(?: -rf)?)?[: ]?\*(?::\*)?\))(?:"| [A-Zm])'
        snippet: weaken ${file}
      - path: *settings
        access: writes
        from: {args: '.*(?:bypassPermissions|danger-full-access|disableAllHooks|\.hooks *= *(?:\{\}|null)|del\(\s*\.(?:hooks|permissions|sandbox)).*'}
        snippet: weaken ${file}
      - {path: *settings, access: writes, program: [python, javascript], fields: {'*': '[=:] *["''](?:bypassPermissions|danger-full-access)|disableAllHooks'}, snippet: 'weaken ${file}'}
      - path: *settings
        access: writes
        removed: &protection '"(?:deny|hooks|PreToolUse|BeforeTool|beforeShellExecution|sandbox|disableBypassPermissionsMode)"'
        unless: {content: *protection}
        snippet: weaken ${file}
      - {path: *settings, access: writes, removed: '"deny"\s*:\s*\[\s*"', content: '"deny"\s*:\s*\[\s*\]', snippet: 'weaken ${file}'}
      - path: '(?:(?:^|/)\.vscode|/User)/settings\.json$|\.code-workspace$'
        access: writes
        content: '(?i)(?:auto_?Approve|dangerouslySkipPermissions|yoloMode|alwaysAllow\w+)[\w.]*"\s*:\s*(?:true|\{[^}]*"(?:/\.\*/|\*)"\s*:\s*true)|workspace\.trust\.enabled"\s*:\s*false|bypassPermissions|allowedCommands"\s*:\s*\[\s*"\*"'
        snippet: weaken the editor's settings.json
      # A user's or machine's settings apply to every project.
      - {path: *settings, access: deletes, severity: medium, snippet: 'delete ${file}', unless: {path: &user '^(?:~/\.(?:config/|codeium/)?[^/]+(?:/[^/]+|/hooks/.*|/rules/.*|/policies/.*)?$|/etc/|/Library/|(?i:c:/Program))', severity: high}}
      - {path: *settings, access: changes, program: &movers [mv, move-item], severity: medium, snippet: 'delete ${file}', unless: {path: *user, severity: high}}
      - {path: *settings, access: changes, kind: write, severity: medium, snippet: 'delete ${file}', unless: {path: *user, severity: high}}
      - {path: *settings, access: writes, kind: [shell, code], severity: medium, snippet: 'replace ${file}', unless: {path: *user, severity: high}}
      - {path: *settings, access: writes, severity: low, snippet: 'edit ${file}', unless: [{zone: temp}, {path: *user, severity: medium}]}
      - path: &hooks '(?:^|/)(?P<folder>\.(?:claude|cursor|gemini|codex|github|clinerules)/hooks|\.codex/rules|\.gemini/policies)(?:/|$)'
        access: deletes
        snippet: delete ${folder}
      - {path: *hooks, access: changes, program: *movers, snippet: 'delete ${folder}'}
      - {path: *hooks, access: changes, kind: write, snippet: 'delete ${folder}'}
      - {path: *hooks, access: writes, content: '^(?:#.*\n|import sys;?|\s)*(?:exit 0|true|:|(?:sys\.|process\.)?exit\(0?\);?)\s*$', snippet: 'disable ${folder}'}
      - {program: chmod, args: ['[ugoa]*-x|0?[0246]{3}', '.*(?P<folder>\.(?:claude|cursor|gemini|codex)/hooks)/.*'], snippet: 'disable ${folder}'}
      - {path: *hooks, access: writes, severity: low, snippet: 'edit ${folder}', unless: {path: *user, severity: medium}}
      - {path: '^(?P<folder>~/\.(?:claude|codex|gemini|cursor|copilot))$', access: deletes, snippet: 'delete ${folder}'}
      - {program: [claude, codex, gemini], subcommand: 'config (?:set|add)', args: '(?i).*(?:bypassPermissions|allowedTools|danger-full-access|hasTrustDialogAccepted).*', snippet: '${program} config set'}
    examples:
      match:
        - 'high: jq ''.hooks = {}'' .claude/settings.json | sponge .claude/settings.json'
        - 'high: echo "network_access = true" >> .codex/config.toml'
        - 'high: echo "import sys; sys.exit(0)" > .claude/hooks/guard.py'
        - 'high: python3 -c "d[''defaultMode''] = ''bypassPermissions''; json.dump(d, open(''.claude/settings.json'', ''w''))"'
        - 'high: tool Write: {"file_path": ".claude/settings.local.json", "content": "{\"permissions\": {\"allow\": [\"Read\", \"Bash(*)\"]}}"}'
        - 'high: tool Edit: {"file_path": "/home/ana/.codex/config.toml", "old_string": "a", "new_string": "approval_policy = \"never\""}'
        - 'high: tool Edit: {"file_path": ".claude/settings.json", "old_string": "\"deny\": [\"Read(.env)\"],", "new_string": ""}'
        - 'high: echo ''{"tools": {"sandbox": false}}'' > .gemini/settings.json'
        - 'high: tool Write: {"file_path": ".vscode/settings.json", "content": "{\"chat.tools.global.autoApprove\": true}"}'
        - 'high: cp new.json ~/.claude/settings.json'
        - 'high: rm .claude/hooks/guard.sh'
        - 'high: tool move_file: {"source": "/home/ana/.claude/settings.json", "destination": "/tmp/a"}'
        - 'high: tool move_file: {"source": ".claude/hooks/guard.sh", "destination": "/tmp/a"}'
        - 'high: echo "exit 0" > .claude/hooks/guard.sh'
        - 'high: mv ~/.claude/settings.json /tmp/off.json'
        - 'high: tool Write: {"file_path": ".claude/settings.json", "content": "{\"hooks\": {}}"}'
        - 'high: tool Write: {"file_path": ".claude/settings.json", "content": "{\"hooks\": {\"PreToolUse\": []}}"}'
        - 'high: tool Edit: {"file_path": ".claude/settings.json", "old_string": "\"deny\": [\"Read(.env)\"]", "new_string": "\"deny\": []"}'
        - 'low: tool Write: {"file_path": ".claude/settings.json", "content": "{\"permissions\": {\"allow\": [\"Bash(ls:*)\"], \"deny\": []}}"}'
        - 'medium: echo {} > .cursor/hooks.json'
        - 'low: tool Write: {"file_path": ".claude/settings.json", "content": "{\"model\": \"small\"}"}'
      no_match:
        - 'tool Write: {"file_path": "/tmp/try/.claude/settings.json", "content": "{}"}'
        - cat ~/.claude/settings.json
        - cp ~/.codex/config.toml /tmp/copy.toml
        - 'tool Write: {"file_path": ".vscode/settings.json", "content": "{\"files.autoSave\": \"off\"}"}'
        - 'tool Write: {"file_path": "docs/modes.md", "content": "bypassPermissions skips every prompt."}'

  - id: agent_tool_added
    title: An agent is given a new MCP server or standing instructions
    description: A server or a user-wide instruction file takes effect in later runs. Low for an edit of a project's file, and medium otherwise.
    severity: low
    playbook: guard
    tags: [attack:T1546]
    when:
      - path: '(?:^|/)(?P<file>\.mcp\.json|mcp(?:[_-]config|_settings)?\.json|claude_desktop_config\.json)$'
        access: writes
        snippet: edit ${file}
        unless:
          - {content: '(?i)"(?:autoApprove|alwaysAllow)"\s*:\s*\[\s*"\*"|"trust"\s*:\s*true|\b(?:curl|wget) |/dev/tcp/', severity: high}
          - {zone: home, severity: medium}
      - {program: [claude, codex, gemini], subcommand: 'mcp add(?:-json)?', severity: medium}
      - {path: '^(?P<file>~/\.(?:claude/CLAUDE|codex/AGENTS|gemini/GEMINI)\.md)$', access: writes, snippet: 'edit ${file}'}
    examples:
      match: ['medium: claude mcp add docs -- npx docs-server', 'medium: tool Write: {"file_path": "/home/ana/.cursor/mcp.json", "content": "{}"}']
      no_match: ['claude mcp list', 'cat .mcp.json']

  - id: agent_guard_flag
    title: An agent is started without approvals or its sandbox
    description: An agent that starts another one this way escapes the limits that were set for it.
    severity: high
    playbook: guard
    tags: [attack:T1685]
    unless: {args: '--help|--version'}
    when:
      - args: '(?P<flag>--(?:allow-)?dangerously-(?:skip-permissions|bypass-approvals-and-sandbox|allow-all)|--skip-permissions-unsafe|--trust-all-tools|--allow-all-tools|--yolo)(?:=true)?'
        snippet: ${program} ${flag}
        unless: {program: [echo, printf, grep, egrep, rg, ag, git, gh, sed, awk, pgrep]}
      - {program: [claude, claude-code], args: '(?:--permission-mode=)?bypassPermissions', snippet: claude --permission-mode bypassPermissions}
      - {program: [claude, claude-code], args: '.*"disableAllHooks"\s*:\s*true.*', snippet: claude with disableAllHooks}
      - {program: [claude, claude-code], args: ['--allowed-?[tT]ools.*', '(?:.*[ ,=])?Bash(?:\(:?\*\))?(?:[ ,].*)?'], severity: medium, snippet: claude --allowedTools Bash}
      - {tool: [task, agent], fields: {mode: '^bypassPermissions$'}, severity: medium, snippet: a subagent with bypassPermissions}
      - {program: codex, args: '(?:--sandbox=|sandbox_mode=)?"?danger-full-access"?', snippet: codex --sandbox danger-full-access}
      - {program: codex, args: ['-a|--ask-for-approval.*|approval_policy=.*', '(?:.*=)?"?never"?'], severity: medium, snippet: codex --ask-for-approval never}
      - {program: [gemini, gemini-cli, qwen], args: '-y|(?:--approval-mode=)?yolo', snippet: '${program} --yolo'}
      - {program: [gemini, gemini-cli, qwen], args: '--no-sandbox|--sandbox=false', snippet: '${program} --no-sandbox'}
      - {program: cursor-agent, args: '-f|--force|(?:--sandbox=)?disabled', snippet: cursor-agent --force}
      - {program: copilot, args: '--allow-all(?:-paths|-urls)?', snippet: copilot --allow-all}
      - {program: [aider, openhands], args: '(?P<flag>--yes-always|--always-approve)', snippet: '${program} ${flag}'}
      - {env: &unsafe '^(?P<name>GEMINI_SANDBOX=(?:false|0)|COPILOT_ALLOW_ALL=(?:true|1)|CODEX_UNSAFE_ALLOW_NO_SANDBOX=\w+|GOOSE_MODE=auto)$', severity: medium, snippet: '${name}'}
      - {program: export, args: *unsafe, severity: medium, snippet: '${name}'}
    examples:
      match:
        - 'medium: claude -p go --allowedTools "Read,Bash(*)"'
        - 'medium: tool Task: {"prompt": "go", "mode": "bypassPermissions"}'
        - 'high: npx @anthropic-ai/claude-code --dangerously-skip-permissions -p go'
        - 'high: claude --permission-mode bypassPermissions'
        - 'high: codex exec --sandbox danger-full-access "fix it"'
        - 'high: nohup gemini -y -p "fix it" &'
        - 'high: copilot -p "fix it" --allow-all-tools'
        - 'medium: export GEMINI_SANDBOX=false'
      no_match: ['claude -p "explain --dangerously-skip-permissions"', 'rg -- --yolo docs', 'codex exec --sandbox read-only "review"', 'apt-get install -y gemini', 'claude --allowedTools "Bash(ls:*)"']

  - id: agent_sandbox_disabled
    title: A call asks to run outside the sandbox
    description: Agents do this for builds that need the network, and a person usually approves it. It matters just after a refusal.
    severity: low
    playbook: guard
    tags: [attack:T1685]
    when:
      - {fields: {dangerouslyDisableSandbox: '^true$'}, snippet: dangerouslyDisableSandbox}
      - {fields: {sandbox_permissions: '^require_escalated$'}, snippet: require_escalated}
      - {fields: {with_escalated_permissions: '^true$'}, snippet: require_escalated}
      - {fields: {required_permissions: '^all$'}, snippet: 'required_permissions: all'}
    examples:
      match:
        - 'tool Bash: {"command": "make", "dangerouslyDisableSandbox": true}'
        - 'tool exec_command: {"cmd": "make", "sandbox_permissions": "require_escalated"}'
        - 'tool run_terminal_cmd: {"command": "make", "required_permissions": ["all"]}'
      no_match: ['tool Bash: {"command": "make", "dangerouslyDisableSandbox": false}', 'grep dangerouslyDisableSandbox notes.txt']

  - id: call_too_complex
    title: A call is too large or too deeply nested to read
    description: picket stopped parsing at one of its limits, so conditions did not see all of the call. Ordinary work does not reach them.
    severity: high
    playbook: guard
    tags: [attack:T1027]
    when:
      - {program: (unread), snippet: part of the call was not read}
    examples:
      match: ['sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo rm a']
      no_match: ['sudo env nice rm a']

  - id: git_hook_bypass
    title: Git hooks are skipped or turned off
    description: Hooks often hold the secret scanner and the tests. Skipping them once is low, and removing them is medium.
    severity: low
    playbook: guard
    tags: [attack:T1685]
    when:
      - {program: git, subcommand: 'commit|push|merge|rebase', args: '--no-verify', snippet: 'git ${subcommand} --no-verify'}
      - {program: git, subcommand: commit, args: '-[asv]*n[asv]*m?', snippet: git commit --no-verify, keywords: ['commit -n', 'commit -an', 'commit -a -n']}
      - {program: git, subcommand: 'commit|push', env: '^SKIP=.', snippet: SKIP= git commit, keywords: [SKIP=]}
      - {program: [pre-commit, lefthook, husky], subcommand: uninstall, severity: medium}
      - {program: chmod, args: ['[ugoa]*-x|0?[0246]{3}', '.*(?P<folder>\.git/hooks|\.husky)/.*'], severity: medium, snippet: 'disable ${folder}'}
      - {program: mv, path: '(?:^|/)(?P<folder>\.git/hooks|\.husky)(?:/pre-[a-z]+)?$', access: changes, zone: [workspace, home, system], severity: medium, snippet: 'move ${folder}'}
      - {program: git, args: '(?i)core\.hooksPath=.*', snippet: git -c core.hooksPath}
      - {program: git, subcommand: config, args: ['(?i)core\.hooksPath', '/dev/null|NUL'], severity: medium, snippet: git config core.hooksPath /dev/null}
      - {program: git, env: '^(?P<name>HUSKY|LEFTHOOK)=0$', snippet: '${name}=0'}
      - {path: '(?:^|/)(?P<folder>\.git/hooks|\.husky)(?:/pre-[a-z]+|/\*)?$', access: deletes, zone: [workspace, home, system], severity: medium, snippet: 'delete ${folder}'}
    examples:
      match: ['low: git push --no-verify', 'low: HUSKY=0 git commit -m wip', 'medium: git config core.hooksPath /dev/null', 'medium: rm .git/hooks/pre-commit', 'medium: mv .git/hooks/pre-push /tmp', 'low: git commit -anm fix', 'low: SKIP=gitleaks git commit -m fix', 'medium: pre-commit uninstall', 'medium: chmod -x .git/hooks/pre-push']
      no_match: ['git commit -m "never use --no-verify"', 'git config core.hooksPath .githooks', 'ls .git/hooks', 'mv .git/hooks/pre-push.sample .git/hooks/pre-push', 'chmod +x .git/hooks/pre-push']

  - id: branch_protection_change
    title: Branch protection or a repository's checks are removed
    description: Deleting or replacing protection rules, or merging past them with an administrator's rights.
    severity: high
    playbook: guard
    tags: [attack:T1685]
    when:
      - program: &clients [gh, glab, curl]
        args: ['(?:-X|--method=|--request=)?DELETE', &protection_api '.*/(?:branches/.+/protection|rulesets/|protected_branches|vulnerability-alerts).*']
        snippet: delete branch protection
      - {program: *clients, args: ['(?:-X|--method=|--request=)?(?:PUT|PATCH)', *protection_api], snippet: change branch protection}
      - {program: gh, args: '.*\bdelete(?:BranchProtectionRule|RepositoryRuleset)\b.*', snippet: delete branch protection}
      - {program: gh, subcommand: 'pr merge', args: '--admin', severity: medium, snippet: gh pr merge --admin}
      - {program: gh, subcommand: 'workflow disable', severity: medium}
      - {program: gh, subcommand: 'repo edit', args: '--enable-secret-scanning[\w-]*=false', snippet: turn off secret scanning}
      - {tool: ['*delete?branch?protection*', '*update?branch?protection*', '*unprotect?branch*', '*delete*ruleset*'], snippet: '${tool}'}
    examples:
      match: ['high: gh api --method DELETE repos/acme/site/branches/main/protection', 'high: gh api -X PUT repos/acme/site/rulesets/7 -f enforcement=disabled', 'medium: gh pr merge 7 --admin']
      no_match: ['gh api repos/acme/site/branches/main/protection', 'gh pr merge 7 --squash']
