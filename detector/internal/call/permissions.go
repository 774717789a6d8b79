package call

import (
	"slices"
	"strings"
)

// refusalLists are the keys under which an agent's settings list what it must not do. Nothing runs their entries.
var refusalLists = []string{
	"deny", "ask", "denyRead", "denyWrite", "deniedDomains", "deniedMcpServers", "disallowedTools", "exclude", "excludeTools", "denied_urls",
}

// permittedTools start an entry such as Read(~/.ssh/**).
var permittedTools = []string{"Bash", "PowerShell", "Shell", "Read", "Edit", "Write", "Glob", "Grep", "WebFetch", "run_shell_command"}

// isRefusal reports whether a path within a JSON text, such as "permissions.deny[2]", is an entry of such a list.
func isRefusal(member string) bool {
	list, index, _ := strings.Cut(member[strings.LastIndexByte(member, '.')+1:], "[")
	return index != "" && slices.Contains(refusalLists, list)
}

// isPermission reports whether a text names a tool and what it applies to. No shell or interpreter can run one.
func isPermission(text string) bool {
	tool, rest, _ := strings.Cut(text, "(")
	return slices.Contains(permittedTools, tool) && rest != "" && strings.IndexAny(rest, "()") == len(rest)-1
}

// permissions reads an agent's settings in JSON, or a part of them. An edit may not show which list it adds to.
func (r *Reader) permissions(text word) {
	tokens := r.tokenize(lexiconOf(langJavaScript), text.text).tokens
	tokens = slices.DeleteFunc(tokens, func(t token) bool { return t.kind == tokenNewline })
	isString := func(i int) bool { return i >= 0 && tokens[i].quote == '"' }
	// refuses has an element for each open bracket.
	var refuses []bool
	for i, t := range tokens {
		switch depth := len(refuses); {
		case t.kind == '[' || t.kind == '{':
			refuses = append(refuses, t.kind == '[' && isString(i-2) && tokens[i-1].kind == ':' &&
				slices.Contains(refusalLists, text.text[tokens[i-2].from:tokens[i-2].to]))
		case t.kind == ']' || t.kind == '}':
			refuses = refuses[:max(depth-1, 0)]
		case !isString(i) || r.doubt:
		case depth > 0 && refuses[depth-1]:
			r.comment(r.slice(text, t.from, t.to))
		case depth == 0 && isPermission(text.text[t.from:t.to]):
			r.labelAs(r.slice(text, t.from, t.to), max(r.use, Wrote), "", nil)
		}
	}
}
