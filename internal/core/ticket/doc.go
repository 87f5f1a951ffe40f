// Package ticket knows what one destination has been told about one incident, and
// what to send it next. It does no I/O and reads no clock.
//
// A [Ticket] is one thing that exists at a destination: a PagerDuty key, or a Slack
// message. It holds only facts, each with the time at which it last became true, so two
// copies merge by taking the later of each. A delivery, a late worker's result, a
// poll and a replayed journal all do one thing: [Desk.Merge] a ticket.
//
// A [Key] may be inherited from Alertmanager. Its ticket begins in doubt, and is like any
// other once a page is sent on it. If none is, it is closed when the lane closes or pages anew.
//
// A [Desk] has a lane's tickets, its notices, and one owed page. It has no queue.
// [Desk.Next] gives the first of these that applies:
//
//  1. A page is owed: send it. A ticket that stands in its way is closed first.
//  2. A retired ticket may be open: close it.
//  3. A notice waits: send it.
//  4. The current ticket lacks an acknowledgement or an edit: send that.
//  5. A ticket changed direction within a minute, where events can overtake each
//     other: repeat its state.
//
// One rule is left to the caller, who knows whether people want to hear: if the lane
// is open and [Desk.Sure] is false, a page is owed again.
//
// # Invariants
//
//   - An owed page is delivered, given up, or replaced by one that is at least as severe.
//     Only a reminder ends with its problem.
//   - After [Desk.Tend] one ticket at most is open and not retired, and none is if the lane is closed.
//   - Delivering what Next gives ends, from any state, with nothing left to send.
package ticket
