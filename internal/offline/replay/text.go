package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/internal/server/report"
)

const (
	maxRulesShown = 50
	maxNoisiest   = 10
	maxNameBytes  = 60

	countsHeader = "OPENED\tFOLDED\tESCALATED\tREMINDED\tRESOLVED\tNOTICES\tHELD\tLONGEST HOLD"
)

// Text is the report for a terminal. baseline names what it was run against.
func (r *Report) Text(baseline string) string {
	if r.Webhooks == 0 {
		return "The history holds no webhooks.\n"
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	if r.Alertmanager != nil {
		r.writeVerdict(w)
	}
	fmt.Fprintf(w, "Read %s in %s, from %s to %s.\n", message.Plural(r.Alerts, "alert"), message.Plural(r.Webhooks, "webhook"), stamp(r.From), stamp(r.To))
	if r.Alertmanager != nil {
		r.writeSavings(w)
	}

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
		fmt.Fprintf(w, "New members: %s.\n", r.text())
		if c != nil {
			fmt.Fprintf(w, "New members with %s: %s.\n", baseline, c.text())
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
	if am := r.Alertmanager; am != nil {
		am.writeDifferences(w)
	}
	_ = w.Flush() // a Builder does not fail
	return text.String()
}

// writeVerdict says what is saved, and the worst that it costs.
func (r *Report) writeVerdict(w *tabwriter.Writer) {
	am := r.Alertmanager
	for _, kind := range []struct {
		noun         string
		theirs, ours int
		post         bool
	}{{"page", am.Pages, r.Pages, false}, {"post", am.Posts, r.Posts, true}} {
		if kind.theirs+kind.ours == 0 && kind.post {
			continue
		}
		fmt.Fprintf(w, "With alertgate, %s instead of %d: %s.\n", message.Plural(kind.ours, kind.noun), kind.theirs, difference(kind.theirs, kind.ours))
		if kind.post && !am.postsPaired {
			continue
		}
		ofKind := func(pages []Page) []Page {
			return slices.DeleteFunc(slices.Clone(pages), func(p Page) bool { return p.Post != kind.post })
		}
		later, scope := ofKind(am.Later), ""
		if kind.post {
			scope = " where a receiver has only Slack"
		}
		fmt.Fprintf(w, "  The cost%s: %d not sent, %d later, %d added.\n", scope, len(ofKind(am.NotSent)), len(later), len(ofKind(am.Added)))
		if len(later) > 0 {
			fmt.Fprintf(w, "  The longest delay is %s, for %s at %s.\n", span(later[0].ShiftSeconds),
				message.Line(hygiene.RuleOf(later[0].Labels), maxNameBytes), message.Line(later[0].Destination, maxNameBytes))
		}
	}
	fmt.Fprintln(w)
}

func difference(theirs, ours int) string {
	switch {
	case ours < theirs:
		return fmt.Sprint(theirs-ours, " saved")
	case ours > theirs:
		return fmt.Sprint(ours-theirs, " more")
	}
	return "none saved"
}

func (r *Report) writeSavings(w *tabwriter.Writer) {
	am := r.Alertmanager
	fmt.Fprintf(w, "\nSENT BY\tPAGES\tAT NIGHT\tPOSTS\n")
	row := func(name string, reach Reach) {
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\n", name, reach.Pages, reach.NightPages, reach.Posts)
	}
	row("Alertmanager alone", am.Reach)
	row("with alertgate", r.Reach)
	if am.Stayed != (Reach{}) {
		row("  of which still by Alertmanager", am.Stayed)
	}
	zone, _ := r.To.Local().Zone()
	fmt.Fprintf(w, "Night is from %02d:00 to %02d:00 %s. Silences are left out of both.\n", report.NightBegins, report.NightEnds, zone)

	fmt.Fprintf(w, "\nSENT TO\tPAGES\tPOSTS\tNOT SENT\tLATER\tLONGEST DELAY\tADDED\n")
	for _, d := range am.Destinations {
		name := message.Line(d.Name, maxNameBytes)
		if d.Stays {
			name += " (stays)"
		}
		fmt.Fprintf(w, "%s\t%d to %d\t%d to %d\t%d\t%d\t%s\t%d\n", name,
			d.Pages, d.WithAlertgate.Pages, d.Posts, d.WithAlertgate.Posts, d.NotSent, d.Later, span(d.LongestDelaySeconds), d.Added)
	}

	if len(am.Rules) > 0 {
		fmt.Fprintf(w, "\nNOISIEST RULES\tPAGES\tAT NIGHT\tPOSTS\n")
	}
	for _, rule := range am.Rules[:min(len(am.Rules), maxNoisiest)] {
		var ours Reach
		if i := slices.IndexFunc(r.Rules, func(row *Row) bool { return row.Name == rule.Name }); i >= 0 {
			ours = r.Rules[i].Reach
		}
		fmt.Fprintf(w, "%s\t%d to %d\t%d to %d\t%d to %d\n", message.Line(rule.Name, maxNameBytes),
			rule.Pages, ours.Pages, rule.NightPages, ours.NightPages, rule.Posts, ours.Posts)
	}
}

func (am *AlertmanagerAlone) writeDifferences(w *tabwriter.Writer) {
	var silent, joined []Page
	for _, p := range am.NotSent {
		if p.JoinedOpen {
			joined = append(joined, p)
		} else {
			silent = append(silent, p)
		}
	}
	writePages(w, fmt.Sprintf("Not sent, and the destination was told nothing (%d)", len(silent)), silent)
	writePages(w, fmt.Sprintf("Not sent, since an open incident that named another rule or a lower severity took them in (%d)", len(joined)), joined)
	writePages(w, fmt.Sprintf("Later (%d)", len(am.Later)), am.Later)
	writePages(w, fmt.Sprintf("Added, which Alertmanager would not have sent (%d)", len(am.Added)), am.Added)
}

func (c *Counts) cells() string {
	return fmt.Sprintf("%d\t%d\t%d\t%d\t%d\t%d\t%d\t%s", c.Opened, c.Folded, c.Escalated, c.Reminded, c.Resolved, c.Notices, c.Held, span(c.LongestHoldSeconds))
}

func (n *Naming) text() string {
	return fmt.Sprintf("%d named late, %d never named, unnamed for up to %s", n.Late, n.Never, span(n.LongestSeconds))
}

func writeExamples(w *tabwriter.Writer, title string, total int, pages []Page) {
	writePages(w, fmt.Sprintf("%s (%d of %d)", title, len(pages), total), pages)
}

func writePages(w *tabwriter.Writer, title string, pages []Page) {
	if len(pages) > 0 {
		fmt.Fprintf(w, "\n%s:\n", title)
	}
	for _, p := range pages {
		when := stamp(p.At)
		if p.ShiftSeconds > 0 {
			when += "\tby " + span(p.ShiftSeconds).String()
		}
		if p.Post {
			when += " (post)"
		}
		if p.Folded {
			when += " (folded)"
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\t%s\n", when, message.Line(p.Destination, maxNameBytes), p.Severity, labelsText(p.Labels))
	}
}

// labelsText puts the alert's name first. It cuts nothing, since any label may be what tells two alerts apart.
func labelsText(labels model.LabelSet) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		format, place := "%s=%q", len(pairs)
		if !model.LegacyValidation.IsValidLabelName(string(name)) {
			format = "%q=%q"
		}
		if name == model.AlertNameLabel {
			place = 0
		}
		pairs = slices.Insert(pairs, place, fmt.Sprintf(format, name, labels[name]))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func span(seconds float64) model.Duration {
	return model.Duration(time.Duration(seconds * float64(time.Second)).Round(time.Second))
}
