package tune

import (
	_ "embed"
	"html/template"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
)

//go:embed report.html
var reportHTML string

var reportTemplate = template.Must(template.New("report").Funcs(template.FuncMap{
	"chart":    newChart,
	"changes":  timerChanges,
	"glossary": func() [][2]string { return glossary },
}).Parse(reportHTML))

// WriteHTML writes the report as one page that needs no other file. Of the
// config it shows only the new overrides, which hold no secret.
func (r *Report) WriteHTML(out io.Writer) error { return reportTemplate.Execute(out, r) }

// BarWidth is pages as a percentage of the most that any rule has.
func (r *Report) BarWidth(pages int) int {
	most := 1
	for _, rule := range r.Rules {
		most = max(most, rule.Current.Pages, rule.Recommended.Pages)
	}
	return (100*pages + most - 1) / most
}

// timerChange is a timer that should have another value.
type timerChange struct{ Key, From, To string }

func timerChanges(r Result) (changes []timerChange) {
	keys := strings.Fields(strings.ToLower(timersHeader))
	from, to := r.Current.timers(), r.Recommended.timers()
	for i, key := range keys {
		if from[i] != to[i] {
			changes = append(changes, timerChange{key, from[i], to[i]})
		}
	}
	return changes
}

// The size of a chart's plot. The template's viewBox leaves room around it.
const plotWidth, plotHeight = 320, 190

// chart plots a rule's trials: pages against the longest delay.
type chart struct {
	Width, Height  int
	XTicks, YTicks []tick
	LimitX         int
	Points         []point
}

type tick struct {
	At    int
	Label string
}

type point struct {
	X, Y int
	Trial
}

func newChart(r Result) chart {
	minutes, pages := r.Limits.Delay.Minutes(), 0.0
	for _, t := range r.Trials {
		minutes, pages = max(minutes, t.LongestDelay.Minutes()), max(pages, float64(t.Pages))
	}
	x, y := newAxis(minutes, plotWidth), newAxis(pages, plotHeight)
	c := chart{Width: plotWidth, Height: plotHeight, LimitX: x.place(r.Limits.Delay.Minutes())}
	for v := 0.0; v <= x.end; v += x.step {
		c.XTicks = append(c.XTicks, tick{x.place(v), duration(time.Duration(v) * time.Minute)})
	}
	for v := 0.0; v <= y.end; v += y.step {
		c.YTicks = append(c.YTicks, tick{plotHeight - y.place(v), strconv.Itoa(int(v))})
	}
	for _, t := range r.Trials {
		c.Points = append(c.Points, point{x.place(t.LongestDelay.Minutes()), plotHeight - y.place(float64(t.Pages)), t})
	}
	return c
}

// axis runs from zero to end in at most five whole, round steps.
type axis struct{ step, end, length float64 }

func newAxis(most, length float64) axis {
	for power := 1.0; ; power *= 10 {
		for _, step := range []float64{power, 2 * power, 5 * power} {
			if 5*step >= most {
				return axis{step, step * max(1, math.Ceil(most/step)), length}
			}
		}
	}
}

func (a axis) place(value float64) int { return int(math.Round(value / a.end * a.length)) }
