// Compares how coracle and Go's library read generated YAML text, well formed or not.

package tests

import (
	"math/rand"
	"regexp"
	"strings"
	"testing"
)

var yamlPieces = []string{
	"a", "b", "c d", "1", "é", " ", " ", "  ", "\t", "\n", "\n", "\n ", "\n  ", "\r\n", "\u0085", "\u2028", ":", ": ", ": ", ":\n", "-", "- ",
	"?", "? ", ",", ", ", "[", "]", "{", "}", "'", "''", "\"", "\\", "#", " #", "&x ", "*x", "!", "!!str ", "!!int ", "!t ", "|", ">",
	"|+", ">-", "|1", "---", "...", "%", "@", "<<",
}

// Go forgets that an empty flow collection may be a key, and reads `{}: a` and `{} @` as `{}`.
var emptyFlowKey = regexp.MustCompile(`[\]}][ \t]*:|^\s*[\[{]\s*[\]}]`)

func expectSameSyntax(codec *transcoder, text string) {
	codec.t.Helper()
	if !emptyFlowKey.MatchString(text) {
		expectSameReading(codec, text)
	}
}

func TestYAMLPiecesInAnyOrder(t *testing.T) {
	codec, random := startTranscoder(t), seeded(t)
	frames := []string{"$", "k: $", "k:\n  - $\nz: 1", "k: &x v\nz: [$]", "{k: $}", "{$}", "k: \"$\"", "k: '$'", "k: >\n  $\nz: 1", "- k: |$\n   t"}
	for range rounds(6000) {
		expectSameSyntax(codec, strings.Replace(pick(random, frames...), "$", randomText(random, 7, yamlPieces...), 1))
	}
}

func TestYAMLWithSmallMistakes(t *testing.T) {
	codec, random := startTranscoder(t), seeded(t)
	documents := []string{
		"a:\n  b: &x [1, {c: 'd e'}, \"f\"]\n  g: |\n    h\n\n     i\n  j: *x # k\nl:\n- m: n\n    o\n  ? p\n  : >-\n    q\n    r\n- - s\n",
		"%YAML 1.1\n%TAG !e! tag:yaml.org,2002:\n--- !!map\na: !e!int '1'\nb: !<tag:yaml.org,2002:%73tr> 2\n...\n",
		"{\n\t\"a\": [1,\t2],\n\t\"b\":{\"c\":\"d\\n\"}, e: [f: g, ? h], i\n}\n",
	}
	for range rounds(3000) {
		expectSameSyntax(codec, withMistake(random, withMistake(random, pick(random, documents...))))
	}
}

func withMistake(random *rand.Rand, text string) string {
	letters := []rune(text)
	at := random.Intn(len(letters))
	return string(letters[:at]) + pick(random, "", pick(random, yamlPieces...)) + string(letters[at+random.Intn(2):])
}

func TestEveryYAMLEscape(t *testing.T) {
	codec := startTranscoder(t)
	for letter := rune(1); letter < 0x100; letter++ {
		expectSameReading(codec, `k: "it\`+string(letter)+`00000041"`)
	}
	for _, text := range []string{`"\ud83d\ude00"`, `"\U0001F600"`, `"\U00110000"`, `"\xZZ"`, `"\u12"`, `"\`, "\"a\\\n\n\t b\""} {
		expectSameReading(codec, text)
	}
	for _, length := range []int{1023, 1024, 1025} {
		expectSameReading(codec, strings.Repeat("é", length)+": a")
	}
}
