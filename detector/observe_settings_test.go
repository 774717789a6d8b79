package detector

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestRandomRunsAreFoundAtEveryOffset(t *testing.T) {
	random, long := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`[0-9A-Za-z]{16,}`)
	for range 20_000 {
		text := make([]byte, random.IntN(70))
		for i := range text {
			if text[i] = "aZzA09"[random.IntN(4+2*oneIf(i%5 == 0))]; random.IntN(14) == 0 {
				text[i] = byte(random.IntN(256))
			}
		}
		want := slices.DeleteFunc(long.FindAllIndex(text, -1), func(at []int) bool {
			run := string(text[at[0]:at[1]])
			return !strings.ContainsAny(run, "0123456789") || strings.Trim(run, "0123456789") == ""
		})
		from := 0
		for _, run := range append(want, []int{-1, 0}) {
			if got := nextRandomRun(text, from); got != run[0] {
				t.Fatalf("%q from %d: got %d, want %d", text, from, got, run[0])
			}
			from = run[1]
		}
	}
}
