package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// line is one thing that happened.
type line struct {
	at      moment
	problem *problem  // nil if it may concern any
	to      *provider // likewise
	routine bool      // only the whole story has it
	text    string
}

// say tells of something that may concern every problem.
func (w *world) say(format string, args ...any) { w.tell(line{}, format, args...) }

func (w *world) tell(l line, format string, args ...any) {
	if w.story != nil {
		l.at, l.text = w.now, fmt.Sprintf(format, args...)
		w.story = append(w.story, l)
	}
}

// storyOf returns what led to a finding, or the whole story for nil.
func (w *world) storyOf(f *finding) string {
	lines := slices.Clone(w.story)
	for _, other := range w.findings {
		lines = append(lines, line{at: other.at, problem: other.problem, to: other.to, text: "!! " + other.String()})
	}
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.at, b.at) })
	var text strings.Builder
	for _, l := range lines {
		if f == nil || f.concerns(l) {
			fmt.Fprintf(&text, "%8.3f %s\n", l.at.Seconds(), l.text)
		}
	}
	return text.String()
}

func (f *finding) concerns(l line) bool {
	return !l.routine && l.at < f.at+2*repeatInterval &&
		(l.problem == nil || f.problem == nil || l.problem == f.problem) &&
		(l.to == nil || f.to == nil || l.to == f.to || l.to == f.to.fallback)
}
