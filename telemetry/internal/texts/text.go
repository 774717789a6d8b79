package texts

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash/maphash"
)

// Place says who wrote a text.
type Place uint8

// The places, which package telemetry describes.
const (
	Arguments Place = iota
	Result
	Description
	Prompt
	Context
	Unstructured
)

// Text is one decoded string of an event. Its slices are borrowed: see Decoder.Decode.
type Text struct {
	Place Place
	// Joined says that Value holds the strings past the limit for one event, a line each, without their paths.
	Joined bool
	// Field is the path to the value, such as "arguments.files[0].path".
	Field []byte
	// Key is the object key that the value sits under, if any. It tells a password from a word.
	Key []byte
	// Value is valid UTF-8.
	Value []byte
	// Ends is set when Value is an argument list joined by spaces. It holds the offset at which each word ends.
	Ends []int32
}

// ID is the same for a text whichever line ends it has.
func ID(text []byte) string {
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return HexDigest(sha256.Sum256(text))
}

// ContentID is the same for a value however it was spaced or escaped.
func (c *Collector) ContentID(v value) string {
	c.scratch = v.AppendJSON(c.scratch[:0])
	return HexDigest(sha256.Sum256(c.scratch))
}

// HexDigest spells a hash as an id.
func HexDigest(sum [sha256.Size]byte) string { return hex.EncodeToString(sum[:16]) }

// seed is random, so a writer cannot aim for a collision.
var seed = maphash.MakeSeed()

// nameCache saves allocating the project, agent, tool and execution of every event anew.
// Each slot holds two names, or two that share one would evict each other on every event.
type nameCache [256][2]string

// Intern returns text as a name or id.
func (c *Collector) Intern(text []byte) string {
	const longestCached, longest = 128, 4096
	if len(text) > longest {
		// Every event of a batch would carry it. Cutting it could leave half a secret, which redaction would miss.
		return "long-" + ID(text)
	}
	if len(text) == 0 || len(text) > longestCached {
		return string(text)
	}
	slot := &c.names[maphash.Bytes(seed, text)%uint64(len(c.names))]
	switch string(text) {
	case slot[0]:
	case slot[1]:
		slot[0], slot[1] = slot[1], slot[0]
	default:
		slot[0], slot[1] = string(text), slot[0]
	}
	return slot[0]
}

// Name returns a scalar as a name or id, and leaves it out of the text to scan.
func (c *Collector) Name(v value) string {
	if v.IsContainer() {
		return ""
	}
	return c.Intern(bytes.TrimSpace(v.Take().Text()))
}

// Shrunk empties a buffer, and lets it go if an unusual record made it large.
func Shrunk[T any](buffer []T) []T {
	if cap(buffer) > 1<<16 {
		return nil
	}
	return buffer[:0]
}

// SkipBlank skips white space, the separator of RFC 7464 sequences, and the NULs that a crash leaves in a file.
func SkipBlank(data []byte) []byte {
	for len(data) > 0 && (data[0] == ' ' || data[0]-'\t' <= '\r'-'\t' || data[0] == 0x1e || data[0] == 0) {
		data = data[1:]
	}
	return data
}

const keptKeys = 256

// Emptied makes a new map in place of a large one, which would be slow to clear again and again.
func Emptied[V any](m map[uint64]V) map[uint64]V {
	if m == nil || len(m) > keptKeys {
		return map[uint64]V{}
	}
	clear(m)
	return m
}
