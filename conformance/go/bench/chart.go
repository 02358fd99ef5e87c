// The chart: a bar for each ratio on a logarithmic scale, with marks at its target and its aim.

package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

const (
	chartWidth, plotLeft, plotRight = 860.0, 270.0, 780.0
	plotTop, rowHeight              = 76.0, 24.0
	metColour, missedColour         = "#7fb2dc", "#f0a04b"
)

func drawChart(ratios []ratio) string {
	// The scale runs between powers of two and ten, so that a ratio below 1 has room to point left.
	least, most := 1.0, 100.0
	for _, r := range ratios {
		for r.value < least && least > 0.1 {
			least /= 2
		}
		for r.value > most && most < 1000 {
			most *= 10
		}
	}
	x := func(value float64) float64 {
		return plotLeft + (plotRight-plotLeft)*math.Log(min(max(value, least), most)/least)/math.Log(most/least)
	}
	bottom := plotTop + rowHeight*float64(len(ratios))
	var svg canvas
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g" font-family="sans-serif" font-size="13">`+"\n", chartWidth, bottom+32)
	svg.box(0, 0, chartWidth, bottom+32, "white")
	svg.text(chartWidth/2, 22, "middle", "How many times less coracle needs than kube-apiserver with etcd")
	svg.legend(50)
	for _, tick := range []float64{0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000} {
		if tick >= least && tick <= most {
			svg.box(x(tick)-0.5, plotTop, 1, bottom-plotTop, "#ddd")
			svg.text(x(tick), bottom+14, "middle", fmt.Sprintf("%gx", tick))
		}
	}
	for index, r := range ratios {
		y, colour := plotTop+rowHeight*(float64(index)+0.5), metColour
		if !r.isMet() {
			colour = missedColour
		}
		svg.text(plotLeft-10, y, "end", r.title)
		svg.box(min(x(1), x(r.value)), y-7, math.Abs(x(r.value)-x(1)), 14, colour)
		svg.must(x(r.must), y)
		if !math.IsNaN(r.aim) {
			svg.aim(x(r.aim), y)
		}
		svg.text(chartWidth-16, y, "end", times(r.value))
	}
	return svg.String() + "</svg>\n"
}

type canvas struct{ strings.Builder }

func (c *canvas) legend(y float64) {
	c.box(plotLeft, y-7, 24, 14, metColour)
	c.text(plotLeft+30, y, "start", "met")
	c.box(plotLeft+90, y-7, 24, 14, missedColour)
	c.text(plotLeft+120, y, "start", "missed")
	c.must(plotLeft+210, y)
	c.text(plotLeft+220, y, "start", "target")
	c.aim(plotLeft+290, y)
	c.text(plotLeft+302, y, "start", "aim")
}

func (c *canvas) box(x, y, width, height float64, colour string) {
	fmt.Fprintf(c, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`+"\n", x, y, width, height, colour)
}

func (c *canvas) must(x, y float64) { c.box(x-1.5, y-10, 3, 20, "#222") }

func (c *canvas) aim(x, y float64) {
	fmt.Fprintf(c, `<circle cx="%.1f" cy="%.1f" r="4" fill="white" stroke="#222" stroke-width="1.5"/>`+"\n", x, y)
}

// text is centred on y.
func (c *canvas) text(x, y float64, anchor, text string) {
	fmt.Fprintf(c, `<text x="%.1f" y="%.1f" text-anchor="%s" fill="#222">%s</text>`+"\n", x, y+4.5, anchor, html.EscapeString(text))
}
