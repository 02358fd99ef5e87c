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
// Each has a file of all its figures beside the page, and the main one a chart too.
func (r *report) publish(page string) error {
	if slices.ContainsFunc(r.Failures, func(f failure) bool { return f.Server == coracle }) {
		return errors.New("nothing is published while coracle fails: run that part again, with -from for the rest")
	}
	hasCluster := len(r.Samples[clusterColumn(coracle)]) > 0 && len(r.Samples[clusterColumn(reference)]) > 0
	if len(r.ratios) == 0 && !hasCluster {
		return errors.New("there is nothing to publish without both coracle and the reference")
	}
	stem := strings.TrimSuffix(page, filepath.Ext(page))
	if hasCluster {
		figures := stem + "-cluster.tsv"
		if err := writeFigures(figures, r.clusterTables); err != nil {
			return err
		}
		if err := clusterSection.write(page, r.clusterMarkdown(filepath.Base(figures))); err != nil || len(r.ratios) == 0 {
			return err
		}
	}
	chart, figures := stem+".svg", stem+".tsv"
	if err := errors.Join(os.WriteFile(chart, []byte(drawChart(r.ratios)), 0o644), writeFigures(figures, r.tables)); err != nil {
		return err
	}
	return mainSection.write(page, r.markdown(filepath.Base(chart), filepath.Base(figures)))
}

func (r *report) markdown(chart, figures string) string {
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
	writeTables(&text, r.tables, figures)
	return text.String()
}

func (r *report) writeFailures(text *strings.Builder, of section) {
	for _, f := range r.Failures {
		if (f.phase() == cluster) == (of == clusterSection) {
			fmt.Fprintf(text, "%s failed in %s, which counts only up to there.\n", f.Server, f.Title)
		}
	}
}

// writeTables shows each table's excerpt, and then every missed target of all the tables.
func writeTables(text *strings.Builder, tables []table, figures string) {
	for _, t := range tables {
		if len(t.excerpt) > 0 {
			fmt.Fprintf(text, "### %s\n\n", t.title)
			writeTable(text, table{header: t.header, rows: t.excerpt}.filled(), "---:")
		}
	}
	fmt.Fprintf(text, "[%s](%[1]s) has every figure. These are the verdicts on all of them:\n\n", figures)
	verdicts := [][]string{{"Table", "Targets met", "Missed"}}
	for _, t := range tables {
		if met, missed := t.verdicts(); met+len(missed) > 0 {
			verdicts = append(verdicts, []string{t.title, fmt.Sprint(met, " of ", met+len(missed)), strings.Join(missed, "; ")})
		}
	}
	writeTable(text, verdicts, "---")
}

// verdicts counts the targets that are met, and names each of the others with the size of its miss.
func (t table) verdicts() (met int, missed []string) {
	for _, row := range t.rows {
		verdict := row[len(row)-1]
		if size, isMissed := strings.CutPrefix(verdict, missedVerdict); isMissed {
			missed = append(missed, row[0]+size)
		} else if strings.HasPrefix(verdict, metVerdict) {
			met++
		}
	}
	return met, missed
}

// writeTable takes the header as the first line, and the alignment of every column but the first.
func writeTable(text *strings.Builder, lines [][]string, alignment string) {
	for index, line := range lines {
		fmt.Fprintf(text, "| %s |\n", strings.Join(line, " | "))
		if index == 0 {
			fmt.Fprintf(text, "| --- |%s\n", strings.Repeat(" "+alignment+" |", len(line)-1))
		}
	}
	text.WriteString("\n")
}

// writeFigures puts the tables one below the other, each line after its table's title. Viewers want lines of one length.
func writeFigures(path string, tables []table) error {
	var lines [][]string
	longest := 0
	for _, t := range tables {
		for _, line := range t.filled() {
			lines, longest = append(lines, append([]string{t.title}, line...)), max(longest, 1+len(line))
		}
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(strings.Join(line, "\t") + strings.Repeat("\t", longest-len(line)) + "\n")
	}
	return os.WriteFile(path, []byte(text.String()), 0o644)
}
