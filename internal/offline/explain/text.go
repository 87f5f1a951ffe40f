package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/alertgate/alertgate/internal/output/message"
)

const maxLineBytes = 4096

// sheet is text in two columns, safe for a terminal.
type sheet struct{ strings.Builder }

func (s *sheet) row(heading, format string, args ...any) {
	s.WriteString(strings.TrimRight(fmt.Sprintf("%-13s%s", heading, message.Line(fmt.Sprintf(format, args...), maxLineBytes)), " ") + "\n")
}

func (s *sheet) fields(fields []Field) {
	for _, field := range fields {
		s.row("", "%s = %q", field.Name, field.Value)
	}
}

// String is the explanation as a terminal shows it.
func (e *Explanation) String() string {
	var s sheet
	s.row("Fingerprint", "%s", e.Fingerprint)
	s.fields(e.Fields)
	s.row("Hashed", "%s", e.Hashed)
	if e.FingerprintReason != "" {
		s.row("", "%s", e.FingerprintReason)
	}
	s.row("Severity", "%s. %s", e.Severity, e.SeverityReason)
	if e.Drop != nil {
		s.row("Drop", "%s %s", e.Drop.Tag, e.Drop.Matchers)
		if e.Drop.Permanent {
			s.row("", "The fingerprint stays dropped until it is deleted through the API.")
		}
	}
	for _, event := range e.FirstSeen {
		s.row("First seen", "%s, signature %s", event.Kind, event.Signature)
		s.fields(event.Fields)
	}
	for _, route := range e.Routes {
		s.route(route)
	}
	for _, o := range e.Overrides {
		s.row("Override", "at %s, by %s", o.Destination, strings.Join(o.Paths, ", "))
		s.policy(o.Policy)
	}
	s.row("Decision", "%s", cmp.Or(e.Decision, "unknown"))
	for _, reason := range e.Reasons {
		s.row("", "%s", reason)
	}
	for _, n := range e.Notifications {
		s.notification(n)
	}
	return s.String()
}

func (s *sheet) route(r Route) {
	conditions := r.Matchers
	if r.MinSeverity != 0 {
		conditions += " min_severity: " + r.MinSeverity.String()
	}
	if len(r.Receivers) > 0 {
		conditions += " receivers: [" + strings.Join(r.Receivers, ", ") + "]"
	}
	s.row("Route", "%s %s", r.Path, conditions)
	s.row("", "destinations: [%s]", strings.Join(r.Destinations, ", "))
	if len(r.Destinations) > 0 {
		s.policy(r.Policy)
	}
}

func (s *sheet) policy(p Policy) {
	s.row("", "cooldown: %s, max_hold: %s, resolve_after: %s", p.Cooldown, p.MaxHold, p.ResolveAfter)
	s.row("", "remind_every: %s, stale_after: %s, escalation: %s", p.RemindEvery, p.StaleAfter, p.Escalation)
	s.quiet(p)
}

// quiet shows the keys that are off unless they are set.
func (s *sheet) quiet(p Policy) {
	var timers []string
	if p.MaxResolveAfter > 0 {
		timers = append(timers, "max_resolve_after: "+p.MaxResolveAfter.String())
	}
	if p.NewsAfter > 0 {
		timers = append(timers, "news_after: "+p.NewsAfter.String())
	}
	if p.Wait > 0 {
		timers = append(timers, "wait: "+p.Wait.String())
	}
	if p.AckTimeout > 0 {
		timers = append(timers, "ack_timeout: "+p.AckTimeout.String())
	}
	if len(timers) > 0 {
		s.row("", "%s", strings.Join(timers, ", "))
	}
	if p.Spread != nil {
		s.row("", "spread: {factor: %g, min_members: %d, settle: %s}", p.Spread.Factor, p.Spread.MinMembers, p.Spread.Settle)
	}
	if p.Storm != nil {
		s.row("", "storm: {after: %d, window: %s, gather: %s, by: [%s]}", p.Storm.After, p.Storm.Window, p.Storm.Gather, p.Storm.By)
	}
}

func (s *sheet) notification(n Notification) {
	s.WriteString("\n")
	s.row("Message", "to %s: %s, %s, key %s", n.Destination, n.Kind, n.Severity, n.Key)
	for line := range strings.Lines(n.Title + "\n" + n.Text) {
		s.row("", "| %s", line)
	}
	for _, link := range n.Links {
		s.row("", "| %s: %s", link.Label, link.URL)
	}
}

// String is the comparison as a terminal shows it, with the answer last.
func (c *Comparison) String() string {
	var s sheet
	fmt.Fprintf(&s, "== First alert\n%s\n== Second alert\n%s\n== Both\n", c.Alerts[0], c.Alerts[1])
	s.row("Answer", "%s", c.Reason)
	for _, d := range c.Differences {
		s.row("", "%s: %q vs %q", d.Name, d.Values[0], d.Values[1])
	}
	return s.String()
}
