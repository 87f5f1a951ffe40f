package incident

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/routing"
)

// opening is a page that may be folded, with what a storm would show of it.
type opening struct {
	stamp    ticket.Stamp
	id       uint64
	policy   routing.Policy
	severity routing.Severity
	by       model.LabelSet
	// routeLabels keep storms apart as by does, since templates address people by them.
	routeLabels routing.LabelPairs

	since       time.Time
	rule, scope string
	text        members.Text

	// overdue says that the page has waited already, in a journal or in a storm that did not name it.
	overdue bool
	// cause is zero unless one fires of which this is a symptom.
	cause Cause
	// width is at first the incident's. The counter then sets it, and the rest.
	width Width
	first []fingerprint.Fingerprint
	// sendAt is when the storm page goes out. It is zero if the opening may only join one that has.
	sendAt time.Time
}

// CountOpening counts an opening, in the record that Counter names. Outcome.Admission
// then is the Report that asks a storm page to take it, or has no Storm if it is to go out.
type CountOpening struct {
	Counter fingerprint.Fingerprint
	// Causes are those that it would be a symptom of.
	Causes []members.CauseKey
	// RefusedBy is a storm page that takes no more.
	RefusedBy fingerprint.Fingerprint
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
			by: l.Policy.Storm.By.Of(shared), routeLabels: n.Via.RouteLabels, since: page.Since, width: inc.Width, overdue: page.Replayed,
			text: members.BriefText(shared, lead.Annotations, lead.ExternalURL),
		}
		o.rule, o.scope = ruleAndScope(n.Fields, shared)
		waiting = append(waiting, CountOpening{
			Counter: fingerprint.Fingerprint("openings:" + digest(page.Severity.String(), o.by.String()+string(o.routeLabels))),
			Causes:  env.Causes.behind(shared),
			Report: Report{
				Incident: inc.Fingerprint, destination: l.Destination, revision: l.Fold.revision,
				state: stateOf(l.State() == StateOpen), opening: o,
			},
		})
	}
	return waiting
}

// FoldNeeds names the members to load for Openings and Reports or, in a storm, for
// RollCall. It reports whether those at hand are enough already.
func (inc *Incident) FoldNeeds() (needs Needs, enough bool) {
	if inc.Storm != nil {
		return inc.Whole(), false
	}
	enough = true
	for _, l := range inc.Lanes {
		job := inc.newsJob(l)
		if page := &l.Desk.Owed; page.Gated {
			job = jobFor(l.Destination, page.Request)
		} else if job == nil {
			continue
		}
		own := inc.needsToShow(job, members.SampledAtLeast)
		if own.All {
			return own, false
		}
		needs.Members, enough = append(needs.Members, own.Members...), enough && inc.CanShow(job)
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
