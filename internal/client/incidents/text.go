package incidents

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/internal/server/report"
)

// maxCellBytes keeps one long label from widening every row.
const maxCellBytes = 160

// WriteTable writes one line for each incident.
func WriteTable(w io.Writer, list []*Incident) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FINGERPRINT\tSEVERITY\tSTATE\tSINCE\tINCIDENT\tDESTINATIONS\tANSWER\tSUMMARY")
	for _, inc := range list {
		cells := []string{
			string(inc.Fingerprint), inc.Severity.String(), string(inc.State), moment(inc.Since),
			message.Line(inc.name(), maxCellBytes), inc.destinations(), inc.answer(), string(inc.Headline),
		}
		for i, cell := range cells {
			cells[i] = report.Printable(cmp.Or(cell, "-"))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// String is one line, which is safe in a terminal.
func (r Result) String() string {
	var outcome string
	switch {
	case r.Error != "":
		outcome = "failed: " + r.Error
	case r.Incident.State == incident.StateClosed:
		outcome = "closed"
	default:
		outcome = r.Incident.answer()
	}
	return fmt.Sprintf("%s  %s: %s", report.Printable(string(r.Fingerprint)), report.Printable(r.shown.name()), report.Printable(outcome))
}

func moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (inc *Incident) name() string {
	words := []string{inc.Rule}
	if inc.Storm {
		words = append(words, "(storm page)")
	}
	for _, name := range slices.Sorted(maps.Keys(inc.Fields)) {
		if value := inc.Fields[name]; value != "" && value != inc.Rule {
			words = append(words, name+"="+value)
		}
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

func (inc *Incident) destinations() string {
	var names []string
	for _, lane := range inc.Lanes {
		if lane.State != incident.StateClosed {
			names = append(names, lane.Destination)
		}
	}
	return strings.Join(names, ",")
}

func (inc *Incident) answer() string {
	answer := inc.Acknowledged
	if answer.At.IsZero() {
		return ""
	}
	text := "acknowledged"
	if answer.Snoozed {
		text = "snoozed until " + moment(answer.Until)
	}
	if answer.By != "" {
		text += " by " + answer.By
	}
	if len(answer.NotCovered) > 0 {
		text += "; nobody has answered for " + strings.Join(answer.NotCovered, ", ")
	}
	return text
}
