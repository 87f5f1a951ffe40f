package notification

import "time"

// History sums up the earlier episodes of an incident.
type History struct {
	// Episodes began within Span before this one.
	Episodes int
	Span     time.Duration
	// ClearsWithin is a time in which at least three in four of them cleared by themselves, or zero.
	ClearsWithin time.Duration
	// Note is the latest, or zero.
	Note Remark
}

// Remark is a note that a person left on an incident. Its text is as it came from outside.
type Remark struct {
	Text, By string
	At       time.Time
}
