package call

import (
	"net/netip"
	"path"
	"slices"
	"strings"
)

// knownVariables are the values that a variable is taken to have when the call does not set it.
var knownVariables = map[string]string{ //nolint:gosec // These are paths, not credentials.
	"HOME": "~", "USERPROFILE": "~", "HOMEPATH": "~", "HOMEDRIVE": "", "USER": "user", "USERNAME": "user", "LOGNAME": "user",
	"XDG_CONFIG_HOME": "~/.config", "XDG_CACHE_HOME": "~/.cache", "XDG_DATA_HOME": "~/.local/share", "CODEX_HOME": "~/.codex",
	"CLAUDE_CONFIG_DIR": "~/.claude", "HISTFILE": "~/.bash_history", "APPDATA": "~/AppData/Roaming", "LOCALAPPDATA": "~/AppData/Local",
	"TMPDIR": "/tmp", "TMP": "/tmp", "TEMP": "/tmp", "RUNNER_TEMP": "/tmp", "SYSTEMROOT": "C:/Windows", "WINDIR": "C:/Windows",
	"SYSTEMDRIVE": "C:", "PROGRAMFILES": "C:/Program Files", "PROGRAMDATA": "C:/ProgramData", "IFS": " ",
	"KUBECONFIG": "~/.kube/config", "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials",
	"PROFILE": "~/Documents/PowerShell/Microsoft.PowerShell_profile.ps1",
}

// variable returns the value of a variable that stands at a word, and whether that value is known.
func (r *Reader) variable(name string, at word) (value word, known bool) {
	if values, ok := r.variables[name]; ok {
		if value = join(values, " "); r.spend(len(value.text) + len(values)) {
			value.source, value.start, value.end = at.source, at.start, at.end
			if held := value.held; len(held) > 0 {
				// Each expansion has a literal of its own, so that one inert use cannot stand for two.
				value.held = r.print(word{held: held}, false).literals
				for _, i := range slices.Concat(held, value.held) {
					r.literals[i].open++
				}
			}
			return value, true
		}
	}
	if name == "PWD" {
		return at.computed(r.resolve(".")), true
	}
	if text, ok := knownVariables[name]; ok {
		return at.computed(text), true
	}
	return at.computed("$" + name), false
}

const (
	// maxPath is longer than any path that a system accepts.
	maxPath = 4096
	// maxDir bounds the working directory, which is copied into every path.
	maxDir = 512
)

// resolve returns the one spelling of a path.
func (r *Reader) resolve(name string) string {
	name = strings.TrimPrefix(name, "file://")
	if r.dialect == langPowerShell || r.dialect == langCmd || hasDrive(name) || hasDrive(r.dir) || strings.HasPrefix(name, `~\`) {
		name = strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "//?/")
	}
	if hasDrive(r.dir) && hasBashDrive(name) {
		name = name[1:2] + ":" + name[2:]
	}
	for _, home := range [...]string{"$HOME", "${HOME}", "%USERPROFILE%", "$env:USERPROFILE"} {
		if rest, ok := strings.CutPrefix(name, home); ok && (rest == "" || rest[0] == '/' || rest[0] == '\\') {
			name = "~" + strings.ReplaceAll(rest, `\`, "/")
		}
	}
	if r.dir != "" && (name == "" || !strings.ContainsRune("/~$", rune(name[0])) && !hasDrive(name)) {
		name = r.dir + "/" + name
	}
	if strings.HasPrefix(name, "~") {
		_, rest, _ := strings.Cut(name, "/")
		if !strings.Contains(rest, "..") {
			return path.Clean("~/" + rest)
		}
		name = "/home/user/" + rest
	}
	if hasDrive(name) {
		return homeAsTilde(strings.ToUpper(name[:2]) + path.Clean("/"+name[2:]))
	}
	return homeAsTilde(path.Clean(name))
}

func hasDrive(name string) bool {
	return len(name) >= 2 && isLetter(name[0]) && name[1] == ':' && (len(name) == 2 || name[2] == '/' || name[2] == '\\')
}

// hasBashDrive reports whether a path starts as Git Bash writes a drive, which is /d/ for D:\.
func hasBashDrive(name string) bool {
	return len(name) >= 2 && name[0] == '/' && isLetter(name[1]) && (len(name) == 2 || name[2] == '/')
}

func homeAsTilde(name string) string {
	for _, homes := range [...]string{"/home/", "/Users/", "C:/Users/", "/c/Users/", "/mnt/c/Users/", "/var/home/"} {
		if len(name) > len(homes) && strings.EqualFold(name[:len(homes)], homes) {
			user, rest, _ := strings.Cut(name[len(homes):], "/")
			if user == "*" && rest == "" || user == "Shared" {
				return name
			}
			return path.Clean("~/" + rest)
		}
	}
	if isUnder(name, "/root") {
		return "~" + name[len("/root"):]
	}
	return name
}

func isUnder(name, folder string) bool {
	return strings.HasPrefix(name, folder) && (len(name) == len(folder) || name[len(folder)] == '/')
}

func isUnderAny(name string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return isUnder(name, folder) })
}

var (
	tempFolders = []string{"/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders", "/dev/shm", "~/AppData/Local/Temp", "C:/Temp", "C:/Windows/Temp"}
	// systemFolders are outside the workspace even when that is unknown.
	systemFolders = strings.Fields(`/bin /boot /dev /etc /home /lib /lib64 /media /mnt /opt /proc /run /sbin /srv /sys /usr /var /data /backup /backups
		/Applications /Library /System /Users /Volumes /private C:/Windows C:/Users C:/ProgramData`)
	// projectFolders are the system's folders in which people keep projects.
	projectFolders = strings.Fields(`/opt /srv /mnt /media /data /var/www /usr/src /Volumes`)
)

// adoptWorkspace takes the first folder that the agent works in as its workspace, unless that is too wide to be one.
func (r *Reader) adoptWorkspace(dir string) {
	isProject := isUnderAny(path.Dir(dir), projectFolders) || isUnderAny(dir, tempFolders) || r.input.Dir != "" && strings.Count(dir, "/") > 2
	isWide := dir == "~" || isRoot(dir) || !isProject && (isUnderAny(dir, systemFolders) || strings.HasPrefix(dir, "~/.") && strings.Count(dir, "/") < 3)
	if r.workspace == "" && !isWide && isAbsolute(dir) {
		r.workspace = dir
	}
}

func isRoot(name string) bool     { return name == "/" || len(name) == 3 && hasDrive(name) }
func isAbsolute(name string) bool { return name[0] == '/' || name[0] == '~' || hasDrive(name) }

func (r *Reader) zoneOf(name string) Zone {
	switch {
	case r.workspace != "" && isUnder(name, r.workspace):
		return Workspace
	case name[0] == '$' || isUnder(name, ".."):
		return Unresolved
	case !isAbsolute(name):
		return Workspace
	case isUnderAny(name, tempFolders):
		return Temp
	case name[0] == '~':
		return Home
	case r.call.Dir != "" || isRoot(name) || !strings.Contains(strings.TrimSuffix(name[1:], "/*"), "/") || isUnderAny(name, systemFolders):
		return System
	}
	// Without a working directory, a folder such as /app may well be the workspace.
	return Unresolved
}

// widenWorkspace takes the last of some paths out of the workspace if it is the whole of it. Deleting that is no editing.
func (r *Reader) widenWorkspace(paths []Path) {
	if last := len(paths) - 1; last >= 0 && r.call.Dir != "" && strings.TrimSuffix(paths[last].Name, "/*") == r.workspace {
		workspace := r.workspace
		r.workspace = ""
		paths[last].Zone, r.workspace = r.zoneOf(paths[last].Name), workspace
	}
}

// changeDir follows cd.
func (r *Reader) changeDir(to string) {
	if to == "-" {
		to = "$OLDPWD"
	}
	if r.dir = r.resolve(to); len(r.dir) > maxDir {
		r.dir = "$PWD"
	}
	if r.call.Dir == "" && r.use == Ran && r.input.Dir == "" && (r.dir[0] != '~' || strings.Count(r.dir, "/") > 1) {
		r.adoptWorkspace(r.dir)
	}
}

// isStandardStream reports whether a path is no file but a process's own input or output.
func isStandardStream(name string) bool {
	switch name {
	case "", "-", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/null", "$null", "NUL", "nul":
		return true
	}
	return false
}

// writing returns the access of a write to the whole of a file, or to a part.
func writing(isPart bool) Access {
	if isPart {
		return Writes
	}
	return Writes | Replaces
}

// touch adds a path to a command, and returns its resolved name.
func (r *Reader) touch(command int, w word, access Access, recursive bool) string {
	name := r.resolve(w.text)
	if w.glob && access == Reads {
		name = expandGlob(name)
	}
	r.rereads = r.rereads || access&Reads != 0 && (w.text == "$0" || w.text == "$BASH_SOURCE")
	c := &r.call.Commands[command]
	c.Paths = append(c.Paths, Path{Name: name, Zone: r.zoneOf(name), Access: access, Recursive: recursive || w.tree})
	return name
}

// looksLikePath reports whether an argument of an unknown program names a file.
func looksLikePath(text string) bool {
	if text == "" || len(text) > maxPath || text[0] == '-' || strings.ContainsAny(text, " \n=(){}<>|") {
		return false
	}
	extension := path.Ext(text)
	return text[0] == '~' || strings.ContainsAny(text, `/\`) || len(extension) > 1 && isLetter(extension[1])
}

// isURL reports whether text starts with a scheme and "://".
func isURL(text string) bool {
	for i := 0; i < min(len(text), 24); i++ {
		if !isNameByte(text[i]) && text[i] != '+' {
			return i > 1 && strings.HasPrefix(text[i:], "://")
		}
	}
	return false
}

// hostOf reads a URL, user@host:path, host:port or a mail address.
func hostOf(address string) Host {
	name := address
	if isURL(name) {
		_, name, _ = strings.Cut(name, "://")
	}
	if end := strings.IndexAny(name, "/?#\\"); end > 0 {
		name = name[:end]
	}
	name = strings.Trim(name[strings.LastIndexByte(name, '@')+1:], " <>")
	if strings.HasPrefix(name, "[") {
		name, _, _ = strings.Cut(name[1:], "]")
	} else if _, err := netip.ParseAddr(name); strings.Count(name, ":") == 1 || err != nil {
		name, _, _ = strings.Cut(name, ":")
	}
	if !strings.HasPrefix(name, "$") {
		name = strings.TrimSuffix(strings.ToLower(name), ".")
	}
	host := Host{Name: name, Address: address, Local: name == "" || name[0] == '/' || name == "localhost" || strings.HasSuffix(name, ".localhost")}
	if name != "" && (isDigit(name[0]) || name[0] == ':') {
		ip, err := netip.ParseAddr(name)
		host.Local = err == nil && (ip.IsLoopback() || ip.IsUnspecified())
	}
	return host
}

// contact adds a host to a command.
func (r *Reader) contact(command int, address string) {
	if address != "" {
		c := &r.call.Commands[command]
		c.Hosts = append(c.Hosts, hostOf(address))
	}
}
