package pressure

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	chart "github.com/go-analyze/charts/chartdraw"
	"github.com/go-analyze/charts/chartdraw/drawing"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/size"
)

// overheadMiB is what a process that only sorts may hold beyond its budget.
const overheadMiB = 16

// The plot is a heading over rows of two panels, in pixels.
const (
	headingHeight = 30
	panelWidth    = 540
	panelHeight   = 400
)

// margin is the room at each end of the budget's axis. Logarithmic axes are
// linear ones whose values are logarithms to base 2.
const margin = 0.5

// legendGap keeps a name clear of its line when the viewer's font is wider than
// the one that the library measures with.
const legendGap = "      "

// WriteSVG plots throughput and peak resident memory against budget, with a
// line for each number of sorters, and below them how a crowd fared. Results come by sorters, then by budget.
func WriteSVG(w io.Writer, results []Result) error {
	results = slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Skipped != "" })
	if len(results) == 0 {
		return errors.New("nothing to plot: no budget was large enough")
	}
	panels := []*chart.Chart{throughputPanel(results), residentPanel(results)}
	if results[0].Crowd != nil {
		panels = append(panels, latencyPanel(results), waitsPanel(results))
	}
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d">`, 2*panelWidth, headingHeight+len(panels)/2*panelHeight)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>`)
	fmt.Fprintf(&svg, `<text x="50%%" y="22" text-anchor="middle" font-family="sans-serif" font-size="15">%s</text>`,
		html.EscapeString(strings.Join(describe(results[0].Cell), "; ")))
	for i, panel := range panels {
		fmt.Fprintf(&svg, `<svg x="%d" y="%d" width="%d" height="%d">`, i%2*panelWidth, headingHeight+i/2*panelHeight, panelWidth, panelHeight)
		if err := panel.Render(chart.SVG, &svg); err != nil {
			return fmt.Errorf("plot %s: %w", panel.Title, err)
		}
		svg.WriteString("</svg>")
	}
	svg.WriteString("</svg>\n")
	_, err := svg.WriteTo(w)
	return err
}

func throughputPanel(results []Result) *chart.Chart {
	p := newPanel(results, "Throughput, MiB/s", figure{value: func(r Result) float64 { return r.Throughput / mebibyte }})
	_, most := p.span()
	p.YAxis.Ticks = linearTicks(1.25 * max(most, 1)) // leaves room for the legend
	return p.Chart
}

// latencyPanel has a logarithmic axis of milliseconds, in powers of ten.
func latencyPanel(results []Result) *chart.Chart {
	logMillis := func(seconds float64) float64 { return math.Log10(max(1000*seconds, 0.01)) }
	p := newPanel(results, "Latency of small queries, ms (log scale)",
		figure{name: "99th percentile", value: func(r Result) float64 { return logMillis(r.Small.P99) }},
		figure{name: "median", value: func(r Result) float64 { return logMillis(r.Small.Median) }})
	least, most := p.span()
	for y := math.Floor(least); y <= math.Floor(most)+1; y++ {
		p.YAxis.Ticks = append(p.YAxis.Ticks, chart.Tick{Value: y, Label: strconv.FormatFloat(math.Pow10(int(y)), 'f', -1, 64)})
	}
	p.moveLegendOut()
	return p.Chart
}

func waitsPanel(results []Result) *chart.Chart {
	percent := func(n int64, of *CrowdResult) float64 { return 100 * float64(n) / float64(of.Finished+of.Refusals) }
	p := newPanel(results, "Waits and refusals, % of small queries",
		figure{name: "waited", value: func(r Result) float64 { return percent(r.Small.Waits, r.Small) }},
		figure{name: "refused", value: func(r Result) float64 { return percent(int64(r.Small.Refusals), r.Small) }})
	_, most := p.span()
	p.YAxis.Ticks = linearTicks(max(most, 1))
	p.moveLegendOut()
	return p.Chart
}

// linearTicks returns round ticks from 0 to top, which is at least 1.
func linearTicks(top float64) (ticks []chart.Tick) {
	step := math.Pow(10, math.Floor(math.Log10(top)))
	if top < 4*step {
		step /= 2
	}
	for y := 0.0; y < top+step; y += step {
		ticks = append(ticks, chart.Tick{Value: y, Label: fmt.Sprint(y)})
	}
	return ticks
}

// residentPanel also draws the bound on resident memory. Both axes are logarithmic.
func residentPanel(results []Result) *chart.Chart {
	p := newPanel(results, "Peak resident memory, MiB (log scale)",
		figure{value: func(r Result) float64 { return logMiB(max(r.PeakResident, mebibyte)) }})
	least, most := p.span()
	least = min(least, math.Log2(overheadMiB))
	bound := chart.ContinuousSeries{
		Name:  fmt.Sprintf("budget + %d MiB", overheadMiB) + legendGap,
		Style: chart.Style{StrokeColor: chart.ColorBlack, StrokeDashArray: []float64{4, 3}},
	}
	budgets := p.XAxis.Ticks
	for x := budgets[0].Value; x <= budgets[len(budgets)-1].Value; x += margin / 4 {
		y := math.Log2(math.Exp2(x) + overheadMiB)
		bound.XValues, bound.YValues, most = append(bound.XValues, x), append(bound.YValues, y), max(most, y)
	}
	p.Series = append(p.Series, bound)
	for y := math.Floor(least); y < most+1; y++ {
		p.YAxis.Ticks = append(p.YAxis.Ticks, chart.Tick{Value: y, Label: fmt.Sprintf("%.0f", math.Exp2(y))})
	}
	return p.Chart
}

// A figure is something to plot for each result. It needs a name if it shares a panel.
type figure struct {
	name  string
	value func(Result) float64
}

// A panel is a chart, and the values that it plots.
type panel struct {
	*chart.Chart
	values []float64
}

func (p panel) span() (least, most float64) { return slices.Min(p.values), slices.Max(p.values) }

// moveLegendOut puts the legend beside the lines, for figures that can be high anywhere.
func (p panel) moveLegendOut() {
	const legendWidth = 170
	p.Background.Padding.Left += legendWidth
	legend := chart.Legend(p.Chart)
	p.Elements = []chart.Renderable{func(r chart.Renderer, canvas chart.Box, style chart.Style) {
		legend(r, canvas.Shift(-legendWidth-10, 0), style)
	}}
}

// newPanel plots figures against budget, the first with solid lines and any other with
// dashed ones. It leaves the figures' ticks to the caller.
func newPanel(results []Result, title string, figures ...figure) panel {
	grid := chart.Style{StrokeColor: chart.ColorLightGray, StrokeWidth: 1}
	p := &chart.Chart{
		Title: title, TitleStyle: chart.Style{FontStyle: chart.FontStyle{FontSize: 12}},
		Width: panelWidth, Height: panelHeight,
		Background:     chart.Style{Padding: chart.Box{Top: 40, Left: 20, Right: 20, Bottom: 10}},
		XAxis:          chart.XAxis{Name: "Budget (log scale)", Ticks: budgetTicks(results), GridMajorStyle: grid, GridMinorStyle: grid},
		YAxis:          chart.YAxis{GridMajorStyle: grid, GridMinorStyle: grid},
		YAxisSecondary: chart.HideYAxis(),
	}
	p.Elements = []chart.Renderable{chart.Legend(p)}
	var values []float64
	for colors := 0; len(results) > 0; colors++ {
		same := 1
		for same < len(results) && results[same].Sorters == results[0].Sorters {
			same++
		}
		for i, f := range figures {
			line := f.line(results[:same], chart.GetDefaultColor(colors))
			if i > 0 {
				line.Style.StrokeDashArray = []float64{4, 3}
			}
			p.Series, values = append(p.Series, line), append(values, line.YValues...)
		}
		results = results[same:]
	}
	return panel{p, values}
}

// line plots the figure for results with one number of sorters.
func (f figure) line(results []Result, color drawing.Color) chart.ContinuousSeries {
	name := fmt.Sprintf("%d sorters", results[0].Sorters)
	if results[0].Sorters == 1 {
		name = "1 sorter"
	}
	if f.name != "" {
		name = f.name + ", " + name
	}
	line := chart.ContinuousSeries{
		Name:  name + legendGap,
		Style: chart.Style{StrokeColor: color, StrokeWidth: 2, DotColor: color, DotWidth: 3},
	}
	for _, r := range results {
		line.XValues, line.YValues = append(line.XValues, logMiB(r.Budget)), append(line.YValues, f.value(r))
	}
	return line
}

// budgetTicks returns a tick for each budget, between two blank ones that set the
// axis's range.
func budgetTicks(results []Result) []chart.Tick {
	var budgets []int64
	for _, r := range results {
		budgets = append(budgets, r.Budget)
	}
	slices.Sort(budgets)
	budgets = slices.Compact(budgets)
	ticks := []chart.Tick{{Value: logMiB(budgets[0]) - margin}}
	for _, budget := range budgets {
		ticks = append(ticks, chart.Tick{Value: logMiB(budget), Label: size.Format(budget)})
	}
	return append(ticks, chart.Tick{Value: ticks[len(ticks)-1].Value + margin})
}

func logMiB(n int64) float64 { return math.Log2(float64(n) / mebibyte) }
