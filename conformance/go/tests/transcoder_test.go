// Runs coracle's codecs in a child process.

package tests

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"os"
	"os/exec"
	"strconv"
	"testing"
)

type transcoder struct {
	t        *testing.T
	requests *json.Encoder
	answers  *json.Decoder
}

type answer struct {
	Output       []byte   `json:"output"`
	StrictErrors []string `json:"strictErrors"`
	Error        string   `json:"error"`
}

func startTranscoder(t *testing.T) *transcoder {
	command := exec.Command(requiredVariable(t, "CORACLE_TRANSCODE"))
	command.Stderr = os.Stderr
	input, output := must(command.StdinPipe()), must(command.StdoutPipe())
	check(t, command.Start())
	t.Cleanup(func() {
		check(t, input.Close())
		check(t, command.Wait())
	})
	return &transcoder{t, json.NewEncoder(input), json.NewDecoder(output)}
}

func (c *transcoder) run(operation, typeName string, input []byte) answer {
	c.t.Helper()
	check(c.t, c.requests.Encode(map[string]any{"operation": operation, "type": typeName, "input": input}))
	var result answer
	if err := c.answers.Decode(&result); err != nil {
		c.t.Fatalf("%s of %q got no answer: %v", operation, input, err)
	}
	return result
}

// expect compares an operation's output, or else the text of its error.
func (c *transcoder) expect(operation, typeName string, input, want []byte, wantErr error) answer {
	c.t.Helper()
	result := c.run(operation, typeName, input)
	got := string(result.Output)
	if result.Error != "" {
		got = "error: " + result.Error
	}
	if wantErr != nil {
		want = []byte("error: " + wantErr.Error())
	}
	if got != string(want) {
		c.t.Errorf("%s %s of %.300q\n%s", operation, typeName, input, firstDifference(got, string(want)))
	}
	return result
}

func firstDifference(got, want string) string {
	at := 0
	for at < len(got) && at < len(want) && got[at] == want[at] {
		at++
	}
	from := max(0, at-100)
	return fmt.Sprintf("differs at byte %d\n got: %.200q\nwant: %.200q", at, got[from:], want[from:])
}

func requiredVariable(t *testing.T, name string) string {
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("%s is not set: see doc.go", name)
	}
	return value
}

func numberVariable(name string) int {
	if text := os.Getenv(name); text != "" {
		return must(strconv.Atoi(text))
	}
	return 1
}

func seeded(t *testing.T) *rand.Rand {
	seed := numberVariable("CORACLE_SEED")
	t.Logf("CORACLE_SEED=%d", seed)
	return rand.New(rand.NewSource(int64(seed)))
}

func rounds(usual int) int {
	return usual * numberVariable("CORACLE_ROUNDS")
}

func pick[T any](random *rand.Rand, choices ...T) T {
	return choices[random.Intn(len(choices))]
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must is for steps that only a broken test can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
