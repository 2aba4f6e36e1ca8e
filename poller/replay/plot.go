package replay

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"math"
	"slices"
	"strings"
)

// The plot's size and its frame, in pixels.
const (
	plotWidth   = 760
	plotHeight  = 500
	frameLeft   = 64
	frameRight  = plotWidth - 24
	frameTop    = 48
	frameBottom = plotHeight - 56
)

const plotStyle = `text{font:13px system-ui,sans-serif;fill:#24292f}
.title{font-size:15px;font-weight:600}.grid{stroke:#e6e8eb}.note{fill:#6e7781}
.fixed{stroke:#8c959f;stroke-dasharray:5 4}.curve{fill:none;stroke:#0969da;stroke-width:2}
.rule{fill:#57606a}.auto{fill:#0969da;font-weight:600}`

// WritePlot draws delay against polls as SVG: a named dot for each result, a
// line through the curve, and a dashed line for polling at any fixed interval.
func WritePlot(w io.Writer, results, curve []Result) error {
	results = plottable(results)
	curve = plottable(curve)
	p := newPlot(slices.Concat(results, curve))
	p.printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" role="img">`, plotWidth, plotHeight)
	p.printf(`<title>Delay against polls</title><style>%s</style><rect width="100%%" height="100%%" fill="#fff"/>`, plotStyle)
	p.printf(`<text class="title" x="%d" y="28">Lower left is better</text>`, frameLeft)
	p.drawAxes()
	p.drawFixedPolling()
	p.drawCurve(curve)
	p.drawDots(results)
	p.printf(`</svg>`)
	_, err := io.WriteString(w, p.svg.String())
	return err
}

// plottable leaves out what has no place on a logarithmic scale.
func plottable(results []Result) []Result {
	return slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Delay <= 0 })
}

type plot struct {
	svg          strings.Builder
	polls, delay axis
}

func newPlot(results []Result) *plot {
	// Hourly polling is always in view, as the mark to compare with.
	polls := []float64{24}
	delays := []float64{30}
	for _, r := range results {
		polls = append(polls, r.Polls)
		delays = append(delays, r.Delay)
	}
	return &plot{
		polls: axis{slices.Min(polls) / 1.3, slices.Max(polls) * 1.6, frameLeft, frameRight},
		delay: axis{slices.Min(delays) / 1.3, slices.Max(delays) * 1.3, frameBottom, frameTop},
	}
}

func (p *plot) printf(format string, args ...any) { fmt.Fprintf(&p.svg, format+"\n", args...) }

func (p *plot) place(r Result) (x, y float64) { return p.polls.pixel(r.Polls), p.delay.pixel(r.Delay) }

func (p *plot) drawAxes() {
	for _, tick := range p.polls.ticks() {
		p.printf(`<path class="grid" d="M%.1f %dV%d"/><text x="%.1[1]f" y="%[4]d" text-anchor="middle">%.6g</text>`,
			p.polls.pixel(tick), frameTop, frameBottom, frameBottom+18, tick)
	}
	for _, tick := range p.delay.ticks() {
		p.printf(`<path class="grid" d="M%[2]d %.1[1]fH%[3]d"/><text x="%d" y="%.1[1]f" dy="4" text-anchor="end">%.6[5]g</text>`,
			p.delay.pixel(tick), frameLeft, frameRight, frameLeft-8, tick)
	}
	p.printf(`<text x="%d" y="%d" text-anchor="middle">polls per feed and day</text>`, (frameLeft+frameRight)/2, plotHeight-14)
	p.printf(`<text transform="translate(18 %d) rotate(-90)" text-anchor="middle">mean delay, minutes</text>`, (frameTop+frameBottom)/2)
}

// drawFixedPolling draws the line on which the gain is 1.
func (p *plot) drawFixedPolling() {
	from := max(p.polls.low, halfDayMinutes/p.delay.high)
	to := min(p.polls.high, halfDayMinutes/p.delay.low)
	x := p.polls.pixel(from)
	y := p.delay.pixel(halfDayMinutes / from)
	p.printf(`<path class="fixed" d="M%.1f %.1fL%.1f %.1f"/>`, x, y, p.polls.pixel(to), p.delay.pixel(halfDayMinutes/to))
	p.printf(`<text class="note" x="%d" y="28" text-anchor="end">dashes: any fixed interval · blue: auto at any eagerness</text>`, frameRight)
}

func (p *plot) drawCurve(curve []Result) {
	var points []string
	for _, r := range curve {
		x, y := p.place(r)
		points = append(points, fmt.Sprintf("%.1f,%.1f", x, y))
	}
	p.printf(`<polyline class="curve" points="%s"/>`, strings.Join(points, " "))
}

func (p *plot) drawDots(results []Result) {
	var taken []box
	for _, r := range results {
		x, y := p.place(r)
		taken = append(taken, box{x - 4, y - 4, 8, 8})
	}
	// From right to left, as a label would rather stand to the right of its dot.
	slices.SortStableFunc(results, func(a, b Result) int { return cmp.Compare(b.Polls, a.Polls) })
	for _, r := range results {
		class := "rule"
		if r.Strategy == "auto" {
			class = "auto"
		}
		x, y := p.place(r)
		label := placeLabel(x, y, r.Strategy, taken)
		taken = append(taken, label)
		p.printf(`<circle class="%s" cx="%.1f" cy="%.1f" r="4"/><text class="%[1]s" x="%.1[4]f" y="%.1f">%s</text>`,
			class, x, y, label.x, label.y+label.height-3, html.EscapeString(r.Strategy))
	}
}

type box struct{ x, y, width, height float64 }

func (a box) overlaps(b box) bool {
	return a.x < b.x+b.width && b.x < a.x+a.width && a.y < b.y+b.height && b.y < a.y+a.height
}

// placeLabel finds a free spot beside a dot, or takes the one to its right.
func placeLabel(x, y float64, text string, taken []box) box {
	const height = 14
	width := 6.8 * float64(len(text))
	spots := []box{
		{x + 7, y - 12, width, height},
		{x - width/2, y - 7 - height, width, height},
		{x - width/2, y + 6, width, height},
		{x - 8 - width, y - 7, width, height},
	}
	free := slices.IndexFunc(spots, func(spot box) bool { return !slices.ContainsFunc(taken, spot.overlaps) })
	return spots[max(free, 0)]
}

// axis maps values to pixels on a logarithmic scale.
type axis struct{ low, high, lowPixel, highPixel float64 }

func (a axis) pixel(value float64) float64 {
	return a.lowPixel + (a.highPixel-a.lowPixel)*math.Log(value/a.low)/math.Log(a.high/a.low)
}

func (a axis) ticks() (ticks []float64) {
	for decade := math.Pow(10, math.Floor(math.Log10(a.low))); decade <= a.high; decade *= 10 {
		for _, step := range []float64{1, 2, 5} {
			if tick := step * decade; tick >= a.low && tick <= a.high {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}
