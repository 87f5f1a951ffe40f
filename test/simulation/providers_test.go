package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/routing"
)

const (
	pager = "pager" // PagerDuty
	bot   = "bot"   // Slack, with a token
	hook  = "hook"  // Slack's incoming webhook
)

var destinations = []string{pager, bot, hook}

// view is what people see of one problem at one destination.
type view struct {
	*world
	problem     *problem
	destination string

	open        []*opening
	openings    int
	escalations int
	decidedAt   time.Time        // of the latest opening
	told        routing.Severity // the highest ever
	openedAt    time.Time        // when that arrived
	// shownSince is when the opening was decided, which may be long before it arrived.
	// A reopening at another severity does not move it.
	shownSince time.Time
	// overruled are the replicas that had it in their journals when another closed it.
	overruled []*replica
	reopening bool
	closingAt time.Time            // when the latest closing was decided
	posted    map[string]time.Time // by notification ID

	named   map[model.LabelValue]bool // by instance, since it was last closed
	counted map[*problem]time.Time    // by a storm, likewise
	hidden  map[*group]time.Duration

	silence, lingering time.Duration
	lease              lease

	announcedAt, wokenAt time.Time
	spreadAt             time.Time // zero once that has woken someone
	acknowledgements     []string  // by notification ID
	lasted               map[findingKind]time.Duration
}

// opening is a PagerDuty incident, or a Slack message that says "firing".
type opening struct {
	key          string
	receipt      notification.Receipt
	level        routing.Severity
	at           time.Time
	decidedAt    time.Time
	openedAt     time.Time // as the notification had it
	acknowledged bool
}

func (v *view) newOpening(n notification.Notification) *opening {
	return &opening{
		key: n.Key, level: n.Severity, at: v.now, decidedAt: n.At, openedAt: n.OpenedAt,
		acknowledged: v.destination == bot && !n.Acknowledged.At.IsZero(),
	}
}

func (v *view) level() (level routing.Severity) {
	for _, o := range v.open {
		level = max(level, o.level)
	}
	return level
}

func (v *view) receive(n notification.Notification) notification.Receipt {
	if v.quiet {
		v.read(n)
	}
	// The bot finds its message by the receipt. Elsewhere the key says what is meant.
	meant := func(o *opening) bool {
		if v.destination == bot {
			return o.receipt == n.Receipt
		}
		return o.key == n.Key
	}
	switch n.Kind {
	case notification.Notice:
		return ""
	case notification.Acknowledge:
		v.acknowledge(n, meant)
		return ""
	case notification.Refresh:
		// An edit makes a message say "firing", whatever it said.
		if i := slices.IndexFunc(v.open, meant); i >= 0 {
			v.open[i].level, v.open[i].acknowledged = n.Severity, !n.Acknowledged.At.IsZero()
		} else if n.Receipt != "" {
			o := v.newOpening(n)
			o.receipt, v.open = n.Receipt, append(v.open, o)
		}
		return n.Receipt
	case notification.Close:
		if i := slices.IndexFunc(v.open, meant); i >= 0 && n.Ending == notification.Expired {
			v.find(expired, v.open[i].decidedAt, "%s", n.Key)
		}
		if slices.ContainsFunc(v.open, meant) {
			v.reopening = n.Ending == notification.Escalated
		}
		if v.open = slices.DeleteFunc(v.open, meant); len(v.open) == 0 {
			clear(v.named)
			clear(v.counted)
		}
		return n.Receipt
	default:
	}

	v.told, v.announcedAt = max(v.told, n.Severity), v.now
	postedAt, seen := v.posted[n.ID]
	v.posted[n.ID] = v.now
	if n.Kind == notification.Escalate {
		v.escalations++
	}
	if i := slices.IndexFunc(v.open, meant); i >= 0 {
		if v.destination != pager && (seen || n.Kind == notification.Open) {
			v.find(repeated, cmp.Or(postedAt, v.open[i].at), "%s posted again", n.Kind)
		}
		if v.destination == pager && n.OpenedAt.After(v.open[i].openedAt) {
			v.open[i].openedAt = n.OpenedAt // a poll goes by the key, whoever opened it first
		}
		if v.destination == pager && v.open[i].acknowledged {
			return "" // a trigger on an acknowledged incident wakes nobody
		}
		if v.open[i].level = max(v.open[i].level, n.Severity); v.destination != pager && n.Kind != notification.Remind {
			v.wake()
		}
		return ""
	}
	if v.destination == bot && n.Receipt != "" {
		return "" // a reply under a message that says "resolved" opens nothing
	}

	v.wake()
	o := v.newOpening(n)
	if len(v.open) > 0 {
		// Two fingerprints keep no order, so the closing of the last may be on its way.
		other := v.open[0]
		v.after(time.Second, func() {
			if slices.Contains(v.open, other) || strings.HasPrefix(other.key, string(n.Fingerprint)) {
				v.find(doubled, other.at, "%s opened beside %s", o.key, other.key)
			}
		})
	} else if v.problem.newsAt.Before(v.decidedAt.Add(-maxSkew)) {
		v.find(repeated, v.openedAt, "%s opened again, though nothing has started since", n.Key)
	}
	if len(v.open) == 0 && !v.reopening {
		v.shownSince = slices.MinFunc([]time.Time{v.now, n.At}, time.Time.Compare)
	}
	v.openings, v.decidedAt, v.openedAt = v.openings+1, n.At, v.now
	if v.destination == bot {
		o.receipt = notification.Receipt(fmt.Sprint(v.problem.name, "#", v.openings))
	}
	v.open = append(v.open, o)
	return o.receipt
}

func (v *view) find(kind findingKind, since time.Time, format string, args ...any) {
	if v.quiet && (kind == doubled || kind == repeated) {
		return
	}
	v.report(finding{kind, v, since, v.now, v.shownSince, v.closingAt, v.problem.name + " at " + v.destination + ": " + fmt.Sprintf(format, args...)})
}
