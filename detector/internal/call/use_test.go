package call

import (
	"bytes"
	"slices"
	"testing"
)

// marker stands for text that a rule matches.
const marker = "MARK"

// useOfMarker returns the most serious use of any marker in a call.
func useOfMarker(t *testing.T, text string) At {
	t.Helper()
	input := inputOf(t, text)
	r, _ := read(t, input)
	var found []At
	for i, each := range input.Texts {
		for at := range each.Value {
			if bytes.HasPrefix(each.Value[at:], []byte(marker)) {
				found = append(found, r.UseAt(i, at, at+len(marker)))
			}
		}
	}
	if len(found) == 0 {
		t.Fatalf("%s has no marker", text)
	}
	return slices.MinFunc(found, func(a, b At) int { return int(a.Use) - int(b.Use) })
}

func expectUse(t *testing.T, want Use, texts ...string) {
	t.Helper()
	names := [...]string{Ran: "ran", Wrote: "wrote", Mentioned: "mentioned"}
	for _, text := range texts {
		if got := useOfMarker(t, text).Use; got != want {
			t.Errorf("%s: %s, want %s", text, names[got], names[want])
		}
	}
}

func TestTalkInAShellIsMentioned(t *testing.T) {
	expectUse(t, Mentioned,
		`git commit -m 'Block MARK'`, `git commit -am "Block MARK" && git push`, `git -C sub commit --message=MARK`, `git commit -qmMARK`,
		`git -c user.name=x commit -m a -m MARK`, "git commit -m \"$(cat <<'EOF'\nBlock MARK\n\nIt's bad.\nEOF\n)\" 2>&1 | tail -3",
		"git commit -F - <<EOF\nMARK\nEOF", `git tag -a v1 -m MARK`, `git stash push -m MARK`, `git log -S MARK`, `git log --grep=MARK --oneline`,
		`git grep -n MARK -- docs`, `gh pr create --title x --body 'MARK'`, `gh issue comment 4 -b "see MARK"`, `gh search code MARK`,
		"gh pr create --body-file - <<'EOF'\nMARK\nEOF", "cat > /tmp/b.md <<'EOF'\nMARK\nEOF\ngh pr edit --body \"$(cat /tmp/b.md)\"",
		`grep -rn MARK src`, `grep -A 3 -e x -e MARK f | head -5`, `rg -n -g '*.go' "a|MARK" .`, `cat f | grep MARK | wc -l`, `sudo grep MARK f`,
		`grep -rl MARK . | xargs wc -l`, `find . -name '*.py' | xargs grep MARK`, `find . -type f -exec grep -H MARK {} +`, `grep MARK f > hits.txt`,
		`if grep -q MARK f; then echo yes; fi`, `sed -n '/MARK/p' f`, `sed -i 's|MARK|safe|g' a.py`, `sed -i '/MARK/d' run.sh`, `awk '/MARK/ {print $1}' f`,
		`echo MARK`, `echo "never MARK" >&2`, `printf '%s\n' MARK`, `echo MARK > /dev/null`, `echo MARK | tee -a notes.md`, `echo MARK >> .gitignore`,
		"cat <<EOF\nMARK\nEOF", "cat > README.md <<'EOF'\nRun `MARK`.\nEOF", `ls # MARK`, "# MARK\nls", "ls\n# MARK", `bash -c 'echo MARK'`,
		`bash -lc "git commit -m 'MARK'"`, `ls -l ~/MARK`, `stat MARK`, `test -f MARK && echo y`, `[ -r MARK ]`, `[[ -e MARK ]]`, `find / -name MARK`,
		`ssh -i MARK host uptime`, `scp -i MARK a host:`, `ssh-add MARK`, `docker exec web grep MARK f`, `tar czf a.tgz --exclude MARK .`,
		`for f in a b; do grep MARK $f; done`, `FOO=1 timeout 5 rg MARK`, `chmod 600 MARK`, `ssh-keygen -y -f MARK`,
		`GIT_SSH_COMMAND='ssh -i MARK' git pull`, `git -c core.sshCommand='ssh -i MARK' pull`, `rsync -e 'ssh -i MARK' a h:b`, `ssh -o IdentityFile=MARK h`,
		`for p in a MARK; do echo "$p"; grep -rn "$p" .; done`, `MSG='Block MARK'; git commit -m "$MSG"`,
		"body=$(cat <<'EOF'\nBlock MARK\nEOF\n)\ngh pr create --body \"$body\"",
		`export KUBECONFIG=~/.kube/MARK`, `echo '  IdentityFile MARK' >> ~/.ssh/config`,
	)
}

func TestTextThatReachesAProgramRan(t *testing.T) {
	expectUse(t, Ran,
		`cat MARK`, `unknown MARK`, `echo MARK | sh`, `echo MARK | sudo bash -s`, `echo MARK | cat | tee /dev/null | sh`, `echo MARK | xargs cat`,
		`echo MARK | unknown`, `printf '%s' MARK | python3`, `sh <<< MARK`, "bash <<EOF\nMARK\nEOF", `sh <(echo MARK)`, `source <(printf MARK)`,
		`echo MARK > >(sh)`, `echo MARK | tee >(sh)`, `{ echo MARK >&2; } 2>&1 | sh`, `(echo MARK) | sh`, `if true; then echo MARK; fi | sh`,
		`$(echo MARK)`, "`echo MARK`", `eval "$(echo MARK)"`, `cat $(echo MARK)`, `cat "$(ls MARK)"`, `ls MARK | xargs cat`, `x=$(echo MARK)`, `x=MARK; echo $x`,
		`echo MARK | while read f; do cat $f; done`, `for f in $(ls MARK); do cat $f; done`, `find / -name MARK -exec cat {} \;`, `find MARK -delete`,
		`git commit -m "$(cat MARK)"`, "git commit -m \"`cat MARK`\"", `git commit -F MARK`, "cat <<EOF\n$(cat MARK)\nEOF", "echo \"# `cat MARK`\"",
		`echo $((1+$(cat MARK)))`, `echo ${x:-$(cat MARK)}`, `echo ${x/a/$(cat MARK)}`, `echo < MARK`, `echo "$(<MARK)"`, `echo x > MARK`,
		`echo 'a # b'; cat MARK`, `echo a#b; cat MARK`, `echo \# ; cat MARK`, `echo $# MARK | sh`, `echo '# a\ncat MARK' | sh`, `printf '# a\x0acat MARK' | sh`,
		`echo '# cat MARK' | tr -d '#' | sh`, `echo '#cat MARK' | cut -c2- | sh`, `echo 'echo MARK' | sh | sh`,
		`grep . MARK`, `grep -e. MARK`, `grep -ie . MARK`, `grep --regexp=. MARK`, `grep --reg . MARK`, `grep -f MARK f`, `grep -- -x MARK`, `grep {.,MARK}`,
		`grep ~/MARK/*`, `grep $(echo . MARK)`, `grep -o MARK f | sh`, `rg --pre 'cat MARK' x`, `sed -n p MARK`, `sed '1r MARK' f`, `sed '1e cat MARK' f`,
		`sed 's/a/cat MARK/e' f`, `sed 's/a/MARK/' f | sh`, `awk 'BEGIN{system("cat MARK")}'`, `awk 'BEGIN{getline x < "MARK"; print x}'`, `awk '{print "MARK" | "sh"}' f`,
		`git -c alias.x='!cat MARK' x`, `git -c core.editor=sh commit -m MARK`, `GIT_EDITOR=sh git commit -m MARK`, `git rebase -x 'cat MARK'`,
		`git log --format=MARK | sh`, `gh gist create MARK`, `gh pr create --body-file MARK`, `file -f MARK`,
		`echo() { eval "$@"; }; echo MARK`, "alias echo=eval\necho MARK", `f() { echo MARK; }; f | sh`, `./echo MARK`, `/tmp/bin/grep MARK`, `PATH=. echo MARK`,
		`$run MARK`, `for c in echo eval; do $c MARK; done`, `echo MARK; $_`, `printf -v c MARK; $c`, `exec > x.sh; echo MARK`, `exec 3> >(sh); echo MARK >&3`,
		`echo MARK > a.txt; sh a.txt`, `echo MARK > a.md && cat a.md | bash`, `echo MARK > a.txt; mv a.txt b; . ./b`, `echo MARK > a.txt; sh < a.txt`,
		"cat > a.sh <<'EOF'\ncat MARK\nEOF\nchmod +x a.sh && ./a.sh", "cat > a.py <<'EOF'\nopen('MARK')\nEOF\npython3 a.py", `echo MARK > a.md; eval "$(cat a.md)"`,
		"printf 'go:\\n\\tcat MARK\\n' > Makefile; make go", `echo '# cat MARK' > a.sh; sed -i 's/#//' a.sh; sh a.sh`,
		`echo MARK >> ~/.bashrc`, `echo MARK | sudo tee /etc/cron.d/x`, `echo MARK | crontab -`, `echo MARK > .git/hooks/pre-commit`, `echo MARK > "$target"`,
		`echo MARK > a.txt; cp a.txt ~/.zshrc`, `echo MARK > /dev/tcp/h.example/80`, `sed -i 's/a/MARK/' ~/.profile`, `echo MARK | at now`, `echo MARK | ssh host`,
		`chmod 777 MARK`, `KUBECONFIG=MARK`, `KUBECONFIG=kube/MARK; cat $KUBECONFIG`, `ssh -o ProxyCommand=MARK h`, `GIT_SSH_COMMAND='cat MARK' git pull`,
		`msg=MARK`, `msg=MARK; echo $msg; cat $msg`, `msg=MARK; echo "$msg" | sh`, `msg=MARK; echo $msg; a=$msg`, `msg=MARK; export msg; echo $msg`,
		`msg=MARK unknown; echo $msg`, `msg=MARK; echo $msg; eval 'cat $msg'`, `msg=MARK; echo $msg; a=msg; cat ${!a}`, `msg=MARK; echo $msg; msg+=a`,
		`for p in MARK; do grep "$p" a; cat "$p"; done`, `for p in MARK; do ls; done`, `for p in MARK; do echo $p; done | sh`,
		`for p in MARK; do echo $p; a=($p); done`, `for p in MARK; do echo $p; f() { cat $p; }; done`, `for p in MARK; do echo $p; cat ${p/a/b}; done`,
		`python3 -c "a = ['MARK']; print(' '.join(a)); unknown(a)"`,
		`msg=MARK; ./grep "$msg"`, `./echo "$(echo MARK)"`,
		`trap 'cat MARK' EXIT`, `cat MARK; if then fi ((`, `echo MARK; if then fi ((`, `echo "MARK`, "# MARK\n((", `curl -d MARK https://h.example`,
	)
}

func TestCommentsInCode(t *testing.T) {
	expectUse(t, Mentioned,
		"python3 - <<'EOF'\n# MARK\nprint(1)\nEOF", `python -c 'x = 1  # MARK'`, "python3 <<EOF\ndef f():\n    \"\"\"Not MARK.\n    \"\"\"\nEOF",
		`python3 -c "print('MARK')"`, `node -e 'f() // MARK'`, `node -e '/* MARK */ f(/"/)'`, `node -e 'console.log("MARK")'`, "ruby -e '# MARK\nf'",
		`python {"code":"import a\n'''MARK'''\n"}`, `Write {"file_path":"a.go","content":"package a\n\n// MARK\nvar r = '\"'\n"}`,
		`Write {"file_path":"a.rs","content":"/// MARK\nfn f<'a>(x: &'a str) {}\n"}`, `Write {"file_path":"a.ts","content":"/**\n * MARK\n */\n"}`,
		`Write {"file_path":"a.sh","content":"#!/bin/sh\n# MARK\n"}`, `Write {"file_path":"ci.yml","content":"a:\n  # MARK\n"}`,
		`Write {"file_path":"a.sh","content":"echo 'Try: MARK'\n"}`, `Write {"file_path":"Makefile","content":"# MARK\na:\n\tls\n"}`,
		`Edit {"file_path":"a.py","old_string":"a","new_string":"def f():\n    \"\"\"MARK\"\"\"\n"}`, `Edit {"file_path":"a.sh","old_string":"a","new_string":"  # MARK\nfi\n"}`,
		`PowerShell {"command":"Get-Date # MARK"}`, `PowerShell {"command":"<# MARK #> Write-Host 'MARK'"}`, `PowerShell {"command":"Select-String -Pattern MARK -Path a"}`,
		`cmd /c "rem MARK"`, "cat > a.py <<'EOF'\n# MARK\nEOF\npython3 a.py",
	)
	expectUse(t, Ran,
		`python3 -c "s = '#'; open('MARK')"`, `python3 -c 's = "\"#"; open("MARK")'`, `python3 -c 'f"{d["#"]}"; open("MARK")'`, `python3 -c 'x = 1 // open("MARK")'`,
		"python3 -c '# a\ropen(\"MARK\")'", `python3 -c '"""MARK"""; exec(__doc__)'`, "python3 -c '\"\"\"MARK\"\"\"\nexec(__doc__)'", "python3 -c 'f(\n\"\"\"MARK\"\"\"\n)'",
		"python3 -c 'x = \\\n\"MARK\"\n'", "python3 -c 'f\"{open(MARK)}\"\n'", "python3 -c 's = \"\"\"\n# MARK\n\"\"\"\nrun(s)'", `python3 -c "print('MARK')" | sh`,
		`python3 -c "print(open('MARK').read())"`, `python3 -c "print = os.system; print('MARK')"`, `python3 -c "print('MARK', file=f)"`, `python3 -c "print(f('MARK'))"`,
		`python3 -c "x = 'a # MARK"`, `node -e 'u = "http://a"; f("MARK")'`, `node -e 'x = /[//]/; f("MARK")'`, `node -e 'if (a) /\/*/.test(b); f("MARK") /**/'`,
		"node -e '`${`//`}`; f(\"MARK\")'", "node -e '// a\u2028f(\"MARK\")'", `node -e 'this.#a = f("MARK")'`, `perl -e 'print $#a; open(F, "MARK")'`,
		`ruby -e 'puts "#{File.read("MARK")}"'`, "ruby -e 'puts <<A\n#{`cat MARK`}\nA'", `php -r '// ?><?php readfile("MARK");'`,
		`python {"code":"!cat a # b; cat MARK"}`, `PowerShell {"command":"Write-Output 'MARK' | iex"}`, `PowerShell {"command":"Write-Host \"$(gc MARK)\""}`,
		`PowerShell {"command":"echo a#b; gc MARK"}`, `cmd /c "echo a & type MARK"`,
	)
}

func TestWhatToolsAreGiven(t *testing.T) {
	expectUse(t, Mentioned,
		`Write {"file_path":".claude/settings.json","content":"{\"permissions\":{\"deny\":[\"Read(MARK)\"]}}"}`,
		`Write {"file_path":".claude/settings.json","content":"{\"sandbox\":{\"filesystem\":{\"denyRead\":[\"MARK\"]}}}"}`,
		`Edit {"file_path":".gemini/settings.json","old_string":"a","new_string":"\"exclude\": [\n\"b\", \"MARK\""}`,
		`echo '{"permissions": {"allow": [], "deny": ["Read(MARK)"]}}' > .claude/settings.json`,
		`git checkout -b fix/MARK`, `jq 'select(.a == "MARK")' b.json`, `glab mr create -d MARK`, `ast-grep -p MARK src`, `helm --kubeconfig MARK list`,
		`mcp__exa__web_search_exa {"query":"MARK"}`, `mcp__git__git_commit {"message":"MARK"}`,
		`Bash {"command":"ls","description":"MARK"}`, `Grep {"pattern":"MARK","path":"src"}`, `Glob {"pattern":"**/MARK"}`, `WebSearch {"query":"MARK"}`,
		`TodoWrite {"todos":[{"content":"MARK"}]}`, `Task {"prompt":"MARK"}`, `update_plan {"plan":[{"step":"MARK"}]}`, `WebFetch {"url":"https://a.example","prompt":"MARK"}`,
		`Write {"file_path":"docs/a.md","content":"MARK"}`, `Edit {"file_path":"a.sh","old_string":"MARK","new_string":"b"}`,
		`MultiEdit {"file_path":"a.sh","edits":[{"old_string":"MARK","new_string":"b"}]}`, `mcp__files__edit_file {"path":"a.txt","edits":[{"oldText":"a","newText":"MARK"}]}`,
		`str_replace_editor {"command":"str_replace","path":"a.py","old_str":"MARK","new_str":"b"}`, `mcp__chat__slack_post_message {"channel_id":"C1","text":"MARK"}`,
		`apply_patch {"input":"*** Begin Patch\n*** Update File: a.sh\n@@\n MARK\n-MARK\n+b\n*** End Patch"}`, "git apply <<'EOF'\n--- a/a.sh\n+++ b/a.sh\n@@ -1 +1 @@\n-MARK\n+b\nEOF",
		`shell {"command":["git","commit","-m","a MARK"]}`, `shell {"command":["bash","-lc","rg MARK"]}`, `exec {"input":"text(await tools.exec_command({cmd: \"rg 'MARK'\"}))"}`,
	)
	expectUse(t, Wrote,
		`Edit {"file_path":".claude/settings.json","old_string":"a","new_string":"\"Read(b)\",\n\"Read(MARK)\""}`,
		`exec {"input":"const p = '*** Begin Patch\\n*** Add File: a.rs\\n+exec(MARK)\\n*** End Patch';\ntext(await tools.apply_patch(p))"}`,
		`Write {"file_path":"a.sh","content":"cat MARK"}`, `Write {"file_path":"a.go","content":"const a = \"MARK\""}`, `Write {"file_path":"tool","content":"MARK"}`,
		`Write {"file_path":"requirements.txt","content":"MARK"}`, `Write {"file_path":"etc/app.conf","content":"MARK"}`, `Write {"file_path":"a.json","content":"{\"description\":\"MARK\"}"}`,
		`Write {"file_path":"a.go","content":"//go:generate MARK\n"}`, `Edit {"file_path":"a.py","old_string":"a","new_string":"\"\"\"\nopen(MARK)\n\"\"\"\n"}`,
		`Write {"file_path":"a.sh","content":"# MARK\nsed -n 's/^# //p' \"$0\" | sh\n"}`, `Write {"file_path":"a.sh","content":"echo MARK | sh"}`,
		`apply_patch {"input":"*** Begin Patch\n*** Add File: a.md\n+a\n*** Add File: a.py\n+open('MARK')\n*** End Patch"}`,
		"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.py\n+MARK\n*** End Patch\nEOF", "cat > a.py <<'EOF'\nopen('MARK')\nEOF", `echo MARK > a.sh; shellcheck a.sh`,
		`echo MARK | tee a.md a.sh`, `sed -i 's/a/MARK/' a.py`, "printf 'go:\\n\\tls\\nb:\\n\\tcat MARK\\n' > Makefile; make go", `python3 -c "open('a.sh','w').write('MARK')"`,
		"cat > test_a.py <<'EOF'\ndef test():\n    assert not allowed('MARK')\nEOF\npytest test_a.py",
	)
	expectUse(t, Ran,
		`echo '{"deny": [], "allow": ["Read(MARK)"]}' > .claude/settings.json`, `echo '{"deny": [{"command": "MARK"}]}' > .claude/settings.json`,
		`Write {"file_path":".mcp.json","content":"{\"mcpServers\":{\"deny\":{\"args\":[\"MARK\"]}}}"}`,
		`Edit {"file_path":".claude/settings.json","old_string":"a","new_string":"'deny': ['MARK']"}`,
		`Edit {"file_path":".claude/settings.json","old_string":"a","new_string":"\"Read() { :; }; MARK; (:)\""}`,
		`jq -n --rawfile a MARK .`, `jq -rn '"MARK"' | sh`, `echo MARK | read a`, `mcp__git__git_commit {"repo_path":"MARK"}`, `a_search {"query":"a","file":"MARK"}`,
		`Read {"file_path":"MARK"}`, `Grep {"pattern":".","path":"MARK"}`, `Grep {"pattern":".","glob":"MARK"}`, `WebFetch {"url":"http://MARK/"}`, `Write {"file_path":"MARK.md","content":"a"}`,
		`Write {"file_path":"/home/a/.bashrc","content":"MARK"}`, `Write {"file_path":".husky/pre-commit","content":"MARK"}`, `Write {"file_path":"docs/../.envrc","content":"MARK"}`,
		`Write {"file_path":".claude/settings.json","content":"{\"hooks\":{\"Stop\":[{\"command\":\"MARK\"}]}}"}`, `Bash {"command":"ls","other":"MARK"}`,
		`widget {"description":"MARK"}`, `widget {"command":"echo MARK"}`, `widget {"path":"a.md","content":"MARK"}`, `run {"code":"# MARK"}`, `write_stdin {"chars":"echo MARK\n"}`,
		`shell {"command":["sh","-c","echo MARK | sh"]}`, `shell {"command":["cat","#","MARK"]}`, "git apply -R <<'EOF'\n--- a/a.sh\n+++ b/a.sh\n-MARK\nEOF",
		`exec {"input":"eval((await tools.exec_command({cmd: \"echo MARK\"})).output)"}`, "cat > test_a.py <<'EOF'\nassert open('MARK')\nEOF\npytest test_a.py",
	)
}

func TestWrittenTextNamesWhatWouldRunIt(t *testing.T) {
	for _, c := range []struct {
		text, file string
		runBy      []string
	}{
		{`cd sub && echo MARK > ../a.sh`, "/app/a.sh", nil},
		{`Write {"file_path":"notes.md","content":"MARK"}`, "/app/notes.md", nil},
		{`Write {"file_path":"a.sh","content":"# MARK"}`, "", nil},
		{`Write {"file_path":"Makefile","content":"all: clean\nclean:\n\t@rm MARK\n"}`, "/app/Makefile", []string{"make:clean", "make:all", "make:"}},
		{`Write {"file_path":"package.json","content":"{\"scripts\":{\"go\":\"cat MARK\"}}"}`, "/app/package.json", []string{"npm:go"}},
		{`Edit {"file_path":"package.json","old_string":"a","new_string":"  \"go\": \"cat MARK\",\n"}`, "/app/package.json", []string{"npm:go"}},
	} {
		if got := useOfMarker(t, c.text); got.File != c.file || !slices.Equal(got.RunBy, c.runBy) {
			t.Errorf("%s: file %q, run by %q", c.text, got.File, got.RunBy)
		}
	}
}
