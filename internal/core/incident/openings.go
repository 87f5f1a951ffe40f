package incident

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// openings is a record of its own for each destination, severity and value of the
// storm's by labels. It decides which openings go out as themselves.
type openings struct {
	storm  fingerprint.Fingerprint // the one that the latest were sent to
	until  time.Time               // a window after the latest
	recent []countedOpening        // all that went out, and the last few that did not
}

type countedOpening struct {
	id     uint64
	at     time.Time
	passed bool
}

// opening is a page that may be folded, with what a storm would show of it.
type opening struct {
	stamp    ticket.Stamp
	id       uint64
	policy   routing.Policy
	severity routing.Severity
	by       model.LabelSet

	since       time.Time
	rule, scope string
	text        members.Text
	// crowded says that too many came before it. Otherwise it only joins a storm under way.
	crowded bool
}

// CountOpening counts an opening, in the record that Counter names. Outcome.Admission
// then is the Report that asks a storm to take it, or has no Storm if it is to go out.
type CountOpening struct {
	Counter fingerprint.Fingerprint
	// RefusedBy is a storm that takes no more.
	RefusedBy fingerprint.Fingerprint
	// Overflow says that this was its answer. The flood goes on, so the opening
	// begins the next storm however few came in the last window.
	Overflow bool
	// Report is the admission, as yet with no Storm.
	Report Report
}

// Openings returns those that wait to be counted. It needs the members that OpeningsNeed names.
func (inc *Incident) Openings(env *Env) (waiting []CountOpening) {
	for _, l := range inc.Lanes {
		page := &l.Desk.Owed
		if !page.Gated {
			continue
		}
		n := inc.Notification(jobFor(l.Destination, page.Request), env)
		lead, shared := n.Alerts[0], n.SharedLabels()
		o := &opening{
			stamp: page.Stamp, id: xxhash.Sum64String(n.ID), policy: l.Policy, severity: page.Severity,
			by: l.Policy.Storm.By.Of(shared), since: page.Since,
			text: members.BriefText(shared, lead.Annotations, lead.ExternalURL),
		}
		o.rule, o.scope = ruleAndScope(n.Fields, shared)
		waiting = append(waiting, CountOpening{
			Counter: fingerprint.Fingerprint("openings:" + digest(l.Destination, page.Severity.String(), o.by.String())),
			Report: Report{
				Incident: inc.Fingerprint, destination: l.Destination, revision: l.Fold.revision,
				state: stateOf(l.State() == StateOpen), opening: o,
			},
		})
	}
	return waiting
}

// OpeningsNeed names the members to load for Openings or, in a storm, for
// RollCall. It reports whether those at hand are enough already.
func (inc *Incident) OpeningsNeed() (needs Needs, enough bool) {
	if inc.Storm != nil {
		return inc.Whole(), false
	}
	enough = true
	for _, l := range inc.Lanes {
		if page := &l.Desk.Owed; page.Gated {
			job := jobFor(l.Destination, page.Request)
			own := inc.needsToShow(job, members.SampledAtLeast)
			if own.All {
				return own, false
			}
			needs.Members, enough = append(needs.Members, own.Members...), enough && inc.CanShow(job)
		}
	}
	return needs, enough
}

func ruleAndScope(fields []fingerprint.Value, labels model.LabelSet) (rule, scope string) {
	var others []string
	for i, f := range fields {
		if i == 0 {
			rule = f.Value
		} else if f.Value != "" {
			others = append(others, f.Value)
		}
	}
	return cmp.Or(rule, hygiene.RuleOf(labels)), clip.Text(strings.Join(others, ", "), members.BriefBytes)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\xff")))
	return hex.EncodeToString(sum[:16])
}

// Needs implements Event.
func (CountOpening) Needs() Needs { return Needs{} }

func (e CountOpening) apply(s *step) {
	if s.openings == nil || s.due(s.openings.until) {
		s.openings = &openings{}
	}
	c, o, rule := s.openings, *e.Report.opening, e.Report.opening.policy.Storm
	s.out.Admission = e.Report
	if slices.ContainsFunc(c.recent, func(old countedOpening) bool { return old.id == o.id && old.passed }) {
		return
	}
	c.recent = slices.DeleteFunc(c.recent, func(old countedOpening) bool { return old.id == o.id || s.due(old.at.Add(rule.Window)) })
	o.crowded = e.Overflow || len(c.recent) >= rule.After
	if c.storm == e.RefusedBy {
		c.storm = ""
	}
	// The storm is named after its first incident. If that names one which is
	// still open and takes no more, the opening goes out, and the next begins a storm.
	own := fingerprint.Fingerprint(fmt.Sprintf("fp%d:%.24s", e.Report.Incident.Version(), digest(string(e.Counter), string(e.Report.Incident))))
	if c.storm == "" && o.crowded && own != e.RefusedBy {
		c.storm = own
	}
	if len(c.recent) > 2*rule.After {
		if i := slices.IndexFunc(c.recent, func(old countedOpening) bool { return !old.passed }); i >= 0 {
			c.recent = slices.Delete(c.recent, i, i+1)
		}
	}
	c.recent, c.until = append(c.recent, countedOpening{o.id, s.now, c.storm == ""}), when.Latest(c.until, s.now.Add(rule.Window))
	s.out.Admission.Storm, s.out.Admission.opening = c.storm, &o
}

// openingsLapseAt is zero for any other record.
func (inc *Incident) openingsLapseAt() time.Time {
	if inc.openings == nil {
		return time.Time{}
	}
	return inc.openings.until
}
