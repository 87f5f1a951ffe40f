package configtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/message"
)

const (
	maxLineBytes = 1000
	unpaired     = -1
)

func (e *expectation) sameSlot(s *sent) bool {
	return *e.At == s.at && e.Destination == s.Destination && e.Kind == s.Kind
}

func (e *expectation) admits(s *sent) bool {
	return e.sameSlot(s) && (e.Severity == 0 || e.Severity == s.Severity) &&
		strings.Contains(s.Title+"\n"+s.Text, strings.TrimSpace(e.Text)) &&
		slices.ContainsFunc(s.Alerts, func(a notification.Alert) bool { return a.Labels.Merge(e.Labels).Equal(a.Labels) })
}

// pair returns, for each notification, the expectation that it meets. If two
// expectations fit one notification, the one that also fits another is moved there,
// so their order does not matter.
func pair(want []expectation, got []sent) []int {
	partners := slices.Repeat([]int{unpaired}, len(got))
	var place func(w int, tried []bool) bool
	place = func(w int, tried []bool) bool {
		for g := range got {
			if tried[g] || !want[w].admits(&got[g]) {
				continue
			}
			if tried[g] = true; partners[g] == unpaired || place(partners[g], tried) {
				partners[g] = w
				return true
			}
		}
		return false
	}
	for w := range want {
		place(w, make([]bool, len(got)))
	}
	return partners
}

type row struct {
	at                                  offset
	mark, destination, kind, level, say string
}

// diff lists all notifications by time, and marks the missing and the extra ones.
func diff(want []expectation, got []sent) (report string, same bool) {
	partners := pair(want, got)
	var rows []row
	var missing []*expectation
	for w := range want {
		if e := &want[w]; !slices.Contains(partners, w) {
			missing = append(missing, e)
			rows = append(rows, row{*e.At, "missing", e.Destination, e.Kind.String(), e.Severity.String(), e.describe()})
		}
	}
	for g := range got {
		s := &got[g]
		r := row{s.at, "ok", s.Destination, s.Kind.String(), s.Severity.String(), s.Title}
		if partners[g] == unpaired {
			r.mark, r.say = "extra", s.describe(missing)
		}
		rows = append(rows, r)
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.destination, b.destination)) })

	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, r := range rows {
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\t%s\n", r.mark, r.at, r.destination, r.kind, r.level, message.Line(r.say, maxLineBytes))
	}
	_ = table.Flush() // a strings.Builder takes everything
	return text.String(), len(missing) == 0 && !slices.Contains(partners, unpaired)
}

func (e *expectation) describe() string {
	say := fmt.Sprintf("(line %d)", e.source.Line)
	if len(e.Labels) > 0 {
		say += " labels: " + e.Labels.String()
	}
	if e.Text != "" {
		say += fmt.Sprintf(" text: %q", e.Text)
	}
	return say
}

// describe adds to the title the labels or text, if a missing expectation with the
// same time, destination and kind asked for them.
func (s *sent) describe(missing []*expectation) string {
	say := s.Title
	if slices.ContainsFunc(missing, func(e *expectation) bool { return e.sameSlot(s) && len(e.Labels) > 0 }) {
		say += " labels: " + s.Alerts[0].Labels.String()
	}
	if slices.ContainsFunc(missing, func(e *expectation) bool { return e.sameSlot(s) && e.Text != "" }) {
		say += fmt.Sprintf(" text: %q", s.Text)
	}
	return say
}
