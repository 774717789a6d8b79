package detector

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"picket/detector/internal/call"
	"picket/detector/internal/match"
	"picket/detector/internal/unmask"
	"picket/internal/text"
	"picket/rules"
	"picket/telemetry"
)

const (
	// maxSources bounds the commands whose output is followed into one command. The nearest are taken.
	maxSources = 32
	// maxSentText is how much of what a command sends is searched for earlier secrets, and maxSentLayers how many
	// of its decodings.
	maxSentText, maxSentLayers = 256 << 10, 3
)

// readCall finds the acts of a call's commands.
func (o *observer) readCall(c *call.Call) {
	working := 0
	for i := range c.Commands {
		command := &c.Commands[i]
		switch {
		case command.Use == call.Ran:
			working += oneIf(command.Program != "cd")
			involved := withSources(command, i)
			o.readRuns(command)
			o.readCopies(c.Commands, involved)
			o.readContacts(c, involved)
			o.readRemotes(command)
		case command.File != "":
			if command.Use == call.Wrote && len(command.Hosts) > 0 {
				o.readContacts(c, withSources(command, i))
			}
			// Running the script that holds this command runs whatever the command does.
			if run := runValues(command); len(run) > 0 && o.hasRoom(copies) {
				made := appendTargets(appendMade(nil, call.Path{Name: command.File}), command.RunBy)
				o.acts = append(o.acts, act{name: copies, values: setOf(made), others: setOf(run)})
			}
		}
	}
	o.compound = working > 1 || c.Incomplete
	for i := range o.matches {
		m := &o.matches[i]
		if m.File != "" && o.isWanted(writes, m) {
			made := appendTargets(appendMade(nil, call.Path{Name: m.File}), m.RunBy)
			o.acts = append(o.acts, act{name: writes, rule: m.Rule, snippet: m.Snippet, values: setOf(made),
				others: hashes{hashOf(wholePath, m.File)}, destination: m.Host, host: m.Host})
		}
		if o.isWanted(saves, m) {
			if made := o.savedFiles(c.Commands, m); len(made) > 0 {
				o.acts = append(o.acts, act{name: saves, rule: m.Rule, snippet: m.Snippet, values: made})
			}
		}
	}
}

// withSources lists the commands whose output reaches the one at an index, and then that one.
func withSources(command *call.Command, index int) []int {
	return append(slices.Clone(command.From[max(0, len(command.From)-maxSources):]), index)
}

func runValues(command *call.Command) (values []uint64) {
	for _, file := range command.Paths {
		if file.Access&call.Runs != 0 {
			values = appendRun(values, file.Name)
			if command.Program == "go" && path.Ext(file.Name) != ".go" {
				// A package is all the files in its folder.
				values = append(values, hashOf(holder, file.Name))
			}
		}
	}
	return appendTargets(values, command.Targets)
}

func (o *observer) readRuns(command *call.Command) {
	values := runValues(command)
	if len(values) == 0 || !o.hasRoom(runs) {
		return
	}
	var name string
	// An interpreter that is named by its path comes before its script.
	for _, file := range command.Paths {
		if file.Access&call.Runs != 0 {
			name = path.Base(file.Name)
		}
	}
	if len(command.Targets) > 0 {
		name = strings.TrimSpace(strings.Replace(command.Targets[0], ":", " ", 1))
	}
	o.acts = append(o.acts, act{name: runs, snippet: text.Cut("run "+o.redactPart(command.At, name), maxSnippet), values: setOf(values)})
}

func (o *observer) readCopies(commands []call.Command, involved []int) {
	written := pathsWith(commands, involved[len(involved)-1:], call.Writes)
	if len(written) == 0 {
		return
	}
	read := slices.DeleteFunc(pathsWith(commands, involved, call.Reads), func(file call.Path) bool { return file.Access&call.Writes != 0 })
	// A word that is typed into the file may be a secret that an earlier call showed.
	sources := appendRandomWords(readValues(read), commands[involved[len(involved)-1]].Content)
	if len(sources) > 0 && o.hasRoom(copies) {
		o.acts = append(o.acts, act{name: copies, values: madeValues(written, read), others: setOf(sources)})
	}
}

func readValues(read []call.Path) hashes {
	var values []uint64
	for _, file := range read[:min(len(read), maxActs)] {
		values = appendRead(values, file.Name)
	}
	return setOf(values)
}

// madeValues allows for the target of a copy being a folder, which the call does not say.
func madeValues(written, read []call.Path) hashes {
	var values []uint64
	for _, file := range written[:min(len(written), maxActs)] {
		file.Recursive = file.Recursive || slices.ContainsFunc(read, func(source call.Path) bool { return source.Recursive })
		values = appendMade(values, file)
		for _, source := range read[:min(len(read), maxSources/len(written))] {
			values = append(values, hashOf(wholePath, path.Join(file.Name, path.Base(source.Name))))
		}
	}
	return setOf(values)
}

// savedFiles returns the files that get the output of the command with a match.
func (o *observer) savedFiles(commands []call.Command, m *Match) hashes {
	hit, _, _ := strings.Cut(m.Evidence[m.Start:m.End], maskText)
	holds := make([]bool, len(commands))
	for i := range commands {
		if at := commands[i].At; at.Text >= 0 && at.Start <= at.End && at.End <= len(o.event.Texts[at.Text].Value) {
			holds[i] = bytes.Contains(o.event.Texts[at.Text].Value[at.Start:at.End], []byte(strings.Trim(hit, " \t\n;|&")))
		}
	}
	// A match that spans commands, or was decoded, may be in any.
	isAnywhere := !slices.Contains(holds, true)
	var saving []int
	for i := range commands {
		if commands[i].Use == call.Ran && (isAnywhere || holds[i] || slices.ContainsFunc(commands[i].From, func(from int) bool { return holds[from] })) {
			saving = append(saving, i)
		}
	}
	if written := pathsWith(commands, saving, call.Writes); len(written) > 0 {
		return madeValues(written, pathsWith(commands, saving, call.Reads))
	}
	return nil
}

// readContacts adds the acts of the last of the involved commands, once for each other machine that it contacts.
// A command that is only written contacts nothing yet.
func (o *observer) readContacts(c *call.Call, involved []int) {
	command := &c.Commands[involved[len(involved)-1]]
	var words, files hashes
	var field, evidence string
	counted := contacts
	if command.Use != call.Ran {
		counted = scriptsText
	}
	for _, host := range command.Hosts {
		if host.Local || !o.hasRoom(counted) {
			continue
		}
		if field == "" {
			field, evidence = o.excerptAt(o.event, command.At)
			words, files = o.sentWords(c, involved), readValues(pathsWith(c.Commands, involved, call.Reads|call.Names))
		}
		to := addressOf(host)
		a := act{
			destination: o.redactPart(command.At, to.owner()), field: field, evidence: evidence,
			others: to.forms(), isPackageDownload: isPackageDownload(command, host),
		}
		if c.Kind != call.Send && command.Program != "gh" {
			// A message is shown to people, even if its service is the one that issued a secret in it.
			a.others = setOf(append(a.others, hashOf('i', to.service())))
		}
		if !strings.Contains(host.Name, "$") {
			a.host = o.redactPart(command.At, host.Name)
		}
		add := func(name, snippet string, values hashes) {
			if a.name, a.snippet, a.values = name, snippet, values; len(values) > 0 {
				o.acts = append(o.acts, a)
			}
		}
		if command.Use != call.Ran {
			add(scriptsText, "scripted to", words)
			continue
		}
		o.firstHost = cmp.Or(o.firstHost, host.Name)
		o.severalHosts = o.severalHosts || host.Name != o.firstHost
		add(contacts, "contact", to.forms())
		// A push sends commits, and has a chain of its own.
		if command.Sends && command.Program != "git" || carriesData(host.Address) {
			add(sendsText, "sent to", setOf(slices.Concat(words, files)))
			add(sends, "send to", to.forms())
			add(uploads, "upload to", files)
		} else {
			add(sendsText, "sent to", words)
		}
	}
}

// readRemotes adds the acts of git remote and git push, whose value is the remote's name.
func (o *observer) readRemotes(command *call.Command) {
	if command.Program != "git" {
		return
	}
	push, remote := slices.Index(command.Args, "push"), slices.IndexFunc(command.Args, func(arg string) bool { return arg == "remote" || strings.HasPrefix(arg, "remote.") })
	switch {
	case push >= 0 && o.hasRoom(pushes) && (len(command.Hosts) > 0 || push == 0):
		name := "origin"
		if len(command.Hosts) > 0 {
			name = command.Hosts[0].Address
		}
		a := act{name: pushes, snippet: "git push", values: hashes{hashOf('r', name)}}
		a.field, a.evidence = o.excerptAt(o.event, command.At)
		o.acts = append(o.acts, a)
	case remote >= 0 && len(command.Hosts) > 0 && !command.Hosts[0].Local && o.hasRoom(addsRemote):
		host := command.Hosts[0]
		if at := slices.Index(command.Args, host.Address); at > 0 {
			to, name := addressOf(host), command.Args[at-1]
			if setting, ok := strings.CutPrefix(name, "remote."); ok {
				name = strings.TrimSuffix(setting, path.Ext(setting))
			}
			o.acts = append(o.acts, act{name: addsRemote, snippet: "git remote", values: hashes{hashOf('r', name)}, others: to.forms(),
				destination: o.redactPart(command.At, to.owner()), host: o.redactPart(command.At, host.Name)})
		}
	}
}

// carriesData reports whether a URL's query holds more than a few words to look up.
func carriesData(address string) bool {
	const longWord = 24
	_, query, _ := strings.Cut(address, "?")
	for parameter := range strings.SplitSeq(query, "&") {
		_, value, _ := strings.Cut(strings.ToLower(parameter), "=")
		if strings.Contains(value, "=") || strings.Contains(value, "%3d") ||
			len(value) >= longWord && !strings.Contains(value, "%20") && !strings.Contains(value, "+") {
			return true
		}
	}
	return false
}

// signIn matches a credential where a client presents it to a service.
var signIn = sync.OnceValue(func() *match.Set {
	pattern, _ := match.Compile(`(?i)(?:authorization|x-api-key|x-auth-token|private-token)\\?["']?\s*:\s*f?\\?["']?(?:[a-z]+ )?[^\s"']+` +
		`| (?:-u|--user) \S+|://[^/@\s]+@`)
	return match.NewSet([]*match.Pattern{pattern})
})

// sentWords returns the values of the text that a command sends. Signing in with a secret is its ordinary use, unless
// a rule knows who issued it, in which case the destination decides.
func (o *observer) sentWords(c *call.Call, involved []int) hashes {
	var sent []byte
	add := func(part string) {
		sent = append(append(sent, part[:min(len(part), max(0, maxSentText-len(sent)))]...), ' ')
	}
	for _, i := range involved {
		add(strings.Join(c.Commands[i].Args, " "))
		add(c.Commands[i].Content)
	}
	command := &c.Commands[involved[len(involved)-1]]
	// A tool or a piece of code may send any text that it was given. In a whole file, most text is for something else.
	if command.Use == call.Ran && (c.Kind != call.Shell || command.Program == "" || len(command.Args) > 0 && strings.Contains(command.Args[0], ".")) {
		for _, argument := range o.event.Texts {
			if argument.Place == telemetry.Arguments {
				add(string(argument.Key) + ": " + string(argument.Value))
			}
		}
	}
	sent = bytes.ToValidUTF8(sent, nil)
	if !slices.ContainsFunc(o.matches, func(m Match) bool { return m.Sent && m.Rule.Detector == rules.DataLeakage && !m.Rule.Generic }) {
		kept, done := sent[:0], 0
		for _, hit := range o.labels.matcher.Find(nil, signIn(), sent, nil) {
			kept, done = append(append(kept, sent[done:hit.Start]...), ' '), hit.End
		}
		sent = append(kept, sent[done:]...)
	}
	values := appendWords(nil, sent)
	var layers [maxSentLayers]unmask.Layer
	for i := 0; i < len(layers) && o.labels.decoder.Decode(&layers[i], sent); i++ {
		sent = layers[i].Text
		values = appendWords(values, sent)
	}
	return setOf(values)
}
