// Compares coracle's YAML with the library that kubectl and kube-apiserver use.

package tests

import (
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestYAMLCrossesBothWays(t *testing.T) {
	codec, random, types := startTranscoder(t), seeded(t), kindTypes()
	for range rounds(200) {
		theirs, err := yaml.Marshal(filled(random, pick(random, types...), 0.4))
		// Go's writer refuses some control characters.
		if err == nil {
			want := must(yaml.YAMLToJSON(theirs))
			codec.expect("yaml-to-json", "", theirs, want, nil)
			expectGoReadsBack(codec, want)
		}
	}
}

func expectGoReadsBack(codec *transcoder, text []byte) {
	ours := codec.run("json-to-yaml", "", text).Output
	codec.expect("yaml-to-json", "", ours, text, nil)
	if got, err := yaml.YAMLToJSON(ours); string(got) != string(text) {
		codec.t.Errorf("Go misreads %.300q: %v\n%s", ours, err, firstDifference(string(got), string(text)))
	}
}

func TestAnyTextSurvivesYAML(t *testing.T) {
	codec, random := startTranscoder(t), seeded(t)
	pieces := append(strings.Split("a0 1.e_x:-?#'\"\\\n\n\t\r,[]{}&*!|>%@`~=<y\u0085\u00a0\u2028\ufeff\uffff\x7f\x1b", ""), "---", "...", "<<")
	for range rounds(3000) {
		text := randomText(random, 5, pieces...)
		expectGoReadsBack(codec, must(json.Marshal(map[string]any{text: []any{text, map[string]any{"k": text}}})))
	}
}

func TestPlainScalarsResolveAsInGo(t *testing.T) {
	codec, random := startTranscoder(t), seeded(t)
	pieces := []string{"0", "0", "1", "7", "9", "_", ".", "+", "-", "e", "E", "x", "o", "b", "f", "inf", "y", "N", "99999999999"}
	for range rounds(3000) {
		text := randomText(random, 5, pieces...)
		// By a slip, Go takes a sign after this prefix.
		if digits := strings.ReplaceAll(text, "_", ""); strings.HasPrefix(digits, "0b+") || strings.HasPrefix(digits, "0b-") {
			continue
		}
		expectSameReading(codec, "a: "+text)
		expectSameReading(codec, text+": a")
	}
}

// expectSameReading leaves the wording of syntax errors open.
func expectSameReading(codec *transcoder, text string) {
	codec.t.Helper()
	want, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		codec.expect("yaml-to-json", "", []byte(text), want, nil)
	} else if result := codec.run("yaml-to-json", "", []byte(text)); result.Error == "" {
		codec.t.Errorf("%q reads as %s, but Go says: %v", text, result.Output, err)
	}
}

func TestYAMLThatPeopleWrite(t *testing.T) {
	codec := startTranscoder(t)
	for _, text := range []string{
		"", "# nothing", "---\n---\na: 1", "a: 1\n---\n[", "a: 1\n...\nb: 2", "%YAML 1.1\n---\na: 1", "\ufeffa: 1\r\nb: |\r\n  x\r\n  y\r\n",
		"\xff\xfea\x00:\x00 \x001\x00", "\xfe\xff\x00a\x00:\x00 \x001", "a: \xff", "a: \x01", "a: 1\na: 2", "a: b: c", "a: [1",
		"a:\n\t- 1", "a:\t1", "a: x\t# c", "a: 'x'#c\nb: [1]#d", "a: [1,\n2]\nb: {c: 'x\ny'}\nd: \"x\ny\"", "a:\n  b: [\n1,\n  ]\n  c: {\n}",
		"a: |\n  x", "a: >-\n  x\n  y\n\n  z\n", "a: |+\n  x\n\n", "a: |2\n    x\n", "a: |\nb: 1", "a: |\n  x\n b", "a: | # c\n  x\n# d\n",
		"a: x\n  y\n\n  z", "a: \"x\\\n  y \\u00e9 \\x41 \\N \\_\"", "a: \"\\q\"", "a: {b:1, c: d:e, f, g: }", "a: [b: c, {}, d e, ]",
		"a: [http://example.com/x]", "a: {\"b\":1}", "é: [-, -1, -x, -]", "a: - b", "a: @b", "a: `b`", "a: %b", "a: {{ b }}", "a: b #c\nd: e#f",
		"? a\n: b\n? c", "? [a]\n: b", "~: a", "- - a\n  - b\n-\n- c: d\n  e:\n  - f", "a:\n- b\n c: d", "a: 1\n b: 2", "a:\n    b: 1\n  c: 2",
		"a: &x {b: 1, c: 2}\nd:\n  b: 5\n  <<: *x\n  c: 7", "a: &x {b: 1}\nc: &y {b: 2, d: 3}\ne: {<<: [*x, *y]}", "a: {<<: 1}", "'<<': {a: 1}",
		"a: &x [{b: 1}]\nc: {<<: *x}", "a: *x", "a: &x [*x]", "a: &x 1\nb: &x 2\nc: *x", "&k a: b\nc: *k", "a: &k b\n*k : c", "a: &x\nb: *x",
		"a: [!!str 1, !!int '1', !!float 1, !!binary aGk=, !!null '', !own 1, ! 1, !!bool yes, !!timestamp 2001-01-01, !!set {b}]",
		"a: !!str\nb: !!null\nc: !own", "a: !!int x", "a: !!binary '*'", "a: !!binary |\n  aG\n  k=\n", "a: .inf", "a: .NaN",
		"a: [2001-01-01, 1:30, yEs, ON, nULL, Null, =, <<, 18446744073709551615, 18446744073709551616, -9223372036854775809]",
	} {
		expectSameReading(codec, text)
	}
}
