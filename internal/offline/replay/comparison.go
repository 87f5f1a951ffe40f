package replay

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/routing"
)

// maxExamples limits the examples of each difference.
const maxExamples = 10

// Comparison is how a configuration's pages differ from those of a baseline.
// A page is an opening or an escalation at one destination. One that is folded
// counts as sent with the storm page that names its rule.
type Comparison struct {
	Counts            // the baseline's
	Naming            // likewise
	Same     int      `json:"same"`
	Gained   int      `json:"gained"`
	Lost     int      `json:"lost"`
	Delayed  int      `json:"delayed"`
	Earlier  int      `json:"earlier"`
	Examples Examples `json:"examples"`
}

// Examples has a few of each: the largest shifts, then the most severe, then the first.
type Examples struct {
	Gained  []Page `json:"gained"`
	Lost    []Page `json:"lost"`
	Delayed []Page `json:"delayed"`
	Earlier []Page `json:"earlier"`
}

// Page is as the baseline sent it if it was lost, and otherwise as the
// configuration did.
type Page struct {
	At          time.Time `json:"at"`
	Destination string    `json:"destination"`
	// Receiver is set for one of Alertmanager's.
	Receiver string           `json:"receiver,omitzero"`
	Severity routing.Severity `json:"severity"`
	// Labels are those of the oldest alert that it is about.
	Labels       model.LabelSet `json:"labels"`
	ShiftSeconds float64        `json:"shift_seconds,omitzero"`
	// Post says that it is a message in Slack. It is set only in a comparison with Alertmanager.
	Post bool `json:"post,omitzero"`
	// Folded says that a storm took it.
	Folded bool `json:"folded,omitzero"`
	// JoinedOpen says, of a page that was lost, that an open incident took in one of its alerts.
	JoinedOpen bool `json:"joined_open,omitzero"`
}

func (c *Comparison) countPair(ours, baseline Page) {
	shift := ours.At.Sub(baseline.At)
	switch ours.ShiftSeconds = shift.Abs().Seconds(); {
	case shift > 0:
		c.Delayed++
		keep(&c.Examples.Delayed, ours)
	case shift < 0:
		c.Earlier++
		keep(&c.Examples.Earlier, ours)
	default:
		c.Same++
	}
}

func (c *Comparison) countSingle(p Page, ofBaseline bool) {
	if ofBaseline {
		c.Lost++
		keep(&c.Examples.Lost, p)
	} else {
		c.Gained++
		keep(&c.Examples.Gained, p)
	}
}

// keep adds an example. Only the first in their order stay.
func keep(examples *[]Page, p Page) {
	i, _ := slices.BinarySearchFunc(*examples, p, compareExamples)
	*examples = slices.Insert(*examples, i, p)
	*examples = (*examples)[:min(len(*examples), maxExamples)]
}

func compareExamples(a, b Page) int {
	order := cmp.Or(cmp.Compare(b.ShiftSeconds, a.ShiftSeconds), cmp.Compare(b.Severity, a.Severity), a.At.Compare(b.At))
	if order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.Destination, b.Destination), strings.Compare(a.Labels.String(), b.Labels.String()))
}
