package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/prometheus/common/model"
)

// cells lists the figures in the order of the JSON.
func (r *Row) cells(key string, median func(seconds *int) string) []string {
	n := strconv.Itoa
	return []string{
		key, n(r.Incidents), n(r.Pages), n(r.Posts), n(r.NightPages), n(r.Acknowledged), n(r.ClearedUnacknowledged),
		median(r.SecondsToAcknowledge), median(r.SecondsToResolve), n(r.Saved),
	}
}

// WriteCSV writes a heading and the rows.
func (r *Report) WriteCSV(w io.Writer) error {
	lines := [][]string{{
		"key", "incidents", "pages", "posts", "night_pages", "acknowledged", "cleared_unacknowledged",
		"time_to_acknowledge_seconds", "time_to_resolve_seconds", "saved",
	}}
	for i := range r.Rows {
		lines = append(lines, r.Rows[i].cells(spreadsheetText(r.Rows[i].Key), func(seconds *int) string {
			if seconds == nil {
				return ""
			}
			return strconv.Itoa(*seconds)
		}))
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// spreadsheetText puts an apostrophe before what would start a formula. In many
// countries a spreadsheet splits cells at semicolons, so one can start there too.
func spreadsheetText(text string) string {
	cells := strings.Split(Printable(text), ";")
	for i, cell := range cells {
		if strings.IndexAny(strings.TrimLeft(cell, ` "`), "=+-@") == 0 {
			cells[i] = "'" + cell
		}
	}
	return strings.Join(cells, ";")
}

// Printable quotes text with control characters, which a terminal would obey.
func Printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// WriteText writes a table for a terminal, with the advice under it.
func (r *Report) WriteText(w io.Writer) error {
	zone, err := time.LoadLocation(r.Zone)
	if err != nil {
		return fmt.Errorf("the report's time zone: %w", err)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "From %s to %s, %s\n\n", r.Since.In(zone).Format(minuteLayout), r.Until.In(zone).Format(minuteLayout), zone)
	answers := "ACKED\tCLEARED UNACKED"
	if !r.AcknowledgementsSeen {
		answers = "ACKS SEEN\tCLEARED, NONE SEEN"
	}
	fmt.Fprintf(table, "%s\tINCIDENTS\tPAGES\tPOSTS\tAT NIGHT\t%s\tTO ACK\tTO RESOLVE\tPAGES SAVED\n", Printable(strings.ToUpper(r.By)), answers)
	line := func(key string, row *Row) {
		fmt.Fprintln(table, strings.Join(row.cells(key, func(seconds *int) string {
			if seconds == nil {
				return "-"
			}
			return model.Duration(time.Duration(*seconds) * time.Second).String()
		}), "\t"))
	}
	for i := range r.Rows {
		line(cmp.Or(Printable(r.Rows[i].Key), "(none)"), &r.Rows[i])
	}
	line("Total", &r.Total)
	if r.Previous.Complete {
		line("The period before", &r.Previous.Total)
	}
	if len(r.Rows) == 1 && r.Rows[0].Key == "" {
		fmt.Fprintf(table, "\nNo incident in this period has a value for %q.\n", r.By)
	}
	if !r.Complete {
		fmt.Fprintln(table, "\nThe figures may be too low: rows of this period are past store.report_retention, or could not be read.")
	}
	if !r.AcknowledgementsSeen {
		fmt.Fprintln(table, "\nAcknowledgements made in PagerDuty are not known: alertgate sees them only with an api_token.")
	}
	if len(r.Advice) > 0 {
		fmt.Fprintln(table, "\nWhat to change, as lines for the config:\n\noverrides:")
	}
	for _, advice := range r.Advice {
		fmt.Fprintf(table, "  # %s %s.\n  %s\n", Printable(advice.Rule), Printable(advice.Text), Printable(advice.Override))
	}
	return table.Flush()
}
