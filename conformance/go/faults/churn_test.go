// Endless writes and passing watchers, under which memory and disk use must level off.

package faults

import (
	"cmp"
	"context"
	"encoding/base64"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var keepHistory = flag.Bool("keep-history", false, "churn without compaction, which must fail")

func TestMemoryAndDiskLevelOffUnderChurn(t *testing.T) {
	shareIfShort(t)
	const rate, samples = 100, 90
	// The short form has large objects, so that what it writes outweighs RocksDB's buffers.
	length, compaction, size, population, watchers := 3600*time.Millisecond, 100*time.Millisecond, 128*kib, 10, 2
	if *long {
		length, size, population, watchers = cmp.Or(*duration, 30*time.Minute), 3*kib, 500, 8
		// History is at its longest after two intervals, well before the thirds that are judged.
		compaction = (length / 15).Round(time.Millisecond)
	}
	if *keepHistory {
		compaction = 0
	}
	s := launch(t, "--etcd-compaction-interval", compaction.String())
	visitors, writes := newCrew(t), &churn{server: s, random: newRandom(0), size: size, population: population}
	var visits atomic.Int64
	for i := range watchers {
		visitors.run(func(ctx context.Context) {
			for random := newRandom(uint64(1 + i)); ctx.Err() == nil && !t.Failed(); visits.Add(1) {
				visit(ctx, s, random, min(length/5, 4*time.Second))
			}
		})
	}

	// A ticker drops what a slow server misses, so the run gets longer and no burst follows.
	ticker, began, perSample := time.NewTicker(time.Second/rate), time.Now(), max(1, int(length.Seconds()*rate)/samples)
	defer ticker.Stop()
	var memory, disk []int
	for range samples {
		for range perSample {
			<-ticker.C
			check(t, writes.next())
		}
		memory, disk = append(memory, s.memory("VmRSS")), append(disk, diskUse(s.directory))
	}
	visitors.stop()
	await(t, "the watches to be freed", func() bool { return s.openWatches() == 0 })

	t.Logf("%d writes of %d MiB and %d watchers in %v, compacted every %v",
		samples*perSample, writes.bytes/mib, visits.Load(), time.Since(began).Round(time.Second), compaction)
	// A store that keeps everything grows by all that is written in a third.
	diskSlack, memorySlack := writes.bytes/3*2/3, writes.bytes/3*2/3
	if *long {
		diskSlack, memorySlack = writes.bytes/3/4, peaks(memory, 3)[1]/20
	}
	for _, use := range []struct {
		name    string
		samples []int
		slack   int
	}{{"memory", memory, memorySlack}, {"disk", disk, diskSlack}} {
		var text string
		for _, peak := range peaks(use.samples, 9) {
			text += fmt.Sprintf(" %.1f", float64(peak)/mib)
		}
		t.Logf("the peak of %s in each ninth, in MiB:%s", use.name, text)
		if err := checkLevel(use.samples, use.slack); err != nil {
			t.Errorf("%s %v", use.name, err)
		}
	}
}

func peaks(samples []int, parts int) (highest []int) {
	for part := range slices.Chunk(samples, len(samples)/parts) {
		highest = append(highest, slices.Max(part))
	}
	return highest
}

// checkLevel compares the peaks of the last two thirds, since both figures rise and fall with each compaction.
func checkLevel(samples []int, slack int) error {
	if thirds := peaks(samples, 3); thirds[2] > thirds[1]+slack {
		return fmt.Errorf("grows from %d to %d KiB, and %d more are allowed", thirds[1]/kib, thirds[2]/kib, slack/kib)
	}
	return nil
}

// diskUse counts allocated blocks. A file that vanishes meanwhile counts as none.
func diskUse(directory string) (size int) {
	_ = filepath.WalkDir(directory, func(path string, _ fs.DirEntry, _ error) error {
		var status syscall.Stat_t
		if syscall.Lstat(path, &status) == nil {
			size += int(status.Blocks) * 512
		}
		return nil
	})
	return size
}

// churn keeps a population of ConfigMaps. It never uses a name or a label twice, so that whatever is kept for one shows.
type churn struct {
	server           *server
	random           *rand.Rand
	size, population int
	live             []string
	serial, bytes    int
}

func (c *churn) next() error {
	c.serial++
	ctx, method, path, name := c.server.t.Context(), http.MethodPost, configMaps, strconv.Itoa(c.serial)
	if len(c.live) < c.population {
		c.live = append(c.live, name)
	} else {
		index := c.random.IntN(len(c.live))
		method, name = http.MethodPut, c.live[index]
		path += "/" + name
		if c.random.IntN(3) == 0 {
			c.live = slices.Delete(c.live, index, index+1)
			return c.server.admin.do(ctx, http.MethodDelete, path, nil, nil)
		}
	}
	body := newObject(name, noise(c.random, c.size))
	body.Metadata.Labels = map[string]string{"serial": strconv.Itoa(c.serial), "shard": strconv.Itoa(c.serial % 16)}
	c.bytes += base64.StdEncoding.EncodedLen(c.size)
	return c.server.admin.do(ctx, method, path, body, nil)
}

// visit connects, lists a page, watches from there for a while and hangs up.
func visit(ctx context.Context, s *server, random *rand.Rand, longest time.Duration) {
	c := s.connect("watcher", alternate(random.Int()))
	defer c.CloseIdleConnections()
	path := configMaps + pick(random, []string{
		fmt.Sprintf("?labelSelector=shard%%3D%d", random.IntN(16)),
		fmt.Sprintf("?fieldSelector=metadata.name%%3D%d", random.Int()),
	})
	var page object
	err := c.do(ctx, http.MethodGet, path+"&limit=2", nil, &page)
	ctx, cancel := context.WithTimeout(ctx, time.Duration(random.Int64N(int64(longest))))
	defer cancel()
	if err == nil {
		var response *http.Response
		response, err = c.send(ctx, http.MethodGet, fmt.Sprintf("%s&watch=true&resourceVersion=%d", path, page.Metadata.Revision), nil, nil)
		if err == nil {
			_, err = io.Copy(io.Discard, response.Body)
			response.Body.Close()
		}
	}
	if err != nil && ctx.Err() == nil {
		s.t.Errorf("a watcher: %v", err)
	}
}
