package importer

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Topic is what a note is about.
type Topic int

// The topics.
const (
	Less    Topic = iota // who is told later or less, and how to undo that
	Stays                // an integration that Alertmanager goes on serving
	Dropped              // an option that alertgate has no counterpart for
	Differs              // anything else to know before deploying
	Looks                // a dropped option that only decorates
)

// Note is something to know about a line of the original file, or about all of it if Line is 0.
type Note struct {
	Topic Topic
	Line  int
	Text  string
}

// Report prints what matters most first. name is that of the original file.
func (r *Result) Report(w io.Writer, name string) {
	var moves []string
	for _, move := range r.Moves {
		moves = append(moves, move.Receiver+": "+strings.Join(move.Destinations, ", "))
	}
	if len(moves) == 0 {
		fmt.Fprint(w, "No PagerDuty or Slack integration can move to alertgate.\n\n")
	}
	section(w, "Who is told later or less, and what undoes it in a file that you give as --overlay", r.lines(Less, name))
	section(w, "To check", r.lines(Differs, name))
	section(w, "Stays with Alertmanager", r.lines(Stays, name))
	section(w, "Receivers, and their destinations in alertgate", moves)
	section(w, "Dropped options", r.lines(Dropped, name))
	section(w, "Dropped icons, colours and names", r.lines(Looks, name))
}

// lines has each text of a topic once, with the first few places that it is about.
func (r *Result) lines(topic Topic, name string) []string {
	const placesShown = 5
	var texts []string
	places := map[string][]string{}
	for _, note := range r.Notes {
		if note.Topic != topic {
			continue
		}
		if !slices.Contains(texts, note.Text) {
			texts = append(texts, note.Text)
		}
		if note.Line > 0 {
			places[note.Text] = append(places[note.Text], strconv.Itoa(note.Line))
		}
	}
	for i, text := range texts {
		if at := places[text]; len(at) > placesShown {
			texts[i] = fmt.Sprintf("%s:%s and %d more: %s", name, strings.Join(at[:placesShown], ","), len(at)-placesShown, text)
		} else if len(at) > 0 {
			texts[i] = fmt.Sprintf("%s:%s: %s", name, strings.Join(at, ","), text)
		}
	}
	return texts
}

func section(w io.Writer, heading string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(w, "%s:\n  %s\n\n", heading, strings.Join(lines, "\n  "))
	}
}
