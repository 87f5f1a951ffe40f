// Package members is what fires under one incident, and where it is routed. It does
// no I/O, reads no clock and decides nothing about notifying.
//
// A member is one label set, the severity and replica labels aside. It has one alert for
// each value of those, and counts at the severity and route of the most pressing.
//
// A [Set] changes through webhooks (hear.go), polls (poll.go), a journal (merge.go), time
// (expire.go), a reload (route.go) and a storm's reports (folded.go). Each of those sees
// lanes only through [Lanes], and returns [Changes] for the caller to apply.
//
// # Invariants
//
//   - The counts match the members whenever an exported method returns: see [Set.CheckCounts].
//   - What is wanted of a lane follows from the counts alone, so a change needs only the members that it names.
//   - A repeat decodes no text.
package members
