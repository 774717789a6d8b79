package detector

import (
	"bytes"
	"slices"
)

// maxSettings is the size up to which a result may be a file of settings or one stored secret.
const maxSettings = 8 << 10

var (
	isSettingByte = byteSet("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
	isValueByte   = byteSet("-_+/." + alphanumerics)
)

// startsWithSetting reports whether a text's first line, after any comments, is NAME=value. A line may have a number.
func startsWithSetting(text []byte) bool {
	const lookedAt = 512
	for line := range bytes.Lines(text[:min(len(text), lookedAt)]) {
		if line = bytes.TrimLeft(line, " \t\r\n0123456789→"); len(line) > 0 && line[0] != '#' {
			name, _, found := bytes.Cut(bytes.TrimPrefix(line, []byte("export ")), []byte("="))
			return found && !slices.ContainsFunc(name, func(c byte) bool { return !isSettingByte[c] })
		}
	}
	return false
}

// appendRandomValues adds the values of a short result that may be secrets though no rule knows them: a random-looking
// word that is a whole line or a setting's value. Identifiers and public keys are left out.
func appendRandomValues(values []uint64, result []byte, known knownSecrets) []uint64 {
	if len(result) > maxSettings {
		return values
	}
	for done := 0; ; {
		at := nextRandomRun(result, done)
		if at < 0 {
			return values
		}
		first := bytes.LastIndexByte(result[:at], '\n') + 1
		line, _, _ := bytes.Cut(result[first:], []byte("\n"))
		done = first + len(line)
		end := len(line)
		for end > 0 && !isAlphanumeric[line[end-1]] {
			end--
		}
		start := end
		for start > 0 && isValueByte[line[start-1]] {
			start--
		}
		if value := line[start:end]; len(values) < maxActs && hasRandomRun(value) && mayNameSecret(line[:start]) &&
			!slices.ContainsFunc(known, func(secret []byte) bool { return bytes.Contains(secret, value) }) {
			values = append(values, secretValues(value)...)
		}
	}
}

// appendRandomWords adds the values by which the random-looking words of a short text would be known as secrets.
func appendRandomWords(values []uint64, text string) []uint64 {
	if len(text) > maxSettings {
		return values
	}
	for at := nextRandomRun(text, 0); at >= 0 && len(values) < maxActs; at = nextRandomRun(text, at) {
		for at < len(text) && isAlphanumeric[text[at]] {
			at++
		}
		values = append(values, hashOf('s', text[at-tokenEnd:at]))
	}
	return values
}

const shortestRandom = 16

// nextRandomRun returns the start of the next long run of letters and digits that has both, or -1. It reads from the far
// end of each place where one could be, and so passes over most bytes.
func nextRandomRun[Text string | []byte](text Text, from int) int {
	for end := from + shortestRandom; end <= len(text); end = from + shortestRandom {
		start := end
		for start > from && isAlphanumeric[text[start-1]] {
			start--
		}
		if start == from {
			for end < len(text) && isAlphanumeric[text[end]] {
				end++
			}
			if hasRandomRun([]byte(text[start:end])) {
				return start
			}
			start = end
		}
		from = start
	}
	return -1
}

func hasRandomRun(word []byte) bool {
	if len(word) < shortestRandom || word[0] == '/' {
		return false
	}
	for _, run := range runsOf(word, &isAlphanumeric, true) {
		digits := 0
		for _, c := range run {
			digits += oneIf(c <= '9')
		}
		if len(run) >= shortestRandom && digits > 0 && digits < len(run) {
			return true
		}
	}
	return false
}

// mayNameSecret takes what stands before a value on its line.
func mayNameSecret(before []byte) bool {
	before = bytes.Trim(before, " \t\"'0123456789→")
	name := bytes.ToLower(bytes.TrimRight(before, " \"'=:"))
	return len(before) == 0 || len(name) < len(before) && !bytes.HasSuffix(name, []byte("id")) &&
		!containsAny(name, []string{"publi", "sha", "commit", "version", "account", "project", "bucket"})
}
