package replay

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/message"
)

const (
	maxRulesShown  = 50
	maxNameBytes   = 60
	maxLabelsBytes = 160

	countsHeader = "OPENED\tFOLDED\tESCALATED\tREMINDED\tRESOLVED\tNOTICES\tHELD\tLONGEST HOLD"
)

// Text is the report for a terminal. baseline names what it was run against.
func (r *Report) Text(baseline string) string {
	if r.Webhooks == 0 {
		return "The history holds no webhooks.\n"
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Read %s in %s, from %s to %s.\n", plural(r.Alerts, "alert"), plural(r.Webhooks, "webhook"), stamp(r.From), stamp(r.To))

	fmt.Fprintf(w, "\nDESTINATION\t%s\n", countsHeader)
	for _, row := range r.Destinations {
		fmt.Fprintf(w, "%s\t%s\n", message.Line(row.Name, maxNameBytes), row.cells())
	}
	fmt.Fprintf(w, "total\t%s\n", r.cells())
	if r.Against != nil {
		fmt.Fprintf(w, "total of %s\t%s\n", baseline, r.Against.cells())
	}
	if r.Expired > 0 {
		fmt.Fprintf(w, "Of those resolved, %d expired: the history ended, or no repeat came within stale_after.\n", r.Expired)
	}
	if c := r.Against; r.Naming != (Naming{}) || c != nil && c.Naming != (Naming{}) {
		fmt.Fprintf(w, "New members: %s.\n", r.Naming.text())
		if c != nil {
			fmt.Fprintf(w, "New members with %s: %s.\n", baseline, c.Naming.text())
		}
	}

	fmt.Fprintf(w, "\nRULE\tALERTS\t%s\n", countsHeader)
	for _, row := range r.Rules[:min(len(r.Rules), maxRulesShown)] {
		fmt.Fprintf(w, "%s\t%d\t%s\n", message.Line(row.Name, maxNameBytes), row.Alerts, row.cells())
	}
	if more := len(r.Rules) - maxRulesShown; more > 0 {
		fmt.Fprintf(w, "--output json has %d more.\n", more)
	}

	if c := r.Against; c != nil {
		fmt.Fprintf(w, "\nPages, against %s: %d gained, %d lost, %d delayed, %d earlier, %d the same.\n",
			baseline, c.Gained, c.Lost, c.Delayed, c.Earlier, c.Same)
		writeExamples(w, "Lost", c.Lost, c.Examples.Lost)
		writeExamples(w, "Delayed", c.Delayed, c.Examples.Delayed)
		writeExamples(w, "Gained", c.Gained, c.Examples.Gained)
		writeExamples(w, "Earlier", c.Earlier, c.Examples.Earlier)
	}
	_ = w.Flush() // a Builder does not fail
	return text.String()
}

func (c *Counts) cells() string {
	return fmt.Sprintf("%d\t%d\t%d\t%d\t%d\t%d\t%d\t%s", c.Opened, c.Folded, c.Escalated, c.Reminded, c.Resolved, c.Notices, c.Held, span(c.LongestHoldSeconds))
}

func (n *Naming) text() string {
	return fmt.Sprintf("%d named late, %d never named, unnamed for up to %s", n.Late, n.Never, span(n.LongestSeconds))
}

func writeExamples(w *tabwriter.Writer, title string, total int, pages []Page) {
	if total > 0 {
		fmt.Fprintf(w, "\n%s (%d of %d):\n", title, len(pages), total)
	}
	for _, p := range pages {
		when := stamp(p.At)
		if p.ShiftSeconds > 0 {
			when += "\tby " + span(p.ShiftSeconds).String()
		}
		if p.Folded {
			when += " (folded)"
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\t%s\n", when, message.Line(p.Destination, maxNameBytes), p.Severity, message.Line(p.Labels.String(), maxLabelsBytes))
	}
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func span(seconds float64) model.Duration {
	return model.Duration(time.Duration(seconds * float64(time.Second)).Round(time.Second))
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
