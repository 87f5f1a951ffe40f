package routing

import (
	"fmt"
	"strings"
)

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

// UnmarshalText implements encoding.TextUnmarshaler. Empty text is the zero value.
func (s *Severity) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*s = 0
		return nil
	}
	*s, err = ParseSeverity(string(text))
	return err
}

// ParseSeverity returns the level of that name, in any letter case. It knows
// no aliases; those belong to a [Router].
func ParseSeverity(name string) (Severity, error) {
	folded := foldSeverity(name)
	for level := Info; level <= Critical; level++ {
		if folded == severityNames[level] {
			return level, nil
		}
	}
	return 0, fmt.Errorf("unknown severity %q: use info, warning, error or critical", name)
}

func foldSeverity(value string) string { return strings.ToLower(strings.TrimSpace(value)) }

// severityAliases returns every built-in spelling of the levels.
func severityAliases() map[string]Severity {
	aliases := map[string]Severity{}
	for level, names := range map[Severity][]string{
		Critical: {"page", "crit", "fatal", "emergency", "disaster", "p1", "s1", "sev1"},
		Error:    {"major", "high", "severe", "p2", "s2", "sev2"},
		Warning:  {"warn", "minor", "medium", "ticket", "task", "notify", "p3", "s3", "sev3"},
		Info:     {"none", "low", "debug", "p4", "p5", "s4", "sev4"},
	} {
		aliases[level.String()] = level
		for _, name := range names {
			aliases[name] = level
		}
	}
	return aliases
}
