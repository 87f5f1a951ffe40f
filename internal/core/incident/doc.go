// Package incident is the lifecycle of one fingerprint, as a function of state, event
// and time. It does no I/O and reads no clock. It composes three packages: members (what
// fires, and where it is routed), lane (when a destination should be told) and ticket
// (what to send next).
//
// # Words
//
//   - An incident is all the alerts with one fingerprint, and a member is one label set in it.
//   - A [Lane] is the incident at one destination. Its desk has the page that is owed, and
//     a ticket for each thing that the destination has been told to open.
//   - An episode lasts from a first firing until nothing fires and no lane is open.
//   - To announce is to open, escalate or remind. Each starts the lane's cooldown.
//   - A scratch copy is the incident at a replica that is cut off from the store.
//   - A fact is what a replica's journal keeps of a step, for a [Replay] into the store.
//
// # A step
//
// The caller loads the header and the members that [Event.Needs] names, calls [Step], and
// commits the header and the changed parts as one write. A step (step.go):
//
//  1. applies the event: a webhook (alerts.go), a poll or a sweep (members.go), a worker's
//     result (delivery.go), a person's action (manual.go, acknowledge.go), a pager's
//     state (remote.go) or a journal's facts (replay.go, follow.go, rebuilt.go).
//  2. works out what the members want of each lane, and lets the lane decide (decide.go).
//  3. turns the decisions into pages and closings on the desk (announce.go, reminder.go).
//  4. leaves figures for the report (figures.go) and facts for the journal (facts.go).
//  5. sets WakeAt, when the caller must apply a [Tick].
//
// message.go words a job, and wire.go lists the stored fields. Storms begin at counter.go.
// audit.go, sighting.go and registry.go apply the hygiene rules.
//
// # Invariants
//
//   - A page is owed in the same write as the cooldown that it starts.
//   - Giving a notification up records a [Loss].
//   - A wanted lane is open, or held until a time that WakeAt covers.
//   - The members.Changes of every change to the members go through step.take.
//   - A scratch copy closes nothing because it has cleared: other members may fire in the store.
//   - A step costs what its event holds. Only [Sweep] and closing by hand need all members.
package incident
