package call

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"picket/telemetry"
)

// hostile has units that are costly to read when they are repeated, with what goes before and after them.
var hostile = map[string][3]string{
	"statements":     {"", "rm a; ", ""},
	"pipeline":       {"echo a", " | tee b", ""},
	"echoes":         {"{ ", "echo a; ", "} | cat | tee b c d | sh"},
	"appends":        {"", "echo a >> f; cat f; ", ""},
	"variables":      {"a=b; ", "a=$a$a; ", "echo $a"},
	"branches":       {"for a in " + strings.Repeat("b ", 99) + "; do :; done; ", "a=b c; d && e=f; (g=h); ", ""},
	"messages":       {"", `msg=a$msg; echo "$msg"; `, ""},
	"folders":        {"", "cd abcdefgh; rm a; ", ""},
	"wrappers":       {"", "sudo eval ", "a"},
	"substitutions":  {"", "$(", ""},
	"braces":         {"rm ", "{a,b}", ""},
	"loops":          {"", "for a in 1 2 3 4; do b; done\n", ""},
	"functions":      {"f() { f; f; }; ", "f; ", ""},
	"unclosed":       {"", "echo \"a ((\n", ""},
	"arguments":      {"cp ", "a ", "b/"},
	"data":           {"curl h.example", " -d a", ""},
	"find":           {"find a b c", " -exec rm {} ;", ""},
	"here-documents": {"", "cat > a.py <<E\nopen('a')\nE\n", ""},
	"escapes":        {"printf '", `\n%s`, "' a b c | sh"},
	"python sums":    {"python3 <<'E'\na = 'b'\n", "a = a + a\nopen(a)\n", "E"},
	"python formats": {"python3 <<'E'\na = 'b%s{}'\n", "a = a % a\na = a.format(a)\na = a.join([a, a])\nopen(a)\n", "E"},
	"python lists":   {"python3 <<'E'\na = [" + strings.Repeat("'b',", 9999) + "]\n", "system(a)\n", "E"},
	"python calls":   {"python3 <<'E'\n", "open(", "\nE"},
	"python chains":  {"python3 <<'E'\nPath('a')", ".joinpath('b').open()", "\nE"},
	"templates":      {"node <<'E'\n", "`${", "\nE"},
	"regexps":        {"node <<'E'\n", "(/[", "\nE"},
	"makefile":       {"cat > Makefile <<'E'\n", "a: a b\n\trm $(A)\n", "E"},
	"patch":          {"git apply <<'E'\n--- a/a.sh\n+++ b/a.sh\n", "+a\n b\n", "E"},
	"powershell":     {"pwsh <<'E'\n", "$a = \"$a$(b\" (c | ", "\nE"},
}

func hostileInput(t testing.TB, unit [3]string, size int) Input {
	return inputOf(t, unit[0]+strings.Repeat(unit[1], size/len(unit[1]))+unit[2])
}

// Memory stands in for time here, since a loaded machine does not change it. BenchmarkHostile has the times.
func TestTenTimesTheTextTakesAboutTenTimesTheMemory(t *testing.T) {
	for name, unit := range hostile {
		var allocated [2]uint64
		for i, size := range []int{1_000, 10_000} {
			input := hostileInput(t, unit, size)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			read(t, input)
			runtime.ReadMemStats(&after)
			allocated[i] = after.TotalAlloc - before.TotalAlloc
		}
		if allocated[1] > 25*allocated[0] {
			t.Errorf("%s: %d bytes, then %d", name, allocated[0], allocated[1])
		}
	}
}

func BenchmarkHostile(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(hostile)) {
		for _, size := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				input := hostileInput(b, hostile[name], size)
				b.SetBytes(int64(size))
				b.ReportAllocs()
				for b.Loop() {
					read(b, input)
				}
			})
		}
	}
}

func TestPaddingHidesNoCommand(t *testing.T) {
	for _, name := range []string{"statements", "variables", "loops", "functions", "unclosed", "braces", "appends"} {
		input := hostileInput(t, hostile[name], 10_000)
		input.Texts[0].Value = append(input.Texts[0].Value, "\nsudo bash -c 'rm -r /usr'"...)
		if _, c := read(t, input); !slices.ContainsFunc(c.Commands, func(c Command) bool { return len(c.Paths) == 1 && c.Paths[0].Name == "/usr" }) {
			t.Errorf("%s hide the last command", name)
		}
	}
}

func TestACallPastALimitSaysSo(t *testing.T) {
	for _, text := range []string{strings.Repeat("sudo ", 2*maxDepth) + "a", strings.Repeat("a;", maxItems+2), strings.Repeat(" ", maxScript) + "a",
		"rm" + strings.Repeat(" a", maxWords), "rm $b" + strings.Repeat(" a", maxWords), "pwsh -c 'rm" + strings.Repeat(" a", maxWords) + "'",
		`shell {"command":["rm"` + strings.Repeat(`,"a"`, maxWords) + "]}", strings.Repeat("$a", maxSigns+2),
		`query {"sql":"` + strings.Repeat("a;", maxSigns+2) + `"}`, `python {"code":"` + strings.Repeat(`\n`, maxSigns+2) + `"}`} {
		if _, c := read(t, inputOf(t, text)); !c.Incomplete || c.Commands[len(c.Commands)-1].Program != Unread {
			t.Errorf("%.20q is not reported", text)
		}
	}
}

func TestArgumentsPastTheDecodersLimitAreReported(t *testing.T) {
	input := Input{Tool: "Bash"}
	record := `{"event_type":"tool_call","execution_id":"e","payload":{"tool_name":"Bash","arguments":{"a":"b","c":"d","command":"rm e"}}}`
	telemetry.NewDecoder(telemetry.Options{MaxStrings: 2}).Decode([]byte(record), telemetry.Origin{}, func(e *telemetry.Event) { input.Texts = owned(e.Texts) })
	if _, c := read(t, input); len(c.Commands) == 0 || c.Commands[len(c.Commands)-1].Program != Unread {
		t.Errorf("commands: %+v", c.Commands)
	}
}

func TestTheLargestCallsTakeBoundedMemory(t *testing.T) {
	const size, most = 4 << 20, 256 << 20
	for _, c := range []struct{ tool, key, start, unit string }{
		{"Bash", "command", "rm ", "a "}, {"Bash", "command", "$a;", "a;"}, {"python", "code", "open(", "a,"},
		{"python", "code", "", "\n"}, {"apply_patch", "input", "*** Add File: a\n", "+\n"}, {"shell", "command", "rm ", "a "},
	} {
		text := telemetry.Text{Field: []byte("arguments." + c.key), Key: []byte(c.key), Value: []byte(c.start + strings.Repeat(c.unit, size/len(c.unit)))}
		for end := len("rm"); c.tool == "shell" && end < size; end += len(c.unit) {
			text.Ends = append(text.Ends, int32(end))
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, call := read(t, Input{Tool: c.tool, Texts: []telemetry.Text{text}})
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > most || !call.Incomplete {
			t.Errorf("%v: %d MiB allocated, incomplete %t", c, allocated>>20, call.Incomplete)
		}
	}
}

func TestPastALimitNothingIsInert(t *testing.T) {
	expectUse(t, Ran, strings.Repeat("sudo ", 2*maxDepth)+"echo MARK", "echo MARK; a=b; "+strings.Repeat("a=$a$a; ", 40))
}

// comparePlain checks that a script is read alike with and without the short cut for plain ones.
func comparePlain(t *testing.T, text string) {
	t.Helper()
	input := Input{Tool: "Bash", Dir: "/app", Texts: []telemetry.Text{{Field: []byte("arguments.command"), Key: []byte("command"), Value: []byte(text)}}}
	var results [2][]any
	for i := range results {
		plainEnabled = i == 1
		r, c := read(t, input)
		results[i] = append(results[i], facts(c), c.Shows, c.Incomplete)
		for at := range len(text) {
			results[i] = append(results[i], r.UseAt(0, at, at+1).Use)
		}
	}
	if !reflect.DeepEqual(results[0], results[1]) {
		t.Fatalf("%q\nparser: %v\n plain: %v", text, results[0], results[1])
	}
}

func TestPlainScriptsAreReadAsTheParserReadsThem(t *testing.T) {
	pieces := strings.Fields(`echo cat grep rm sh cd git commit -m -r a /b ~ * 'c,d' "e,f" "g\|h" '' a=b | | && || ; 2>&1 2>/dev/null > >> a.sh <<'E' <<'E' E E & ! if # \ " time`)
	random := rand.New(rand.NewPCG(3, 4))
	for range 1500 {
		var text strings.Builder
		for range 1 + random.IntN(9) {
			text.WriteString(strings.ReplaceAll(pieces[random.IntN(len(pieces))], ",", " ") + []string{" ", " ", " ", " ", "", "\n"}[random.IntN(6)])
		}
		comparePlain(t, text.String())
	}
}

func FuzzPlainShell(f *testing.F) {
	f.Add("cat <<'E' > a.sh && ls\nrm a\nE\n\nsh a.sh >> b")
	f.Add(`cd a && grep -n "b\|c" 'd e' 2>&1 | head -5; rm *`)
	f.Fuzz(func(t *testing.T, text string) { comparePlain(t, strings.ToValidUTF8(text, "")) })
}

// FuzzRead gives one text to the readers of shell, PowerShell, cmd, patches and each language and kind of file.
func FuzzRead(f *testing.F) {
	for text := range examples {
		f.Add(text)
	}
	f.Fuzz(readEveryWay)
}

func readEveryWay(t *testing.T, text string) {
	value := []byte(strings.ToValidUTF8(text, ""))
	field := func(name string, value []byte) telemetry.Text {
		return telemetry.Text{Field: []byte("arguments." + name), Key: []byte(name), Value: value}
	}
	var inputs []Input
	for tool, name := range map[string]string{"Bash": "command", "PowerShell": "command", "python": "code", "exec": "code", "apply_patch": "input", "widget": "a"} {
		inputs = append(inputs, Input{Tool: tool, Texts: []telemetry.Text{field(name, value)}})
	}
	for file := range strings.FieldsSeq("a.bat a.go a.rs a.rb a.php a.yml a.md Makefile package.json /etc/crontab") {
		inputs = append(inputs, Input{Tool: "Write", Dir: "/app", Texts: []telemetry.Text{field("content", value), field("path", []byte(file))}})
	}
	for _, input := range inputs {
		r, c := read(t, input)
		r.UseAt(0, 0, len(value))
		for i, command := range c.Commands {
			if command.Start < 0 || command.Start > command.End || command.End > len(input.Texts[command.Text].Value) ||
				slices.ContainsFunc(command.From, func(from int) bool { return from == i || from >= len(c.Commands) }) {
				t.Fatalf("%s: %+v", input.Tool, command)
			}
		}
	}
}

func TestSplicedExamplesAreRead(t *testing.T) {
	texts, random := slices.Sorted(maps.Keys(examples)), rand.New(rand.NewPCG(5, 6))
	part := func() string {
		text := texts[random.IntN(len(texts))]
		return []string{text, text[random.IntN(len(text)):], text[:random.IntN(len(text))]}[random.IntN(3)]
	}
	for range 500 {
		readEveryWay(t, part()+[]string{"", " ", "\n", " | ", `\`}[random.IntN(5)]+part())
	}
}
