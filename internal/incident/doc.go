// Package incident is the lifecycle of one fingerprint, as a function of state,
// event and time. It does no I/O and reads no clock, so live traffic, an outage
// and a replay all run the same code.
//
// # Words
//
// docs/glossary.md has more. These are enough to read this package:
//
//   - An incident is all the alerts with one fingerprint.
//   - A member is one label set in it, the severity label aside: a host, say.
//   - A lane is the incident as one destination knows it.
//   - An episode lasts from a first firing until nothing fires and no lane is open.
//   - To announce is to open, escalate or remind. Each starts the lane's cooldown.
//   - A hold is an opening or an escalation that waits.
//   - The outbox is a lane's notifications that have yet to be delivered.
//   - The journal is where one replica keeps incidents while the store is away.
//
// # A step
//
// The caller loads the header (all but members and older timeline entries) and the
// members that [Event.Needs] names, calls [Step], and commits the header and
// [Incident.Changes] as one write. A step:
//
//  1. applies the event. Most change members (alerts.go, polling.go), which
//     changes the header's counts of members by route and severity (count.go).
//     Those of workers change an outbox (delivery.go), and those of people are in manual.go and acknowledge.go.
//  2. works out from the counts what is wanted of each lane, and lets the
//     adjustments in lifecycle.go change that.
//  3. lets each lane decide (lifecycle.go, reminder.go), which queues notifications (outbox.go).
//  4. sets WakeAt, when the caller must apply a [Tick].
//
// sample.go, excerpt.go and roster.go spare messages and polls from reading a large incident whole.
// remote.go has what a pager reports, and figures.go what an episode leaves for the report.
// quiet.go has flapping, news and spread, and fold.go begins the files on storms.
//
// Read lane.go, then lifecycle.go. A lane is wanted while members are routed to it:
//
//	         wanted                  not wanted
//	closed ----------------> open  ------------> recovering
//	  | ^                     ^    <------------     |
//	  | | not wanted          |     wanted again     | resolve_after
//	  v |                     | the hold ends        v
//	 held --------------------+                    closed
//
// A lane is held in place of opening if it is wanted within its cooldown, at no
// higher severity than was last announced.
//
// # Invariants
//
//   - A notification is queued in the same write as the cooldown that it starts.
//   - An item leaves an outbox when it is delivered, replaced by one that says
//     more, or given up. Giving up records a [Loss].
//   - A wanted lane is open, or held until a time that WakeAt covers.
//   - On a journal no lane is lowered, or closed except to reopen: other members may fire in the store.
//   - A step costs what its event holds. Only [Sweep] and closing by hand need all members.
package incident
