// Verdicts, and the tables that show them.

package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

type report struct {
	*results
	// Those of the phase cluster are published apart from the others.
	tables, clusterTables []table
	// What the chart shows.
	ratios []ratio
	misses int
}

type table struct {
	title  string
	header []string
	rows   [][]string
	// The rows that the manual's page shows. All of them are in the file beside it.
	excerpt [][]string
}

// ratio says how many times smaller than the reference's a figure of coracle is.
type ratio struct {
	figure
	value float64
}

func (r ratio) isMet() bool { return r.value >= r.must }

// judge leaves out what was not measured, and gives no verdict where the other side of a comparison is missing.
func judge(results *results) *report {
	r := &report{results: results}
	r.tables = withRows(r.judgeRatios(), r.showFloors(), r.showListFloors(), r.judgeWidth(), r.showOthers(), r.judgeGrowth(),
		r.judgeCeilings("Limits", r.ceilings()))
	r.clusterTables = withRows(r.judgeCluster(), r.judgeClusterGrowth(), r.judgeCeilings("coracle while no lease is renewed", silenceCeilings))
	return r
}

func withRows(tables ...table) []table {
	return slices.DeleteFunc(tables, func(t table) bool { return len(t.rows) == 0 })
}

func (r *report) isMet() bool { return r.misses == 0 }

// How a verdict begins.
const metVerdict, missedVerdict = "met", "MISSED"

// verdict takes how many times too large a figure is, which is NaN if that is unknown.
func (r *report) verdict(isMet bool, excess float64) string {
	switch {
	case isMet:
		return metVerdict
	case math.IsNaN(excess):
		return ""
	}
	r.misses++
	if math.IsInf(excess, 0) {
		return missedVerdict
	}
	return fmt.Sprintf("%s: %.0f%% over", missedVerdict, math.Ceil((excess-1)*100))
}

// measured gives the figure, or one for each encoding, as far as one of the columns has it.
func (r *report) measured(f figure, columns ...string) (figures []figure) {
	for _, variant := range [][2]string{{f.key, ""}, {in(asJSON, f.key), ", JSON"}, {in(asProtobuf, f.key), ", protobuf"}} {
		if slices.ContainsFunc(columns, func(column string) bool { return len(r.Samples[column][variant[0]]) > 0 }) {
			figures = append(figures, figure{variant[0], f.title + variant[1], f.unit, f.must, f.aim})
		}
	}
	return figures
}

func (r *report) quotient(key, above, below string) float64 {
	return median(r.Samples[above][key]) / median(r.Samples[below][key])
}

var comparisonHeader = []string{"Figure", "coracle", "Reference", "kine", "Reference / coracle", "kine / coracle"}

func (r *report) compare(f figure) []string {
	row := []string{f.title}
	for _, server := range allServers {
		row = append(row, summarise(r.Samples[server][f.key], f.unit))
	}
	return append(row, times(r.quotient(f.key, reference, coracle)), times(r.quotient(f.key, kine, coracle)))
}

func (r *report) judgeRatios() table {
	t := table{title: "Against the targets", header: slices.Concat(comparisonHeader, []string{"Target", "Aim", "Verdict"})}
	for _, target := range ratioTargets {
		for variant, f := range r.measured(target, allServers...) {
			if f.key == in(asProtobuf, listTarget.key) {
				f.must = protobufListMust
			}
			aim := fmt.Sprintf("%gx", f.aim)
			if value, has := r.absoluteAim(target.key); has {
				f.aim, aim = median(r.Samples[reference][f.key])/value, amount(value, f.unit)
			}
			found := ratio{f, r.quotient(f.key, reference, coracle)}
			verdict := r.verdict(found.isMet(), f.must/found.value)
			if found.isMet() && found.value >= f.aim {
				verdict += ", and the aim"
			}
			if !math.IsNaN(found.value) {
				r.ratios = append(r.ratios, found)
			}
			row := append(r.compare(f), fmt.Sprintf("%gx", f.must), aim, verdict)
			t.rows = append(t.rows, row)
			if variant == 0 {
				t.excerpt = append(t.excerpt, row)
			}
		}
	}
	return t
}

// showFloors sets what no server can avoid beside what the targets leave for a lease update.
func (r *report) showFloors() table {
	t := table{title: "The floor of a lease update", header: []string{
		"CPU per request", "Floor, appending", "Floor, overwriting", "coracle", "The target allows", "The aim allows",
	}}
	for _, f := range r.measured(figure{key: appendFloor + "-cpu", title: "A renewal's bytes"}, coracle) {
		suffix := strings.TrimPrefix(f.key, appendFloor)
		own := func(name string) string { return summarise(r.Samples[coracle][name+suffix], "µs") }
		peer := median(r.Samples[reference]["lease"+suffix])
		t.rows = append(t.rows, []string{
			f.title, own(appendFloor), own(overwriteFloor), own("lease"), amount(peer/leaseTarget.must, "µs"), amount(peer/leaseTarget.aim, "µs"),
		})
	}
	return t
}

func (r *report) showListFloors() table {
	t := table{title: "The floor of a full list", header: []string{"CPU per list", "Floor", "coracle", "coracle / floor", "Aim"}}
	for _, f := range r.measured(figure{key: listFloor + "-cpu", title: "All pods"}, coracle) {
		floor, own := r.Samples[coracle][f.key], r.Samples[coracle][strings.TrimPrefix(f.key, "floor-")]
		t.rows = append(t.rows, []string{f.title, summarise(floor, "ms"), summarise(own, "ms"), times(median(own) / median(floor)), "1.2x"})
	}
	return t
}

func (r *report) showOthers() table {
	t := table{title: "Latency, and other figures", header: comparisonHeader}
	for _, other := range otherFigures {
		for _, f := range r.measured(other, allServers...) {
			t.rows = append(t.rows, r.compare(f))
		}
	}
	return t
}

func (r *report) judgeGrowth() table {
	t := table{title: "Growth", header: []string{
		"CPU per", fmt.Sprint(r.Sizes.Pods, " pods"), fmt.Sprint(r.Sizes.Pods*r.GrowthSizes.Growth, " pods"), "Ratio", "Limit", "Verdict",
	}}
	t.rows = r.compareGrowth(growthFigures, small, grown)
	return t
}

func (r *report) compareGrowth(figures []figure, before, after string) (rows [][]string) {
	for _, operation := range figures {
		for _, f := range r.measured(operation, before, after) {
			factor := r.quotient(f.key, after, before)
			rows = append(rows, []string{
				f.title, summarise(r.Samples[before][f.key], f.unit), summarise(r.Samples[after][f.key], f.unit),
				times(factor), fmt.Sprintf("%gx", growthLimit), r.verdict(factor <= growthLimit, factor/growthLimit),
			})
		}
	}
	return rows
}

func (r *report) judgeCeilings(title string, ceilings []ceiling) table {
	t := table{title: title, header: []string{"Figure", "Median", "Worst", "Limit", "Verdict"}}
	for _, c := range ceilings {
		if samples := r.Samples[c.column][c.key]; len(samples) > 0 {
			worst := slices.Max(samples)
			t.rows = append(t.rows, []string{
				c.title, amount(median(samples), c.unit), amount(worst, c.unit), amount(c.most, c.unit),
				r.verdict(worst <= c.most, worst/c.most),
			})
		}
	}
	return t
}

func (r *report) print(output io.Writer) {
	for _, t := range slices.Concat(r.tables, r.clusterTables) {
		fmt.Fprintf(output, "\n%s\n", t.title)
		aligned := tabwriter.NewWriter(output, 0, 0, 2, ' ', 0)
		for _, row := range t.filled() {
			fmt.Fprintln(aligned, strings.Join(row, "\t"))
		}
		aligned.Flush()
	}
}

// filled gives the header and the rows, without the columns that are empty.
func (t table) filled() [][]string {
	lines := make([][]string, 1+len(t.rows))
	for column, name := range t.header {
		if slices.ContainsFunc(t.rows, func(row []string) bool { return row[column] != "" }) {
			lines[0] = append(lines[0], name)
			for index, row := range t.rows {
				lines[index+1] = append(lines[index+1], row[column])
			}
		}
	}
	return lines
}

func summarise(samples []float64, unit string) string {
	text := amount(median(samples), unit)
	if len(samples) > 1 && median(samples) > 0 {
		text += fmt.Sprintf(" ±%.0f%%", 100*spread(samples))
	}
	return text
}

func amount(value float64, unit string) string {
	if math.IsNaN(value) {
		return ""
	}
	if unit == "µs" {
		value *= 1000
	}
	return digits(value) + " " + unit
}

func times(factor float64) string {
	if math.IsNaN(factor) {
		return ""
	}
	return digits(factor) + "x"
}

// digits keeps three significant ones, and all before the point.
func digits(value float64) string {
	decimals := 0
	if value > 0 && value < 100 {
		decimals = 2 - int(math.Floor(math.Log10(value)))
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
