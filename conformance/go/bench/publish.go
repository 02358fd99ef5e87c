// Writing the tables into a page of the manual.

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	beginMark = "<!-- begin: written by `make bench` -->\n"
	endMark   = "<!-- end: written by `make bench` -->\n"
)

// readPage gives the text on either side of the results.
func readPage(page string) (before, after string, err error) {
	text, err := os.ReadFile(page)
	if err != nil {
		return "", "", err
	}
	before, rest, _ := strings.Cut(string(text), beginMark)
	_, after, found := strings.Cut(rest, endMark)
	if !found {
		return "", "", fmt.Errorf("%s lacks the lines %q and %q", page, beginMark, endMark)
	}
	return before, after, nil
}

// publish replaces what is between the marks, and writes the chart beside the page.
func (r *report) publish(page string) error {
	before, after, err := readPage(page)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(r.Failures, func(f failure) bool { return f.Server == coracle }) {
		return errors.New("nothing is published while coracle fails: run that part again, with -from for the rest")
	}
	if len(r.ratios) == 0 {
		return errors.New("there is nothing to publish without both coracle and the reference")
	}
	chart := strings.TrimSuffix(page, filepath.Ext(page)) + ".svg"
	if err := os.WriteFile(chart, []byte(drawChart(r.ratios)), 0o644); err != nil {
		return err
	}
	return os.WriteFile(page, []byte(before+beginMark+r.markdown(filepath.Base(chart))+endMark+after), 0o644)
}

func (r *report) markdown(chart string) string {
	var text strings.Builder
	var rounds []string
	for _, server := range allServers {
		if count := len(r.Samples[server]["start"]); count > 0 {
			rounds = append(rounds, fmt.Sprint(server, " ", count))
		}
	}
	fmt.Fprintf(&text, "\nMeasured on %s, with %d pods. Rounds: %s.\n", r.Machine, r.Sizes.Pods, strings.Join(rounds, ", "))
	text.WriteString("Each figure is the median, ± the distance of the farthest round.\n")
	for _, f := range r.Failures {
		fmt.Fprintf(&text, "%s failed in %s, which counts only up to there.\n", f.Server, f.Title)
	}
	text.WriteString("\n")
	fmt.Fprintf(&text, "![The reference's figures divided by coracle's, against the targets](%s)\n\n", chart)
	for _, t := range r.tables {
		fmt.Fprintf(&text, "### %s\n\n", t.title)
		for index, line := range t.filled() {
			fmt.Fprintf(&text, "| %s |\n", strings.Join(line, " | "))
			if index == 0 {
				fmt.Fprintf(&text, "| --- |%s\n", strings.Repeat(" ---: |", len(line)-1))
			}
		}
		text.WriteString("\n")
	}
	return text.String()
}
