package main

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// The floor's server is the running program, which is here the test's.
func TestMain(m *testing.M) {
	echoIfOrdered()
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, arguments ...string) (code int, printed string) {
	var text strings.Builder
	code = execute(t.Context(), arguments, &text, &text)
	return code, text.String()
}

func TestBadInputIsAFailedMeasurement(t *testing.T) {
	for arguments, complaint := range map[string]string{
		"":                                "nothing to do",
		"-coracle false -pods 150":        "a multiple of 100",
		"-coracle false -gets 0":          "-gets must be from 1",
		"-coracle false -phases fly":      `"fly" is none of`,
		"-coracle false -servers kine":    "the peers need -reference",
		"-coracle false -idle soon":       "from 0 to 86400 seconds",
		"-coracle false -publish main.go": "lacks the lines",
		"-coracle false -json .":          "not a regular file",
		"-coracle false -nodes 2":         "-nodes are too few",
		"-kubeconfig admin":               "go together",
		"-coracle false -phases create":   "ended with exit status 1",
	} {
		if code, printed := run(t, strings.Fields(arguments)...); code != 2 || !strings.Contains(printed, complaint) {
			t.Errorf("%q: exit code %d after %s", arguments, code, printed)
		}
	}
}

func TestTheFlagsOfCoracleBenchAreAccepted(t *testing.T) {
	o, err := parseOptions(strings.Fields("--coracle a --reference=b --embedded c --rounds 5 --idle 10"), io.Discard)
	check(t, err)
	if o.binary != "a" || o.script != "b" || o.embedded != "c" || o.rounds != 5 || o.Idle != 10*time.Second {
		t.Errorf("got %+v", o)
	}
}

// earlier saves samples of coracle and the reference, as a run with the default sizes would, and makes an empty page.
func earlier(t *testing.T) (saved, page string) {
	directory := t.TempDir()
	saved, page = filepath.Join(directory, "results.json"), filepath.Join(directory, "page.md")
	o, err := parseOptions([]string{"-from", saved}, io.Discard)
	check(t, err)
	r := results{Machine: describeMachine(), Sizes: o.sizes, Samples: samples{
		coracle: {"start": {100}}, reference: {"start": {3000}}, kine: {"start": {4000}}, small: {"get-cpu/json": {1}},
	}}
	check(t, r.save(saved))
	check(t, os.WriteFile(page, []byte(mainSection.begin()+mainSection.end()), 0o644))
	return saved, page
}

func TestAFailureCostsOnlyItsOwnTask(t *testing.T) {
	for _, c := range []struct {
		arguments, published string
		columns              []string
	}{
		{"-servers kine -phases idle", "kine failed in round 2", []string{coracle, reference, small}},
		{"-servers coracle -phases idle", "", []string{kine, reference, small}},
		{"-servers coracle -phases growth", "", []string{coracle, kine, reference}},
	} {
		saved, page := earlier(t)
		code, printed := run(t, append(strings.Fields("-coracle false -reference false -rounds 2 "+c.arguments),
			"-from", saved, "-json", saved, "-publish", page)...)
		if code != 2 || !strings.Contains(printed, "ended with exit status 1") {
			t.Errorf("%s: exit code %d after %s", c.arguments, code, printed)
		}
		r, err := newResults(&options{from: saved})
		check(t, err)
		if columns := slices.Sorted(maps.Keys(r.Samples)); !slices.Equal(columns, c.columns) || len(r.Failures) == 0 {
			t.Errorf("%s: saved %+v", c.arguments, r)
		}
		text, err := os.ReadFile(page)
		check(t, err)
		if !strings.Contains(string(text), c.published) || strings.Contains(string(text), "30.0x") != (c.published != "") {
			t.Errorf("%s: the page is\n%s", c.arguments, text)
		}
	}
}

func TestSamplesAreSavedBeforeTheNextTrial(t *testing.T) {
	saved, _ := earlier(t)
	// This peer fails with the saved results as its last words.
	peer := saved + ".sh"
	check(t, os.WriteFile(peer, []byte("#!/bin/sh\ngrep Title '"+saved+"'\n"), 0o755))
	_, printed := run(t, "-reference", peer, "-servers", kine, "-phases", "idle", "-rounds", "2", "-json", saved)
	if !strings.Contains(printed, `"Title": "round 1"`) {
		t.Error(printed)
	}
}

func TestSamplesOfOtherSizesAreRefused(t *testing.T) {
	saved, _ := earlier(t)
	if code, printed := run(t, "-coracle", "false", "-pods", "100", "-from", saved); code != 2 || !strings.Contains(printed, "cannot be compared") {
		t.Errorf("exit code %d after %s", code, printed)
	}
}

// The run is too small, and the build too slow, for its verdicts to mean anything.
func TestASmallRunGetsRightAnswersAndEveryFigure(t *testing.T) {
	t.Parallel()
	binary, directory := os.Getenv("CORACLE_BIN"), t.TempDir()
	if binary == "" {
		t.Fatal("CORACLE_BIN is not set")
	}
	saved, program := filepath.Join(directory, "results.json"), filepath.Join(directory, "embedded")
	check(t, os.WriteFile(program, []byte("#!/bin/sh\necho 12.5; echo 40\n"), 0o755))
	code, printed := run(t, append(strings.Fields("-rounds 1 -pods 100 -growth 3 -definitions 2 -gets 20 -lists 1 -selections 2 "+
		"-watchers 5 -updates 2 -renewals 5 -writes 4 -applies 10 -secrets 1 -custom-size 5 -in-flight 2 -cache-budget 1 -idle 250ms -row-time 1ms -rows small"),
		"-phases", strings.Join(slices.DeleteFunc(slices.Clone(allPhases), func(phase string) bool { return phase == cluster }), ","),
		"-coracle", binary, "-embedded", program, "-dir", directory, "-json", saved)...)
	if code > 1 {
		t.Fatal(printed)
	}
	r, err := newResults(&options{from: saved})
	check(t, err)
	floors := []figure{{key: appendFloor + "-cpu"}, {key: overwriteFloor + "-cpu"}}
	for column, figures := range map[string][]figure{coracle: slices.Concat(ratioTargets, otherFigures, floors), small: growthFigures, grown: growthFigures} {
		for _, f := range figures {
			keys := []string{f.key}
			if len(r.Samples[column][f.key]) == 0 {
				keys = []string{in(asJSON, f.key), in(asProtobuf, f.key)}
			}
			// Not every file system counts bytes.
			if strings.HasPrefix(f.title, "Bytes") {
				if _, err := disk(directory).written(); err != nil {
					continue
				}
			}
			for _, key := range keys {
				if samples := r.Samples[column][key]; len(samples) != 1 || samples[0] <= 0 {
					t.Errorf("%s has %v for %s", column, samples, key)
				}
			}
		}
	}
	for _, c := range r.ceilings() {
		if len(r.Samples[c.column][c.key]) == 0 {
			t.Errorf("%s is missing", c.key)
		}
	}
	if peaks := r.Samples[custom]["peak"]; len(peaks) != 2*len(layouts) {
		t.Errorf("the custom objects' peaks are %v", peaks)
	}
	if starts := r.Samples[embedded]["start"]; !slices.Equal(starts, []float64{12.5, 40}) {
		t.Errorf("the embedded starts are %v", starts)
	}
}
