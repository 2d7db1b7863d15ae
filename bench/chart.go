package main

import (
	"errors"
	"image/color"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A bar is tungsort's speed against one peer in one case.
type bar struct {
	heading    string // empty after a suite's first bar
	work, peer string // work is empty after a case's first bar
	ratio      float64
}

// bars returns, from the top down, a bar for every peer in every case of a suite.
func (r report) bars(suite string) []bar {
	var bars []bar
	for _, c := range r.Cases {
		heading, work := "In memory, or spilled to the page cache", c.Title
		if suite == diskSuite {
			heading = "Larger than memory: " + shortage(c.Job.Available)
			work = humanize.Bytes(uint64(c.BytesAdded)) + ": " + work
		}
		for _, peer := range c.Results {
			if c.Suite != suite || peer.Ratio == 0 || !isPeer(peer.Name) {
				continue
			}
			if bars != nil {
				heading = ""
			}
			bars = append(bars, bar{heading, work, peer.Title, peer.Ratio})
			work = ""
		}
	}
	return bars
}

// drawChart draws the ratios of the disk suite, and then the headline's, to an SVG file.
func (r report) drawChart(to string) error {
	bars := append(r.bars(diskSuite), r.bars("headline")...)
	if bars == nil {
		return errors.New("the results have no disk or headline case with times for both tungsort and a peer")
	}

	p := plot.New()
	p.Title.Text, p.Title.Padding = "How many times faster tungsort is", 8
	p.X.Label.Text, p.X.Label.Padding = "The peer's time over tungsort's; the dashed line is equal speed.\n"+r.Machine, 6
	p.Title.TextStyle.Font, p.X.Label.TextStyle.Font = sans(14), sans(8)
	p.X.Tick.Label.Font, p.Y.Tick.Label.Font = sans(9), sans(10)
	p.Y.Width, p.Y.Tick.Length, p.Y.Padding = 0, 0, 22 // room for labels in a wider font

	var works plot.ConstantTicks
	var notes plotter.XYLabels
	var styles []text.Style
	note := func(x, y float64, label string, size font.Length) {
		notes.XYs, notes.Labels = append(notes.XYs, plotter.XY{X: x, Y: y}), append(notes.Labels, label)
		styles = append(styles, text.Style{Color: color.Black, Font: sans(size), YAlign: text.YCenter, Handler: plot.DefaultTextHandler})
	}
	y, longest := 0.0, 1.0
	for _, b := range bars {
		if b.heading != "" {
			y -= 2
			note(1, y, b.heading, 12)
		}
		y--
		if b.work != "" {
			y -= 0.5
			works = append(works, plot.Tick{Value: y, Label: b.work})
		}
		shape, err := plotter.NewBarChart(plotter.Values{b.ratio}, 12)
		if err != nil {
			return err
		}
		shape.Horizontal, shape.XMin, shape.LineStyle.Width = true, y, 0
		shape.Color = color.RGBA{R: 0x2f, G: 0x7e, B: 0xb8, A: 0xff}
		if b.ratio < 1 {
			shape.Color = color.RGBA{R: 0xd9, G: 0x7b, B: 0x29, A: 0xff}
		}
		p.Add(shape)
		note(max(b.ratio, 1), y, against(b.ratio, b.peer), 9)
		longest = max(longest, b.ratio)
	}

	labels, err := plotter.NewLabels(notes)
	if err != nil {
		return err
	}
	labels.Offset.X, labels.TextStyle = 4, styles
	equal, err := plotter.NewLine(plotter.XYs{{X: 1, Y: y - 1}, {X: 1, Y: -0.5}})
	if err != nil {
		return err
	}
	equal.Dashes, equal.Width = []vg.Length{3, 3}, 0.75
	p.Add(labels, equal)
	p.X.Min, p.X.Max, p.Y.Tick.Marker = 0, 1.45*longest, works
	return saveSVG(p, 640, vg.Length(110-15*y), to)
}

// saveSVG writes the plot with a margin, and names fonts for viewers that lack gonum's.
func saveSVG(p *plot.Plot, width, height vg.Length, path string) error {
	const margin = 10
	canvas := vgsvg.New(width, height)
	whole := draw.New(canvas)
	whole.SetColor(color.White)
	whole.Fill(whole.Path())
	p.Draw(draw.Crop(whole, margin, -margin, margin, -margin))
	var svg strings.Builder
	if _, err := canvas.WriteTo(&svg); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.ReplaceAll(svg.String(), "Liberation Sans", "Liberation Sans,Arial,Helvetica,sans-serif")), 0o666)
}

func sans(size font.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}
