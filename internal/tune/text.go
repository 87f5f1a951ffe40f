package tune

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/prometheus/common/model"
)

// detailedRules is how many rules a terminal is shown the trade-offs of.
const detailedRules = 5

// glossary explains the figures in both reports.
var glossary = [][2]string{
	{"Pages", "openings, escalations and reminders, counted for each destination."},
	{"Longest delay", "from a problem firing, with nothing open at its severity, until it was paged."},
	{"Never paged", "such problems that cleared, and stayed clear for resolve_after, with nobody told."},
	{"Open while clear", "how long incidents stood open with nothing firing: the cost of resolve_after."},
}

// Delay is LongestDelay for people.
func (f Figures) Delay() string { return duration(f.LongestDelay) }

// OpenWhileClear is ClearHours for people.
func (f Figures) OpenWhileClear() string { return fmt.Sprintf("%.1fh", f.ClearHours) }

func (l Limits) String() string {
	return fmt.Sprintf("a delay of %s and %d never paged", duration(l.Delay), l.Unpaged)
}

// duration rounds up, so that no delay looks shorter than it was.
func duration(d time.Duration) string {
	return model.Duration((d + time.Second - 1).Truncate(time.Second)).String()
}

// Mark says what is special about a trial, if anything.
func (t Trial) Mark() string {
	var marks []string
	if t.IsCurrent {
		marks = append(marks, "current")
	}
	if t.IsRecommended {
		marks = append(marks, "recommended")
	}
	if !t.Within {
		marks = append(marks, "outside the limits")
	}
	return strings.Join(marks, ", ")
}

// TradeOffs returns the current and the recommended trial, and each other that
// is better in some way than every one with no more pages.
func (r Result) TradeOffs() (shown []Trial) {
	for i, t := range r.Trials {
		beaten := slices.ContainsFunc(r.Trials[:i], func(other Trial) bool {
			return other.LongestDelay <= t.LongestDelay && other.Unpaged <= t.Unpaged && other.ClearHours <= t.ClearHours
		})
		if !beaten || t.IsCurrent || t.IsRecommended {
			shown = append(shown, t)
		}
	}
	return shown
}

// Scope says what was read.
func (r *Report) Scope() string {
	const layout = "2006-01-02 15:04"
	return fmt.Sprintf("Alerts: %d, from %s to %s UTC. Rules: %d.", r.Alerts, r.From.UTC().Format(layout), r.To.UTC().Format(layout), len(r.Rules))
}

// WriteText writes the report for a terminal, without any YAML.
func (r *Report) WriteText(out io.Writer) error {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s\n", r.Scope())
	for _, rule := range r.Rules[:min(len(r.Rules), detailedRules)] {
		fmt.Fprintf(w, "\n%s, within %s:\n", rule.Name, rule.Limits)
		fmt.Fprintln(w, "  COOLDOWN\tRESOLVE_AFTER\tMAX_HOLD\tPAGES\tLONGEST DELAY\tNEVER PAGED\tOPEN WHILE CLEAR\t")
		for _, t := range rule.TradeOffs() {
			fmt.Fprintf(w, "  %s\t%s\t%s\t%d\t%s\t%d\t%s\t%s\n", t.Cooldown, t.ResolveAfter, t.MaxHold, t.Pages, t.Delay(), t.Unpaged, t.OpenWhileClear(), t.Mark())
		}
	}

	fmt.Fprintln(w, "\nCurrent -> recommended:\nRULE\tCOOLDOWN\tRESOLVE_AFTER\tMAX_HOLD\tPAGES\tLONGEST DELAY\tNEVER PAGED\tOPEN WHILE CLEAR")
	for _, rule := range r.Rules {
		writeChange(w, rule.Name, rule.Current, rule.Recommended)
	}
	writeChange(w, "All rules", Trial{Figures: r.Current}, Trial{Figures: r.Recommended})
	fmt.Fprintln(w)
	for _, rule := range r.Rules {
		for _, note := range rule.Notes {
			fmt.Fprintf(w, "%s: %s\n", rule.Name, note)
		}
	}
	for _, entry := range glossary {
		fmt.Fprintf(w, "%s: %s\n", entry[0], entry[1])
	}
	if err := w.Flush(); err != nil {
		return err
	}
	for line := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(out, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

func writeChange(w io.Writer, name string, from, to Trial) {
	fmt.Fprintln(w, strings.Join([]string{
		name, change(from.Cooldown, to.Cooldown), change(from.ResolveAfter, to.ResolveAfter), change(from.MaxHold, to.MaxHold),
		change(from.Pages, to.Pages), change(from.Delay(), to.Delay()), change(from.Unpaged, to.Unpaged), change(from.OpenWhileClear(), to.OpenWhileClear()),
	}, "\t"))
}

func change[T int | string](from, to T) string {
	if from == to {
		return fmt.Sprint(from)
	}
	return fmt.Sprintf("%v -> %v", from, to)
}
