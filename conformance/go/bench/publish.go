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

// section is a part of the page that the benchmark writes, by the command that its marks name.
type section string

const (
	mainSection    section = "`make bench`"
	clusterSection section = "the phase `cluster` of `make bench`"
)

func (s section) begin() string { return "<!-- begin: written by " + string(s) + " -->\n" }

func (s section) end() string { return "<!-- end: written by " + string(s) + " -->\n" }

// read gives the text on either side of the section.
func (s section) read(page string) (before, after string, err error) {
	text, err := os.ReadFile(page)
	if err != nil {
		return "", "", err
	}
	before, rest, _ := strings.Cut(string(text), s.begin())
	_, after, found := strings.Cut(rest, s.end())
	if !found {
		return "", "", fmt.Errorf("%s lacks the lines %q and %q", page, s.begin(), s.end())
	}
	return before, after, nil
}

func (s section) write(page, text string) error {
	before, after, err := s.read(page)
	if err != nil {
		return err
	}
	return os.WriteFile(page, []byte(before+s.begin()+text+s.end()+after), 0o644)
}

// checkPage wants the sections that the run will write.
func checkPage(o *options) error {
	_, _, err := mainSection.read(o.publish)
	if err == nil && o.has(cluster) && len(o.servers) > 0 {
		_, _, err = clusterSection.read(o.publish)
	}
	return err
}

// publish replaces each section for which both coracle and the reference were measured, and leaves the other as it is.
// The main one has its chart beside the page.
func (r *report) publish(page string) error {
	if slices.ContainsFunc(r.Failures, func(f failure) bool { return f.Server == coracle }) {
		return errors.New("nothing is published while coracle fails: run that part again, with -from for the rest")
	}
	hasCluster := len(r.Samples[clusterColumn(coracle)]) > 0 && len(r.Samples[clusterColumn(reference)]) > 0
	if len(r.ratios) == 0 && !hasCluster {
		return errors.New("there is nothing to publish without both coracle and the reference")
	}
	if hasCluster {
		if err := clusterSection.write(page, r.clusterMarkdown()); err != nil || len(r.ratios) == 0 {
			return err
		}
	}
	chart := strings.TrimSuffix(page, filepath.Ext(page)) + ".svg"
	if err := os.WriteFile(chart, []byte(drawChart(r.ratios)), 0o644); err != nil {
		return err
	}
	return mainSection.write(page, r.markdown(filepath.Base(chart)))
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
	r.writeFailures(&text, mainSection)
	text.WriteString("\n")
	fmt.Fprintf(&text, "![The reference's figures divided by coracle's, against the targets](%s)\n\n", chart)
	writeTables(&text, r.tables)
	return text.String()
}

func (r *report) writeFailures(text *strings.Builder, of section) {
	for _, f := range r.Failures {
		if (f.phase() == cluster) == (of == clusterSection) {
			fmt.Fprintf(text, "%s failed in %s, which counts only up to there.\n", f.Server, f.Title)
		}
	}
}

func writeTables(text *strings.Builder, tables []table) {
	for _, t := range tables {
		fmt.Fprintf(text, "### %s\n\n", t.title)
		for index, line := range t.filled() {
			fmt.Fprintf(text, "| %s |\n", strings.Join(line, " | "))
			if index == 0 {
				fmt.Fprintf(text, "| --- |%s\n", strings.Repeat(" ---: |", len(line)-1))
			}
		}
		text.WriteString("\n")
	}
}
