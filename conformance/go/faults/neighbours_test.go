// Work on one thing must not grow with the number of its neighbours.

package faults

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestOverloadOfNeighboursCostsNothing(t *testing.T) {
	shareIfShort(t)
	for name, prepare := range map[string]func(s *server, neighbours int) (work func()){
		"definitions":                     addDefinitions,
		"values of an enum":               checkEnums,
		"pods of a terminating namespace": finishPods,
	} {
		t.Run(name, func(t *testing.T) {
			var costs []time.Duration
			for _, neighbours := range []int{scaled(100, 12), scaled(2000, 24)} {
				s := launch(t)
				work := prepare(s, neighbours)
				before := s.settledCPU()
				work()
				costs = append(costs, s.settledCPU()-before)
				t.Logf("beside %d: %v", neighbours, costs[len(costs)-1])
			}
			if *long && costs[1] > 2*costs[0] {
				t.Error("twenty times the neighbours cost more than twice as much")
			}
		})
	}
}

// settledCPU waits for what the server has put off.
func (s *server) settledCPU() (spent time.Duration) {
	await(s.t, "the server to settle", func() bool {
		before := s.cpu()
		time.Sleep(200 * time.Millisecond)
		spent = s.cpu()
		return spent-before < 20*time.Millisecond
	})
	return spent
}

func addDefinitions(s *server, neighbours int) func() {
	add := func(from, to int) {
		for number := from; number < to; number++ {
			s.define(fmt.Sprint("things", number), fmt.Sprint("Thing", number), anything, nil)
		}
	}
	add(0, neighbours)
	return func() { add(neighbours, neighbours+scaled(100, 2)) }
}

func checkEnums(s *server, neighbours int) func() {
	values := make([]string, neighbours)
	for index := range values {
		values[index] = fmt.Sprintf(`"v%04d"`, index)
	}
	s.define("widgets", "Widget", `{"type": "array", "items": {"type": "string", "enum": [`+strings.Join(values, ",")+`]}}`, nil)
	last := values[neighbours-1]
	s.create(widgets("v1"), widget("first", "", "["+last+"]"))
	return func() {
		for index := range scaled(20, 1) {
			s.create(widgets("v1"), widget(strconv.Itoa(index), "", "["+strings.Repeat(last+",", 5000)+last+"]"))
		}
	}
}

func finishPods(s *server, neighbours int) func() {
	const namespace, finished = "/api/v1/namespaces/doomed", 10
	s.create("/api/v1/namespaces", text(`{"metadata": {"name": "doomed"}}`))
	await(s.t, "the account", func() bool {
		return s.admin.do(s.t.Context(), http.MethodGet, namespace+"/serviceaccounts/default", nil, nil) == nil
	})
	s.together(4, func(ctx context.Context, writer int) (err error) {
		for pod := writer; pod < neighbours && err == nil; pod += 4 {
			err = s.admin.do(ctx, http.MethodPost, namespace+"/pods", text(`{"metadata": {"name": "%d", "finalizers": ["example.com/hold"]},
				"spec": {"containers": [{"name": "a", "image": "a"}]}}`, pod), nil)
		}
		return err
	})
	awaitCount := func(count int) {
		await(s.t, fmt.Sprint("a report of ", count, " pods"), func() bool {
			time.Sleep(120 * time.Millisecond)
			report, _ := s.admin.read(s.t.Context(), http.MethodGet, namespace, nil, nil)
			return strings.Contains(string(report), fmt.Sprintf("pods. has %d resource", count)) &&
				strings.Contains(string(report), fmt.Sprintf("example.com/hold in %d resource", count))
		})
	}
	check(s.t, s.admin.do(s.t.Context(), http.MethodDelete, namespace, nil, nil))
	awaitCount(neighbours)
	return func() {
		for pod := range finished {
			check(s.t, s.admin.patch(s.t.Context(), fmt.Sprint(namespace, "/pods/", pod), text(`{"metadata": {"finalizers": null}}`)))
			awaitCount(neighbours - pod - 1)
		}
	}
}

func TestAGetDoesNotReadItsLargeNeighbours(t *testing.T) {
	shareIfShort(t)
	s, random := launch(t, "--watch-cache=false"), newRandom(1)
	for _, batch := range []struct{ count, size int }{{20, 4 * kib}, {30, 700 * kib}} {
		for index := range batch.count {
			s.create(secrets("default"), newObject(fmt.Sprint(batch.size, "-", index), noise(random, batch.size)))
		}
	}
	s.settledCPU()
	bytesRead := func() (count int) {
		must(fmt.Sscanf(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/io", s.running.Pid())))), "rchar: %d", &count))
		return count
	}
	before := bytesRead()
	for index := range 20 {
		check(t, s.admin.do(t.Context(), http.MethodGet, fmt.Sprint(secrets("default"), "/", 4*kib, "-", index), nil, nil))
	}
	if read := bytesRead() - before; read > 2*mib {
		t.Errorf("20 small Secrets took %d KiB from the files", read/kib)
	}
}
