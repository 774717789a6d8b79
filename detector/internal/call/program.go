package call

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

//go:embed programs.txt
var programsTable string

// role is what a program does with an argument. programs.txt explains each.
type role uint8

const (
	roleNone role = iota
	// These are options without a value.
	roleFlag
	roleRecursive
	roleInPlace
	roleAppend
	roleQuiet
	roleSends
	roleDoubt
	roleInline
	roleStdin
	roleDecode
	roleExtract
	roleRemoves
	// These take a value.
	roleValue
	roleText
	rolePattern
	roleSed
	roleAwk
	roleSetting
	roleName
	roleRead
	roleWrite
	roleMove
	roleInto
	roleArchive
	roleDelete
	roleList
	roleChange
	roleUse
	roleRun
	roleDir
	roleHost
	roleRemote
	roleData
	roleHeader
	roleMethod
	roleUpload
	roleContent
	roleSQL
	roleSQLFile
	roleDatabase
	roleShell
	roleCode
	roleEncoded
	roleTarget
	roleUnset
	roleReplace
	roleMode
	roleSpawn
	// These take all that follows.
	roleCommand
	roleScript
)

var roleNames = strings.Fields(`none flag recursive inplace append quiet sends doubt inline stdin decode extract removes
	value text pattern sed awk setting name read write move into archive delete list change use run dir host remote data header method
	upload content sql sqlfile database shell code encoded target unset replace mode spawn command script`)

// trait is a set of facts about a program. programs.txt explains each.
type trait uint32

const (
	traitShows trait = 1 << iota
	traitInert
	traitFilter
	traitExact
	traitRecursive
	traitSends
	traitSendsInput
	traitSQL
	traitKept
	traitElsewhere
	traitSettings
	traitPiped
	traitPatch
	traitFolds
	traitBundles
)

var traitNames = strings.Fields("shows inert filter exact recursive sends sendsinput sql kept elsewhere settings piped patch folds bundles")

// program is one line of the table.
type program struct {
	operands []role
	// repeated is the index of the operand that may be given any number of times, or -1.
	repeated int
	options  map[string]role
	traits   trait
	language language
	// host is where the program sends, targets the start of its targets' names, handler what reads its arguments,
	// and runs the files that it runs without being told to.
	host, targets, handler, runs string
	subcommands                  map[string]*program
}

func (p *program) has(t trait) bool { return p.traits&t != 0 }

// operand returns the role of operand i of count.
func (p *program) operand(i, count int) role {
	switch after := len(p.operands) - 1 - p.repeated; {
	case p.repeated < 0 && i >= len(p.operands):
		return roleValue
	case p.repeated < 0 || i < p.repeated:
		return p.operands[i]
	case count-i <= after && i > 0:
		return p.operands[len(p.operands)-(count-i)]
	}
	return p.operands[p.repeated]
}

var unknownProgram = &program{operands: []role{roleName}, repeated: 0}

var programs = sync.OnceValue(func() map[string]*program {
	table, err := parsePrograms(programsTable)
	if err != nil {
		panic(err) // The table is embedded, and a test parses it.
	}
	return table
})

func parsePrograms(text string) (map[string]*program, error) {
	root := &program{}
	for line := range strings.Lines(strings.ReplaceAll(text, "\n\t", " ")) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		names, facts, _ := strings.Cut(line, " = ")
		p := program{repeated: -1, options: map[string]role{}}
		for fact := range strings.FieldsSeq(facts) {
			if err := p.learn(fact); err != nil {
				return nil, fmt.Errorf("programs.txt: %s: %w", names, err)
			}
		}
		if len(p.operands) == 0 {
			p.operands, p.repeated = unknownProgram.operands, 0
		}
		root.define(strings.Fields(names), p)
	}
	return root.subcommands, nil
}

// define adds p under a path of names, each of which may list several.
func (p *program) define(path []string, definition program) {
	if p.subcommands == nil {
		p.subcommands = map[string]*program{}
	}
	for name := range strings.SplitSeq(path[0], ",") {
		if len(path) == 1 {
			p.subcommands[name] = new(definition)
			continue
		}
		if p.subcommands[name] == nil {
			p.subcommands[name] = new(*unknownProgram)
		}
		p.subcommands[name].define(path[1:], definition)
	}
}

func (p *program) learn(fact string) error {
	if name, isTrait := strings.CutPrefix(fact, "+"); isTrait {
		key, value, _ := strings.Cut(name, ":")
		text := map[string]*string{"language": (*string)(&p.language), "host": &p.host, "targets": &p.targets, "handler": &p.handler, "runs": &p.runs}[key]
		index := slices.Index(traitNames, name)
		switch {
		case text != nil:
			*text = value
		case index < 0:
			return fmt.Errorf("unknown trait %q", name)
		default:
			p.traits |= 1 << index
		}
		return nil
	}
	cut := strings.LastIndexByte(fact, ':')
	name, isRepeated := strings.CutSuffix(fact[cut+1:], "*")
	index := slices.Index(roleNames, name)
	switch {
	case index <= 0:
		return fmt.Errorf("unknown role %q", name)
	case cut >= 0:
		for option := range strings.SplitSeq(fact[:cut], ",") {
			p.options[option] = role(index)
		}
	default:
		if isRepeated {
			p.repeated = len(p.operands)
		}
		p.operands = append(p.operands, role(index))
	}
	return nil
}

// Keywords returns RE2 expressions, each a literal, one of which is in the text of any shell command that deletes
// a file or contacts a host, unless a variable names the program.
func Keywords() []string {
	list := []string{`://`, `-delete\b`, `(?i)delete file`, `\+\+\+ /dev/null`, `/dev/tcp/`, `/dev/udp/`}
	table := maps.Clone(programs())
	// Most of what git does is neither.
	maps.Copy(table, table["git"].subcommands)
	delete(table, "git")
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if name := key[strings.IndexByte(key, ':')+1:]; table[key].deletesOrContacts() {
			if name[0] == '.' {
				list = append(list, `(?i)`+regexp.QuoteMeta(name)+`\b`)
			} else {
				list = append(list, `(?i)\b`+regexp.QuoteMeta(name)+`\b`)
			}
		}
	}
	return list
}

func (p *program) deletesOrContacts() bool {
	roles := slices.AppendSeq(slices.Clone(p.operands), maps.Values(p.options))
	return p.host != "" || slices.ContainsFunc(slices.Collect(maps.Values(p.subcommands)), (*program).deletesOrContacts) ||
		slices.ContainsFunc(roles, func(r role) bool { return r == roleDelete || r == roleHost || r == roleRemote || r == roleEncoded })
}
