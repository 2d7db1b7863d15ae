package pressure

import (
	"errors"
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/size"
)

// overheadMiB is what a process that only sorts may hold beyond its budget.
const overheadMiB = 16

// WriteSVG plots throughput and peak resident memory against budget, with a
// line for each number of sorters. Results come by sorters, then by budget.
func WriteSVG(w io.Writer, results []Result) error {
	results = slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Skipped != "" })
	if len(results) == 0 {
		return errors.New("nothing to plot: no budget was large enough")
	}
	speed, err := newPanel(results, "Throughput", "MiB/s", func(r Result) float64 { return r.Throughput })
	if err != nil {
		return err
	}
	speed.Y.Min, speed.Y.Max = 0, speed.Y.Max*1.1
	resident, err := newPanel(results, "Peak resident memory", "MiB", func(r Result) float64 { return float64(max(r.PeakResident, 1)) })
	if err != nil {
		return err
	}
	addPromise(resident)
	resident.Legend.Top = true

	const width, height, heading = 26 * vg.Centimeter, 11 * vg.Centimeter, vg.Centimeter
	svg := vgsvg.New(width, height)
	canvas := draw.New(svg)
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())
	canvas.FillText(speed.Title.TextStyle, vg.Point{X: width / 2, Y: height - heading/4}, describe(results[0].Cell))
	tiles := draw.Tiles{Rows: 1, Cols: 2, PadTop: heading, PadX: heading, PadLeft: heading / 3, PadRight: heading / 3, PadBottom: heading / 3}
	panels := plot.Align([][]*plot.Plot{{speed, resident}}, tiles, canvas)
	speed.Draw(panels[0][0])
	resident.Draw(panels[0][1])
	_, err = svg.WriteTo(w)
	return err
}

// newPanel plots a figure in bytes against budget, both in MiB.
func newPanel(results []Result, title, unit string, figure func(Result) float64) (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, "Budget", unit
	for _, f := range []*font.Font{
		&p.Title.TextStyle.Font, &p.Legend.TextStyle.Font,
		&p.X.Label.TextStyle.Font, &p.X.Tick.Label.Font, &p.Y.Label.TextStyle.Font, &p.Y.Tick.Label.Font,
	} {
		f.Variant = "Sans"
	}
	p.Title.Padding, p.Legend.Padding = vg.Points(6), vg.Points(3)
	p.Legend.TextStyle.Font.Size = vg.Points(10)
	p.Legend.Left, p.Legend.XOffs = true, vg.Points(6)
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 225}, color.Gray{Y: 225}
	p.Add(grid)

	var ticks plot.ConstantTicks
	for series := 0; len(results) > 0; series++ {
		sorters := results[0].Sorters
		var xys plotter.XYs
		for ; len(results) > 0 && results[0].Sorters == sorters; results = results[1:] {
			r := results[0]
			tick := plot.Tick{Value: float64(r.Budget) / mebibyte, Label: size.Format(r.Budget)}
			xys = append(xys, plotter.XY{X: tick.Value, Y: figure(r) / mebibyte})
			if !slices.Contains(ticks, tick) {
				ticks = append(ticks, tick)
			}
		}
		line, points, err := plotter.NewLinePoints(xys)
		if err != nil {
			return nil, err
		}
		line.Color, line.Width = plotutil.DarkColors[(series+2)%len(plotutil.DarkColors)], vg.Points(1.5)
		points.Color, points.Shape, points.Radius = line.Color, plotutil.Shape(series), vg.Points(3)
		p.Add(line, points)
		label := fmt.Sprintf("%d sorters", sorters)
		if sorters == 1 {
			label = "1 sorter"
		}
		p.Legend.Add(label, line, points)
	}
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, ticks
	p.X.Min, p.X.Max = p.X.Min/1.3, p.X.Max*1.3
	return p, nil
}

// addPromise draws the bound on resident memory, on a logarithmic scale.
func addPromise(p *plot.Plot) {
	bound := plotter.NewFunction(func(budget float64) float64 { return budget + overheadMiB })
	bound.Samples = int(min(8*p.X.Max/p.X.Min, 4096)) + 2 // spaced evenly, on an axis that is not
	bound.Color, bound.Dashes = color.Gray{Y: 90}, []vg.Length{vg.Points(4), vg.Points(3)}
	p.Add(bound)
	p.Legend.Add(fmt.Sprintf("budget + %d MiB", overheadMiB), bound)

	p.Y.Min = math.Exp2(math.Floor(math.Log2(max(p.Y.Min, 1))) - 1)
	p.Y.Max = max(p.Y.Max, p.X.Max+overheadMiB)
	var ticks plot.ConstantTicks
	for y := p.Y.Min; y <= p.Y.Max; y *= 2 {
		ticks = append(ticks, plot.Tick{Value: y, Label: fmt.Sprint(y)})
	}
	p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, ticks
}
