package importer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Write creates the two files in dir, for their owner alone. It overwrites
// nothing, and leaves neither file behind if it fails.
func (r *Result) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("create the output folder: %w", err)
	}
	gate := filepath.Join(dir, GateFile)
	if err := create(gate, r.Gate); err != nil {
		return err
	}
	if err := create(filepath.Join(dir, AlertmanagerFile), r.Alertmanager); err != nil {
		return errors.Join(err, os.Remove(gate))
	}
	return nil
}

func create(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and import overwrites nothing; choose another --output-dir", path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// Report prints what moved, and the notes by topic. name is that of the original file.
func (r *Result) Report(w io.Writer, name string) {
	var moves []string
	for _, move := range r.Moves {
		moves = append(moves, move.Receiver+": "+strings.Join(move.Destinations, ", "))
	}
	if len(moves) == 0 {
		fmt.Fprint(w, "No PagerDuty or Slack integration can move to alertgate.\n\n")
	}
	section(w, "Receivers, and their destinations in alertgate", moves)
	for topic, heading := range []string{Stays: "Stays with Alertmanager", Dropped: "Dropped options", Differs: "To check"} {
		var lines []string
		for _, note := range r.Notes {
			if note.Topic == Topic(topic) {
				lines = append(lines, fmt.Sprintf("%s:%d: %s", name, note.Line, note.Text))
			}
		}
		section(w, heading, lines)
	}
}

func section(w io.Writer, heading string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(w, "%s:\n  %s\n\n", heading, strings.Join(lines, "\n  "))
	}
}
