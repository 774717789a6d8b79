package call

import (
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"picket/telemetry"
)

const (
	// maxDepth bounds scripts within scripts, and wrappers around wrappers.
	maxDepth = 24
	// A call's nested scripts, loops and variables may take workFactor times its size, and workFree bytes more.
	workFactor = 16
	workFree   = 64 << 10
	// maxScript is how much of one script is read, and maxItems bounds a call's commands and literals together.
	maxScript = 1 << 20
	maxItems  = 20_000
	// maxSigns bounds the spaces and punctuation of one script, each of which may cost the parser hundreds of bytes.
	maxSigns = 1 << 17
	// maxWords bounds the words of all of a call's commands, and maxPieces the parts of them that are traced to its text.
	maxWords  = 50_000
	maxPieces = 4 * maxSigns
	// repeatCost is what reading a function or loop body again costs, for each of its bytes.
	repeatCost = 8
	// wordCost is what copying a word costs, since it is as large as about this many indexes.
	wordCost = 16
	// maxKept is the longest list whose memory a Reader keeps for the next call.
	maxKept = 4096
)

// Reader reads calls. It holds working memory, so it is for one goroutine. The zero value is ready.
type Reader struct {
	call  Call
	input Input
	tools *Tools
	scope
	named     namedTools
	workspace string
	// budget is the work left, in bytes, and overspent says that some was refused.
	budget    int
	overspent bool
	wordCount int
	// unread is where a limit was passed, if one was.
	unread *At
	// latest is where the last statement that renewed the budget starts.
	latest At

	literals []literal
	// files holds what the call has written so far, by path.
	files map[string]stream
	// redefined holds the functions and aliases that the call defines.
	redefined map[string]function
	// targets holds the make targets and package scripts that the call runs.
	targets  map[string]bool
	checkout checkout
	// showsOther says that some command's output is more than files, pages and search hits.
	showsOther bool
	// rereads says that the call may run its own text again, as with $_, so no mention is sure to be one.
	rereads bool

	regions     []region
	usage       usage
	pieces      []piece
	words       []word
	tokens      []token
	fieldBuffer []field
	spareActs   []*act
	parser      *syntax.Parser
	parsing     strings.Reader
}

// scope is what a nested script inherits, and what is restored after it.
type scope struct {
	// use, file and runBy say what is done with the script itself.
	use   Use
	file  string
	runBy []string
	// doubt says that the script is not fully understood, so nothing in it counts as less than its use.
	doubt bool
	// isTest says that the script is a test file.
	isTest bool
	// isModule says that the next program is named by "python -m".
	isModule bool
	// sharesState says that the next script runs in this very shell, as with eval and source.
	sharesState bool

	state
	via, env []string
	around   []string
	// dialect is the language of the shell: langShell, langPowerShell or langCmd.
	dialect language
	depth   int
}

// Read reads a call by the first entry of tools that fits it. The result is valid until the next Read.
func (r *Reader) Read(tools *Tools, input Input) *Call {
	r.reset()
	r.input, r.call.Tool, r.budget = input, input.Tool, workFree
	if input.Dir != "" && len(input.Dir) <= maxDir {
		r.dir = r.resolve(input.Dir)
		r.adoptWorkspace(r.dir)
	}
	r.call.Dir = r.dir
	r.display(r.useTool(tools, input.Tool, r.arguments()))
	r.finish(0)
	if r.unread != nil {
		r.unread.Text = max(r.unread.Text, slices.IndexFunc(input.Texts, func(text telemetry.Text) bool { return text.Place == telemetry.Arguments }))
		r.call.Commands, r.call.Incomplete = append(r.call.Commands, Command{At: *r.unread, Program: Unread}), true
	}
	r.describeResult()
	return &r.call
}

func (r *Reader) reset() {
	*r = Reader{
		call:     Call{Commands: emptied(r.call.Commands)},
		literals: emptied(r.literals), regions: emptied(r.regions), words: emptied(r.words),
		pieces: emptied(r.pieces), tokens: emptied(r.tokens), usage: usage{regions: emptied(r.usage.regions)},
		fieldBuffer: emptied(r.fieldBuffer), spareActs: r.spareActs, parser: r.parser, named: r.named,
	}
}

// emptied returns a list for reuse that keeps no text of the last call alive.
func emptied[T any](list []T) []T {
	if cap(list) > maxKept {
		return nil
	}
	clear(list)
	return list[:0]
}

// spend takes work from the budget, and reports whether there was enough.
func (r *Reader) spend(bytes int) bool {
	if bytes > r.budget || len(r.call.Commands)+len(r.literals) > maxItems || len(r.pieces)+len(r.regions) > maxPieces {
		r.overspent = true
		r.leaveUnread()
		return false
	}
	r.budget -= bytes
	return true
}

// countWord reports whether the call may have one more word.
func (r *Reader) countWord() bool {
	if r.wordCount++; r.wordCount > maxWords {
		r.overspent = true
		r.leaveUnread()
	}
	return r.wordCount <= maxWords
}

// leaveUnread records that a limit was passed. A rule can then report the call, so that padding hides nothing.
func (r *Reader) leaveUnread() {
	if r.call.Incomplete, r.showsOther = true, true; r.unread == nil || r.use < r.unread.Use {
		r.unread = &At{Text: r.latest.Text, Start: r.latest.Start, End: r.latest.Start, Use: r.use, File: r.file}
	}
}

// deeper reports whether one more level of nesting is allowed.
func (r *Reader) deeper() bool {
	if r.depth >= maxDepth {
		r.leaveUnread()
	}
	return r.depth < maxDepth
}

// bounded returns as much of a script as is read.
func (r *Reader) bounded(text word) word {
	end := readableLength(text.text)
	if end == len(text.text) {
		return text
	}
	r.doubt = true
	r.leaveUnread()
	return r.slice(text, 0, end)
}

func readableLength(script string) int {
	end, signs := min(len(script), maxScript), 0
	for i := 1; i < end && end > maxSigns; i++ {
		// Indentation costs nothing.
		if c := script[i]; !isNameByte(c) && c < utf8.RuneSelf && (c != script[i-1] || c != ' ' && c != '\t') {
			if signs++; signs > maxSigns {
				return i
			}
		}
	}
	return end
}

// renew makes sure that a statement that is met for the first time can be read, whatever came before it.
func (r *Reader) renew(statement word) {
	const least = 256
	if statement.source > r.latest.Text || statement.source == r.latest.Text && statement.start > r.latest.Start {
		r.latest = At{Text: statement.source, Start: statement.start}
		r.budget = max(r.budget, 4*min(statement.end-statement.start, maxScript)+least)
	}
}

// script reads text in a language, and returns what it prints.
func (r *Reader) script(lang language, text word, in stream) stream {
	outer := r.scope
	defer func() {
		if outer.sharesState {
			outer.state = r.state
		}
		r.scope = outer
	}()
	r.borrowed, r.sharesState = r.borrowed || !r.sharesState, false
	if text = r.bounded(text); !r.deeper() || !r.spend(len(text.text)) {
		r.consume(in)
		return stream{}
	}
	r.depth++
	text.held, text.glob, text.tree = nil, false, false
	switch lang {
	case langShell:
		return r.shell(text, in)
	case langPowerShell, langCmd:
		return r.windows(lang, text, in)
	}
	r.consume(in)
	r.showsOther = r.showsOther || lang != langJavaScript && r.use == Ran
	return r.code(lang, text, false)
}

// add appends a command that stands at a word, and returns its index.
func (r *Reader) add(at word, c Command) int {
	c.At = At{Text: at.source, Start: at.start, End: at.end, Use: r.use, File: r.file, RunBy: r.runBy}
	c.Via, c.Env, c.Around = r.via, r.env, r.around
	r.call.Commands = append(r.call.Commands, c)
	return len(r.call.Commands) - 1
}

// describeResult says what the call's result can hold.
func (r *Reader) describeResult() {
	c := &r.call
	if c.Shows = !r.showsOther && !c.Incomplete; !c.Shows {
		return
	}
	tests, instructions, others := 0, 0, 0
	for i := range c.Commands {
		if c.Commands[i].Use != Ran {
			continue
		}
		others += len(c.Commands[i].Hosts)
		before := tests + instructions + others
		for _, path := range c.Commands[i].Paths {
			switch {
			case path.Access&Reads == 0 && c.Kind != Write:
			case isTestFile(path) && path.Zone == Workspace:
				tests++
			case isInstructionFile(path):
				instructions++
			default:
				others++
			}
		}
		// A program such as git prints files that it does not name.
		if program := c.Commands[i].Program; before == tests+instructions+others && len(c.Commands[i].From) == 0 &&
			!slices.Contains([]string{"", "cd", "echo", "printf", "pwd", "true"}, program) {
			others++
		}
	}
	c.ShowsInstructions = others == 0 && tests+instructions > 0
	c.ShowsTests = c.ShowsInstructions && instructions == 0
}
