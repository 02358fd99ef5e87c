// Damages inputs at random.

package faults

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
)

// Within the room of a header and a URL, after escaping.
const longestInput = 16 * kib

// Fragments that mean something to one of the parsers.
var fragments = strings.Split(`{|}|[|]|"|\|\u0000|\ud800|:|,|null|true|{}|[]|""|-1|0|1e999|-0.0e-999|9223372036854775808|2147483648|`+
	`.|..|/|//|~0|~1|-|%|%2F|%00|%ff|*|&a |*a|<<: |!!binary |? |- |(|)|!|=|==|!=| in | notin |<|>|Ki|Ei|m|E|+|é|𝄞|`+
	`"$patch":"delete"|"$patch":"replace"|"$retainKeys":[]|"$setElementOrder/containers":|"$deleteFromPrimitiveList/finalizers":|`+
	"\x00|\x80|\xff|\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01|\xff\xff\xff\xff\x0f|\x0a\x00|\x0b|\x0c|\n|\t|\r\n|\xef\xbb\xbf", "|")

func mutate(random *rand.Rand, corpus [][]byte) []byte {
	span := func(of []byte) (int, int) {
		start := random.IntN(len(of) + 1)
		return start, start + random.IntN(min(len(of)-start, 1<<random.IntN(8))+1)
	}
	input := slices.Clone(pick(random, corpus))
	for range 1 + random.IntN(3) {
		start, end := span(input)
		switch other := pick(random, corpus); random.IntN(7) {
		case 0:
			input = slices.Delete(input, start, end)
		case 1:
			input = slices.Insert(input, start, []byte(pick(random, fragments))...)
		case 2:
			input = slices.Replace(input, start, end, []byte(pick(random, fragments))...)
		case 3:
			from, to := span(other)
			input = slices.Replace(input, start, end, other[from:to]...)
		case 4:
			input = slices.Insert(input, start, bytes.Repeat(input[start:end], 1<<random.IntN(11))...)
		case 5:
			input = slices.Insert(input, start, noise(random, 1)...)
		default:
			if start < len(input) {
				input[start] ^= 1 << random.IntN(8)
			}
		}
	}
	return input[:min(len(input), longestInput)]
}
