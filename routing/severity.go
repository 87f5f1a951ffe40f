package routing

import "fmt"

// Severity is one of PagerDuty's four levels. A greater value is more severe,
// and the zero value is no level at all.
type Severity uint8

// The levels, least severe first.
const (
	Info Severity = iota + 1
	Warning
	Error
	Critical
)

var severityNames = [...]string{Info: "info", Warning: "warning", Error: "error", Critical: "critical"}

// String returns the level's name, or "" for the zero value.
func (s Severity) String() string {
	if s > Critical {
		return fmt.Sprintf("Severity(%d)", uint8(s))
	}
	return severityNames[s]
}

// MarshalText implements encoding.TextMarshaler.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
