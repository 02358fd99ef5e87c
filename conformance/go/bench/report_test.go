package main

import (
	"encoding/xml"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type samples = map[string]map[string][]float64

func TestStatistics(t *testing.T) {
	for _, c := range []struct {
		samples             []float64
		median, p75, spread float64
	}{
		{[]float64{4}, 4, 4, 0},
		{[]float64{6, 2}, 4, 5, 0.5},
		{[]float64{11, 5, 10}, 10, 10.5, 0.5},
		{[]float64{9, 40, 10, 8, 12}, 10, 12, 3},
	} {
		if got := [3]float64{median(c.samples), quantile(c.samples, 0.75), spread(c.samples)}; got != [3]float64{c.median, c.p75, c.spread} {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	if !math.IsNaN(median(nil)) {
		t.Error("no samples have a median")
	}
}

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		samples samples
		title   string
		verdict string
	}{
		"at the target":         {samples{coracle: {"start": {100}}, reference: {"start": {2000}}}, "First start", "met"},
		"just short of it":      {samples{coracle: {"start": {100.5}}, reference: {"start": {2000}}}, "First start", "MISSED: 1% over"},
		"at the aim":            {samples{coracle: {"start": {100}}, reference: {"start": {7000}}}, "First start", "met, and the aim"},
		"one slow round":        {samples{coracle: {"start": {90, 900, 90}}, reference: {"start": {2000}}}, "First start", "met"},
		"without a reference":   {samples{coracle: {"start": {900}}, kine: {"start": {2000}}}, "First start", ""},
		"in one encoding":       {samples{coracle: {"get-cpu/protobuf": {1}}, reference: {"get-cpu/protobuf": {10}}}, "CPU per get, protobuf", "MISSED: 50% over"},
		"near one fsync":        {samples{coracle: {"lease-p50/json": {1.1}, "fsync": {1}}, reference: {"lease-p50/json": {3}}}, "Lease update", "met, and the aim"},
		"further from it":       {samples{coracle: {"lease-p50/json": {1.3}, "fsync": {1}}, reference: {"lease-p50/json": {3}}}, "Lease update", "met"},
		"growth at its limit":   {samples{small: {"page-cpu/json": {2}}, grown: {"page-cpu/json": {3}}}, "Page", "met"},
		"growth beyond it":      {samples{small: {"page-cpu/json": {2}}, grown: {"page-cpu/json": {6}}}, "Page", "MISSED: 100% over"},
		"one slow embedded":     {samples{embedded: {"start": {9, 150, 9}}, reference: {"start": {4000}}}, "Embedded", "MISSED: 50% over"},
		"one costly layout":     {samples{custom: {"peak": {40, 150, 40}}}, "Peak memory for a custom", "MISSED: 50% over"},
		"nothing written":       {samples{coracle: {"quiet-written": {0, 0}}}, "Written", "met"},
		"a page written once":   {samples{coracle: {"quiet-written": {0, 4, 0}}}, "Written", "MISSED"},
		"within the budget":     {samples{grown: {"added-memory": {144}}}, "Grown: memory above", "met"},
		"outside of it":         {samples{grown: {"added-memory": {216}}}, "Grown: memory above", "MISSED: 50% over"},
		"no bytes were counted": {samples{coracle: {"lease-process/json": {0}}, reference: {"lease-process/json": {0}}}, "Bytes to disk", ""},
	} {
		r := judge(&results{Samples: c.samples, GrowthSizes: growthSizes{CacheMiB: 128}})
		var verdicts []string
		for _, table := range r.tables {
			for _, row := range table.rows {
				if strings.HasPrefix(row[0], c.title) {
					verdicts = append(verdicts, row[len(row)-1])
				}
			}
		}
		if !slices.Equal(verdicts, []string{c.verdict}) || r.isMet() == strings.HasPrefix(c.verdict, "MISSED") {
			t.Errorf("%s: got %q and %d misses, want %q", name, verdicts, r.misses, c.verdict)
		}
	}
}

func TestTheFloorStandsBesideWhatTheTargetsAllow(t *testing.T) {
	r := judge(&results{Samples: samples{
		coracle:   {"floor-append-cpu/json": {0.2}, "floor-overwrite-cpu/json": {0.1}, "lease-cpu/json": {0.5}},
		reference: {"lease-cpu/json": {2.4}},
	}})
	want := []string{"A renewal's bytes, JSON", "200 µs", "100 µs", "500 µs", "300 µs", "160 µs"}
	if rows := r.showFloors().rows; len(rows) != 1 || !slices.Equal(rows[0], want) {
		t.Errorf("got %q", rows)
	}
}

func TestSavedResultsArePublishedBetweenTheMarks(t *testing.T) {
	directory := t.TempDir()
	page, saved := filepath.Join(directory, "page.md"), filepath.Join(directory, "results.json")
	check(t, os.WriteFile(page, []byte("above\n"+mainSection.begin()+"stale\n"+mainSection.end()+"below\n"), 0o644))
	for _, c := range []struct {
		start float64
		code  int
		row   string
	}{
		{200, 1, "| First start to ready | 200 ms | 3000 ms ±10% | 15.0x | 20x | 70x | MISSED: 34% over |\n"},
		{100, 0, "| First start to ready | 100 ms | 3000 ms ±10% | 30.0x | 20x | 70x | met |\n"},
	} {
		r := results{Samples: samples{coracle: {"start": {c.start}}, reference: {"start": {2700, 3000, 3100}}}}
		check(t, r.save(saved))
		code, printed := run(t, "-from", saved, "-publish", page)
		text, err := os.ReadFile(page)
		check(t, err)
		written := string(text)
		if code != c.code || !strings.HasPrefix(written, "above\n"+mainSection.begin()) || !strings.HasSuffix(written, mainSection.end()+"below\n") ||
			strings.Contains(written, "stale") || strings.Count(written, "| First start to ready |") != 1 || !strings.Contains(written, c.row) {
			t.Errorf("exit code %d after\n%s\nand the page is\n%s", code, printed, written)
		}
		chart, err := os.ReadFile(filepath.Join(directory, "page.svg"))
		check(t, err)
		var svg struct {
			Texts []string `xml:"text"`
		}
		check(t, xml.Unmarshal(chart, &svg))
		if !slices.Contains(svg.Texts, times(3000/c.start)) {
			t.Errorf("the chart says %q", svg.Texts)
		}
	}
}

func TestThePageHasExcerptsAndEveryMissAndTheFileHasAllRows(t *testing.T) {
	s := samples{
		coracle: {"get-cpu/json": {1}, "get-cpu/protobuf": {1}}, reference: {"get-cpu/json": {20}, "get-cpu/protobuf": {10}},
		small: {"page-cpu/json": {2}}, grown: {"page-cpu/json": {6}},
		widthColumn(coracle): {}, widthColumn(reference): {},
	}
	// Each kind of request has a lower ratio than the one before.
	rows := widthRows()
	for index, row := range rows {
		s[widthColumn(coracle)][row.title], s[widthColumn(reference)][row.title] = []float64{1}, []float64{float64(200 - index)}
	}
	directory := t.TempDir()
	page := filepath.Join(directory, "page.md")
	check(t, os.WriteFile(page, []byte(mainSection.begin()+mainSection.end()), 0o644))
	check(t, judge(&results{Samples: s}).publish(page))
	text, err := os.ReadFile(page)
	check(t, err)
	figures, err := os.ReadFile(filepath.Join(directory, "page.tsv"))
	check(t, err)
	for _, want := range []string{
		"| CPU per get, JSON |", "| The geometric mean of all rows |", "(page.tsv)",
		"| Against the targets | 1 of 2 | CPU per get, protobuf: 50% over |", "| Growth | 0 of 1 | Page, JSON: 100% over |",
	} {
		if !strings.Contains(string(text), want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
	for index, row := range rows {
		if isShown := strings.Contains(string(text), "| "+row.title+" |"); isShown != (index >= len(rows)-worstRowsShown) {
			t.Errorf("%q is shown: %v", row.title, isShown)
		}
		if !strings.Contains(string(figures), "\t"+row.title+"\t1.00 ms\t") {
			t.Errorf("the file lacks %q", row.title)
		}
	}
}
