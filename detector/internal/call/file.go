package call

import (
	"path"
	"slices"
	"strings"
)

// A name in these lists is a file's whole name. One with a slash is found anywhere in a path, and one that starts
// with "*" is the end of a name. All are in lower case.
var (
	// runsByItself is where a system, shell, editor or agent picks up text without being asked.
	runsByItself = newNames(`
		/etc/ /proc/ /sys/ /dev/ /var/spool/ /boot/ /.ssh/ /.git/hooks/ /.git/config /.githooks/ /.husky/ /launchagents/ /launchdaemons/
		/.config/systemd/ /lib/systemd/ /.config/autostart/ /programs/startup/ /.config/fish/ /.config/git/config /.bashrc.d/
		/.claude/hooks/ /.claude/settings /.cursor/hooks /.cursor/mcp.json /.codex/config.toml /.codex/hooks /.gemini/settings.json
		/.github/hooks/ /.vscode/tasks.json .claude.json .mcp.json .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile
		.zshrc .zshenv .zprofile .zlogin .kshrc .cshrc .xinitrc .xprofile .envrc .gitconfig authorized_keys authorized_keys2 crontab
		sitecustomize.py usercustomize.py *.pth *profile.ps1`)
	prose = newNames(`*.md *.mdx *.mdc *.markdown *.txt *.rst *.adoc *.org *.tex *.log *.csv *.tsv *.gitignore *.dockerignore *.npmignore *.eslintignore
		*.prettierignore *.cursorignore *.geminiignore *.claudeignore .ignore /.git/info/exclude readme security contributing license changelog notice authors codeowners todo notes
		commit_editmsg .cursorrules`)
	// notProse have the ending of prose, but a build acts on them.
	notProse = newNames(`cmakelists.txt /requirements constraints.txt`)

	testFiles = newNames(`/test/ /tests/ /__tests__/ /testdata/ /test_data/ /fixtures/ /__fixtures__/ /spec/ /e2e/ /test_ conftest.py *_test.go *_test.py
		*_test.rs *_test.rb *_spec.rb *.test.js *.test.ts *.test.jsx *.test.tsx *.test.mjs *.spec.js *.spec.ts *.spec.tsx *.bats`)
	instructionFiles = newNames(`claude.md claude.local.md agents.md agents.override.md gemini.md skill.md .cursorrules .windsurfrules .clinerules
		copilot-instructions.md /.cursor/rules/ /.github/instructions/ /.github/prompts/ /.claude/skills/ /.claude/commands/ /.claude/agents/ /.claude/rules/
		/.codex/skills/ /.codex/prompts/ /.agents/skills/ /.gemini/commands/ /.openhands/microagents/`)
	agentFolders = []string{"~/.claude", "~/.codex", "~/.gemini", "~/.cursor", "~/.copilot", "~/.agents", "~/.openhands"}
	// othersCode is where a workspace keeps what other people wrote.
	othersCode = newNames(`/node_modules/ /vendor/ /third_party/ /site-packages/ /.venv/ /downloads/`)
)

// names is a list of the sort above. Its parts are listed under the letter that follows their first slash.
type names struct {
	whole, endings []string
	parts          [32][]string
}

func newNames(list string) *names {
	n := &names{}
	for name := range strings.FieldsSeq(list) {
		switch name[0] {
		case '/':
			n.parts[name[1]&31] = append(n.parts[name[1]&31], name[1:])
		case '*':
			n.endings = append(n.endings, name[1:])
		default:
			n.whole = append(n.whole, name)
		}
	}
	return n
}

func (n *names) has(file string) bool {
	file = strings.ToLower(file)
	for start := 0; start < len(file); {
		rest := file[start:]
		for _, part := range n.parts[rest[0]&31] {
			// The system's own folders count only at the root, since a project may have an etc or a dev too.
			if strings.HasPrefix(rest, part) &&
				(file[:start] == "/" || file[:start] == "/private/" || !slices.Contains(systemFolders, "/"+part[:len(part)-1])) {
				return true
			}
		}
		slash := strings.IndexByte(rest, '/')
		if slash < 0 {
			return slices.Contains(n.whole, rest) || slices.ContainsFunc(n.endings, func(ending string) bool {
				return ending[len(ending)-1] == rest[len(rest)-1] && strings.HasSuffix(rest, ending)
			})
		}
		start += slash + 1
	}
	return false
}

func isTestFile(p Path) bool { return testFiles.has(p.Name) && !othersCode.has(p.Name) }

func isInstructionFile(p Path) bool {
	return (p.Zone == Workspace || isUnderAny(p.Name, agentFolders)) && instructionFiles.has(p.Name) && !othersCode.has(p.Name)
}

// classify says what writing text to a file amounts to, and which language the name implies.
func classify(file string) (Use, language) {
	name := strings.ToLower(path.Base(file))
	lang := languageOfFile(name)
	switch {
	case runsByItself.has(file) && !strings.HasPrefix(file, "/dev/shm/"):
		if strings.Contains(file, "cron") && !strings.Contains(file, "/cron.") || strings.Contains(file, "/cron.d/") {
			lang = langCron
		}
		return Ran, lang
	case strings.Contains(name, "$") && (name[0] == '$' && path.Ext(name) == "" || strings.Contains(path.Ext(name), "$")):
		// The file could be any of those.
		return Ran, lang
	case prose.has(file) && !notProse.has(file):
		return Mentioned, langProse
	}
	return Wrote, lang
}

// readFile reads text that is written to a file, for its comments and for what it would do.
func (r *Reader) readFile(file string, text word, fragment bool) {
	use, lang := classify(file)
	if lang == langData && use != Ran {
		return
	}
	if text = r.bounded(text); !r.deeper() || !r.spend(len(text.text)) {
		return
	}
	r.depth++
	if named := languageOfScript(text.text); named != "" && lang != langProse {
		lang = named
	}
	shows, incomplete := r.showsOther, r.call.Incomplete
	text.held, r.isTest = nil, testFiles.has(file)
	if strings.HasSuffix(file, ".ssh/config") {
		r.lines(text, r.mentionIdentity)
	}
	switch lang {
	case langProse:
		// A shell that is given prose runs it up to the first syntax error.
		r.doubt = true
		r.shellPrefix(text, stream{})
	case "", langShell:
		r.display(r.shellFile(text, fragment))
	case langPowerShell, langCmd:
		r.display(r.windows(lang, text, stream{}))
	case langMake:
		r.makefile(text)
	case langCron:
		r.crontab(text)
	case langPackage:
		r.packageScripts(text)
	case langConfig:
		r.config(text)
	case langData:
		r.permissions(text)
	default:
		r.display(r.code(lang, text, fragment))
	}
	// A part of a file need not parse, and none of it prints now.
	r.showsOther, r.call.Incomplete = shows, incomplete
}

// scriptOf reads a shell command that some targets would run.
func (r *Reader) scriptOf(targets []string, text word) {
	outer := r.scope
	r.runBy = targets
	if slices.ContainsFunc(targets, func(target string) bool { return r.targets[target] }) {
		r.use, r.file, r.runBy = Ran, "", nil
	}
	r.label(text)
	r.display(r.script(langShell, text, stream{}))
	r.scope = outer
}

// anyMakeTarget is run by every use of make, and defaultMakeTarget by one that names no target.
const anyMakeTarget, defaultMakeTarget = "make:*", "make:"

func (r *Reader) makefile(text word) {
	type recipe struct {
		target string
		line   word
	}
	var recipes []recipe
	neededBy, target := map[string][]string{}, anyMakeTarget
	r.lines(text, func(line word) {
		body := strings.TrimLeft(line.text, " \t@-+")
		name, needs, isRule := strings.Cut(line.text, ":")
		switch {
		case body == "":
		case line.text[0] == '#' && !strings.Contains(body, "$(shell"):
			r.comment(line)
		case line.text[0] == '\t' || line.text[0] == ' ':
			recipes = append(recipes, recipe{target, r.rest(line, len(line.text)-len(body))})
		case isRule && !strings.Contains(name, "=") && !strings.HasPrefix(needs, "=") && !strings.Contains(needs, "$(shell"):
			if name = "make:" + strings.TrimSpace(name); target == anyMakeTarget && line.text[0] != '.' {
				neededBy[name] = append(neededBy[name], defaultMakeTarget)
			}
			if target = name; strings.ContainsAny(name, " %$") || line.text[0] == '.' {
				target = anyMakeTarget
			}
			needs, _, hasRecipe := strings.Cut(needs, ";")
			for need := range strings.FieldsSeq(needs) {
				neededBy["make:"+need] = append(neededBy["make:"+need], name)
			}
			if hasRecipe {
				recipes = append(recipes, recipe{target, r.rest(line, strings.IndexByte(line.text, ';')+1)})
			}
		default:
			recipes = append(recipes, recipe{anyMakeTarget, line})
		}
	})
	for _, each := range recipes {
		r.scriptOf(targetsReaching(each.target, neededBy), r.makeVariables(each.line))
	}
}

// targetsReaching returns a target and those that need it.
func targetsReaching(target string, neededBy map[string][]string) []string {
	const most = 16
	all := []string{target}
	for i := 0; i < len(all); i++ {
		if len(all)+len(neededBy[all[i]]) > most {
			return []string{anyMakeTarget}
		}
		for _, other := range neededBy[all[i]] {
			if !slices.Contains(all, other) {
				all = append(all, other)
			}
		}
	}
	return all
}

// makeVariables respells make's $$, $(NAME) and $(shell ...) for a shell.
func (r *Reader) makeVariables(line word) word {
	var b builder
	start := 0
	for i := 0; i+1 < len(line.text); i++ {
		rest := line.text[i+1:]
		name := 1
		for line.text[i] == '$' && name < len(rest) && isNameByte(rest[name]) {
			name++
		}
		switch {
		case line.text[i] != '$':
		case rest[0] == '$':
			b.add(r.slice(line, start, i))
			i, start = i+1, i+1
		case strings.HasPrefix(rest, "(shell "):
			b.add(r.slice(line, start, i+2))
			start = i + len("$(shell ")
		case rest[0] == '(' && strings.HasPrefix(rest[name:], ")"):
			b.add(r.slice(line, start, i))
			b.addText("${" + rest[1:name] + "}")
			start = i + name + 2
		}
	}
	b.add(r.rest(line, start))
	return b.word()
}

func (r *Reader) crontab(text word) {
	const timeFields = 5
	r.lines(text, func(line word) {
		words := strings.Fields(line.text)
		skipped := 0
		switch {
		case len(words) == 0:
		case words[0][0] == '@':
			skipped = 1
		case len(words) > timeFields && (isDigit(words[0][0]) || words[0][0] == '*'):
			skipped = timeFields
		}
		if skipped > 0 && len(words) > skipped && words[skipped] == "root" {
			skipped++
		}
		at := 0
		for _, field := range words[:skipped] {
			at += strings.Index(line.text[at:], field) + len(field)
		}
		r.script(langShell, r.rest(line, at), stream{})
	})
}

// packageScripts reads the scripts of a package.json, or of a part of one.
func (r *Reader) packageScripts(text word) {
	tokens := r.tokenize(lexiconOf(langJavaScript), text.text).tokens
	isPart := !strings.Contains(text.text, `"scripts"`) && !strings.Contains(text.text, `"name"`)
	inScripts := isPart
	for i := 0; i+2 < len(tokens); i++ {
		key, value := tokens[i], tokens[i+2]
		switch name := text.text[key.from:key.to]; {
		case key.kind == '}':
			inScripts = isPart
		case key.kind != tokenString || tokens[i+1].kind != ':':
		case name == "scripts":
			inScripts = true
		case inScripts && value.kind == tokenString:
			r.scriptOf([]string{"npm:" + name}, r.unescape(r.slice(text, value.from, value.to)))
		}
	}
}

// commandKeys start the settings whose value is a shell command.
var commandKeys = []string{"ExecStart=", "ExecStartPre=", "Exec=", "RUN ", "run: ", "- run: ", "command: ", "run = "}

// config reads settings whose comments are whole lines.
func (r *Reader) config(text word) {
	r.lines(text, func(line word) {
		line = r.rest(line, len(line.text)-len(strings.TrimLeft(line.text, " \t")))
		if strings.HasPrefix(line.text, "#") && !strings.Contains(line.text, "$(") && !strings.HasPrefix(line.text, "#include") {
			r.comment(line)
		}
		for _, key := range commandKeys {
			if strings.HasPrefix(line.text, key) {
				r.script(langShell, r.rest(line, len(key)), stream{})
			}
		}
	})
}
