package texts

import (
	"bytes"
	"hash/maphash"
	"slices"

	"picket/telemetry/internal/jsontape"
)

// Set remembers the texts emitted for one execution of one record, so that leftovers do not repeat them.
type Set struct {
	scope  uint64
	hashes map[uint64]struct{}
	// pending goes into hashes once there is a leftover to look up.
	pending []Entry
	// asked lists the texts that Add was given while notesAsked was set.
	asked      []Entry
	notesAsked bool
}

// Entry is a text as a Set knows it: by its hash alone, and by its hash with its key.
type Entry struct{ bare, keyed uint64 }

// entryOf also returns the hash of the text without the white space around it, so that one pass gives both.
func entryOf(key, text []byte) (entry Entry, trimmedHash uint64) {
	const short = 128
	trimmed := bytes.TrimSpace(text)
	trimmedHash = maphash.Bytes(seed, trimmed)
	if entry.bare = trimmedHash; len(trimmed) < len(text) {
		before := 0
		if len(trimmed) > 0 {
			before = cap(text) - cap(trimmed)
		}
		entry.bare = maphash.Comparable(seed, [3]uint64{trimmedHash, maphash.Bytes(seed, text[:before]), maphash.Bytes(seed, text[before+len(trimmed):])})
	}
	if entry.keyed = entry.bare; len(key) > 0 && len(text) < short {
		entry.keyed = entry.bare*31 + maphash.Bytes(seed, key)
	}
	return entry, trimmedHash
}

// Add reports whether the text is new. A short text is new under each key, since the key can make it a secret.
func (s *Set) Add(key, text []byte) bool {
	entry, _ := entryOf(key, text)
	if s.addPending(); s.notesAsked {
		s.asked = append(s.asked, entry)
	}
	return s.add(Entry{s.scope ^ entry.bare, s.scope ^ entry.keyed})
}

func (s *Set) addPending() {
	if len(s.hashes) == 0 && len(s.pending) > keptKeys {
		s.hashes = make(map[uint64]struct{}, len(s.pending)+keptKeys)
	}
	for _, earlier := range s.pending {
		s.add(earlier)
	}
	s.pending = s.pending[:0]
}

// hasAll reports whether Add would find none of the texts new.
func (s *Set) hasAll(entries []Entry) bool {
	s.addPending()
	has := func(hash uint64) bool {
		_, seen := s.hashes[s.scope^hash]
		return seen
	}
	return !slices.ContainsFunc(entries, func(entry Entry) bool { return !has(entry.keyed) && !has(entry.bare) })
}

// AddEntries adds the texts of a step.
func (s *Set) AddEntries(entries []Entry) {
	for _, entry := range entries {
		s.pending = append(s.pending, Entry{s.scope ^ entry.bare, s.scope ^ entry.keyed})
	}
}

func (s *Set) add(entry Entry) bool {
	if entry.keyed != entry.bare {
		if _, seen := s.hashes[entry.bare]; seen {
			return false
		}
	}
	before := len(s.hashes)
	s.hashes[entry.keyed] = struct{}{}
	return len(s.hashes) > before
}

// Seen returns the texts emitted for an execution since Forget.
func (c *Collector) Seen(project, execution string) *Set {
	c.seen.scope = maphash.Comparable(seed, [2]string{project, execution})
	return &c.seen
}

// Forget empties the sets that Seen returns.
func (c *Collector) Forget() {
	c.seen.hashes, c.seen.pending, c.seen.notesAsked = Emptied(c.seen.hashes), Shrunk(c.seen.pending), false
}

// Collected returns the set of the current event's texts.
func (c *Collector) Collected() *Set {
	set := &Set{hashes: map[uint64]struct{}{}}
	for _, text := range c.texts {
		set.Add(nil, text.Value)
	}
	return set
}

// CollectNew is Collect for the values that are not yet taken and the strings that are not in the set.
func (c *Collector) CollectNew(set *Set, place Place, field string, v value) {
	c.leftovers = set
	c.Collect(place, field, v)
	c.leftovers = nil
}

// IsSpent reports whether CollectNew would find nothing in v, whatever the set.
func IsSpent(v value) bool {
	if v.Taken() {
		return true
	}
	for key, member := range v.Members() {
		if !isWord(key) || !IsSpent(member) {
			return false
		}
	}
	for _, element := range v.Elements() {
		if !IsSpent(element) {
			return false
		}
	}
	return v.Kind() != jsontape.String || v.IsEmpty()
}
