// The samples, as they are saved, and their statistics.

package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

type results struct {
	Machine       string
	Sizes         sizes
	GrowthSizes   growthSizes
	CustomKB      int
	ClusterSizes  clusterSizes
	ClusterGrowth int
	// That of the all-stock control plane.
	StockVersion string
	// By column, which is a server, a control plane, a stage of growth, the custom objects or the embedded starts, and
	// by figure. Times are in milliseconds, memory in MiB, and pods and written bytes in KiB.
	Samples  map[string]map[string][]float64
	Failures []failure
}

// failure is a task that ended early. The samples that it had taken by then stand.
type failure struct{ Server, Title, Reason string }

// phase is the title, without the part that a task of cluster has after a colon.
func (f failure) phase() string {
	phase, _, _ := strings.Cut(f.Title, ":")
	return phase
}

func (f failure) Error() string { return fmt.Sprintf("%s, %s: %s", f.Server, f.Title, f.Reason) }

// in gives the key of a figure that is measured in each encoding.
func in(e encoding, figure string) string { return figure + "/" + string(e) }

func newResults(o *options) (*results, error) {
	machine := describeMachine()
	if o.from == "" {
		return &results{Machine: machine, Sizes: o.sizes}, nil
	}
	text, err := os.ReadFile(o.from)
	if err != nil {
		return nil, err
	}
	r := &results{}
	if err := json.Unmarshal(text, r); err != nil {
		return nil, fmt.Errorf("%s: %w", o.from, err)
	}
	if len(o.servers) > 0 && (r.Machine != machine || r.Sizes != o.sizes) {
		return nil, fmt.Errorf("%s cannot be compared with this run: it has %+v on %s, not %+v on %s",
			o.from, r.Sizes, r.Machine, o.sizes, machine)
	}
	return r, nil
}

func (r *results) forgetRounds(server string) {
	delete(r.Samples, server)
	r.Failures = slices.DeleteFunc(r.Failures, func(f failure) bool {
		return f.Server == server && isInRound(f.phase())
	})
}

func (r *results) forgetWidth(server string) {
	delete(r.Samples, widthColumn(server))
	r.Failures = slices.DeleteFunc(r.Failures, func(f failure) bool { return f.Server == server && f.Title == width })
}

// forgetCluster forgets the other side too if that had other sizes.
func (r *results) forgetCluster(server string, o *options) {
	servers := []string{server}
	if r.ClusterSizes != o.clusterSizes {
		servers = allServers
	}
	for _, server := range servers {
		delete(r.Samples, clusterColumn(server))
		if server == coracle {
			delete(r.Samples, grownCluster)
			r.ClusterGrowth = o.Growth
		}
		r.Failures = slices.DeleteFunc(r.Failures, func(f failure) bool { return f.Server == server && f.phase() == cluster })
	}
	r.ClusterSizes = o.clusterSizes
}

// forget is for a phase that is no part of a round.
func (r *results) forget(phase string, columns ...string) {
	for _, column := range columns {
		delete(r.Samples, column)
	}
	r.Failures = slices.DeleteFunc(r.Failures, func(f failure) bool { return f.Title == phase })
}

func (r *results) add(column, key string, value float64) {
	if r.Samples == nil {
		r.Samples = map[string]map[string][]float64{}
	}
	if r.Samples[column] == nil {
		r.Samples[column] = map[string][]float64{}
	}
	r.Samples[column][key] = append(r.Samples[column][key], value)
}

// save replaces the file in one step, so that a kill leaves the last whole one. Without a path it does nothing.
func (r *results) save(path string) error {
	if path == "" {
		return nil
	}
	if file, err := os.Lstat(path); err == nil && !file.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", append(text, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// describeMachine leaves out what the machine does not tell.
func describeMachine() string {
	text := fmt.Sprintf("%d cores", runtime.NumCPU())
	processors, _ := os.ReadFile("/proc/cpuinfo")
	if model := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(processors); model != nil {
		text += " of " + string(model[1])
	}
	var system unix.Sysinfo_t
	if unix.Sysinfo(&system) == nil {
		text += fmt.Sprintf(", %.0f GiB", float64(system.Totalram)*float64(system.Unit)/(1<<30))
	}
	var kernel unix.Utsname
	if unix.Uname(&kernel) == nil {
		text += ", Linux " + regexp.MustCompile(`^\d+\.\d+`).FindString(unix.ByteSliceToString(kernel.Release[:]))
	}
	return text
}

// quantile interpolates between the two nearest samples. Without samples it is NaN.
func quantile(samples []float64, share float64) float64 {
	if len(samples) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(samples))
	place, between := math.Modf(share * float64(len(sorted)-1))
	low, high := sorted[int(place)], sorted[min(int(place)+1, len(sorted)-1)]
	return low + (high-low)*between
}

func median(samples []float64) float64 { return quantile(samples, 0.5) }

// spread is how far the farthest sample lies from the median, as a share of the median.
func spread(samples []float64) float64 {
	middle := median(samples)
	return max(quantile(samples, 1)-middle, middle-quantile(samples, 0)) / middle
}
