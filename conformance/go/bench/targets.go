// The figures that are shown, and their targets.

package main

import "fmt"

type figure struct {
	key, title, unit string
	// How many times smaller than the reference's it must be, and aims to be. Without them it is only shown.
	must, aim float64
}

// Everything but RocksDB's indexes: three write buffers and the block cache.
const rocksDBMiB = 16

const (
	// How many times dearer an operation may be on the grown server.
	growthLimit    = 1.5
	listsLimitMiB  = 32
	customLimitMiB = 100
	leaseDeviceKiB = 5.5
)

var leaseTarget = figure{"lease-cpu", "CPU per lease update", "ms", 8, 15}

var listTarget = figure{"list-cpu", "CPU per full list", "ms", 15, 50}

// The reference has half as much to do as for JSON.
const protobufListMust = 10

var ratioTargets = []figure{
	{"start", "First start to ready", "ms", 20, 70},
	{"restart", "Restart after kill -9, loaded", "ms", 12, 40},
	{"idle-memory", "Idle memory", "MiB", 12, 20},
	{"holding-memory", "Memory holding the pods", "MiB", 8, 15},
	{"peak-memory", "Peak memory", "MiB", 10, 20},
	{"create-cpu", "CPU per pod create", "ms", 8, 20},
	{"status-cpu", "CPU per pod status patch", "ms", 10, 25},
	{"update-cpu", "CPU per pod update", "ms", 8, 20},
	{"label-cpu", "CPU per pod label patch", "ms", 8, 20},
	{"delete-cpu", "CPU per pod delete", "ms", 8, 20},
	{"apply-cpu", "CPU per apply, changed", "ms", 10, 25},
	{"reapply-cpu", "CPU per apply, unchanged", "ms", 10, 25},
	leaseTarget,
	{"secret-cpu", "CPU per 500 KB Secret", "ms", 5, 10},
	{"get-cpu", "CPU per get", "µs", 15, 40},
	listTarget,
	{"event-cpu", "CPU per event", "µs", 5, 10},
	{"lease-p50", "Lease update, median", "ms", 2, 0},
	{"lease-process", "Bytes to disk per update", "KiB", 1.25, 0},
}

// absoluteAim gives the aim of a figure that has a value for it in place of a ratio.
func (r *results) absoluteAim(key string) (aim float64, has bool) {
	switch key {
	case "lease-p50":
		return median(r.Samples[coracle]["fsync"]) + 0.2, true
	case "lease-process":
		return 4, true
	}
	return 0, false
}

var otherFigures = []figure{
	{key: "plane-memory", title: "Memory with the stock controller manager and scheduler", unit: "MiB"},
	{key: "components-memory", title: "Of that, controller manager and scheduler", unit: "MiB"},
	{key: "restart-list", title: "Restart until all pods are listed", unit: "ms"},
	{key: "create-p50", title: "Create, median", unit: "ms"},
	{key: "create-p99", title: "Create, p99", unit: "ms"},
	{key: "get-p50", title: "Get, median", unit: "ms"},
	{key: "get-p99", title: "Get, p99", unit: "ms"},
	{key: "list-p50", title: "Full list, median", unit: "ms"},
	{key: "event-p50", title: "Update until all watchers have it, median", unit: "ms"},
	{key: "lease-p99", title: "Lease update, p99", unit: "ms"},
	{key: "lease-device", title: "Bytes at the device per update", unit: "KiB"},
	{key: "fsync", title: "One fsync", unit: "ms"},
	{key: "pod-size", title: "A pod as served", unit: "KiB"},
}

var growthFigures = []figure{
	{key: "create-cpu", title: "Create", unit: "µs"},
	{key: "get-cpu", title: "Get", unit: "µs"},
	{key: "page-cpu", title: "Page", unit: "ms"},
	{key: "event-cpu", title: "Event, watchers of all pods", unit: "µs"},
	{key: "node-event-cpu", title: "Update and its event, a watcher per node", unit: "µs"},
	{key: "node-list-cpu", title: "List of one node", unit: "ms"},
	{key: "node-watch-cpu", title: "Watch of one node, with its state", unit: "ms"},
	{key: "namespace-list-cpu", title: "List of one namespace", unit: "ms"},
	{key: "namespace-watch-cpu", title: "Watch of one namespace, with its state", unit: "ms"},
}

// ceiling is a value that no sample may pass.
type ceiling struct {
	column, key, title, unit string
	most                     float64
}

func (r *results) ceilings() []ceiling {
	budget := float64(r.GrowthSizes.CacheMiB)
	return []ceiling{
		{embedded, "start", "Embedded start, against 1/40 of the reference's", "ms", median(r.Samples[reference]["start"]) / 40},
		{coracle, "binary", "The binary", "MiB", 40},
		{coracle, "quiet-cpu", "CPU without clients", "% of a core", 0.1},
		{coracle, "quiet-written", "Written without clients", "KiB", 0},
		{coracle, in(asJSON, "lease-device"), "Bytes at the device per lease update, JSON", "KiB", leaseDeviceKiB},
		{coracle, in(asProtobuf, "lease-device"), "Bytes at the device per lease update, protobuf", "KiB", leaseDeviceKiB},
		{custom, "peak", fmt.Sprintf("Peak memory for a custom object of %g MB", float64(r.CustomKB)/1000), "MiB", customLimitMiB},
		{grown, "cache-memory", "Grown: the cache, by its own count", "MiB", budget},
		{grown, "added-memory", "Grown: memory above idle", "MiB", budget + rocksDBMiB},
		// While the cache loads a collection it may hold half a budget more.
		{grown, "added-peak", "Grown: peak memory above idle", "MiB", 1.5*budget + rocksDBMiB},
		{grown, "lists-memory", fmt.Sprintf("Grown: memory added by %d lists at once", listsAtOnce), "MiB", listsLimitMiB},
		{grown, "outgrown-cache", "Outgrown: the cache, by its own count", "MiB", budget},
		{grown, "outgrown-memory", "Outgrown: memory above idle", "MiB", budget + rocksDBMiB},
	}
}
