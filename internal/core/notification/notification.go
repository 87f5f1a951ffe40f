// Package notification is what a destination is given to send, and how
// destinations differ. It depends on nothing else in alertgate's core.
package notification

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/routing"
)

// Kind is what a notification tells its destination. Each takes one request.
// The numbers are stored.
type Kind uint8

const (
	// Open announces an incident.
	Open Kind = iota + 1
	// Escalate raises the severity of an open incident in place.
	Escalate
	// Remind reasserts an open incident.
	Remind
	// Refresh edits the opening message and notifies nobody. Only destinations
	// that edit get it; one follows each Escalate.
	Refresh
	// Close ends an incident.
	Close
	// Notice is a remark that changes no incident, and that nothing closes.
	Notice
	// Acknowledge says that someone is on it. A destination that edits gets a Refresh in its place.
	Acknowledge
)

var kindNames = [...]string{Open: "open", Escalate: "escalate", Remind: "remind", Refresh: "refresh", Close: "close", Notice: "notice", Acknowledge: "acknowledge"}

func (k Kind) String() string { return nameOf(kindNames[:], k) }

// Ending is why an incident was closed at a destination. The numbers are stored.
type Ending uint8

const (
	// Resolved means that its alerts cleared, or no longer route there.
	Resolved Ending = iota + 1
	// Expired means that its alerts were not heard of for stale_after.
	Expired
	// Escalated means that it goes on at a higher severity, as another incident.
	Escalated
	// ClosedByHand means that someone closed it through the API.
	ClosedByHand
	// Duplicate means that it was announced twice, and the other copy goes on.
	Duplicate
	// Dispersed means that a storm is over, and some of its incidents go on by themselves.
	Dispersed
	// Moved means that the audit no longer diverts it, and it goes on at its own destinations.
	Moved
)

var endingNames = [...]string{Resolved: "resolved", Expired: "expired", Escalated: "escalated", ClosedByHand: "closed_by_hand", Duplicate: "duplicate", Dispersed: "dispersed", Moved: "moved"}

func (e Ending) String() string { return nameOf(endingNames[:], e) }

func nameOf[T ~uint8](names []string, value T) string {
	if int(value) >= len(names) {
		return "unknown"
	}
	return names[value]
}

// Receipt is what a destination needs to find its opening message again. Only
// its sender reads it. It is stored, so it holds no secret.
type Receipt string

// Notification is one request to a destination, with all that it may say.
type Notification struct {
	// ID is the same on every attempt at this notification, and on no other.
	ID          string
	Kind        Kind
	Destination string
	At          time.Time // when it was decided

	Fingerprint fingerprint.Fingerprint
	Fields      []fingerprint.Value
	// FirstSeenKind is set if this tells of a first-seen event, not of an incident.
	FirstSeenKind string
	// Key names the incident at the destination: PagerDuty's dedup_key.
	Key string
	// Receipt is the latest one that the destination gave for this incident.
	// It is empty for Open, and when the opening was never delivered.
	Receipt Receipt

	Severity routing.Severity
	Previous routing.Severity // before an Escalate, or an Open that escalates
	Ending   Ending           // for Close
	Since    time.Time        // when the problem began
	// Over is set on an Open, an Escalate or a Remind whose problem ended while it
	// waited, and says how.
	Over Ending

	// OpenedAt tells this opening at the destination from earlier ones. A button carries it back.
	OpenedAt time.Time
	// Acknowledged is zero unless someone is on it for this destination.
	Acknowledged Answer
	// ResolvedAtPager is zero unless someone has resolved it there while it fired.
	ResolvedAtPager Resolution
	// Via is how its first alert came, if the routes go by receiver.
	Via routing.Via
	// SpreadFrom is the number of members at the last page, if this pages because they have multiplied.
	SpreadFrom int
	// FlapWait is how long it must stay clear before it closes, if flapping has lengthened that.
	FlapWait time.Duration
	// MissingHeartbeat names the source whose silence keeps it from closing, if one does.
	MissingHeartbeat string
	// StormSize is the number of incidents, if this is a storm. Each Alert is then one of
	// them, and an outage may leave some out.
	StormSize int
	// UnreadRules are those that a storm names, and of which an outage leaves no Alert.
	UnreadRules []string
	// Cause is zero unless this is a storm of a declared cause's symptoms.
	Cause Cause
	// Width says how wide the storm is, on any page that is sent in one.
	Width string
	// History is set on an opening, and on what may replace its text.
	History History

	// Note is a sentence of alertgate's own, shown right under the first line:
	// what a Notice is about, or why a fallback is told. It may quote alert text.
	Note string

	// Alerts are the members at this destination: those that fire, most severe
	// and then oldest first, followed by those that have cleared. It may be empty.
	// Of a large incident it may have only some: see Alert.StandsFor and Count.
	Alerts []Alert
	// Differing names the labels that the Subjects share, but not all those that they stand for.
	Differing []model.LabelName
	// Overflow says that more alerts fire than are tracked one by one.
	Overflow bool

	// Plain asks for minimal text, because the full message was refused.
	Plain bool
}

// Alert is a member as people are shown it.
type Alert struct {
	Labels       model.LabelSet // as they came, with the severity label
	Annotations  model.LabelSet
	Severity     routing.Severity
	StartsAt     time.Time
	EndsAt       time.Time // zero while it fires
	HeardAt      time.Time
	GeneratorURL string
	ExternalURL  string // of the Alertmanager that sent it
	SilenceURL   string // Grafana's own link, if it gave one
	Muted        bool   // silenced or inhibited
	New          bool   // news since the destination was last notified
	// Silence is zero unless it is Muted by one that is known.
	Silence Silence
	// Folded is set in a storm.
	Folded Folded
	// Joined has what sets apart the first few alerts that have made a folded incident New.
	Joined []model.LabelSet
	// StandsFor counts the members that were left out and are like this one in
	// whether they fire, in Severity, Muted and Silence and, if they fire, in New.
	StandsFor int
}

// Count returns how many members the alerts are, with those that they stand for.
func Count(alerts []Alert) int {
	count := len(alerts)
	for i := range alerts {
		count += alerts[i].StandsFor
	}
	return count
}

// The rules of the alerts that alertgate raises itself.
const (
	// HeartbeatMissing is for a source that has gone silent.
	HeartbeatMissing = "HeartbeatMissing"
	// UnknownReceiver is for a receiver, named by ReceiverLabel, whose criticals page nobody.
	UnknownReceiver = "UnknownReceiver"
	// FloodCanary is for a flood that is being suppressed.
	FloodCanary = "AlertgateFloodCanary"
)

// ReceiverLabel is a label of an UnknownReceiver.
const ReceiverLabel = "receiver"

// Listed is the most alerts that a message in alertgate's own words lists.
const Listed = 20

// NamedRules is how many rules a storm's message is sure to name.
const NamedRules = 40

// Cause is an incident that others probably come from.
type Cause struct {
	Fingerprint fingerprint.Fingerprint
	Rule        string
	// Destinations are where it is open.
	Destinations []string
}

// Silence is one in Alertmanager. Its text is as it came from there.
type Silence struct {
	By, Comment string
	Until       time.Time
}

// Longer returns the silence that ends last. Its choice does not depend on the order.
func (s Silence) Longer(other Silence) Silence {
	if cmp.Or(s.Until.Compare(other.Until), cmp.Compare(s.By, other.By), cmp.Compare(s.Comment, other.Comment)) < 0 {
		return other
	}
	return s
}

// Acknowledgement says that someone is on an incident, or has snoozed it.
type Acknowledgement struct {
	By        string // as it came from outside; it may be empty
	Via       Channel
	At, Until time.Time
	// Snoozed also stops news, and outlasts a closing.
	Snoozed bool
}

// Answer is an Acknowledgement with the destinations that it covers.
type Answer struct {
	Acknowledgement
	Covers []string
	// Unanswered are the destinations where the incident is open or held, and nobody is on it.
	Unanswered []string
}

// Channel is what a person acted through. It is stored.
type Channel string

// The channels.
const (
	ViaAPI       Channel = "api"
	ViaWeb       Channel = "web"
	ViaSlack     Channel = "slack"
	ViaPagerDuty Channel = "pagerduty"
)

// Folded is an incident in a storm.
type Folded struct {
	Fingerprint fingerprint.Fingerprint
	// Rule is the first field of its fingerprint, and Scope the others.
	Rule, Scope string
	// Recovering says that it has cleared or is muted, and has yet to close.
	Recovering bool
	// Left says that it has been announced on its own, or is about to be.
	Left bool
}

// Firing reports whether the alert has not cleared.
func (a Alert) Firing() bool { return a.EndsAt.IsZero() }

// Medium is how a provider reaches people. The zero value is neither a pager nor a chat.
type Medium uint8

const (
	// Pager wakes someone: what it is sent is a page.
	Pager Medium = iota + 1
	// Chat is a channel that people read: what it is sent is a post.
	Chat
)

// Traits are the ways of a provider that the lifecycle must allow for.
type Traits struct {
	Medium Medium
	// Keyed: events with one Key are one incident, so announcing it again wakes nobody.
	Keyed bool
	// Unordered: two events that come close together may take effect in either order.
	Unordered bool
	// LimitsTriggers: it takes only 100 announcements for one incident.
	LimitsTriggers bool
	// TakesOver: Alertmanager paged it before alertgate did, and may have left incidents open there.
	TakesOver bool
	// Edits: it can rewrite its opening message, which it finds by a Receipt.
	Edits bool
	// Threads: its reminders and closings are replies or edits, which the channel is not shown.
	Threads bool
	// Feed: it is a stream of messages, in which nothing stays open.
	Feed bool
	// OmitsClosings: a Close passes through its outbox, but is never sent.
	OmitsClosings bool
	// Shows is the most alerts that one message needs, or zero if it needs them all.
	Shows int
	// PollInterval is how often it is asked what became of its incidents, or zero.
	PollInterval time.Duration
	// RepageAfter is how long after a resolve there it is paged again, if the problem goes on.
	RepageAfter time.Duration
	// ConfirmAfter is how long an event may take to show there, or zero if that is not set.
	ConfirmAfter time.Duration
}

// CountFiring returns how many of the alerts fire. They come first.
func (n *Notification) CountFiring() int {
	if i := slices.IndexFunc(n.Alerts, func(a Alert) bool { return !a.Firing() }); i >= 0 {
		return i
	}
	return len(n.Alerts)
}

// Subjects returns the alerts that it is about: those that fire, or all if none does.
func (n *Notification) Subjects() []Alert {
	if firing := n.CountFiring(); firing > 0 {
		return n.Alerts[:firing]
	}
	return n.Alerts
}

// SharedLabels returns the labels that all the Subjects have.
func (n *Notification) SharedLabels() model.LabelSet {
	shared := Common(n.Subjects(), func(a Alert) model.LabelSet { return a.Labels })
	for _, name := range n.Differing {
		delete(shared, name)
	}
	return shared
}

// Common returns the labels or annotations that all the alerts have.
func Common(alerts []Alert, setOf func(Alert) model.LabelSet) model.LabelSet {
	if len(alerts) == 0 {
		return nil
	}
	shared := maps.Clone(setOf(alerts[0]))
	for _, a := range alerts[1:] {
		set := setOf(a)
		maps.DeleteFunc(shared, func(name model.LabelName, value model.LabelValue) bool { return set[name] != value })
	}
	return shared
}
