// The flags, and what all tests share.

package faults

import (
	"cmp"
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"
)

const (
	patience = 60 * time.Second
	kib      = 1 << 10
	mib      = 1 << 20
)

var (
	long     = flag.Bool("long", false, "run the long form")
	duration = flag.Duration("duration", 0, "how long the long form runs, in place of its default")
	seed     = must(strconv.ParseUint(cmp.Or(os.Getenv("CORACLE_SEED"), "1"), 10, 64))
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shareIfShort lets the short forms run side by side. A long one has the machine to itself.
func shareIfShort(t *testing.T) {
	if !*long {
		t.Parallel()
	}
}

// await ends the test if the condition does not come true, or if the test fails meanwhile.
func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for start := time.Now(); !t.Failed(); time.Sleep(5 * time.Millisecond) {
		if condition() {
			return
		}
		if time.Since(start) > patience {
			t.Errorf("waited in vain for %s", what)
		}
	}
	t.FailNow()
}

// pause says whether the context is still live afterwards.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err() == nil
}

func newRandom(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, stream)) }

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// noise is data that no store can compress.
func noise(random *rand.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return data
}

// crew is a set of goroutines that stop together, at the latest with the test.
type crew struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newCrew(t *testing.T) *crew {
	c := &crew{}
	c.ctx, c.cancel = context.WithCancel(t.Context())
	t.Cleanup(c.stop)
	return c
}

func (c *crew) run(work func(context.Context)) {
	c.running.Add(1)
	go func() {
		defer c.running.Done()
		work(c.ctx)
	}()
}

func (c *crew) stop() {
	c.cancel()
	c.running.Wait()
}
