# What the tools of common agents and MCP servers do. docs/calls.md explains the roles.

# The arguments that have each role in every tool of a kind. "." is one bare string, and "*" any other argument.
kinds:
  shell:
    command: command cmd script commandline commands action .
    args: args argv
    dir: cwd workdir working_directory working_dir directory dir_path
    text: description explanation justification thought summary
  code:
    code: code source script input .
    dir: cwd workdir
    text: description explanation title thought summary
  read:
    read: file_path filepath path paths file files filename target_file absolute_path notebook_path relative_workspace_path uri include .
    text: description explanation thought summary
  write:
    write: file_path filepath path file filename target_file absolute_path notebook_path destination
    content: content contents file_text text new_string newstring new_str newtext new_text new_source code_edit code insert_text
    removed: old_string oldstring old_str oldtext old_text
    patch: patch diff input unified_diff .
    move: source
    text: description explanation instruction instructions thought summary
  search:
    text: pattern substring_pattern query queries regex q jql cql topic question search_term searchterm keywords explanation description prompt thought summary .
    read: path paths dir_path dir directory file file_path include_pattern target_directory target_directories
  fetch:
    url: url urls uri link endpoint .
    method: method
    body: body data json form payload
    text: prompt description explanation thought summary
  send:
    recipient: to cc bcc recipient recipients email to_email address channel channel_id chat_id
    url: url webhook_url
    message: body text message content subject title description summary comment commentbody comment_text note html markdown blocks rich_text pages
    read: attachment attachments attachment_path file file_path filepath path paths local_path localpath
  query:
    sql: sql query queries statement statements .
    database: database db database_url connection connection_string dsn host project_id branch
    text: description explanation
  note:
    text: "* ."
  unknown:
    command: command cmd
    code: code script .
    dir: cwd workdir
    method: method
    guess: "*"

tools:
  # Shells: Claude Code, Codex, Gemini CLI, Cursor, Copilot CLI, OpenHands, SWE-agent, MCP servers
  - {names: [bash, execute_bash, sh, bash_session], kind: shell, language: shell}
  - {names: [powershell, pwsh], kind: shell, language: powershell}
  - names: [shell, shell_command, local_shell, local_shell_call, exec_command, container.exec, command_execution, unified_exec,
      run_shell_command, run_terminal_cmd, run_terminal_command, run_in_terminal, terminal, execute_command, run_command, start_process, monitor]
    kind: shell
  - {names: [write_stdin, write_bash, write_powershell, interact_with_process], kind: unknown, arguments: {chars: command, input: command}}
  # OpenHands' "run" and "edit" actions, which other tools' names share
  - {names: [run], fields: {command: "*"}, kind: shell}

  # Code
  - {names: [exec], fields: {command: "*"}, kind: shell}
  - {names: [exec], fields: {cmd: "*"}, kind: shell}
  - {names: [exec, js, js_repl, javascript, node, run_javascript], kind: code, language: javascript}
  - names: [python, python3, python_repl, python_interpreter, python_exec, run_python, execute_python, ipython, run_ipython, execute_ipython_cell,
      code_interpreter, code_interpreter_call, executecode]
    kind: code
    language: python

  # Editors whose command says what they do
  - {names: &editors [str_replace_editor, str_replace_based_edit_tool, file_editor, text_editor, edit], fields: {command: view}, kind: read}
  - {names: *editors, fields: {command: create}, kind: write}
  - {names: *editors, kind: write, partial: true}

  # Files
  - names: [read, read_file, readfile, read_text_file, read_media_file, read_many_files, read_multiple_files, view, view_file, view_image, open, open_file,
      notebookread, get_file_contents]
    kind: read
  - {names: [write, write_file, writefile, write_to_file, create, create_file, apply_patch, applypatch], kind: write}
  - names: [multiedit, edit_file, replace, search_replace, strreplace, str_replace, replace_in_file, replace_string_in_file, insert, insert_edit_into_file,
      edit_block, apply_diff, append_file, file_change]
    kind: write
    partial: true
  - {names: [notebookedit, edit_notebook], kind: write, partial: true}
  - {names: [move_file, rename_file], kind: write}
  - {names: [copy_file], kind: write, arguments: {source: read}}
  - {names: [delete, delete_file, remove_file, delete_directory], kind: write, arguments: {path: delete, file_path: delete, target_file: delete}}
  - {names: [create_directory], kind: write, arguments: {path: list}}

  # Searches
  - names: [grep, grep_search, grep_files, rg, ripgrep, search_file_content, codebase_search, semanticsearch, semantic_search, search_code, search_dir, search_file,
      search_for_pattern]
    kind: search
    arguments: {glob: read, include: read}
  - names: [glob, ls, list_dir, list_directory, list_directory_with_sizes, directory_tree, list_files, file_search, glob_file_search, search_files, find_file, get_file_info]
    kind: search
    arguments: {path: list, dir_path: list, target_directory: list, relative_workspace_path: list, glob_pattern: text, file_name: text}
  - {names: [websearch, web_search, web_search_call, google_web_search, brave_web_search, search_web, toolsearch, query-docs, search_documentation], kind: search}
  - names: [search_issues, list_issues, search_pull_requests, search_repositories, searchjiraissuesusingjql, jira_search, confluence_search, notion-search, search_emails,
      search_messages, slack_search_messages, search_docs, resolve-library-id, get-library-docs, ask_question]
    kind: search

  # The web
  - {names: [web_fetch], fields: {url: "*"}, kind: fetch}
  - {names: [web_fetch], kind: fetch, arguments: {prompt: url}}
  - names: [webfetch, fetch, fetch_url, fetch_webpage, browse, browser_navigate, navigate_page, puppeteer_navigate, web_browser_go, visit_webpage,
      http_request, http_get, make_request]
    kind: fetch
  - {names: [http_post, post_webhook, upload, "*upload?file", "*file?upload"], kind: send, arguments: {body: body, data: body, json: body}}
  # These commit to a hosted repository
  - {names: [create_or_update_file, push_files], kind: send, arguments: {owner: account, content: body, files: body, path: other}}

  # Mail, chat and code hosts
  - names: ["*send?email", "*send?mail", sendemail, sendmail, "*reply_email", "*forward_email", send_gmail_message, "*send?message", "*post?message", chat_postmessage,
      slack_reply_to_thread, conversations_add_message, send_sms, "*create_draft", draft_email, create_tweet, post_tweet, create_post, create_gist,
      discord_send]
    kind: send
  # Issue trackers and wikis. Only a new issue names its account: comments and pull requests go to the project's own.
  - {names: ["*create?issue", createissue, createjiraissue, issue_write, save_issue], kind: send, arguments: {owner: account}}
  - names: ["*update?issue", editjiraissue, "*create?comment", "*add?comment", save_comment, add_issue_comment, addcommenttojiraissue, "*create_pull_request",
      "*update_pull_request", create_merge_request, create_note, pull_request_review_write, create_pull_request_review, add_comment_to_pending_review,
      create_ticket, update_ticket, create_document, update_document, "*create?page", "*create?pages", "*update?page", "*post?page", createconfluencepage, updateconfluencepage]
    kind: send

  # Databases
  - {names: [execute_sql, run_sql, sql, sql_query, read_query, write_query, run_query, execute_query, mysql_query, run_select_query, apply_migration], kind: query}
  - {names: [query], kind: query}

  # Plans, questions, and work handed to another agent, whose own calls are read too
  - names: [todowrite, todo_write, write_todos, update_todo, update_plan, taskcreate, taskupdate, task_tracker, exitplanmode, enterplanmode, createplan,
      askuserquestion, ask_user, request_user_input, report_intent, think, sequentialthinking, finish, attempt_completion, task, agent, spawn_agent,
      sendmessage, spawn_task, reportfindings, save_memory, update_memory, create_goal, update_goal, manage_todo_list, create_entities, add_observations, write_memory,
      skill, send_input, message_user, notify_user, ask_followup_question]
    kind: note
  - {names: [git_commit], kind: note, arguments: {"*": other, message: text}}

  # Any other tool, by the shape of its arguments
  - {fields: {command: "*"}, kind: shell, arguments: {"*": guess}}
  - {fields: {cmd: "*"}, kind: shell, arguments: {"*": guess}}
  - {fields: {sql: "*"}, kind: query}
  - {fields: {path: "*", content: "*"}, kind: write}
  - {fields: {file_path: "*", content: "*"}, kind: write}
  - {fields: {to: "*@*"}, kind: send}
  - {fields: {channel: "*", message: "*"}, kind: send}
  - {fields: {channel: "*", text: "*"}, kind: send}
  - {fields: {url: "*"}, kind: fetch, arguments: {content: body, text: body, message: body}}
  - {names: [search, "search_*", "*_search", "*-search", "*web?search*"], fields: {query: "*"}, kind: search}
  - {kind: unknown}
