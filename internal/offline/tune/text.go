package tune

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/output/message"
)

// detailedRules is how many rules a terminal is shown the trade-offs of.
const detailedRules = 5

// glossary explains the figures in both reports.
var glossary = [][2]string{
	{"Pages", "PagerDuty incidents opened or raised, as in replay."},
	{"Posts", "Slack messages in a channel, as in replay."},
	{"Other", "openings, escalations and reminders at webhooks and logs."},
	{"Longest delay", "from a problem firing, with nothing open at its severity, until it was paged."},
	{"Never paged", "such problems that cleared, and stayed clear for resolve_after, with nobody told."},
	{"Open while clear", "how long incidents stood open with nothing firing: the cost of resolve_after."},
	{"Longest unnamed", "from a member joining an open incident or a storm, until a notification named it or it ended."},
	{"Never named", "such members that ended first."},
}

// Delay is LongestDelay for people.
func (f Figures) Delay() string { return duration(f.LongestDelay) }

// OpenWhileClear is ClearHours for people.
func (f Figures) OpenWhileClear() string { return fmt.Sprintf("%.1fh", f.ClearHours) }

// Unnamed is LongestUnnamed for people.
func (f Figures) Unnamed() string { return duration(f.LongestUnnamed) }

// Sent is the pages and posts in words.
func (f Figures) Sent() string {
	text := message.Plural(f.Pages, "page") + " and " + message.Plural(f.Posts, "post")
	switch other := message.Plural(f.Other, "other notification"); {
	case f.Other == 0:
		return text
	case f.Pages+f.Posts == 0:
		return other
	default:
		return text + ", with " + other
	}
}

// meanDelay is over all openings at pagers, also those that did not wait.
func (f Figures) meanDelay() string { return duration(f.waited / time.Duration(max(f.paged, 1))) }

// String says what is saved, and what that costs the problems that lasted.
func (c Change) String() string {
	from, to := c.Current, c.Recommended
	text := fmt.Sprintf("%s -> %s.", from.Sent(), to.Sent())
	if from.late+to.late > 0 {
		text += fmt.Sprintf(" %d of %d problems that still page wait first, and the mean delay of all %[2]d goes from %[3]s to %[4]s.", to.late, to.paged, from.meanDelay(), to.meanDelay())
	}
	return text + fmt.Sprintf(" Longest delay: %s -> %s. Never paged: %d -> %d.", from.Delay(), to.Delay(), from.Unpaged, to.Unpaged)
}

// Headline has the outcome for the whole history, and for the part that was not chosen on.
func (r *Report) Headline() []string {
	lines := []string{"Whole history: " + r.String()}
	if split := r.Split.UTC().Format(timeLayout); r.Split.Before(r.To) {
		lines = append(lines, "After "+split+", which had no part in the choice: "+r.Rest.String(), "The tables are of the history up to then.")
	}
	return lines
}

const timeLayout = "2006-01-02 15:04"

// The columns of Trial.timers and of Figures.cells.
const (
	timersHeader  = "COOLDOWN\tRESOLVE_AFTER\tMAX_HOLD\tMAX_RESOLVE_AFTER\tNEWS_AFTER\tWAIT"
	figuresHeader = "PAGES\tPOSTS\tOTHER\tLONGEST DELAY\tNEVER PAGED\tLONGEST UNNAMED\tNEVER NAMED\tOPEN WHILE CLEAR"
)

func (t Trial) timers() []string {
	return []string{t.Cooldown, t.ResolveAfter, t.MaxHold, t.MaxResolveAfter, t.NewsAfter, t.Wait}
}

func (f Figures) cells() []string {
	return []string{strconv.Itoa(f.Pages), strconv.Itoa(f.Posts), strconv.Itoa(f.Other), f.Delay(), strconv.Itoa(f.Unpaged), f.Unnamed(), strconv.Itoa(f.NeverNamed), f.OpenWhileClear()}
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
			return other.LongestDelay <= t.LongestDelay && other.Unpaged <= t.Unpaged && other.ClearHours <= t.ClearHours &&
				other.Posts <= t.Posts && other.Other <= t.Other && other.LongestUnnamed <= t.LongestUnnamed && other.NeverNamed <= t.NeverNamed
		})
		if !beaten || t.IsCurrent || t.IsRecommended {
			shown = append(shown, t)
		}
	}
	return shown
}

// Scope says what was read.
func (r *Report) Scope() string {
	return fmt.Sprintf("Alerts: %d, from %s to %s UTC. Rules: %d.", r.Alerts, r.From.UTC().Format(timeLayout), r.To.UTC().Format(timeLayout), len(r.Rules))
}

// WriteText writes the report for a terminal, without any YAML.
func (r *Report) WriteText(out io.Writer) error {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s\n%s\n", r.Scope(), strings.Join(r.Headline(), "\n"))
	for _, rule := range r.Rules[:min(len(r.Rules), detailedRules)] {
		fmt.Fprintf(w, "\n%s, within %s:\n", rule.Name, rule.Limits)
		fmt.Fprintf(w, "  %s\t%s\t\n", timersHeader, figuresHeader)
		for _, t := range rule.TradeOffs() {
			writeTrial(w, t.timers(), t)
		}
	}

	fmt.Fprintf(w, "\nAll rules together, with their recommended timers:\n  STORM WINDOW\tSPREAD FACTOR\t%s\t\n", figuresHeader)
	for _, t := range r.RootTrials {
		writeTrial(w, []string{t.Storm, t.Spread}, t.Trial)
	}

	fmt.Fprintf(w, "\nCurrent -> recommended:\nRULE\t%s\t%s\n", timersHeader, figuresHeader)
	for _, rule := range r.Rules {
		writeChange(w, rule.Name, rule.Current, rule.Recommended)
	}
	writeChange(w, "All rules, whole history", Trial{Figures: r.Current}, Trial{Figures: r.Recommended})
	fmt.Fprintln(w)
	for _, rule := range r.Rules {
		for _, note := range rule.Notes {
			fmt.Fprintf(w, "%s: %s\n", rule.Name, note)
		}
	}
	for _, note := range r.Notes {
		fmt.Fprintln(w, note)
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

func writeTrial(w io.Writer, setting []string, t Trial) {
	fmt.Fprintf(w, "  %s\t%s\n", strings.Join(slices.Concat(setting, t.cells()), "\t"), t.Mark())
}

func writeChange(w io.Writer, name string, from, to Trial) {
	cells := slices.Concat(from.timers(), from.cells())
	for i, cell := range slices.Concat(to.timers(), to.cells()) {
		if cell != cells[i] {
			cells[i] += " -> " + cell
		}
	}
	fmt.Fprintf(w, "%s\t%s\n", name, strings.Join(cells, "\t"))
}
