package incident_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
)

var rewrite = flag.Bool("rewrite", false, "write what happens into testdata/*.txt, to be reviewed as a diff")

// TestScenarios plays each file in testdata, whose lines are:
//
//	| route: ...         YAML: the file's configuration, or the one for the next reload
//	=== A title          starts afresh at 0s, with the file's configuration
//	5m fire a/warning    a time, and one of scenarioCommands
//	  5m chat: open ...  indented: all that must happen, and nothing else may
//	# A comment
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			got := playScenarios(t, string(want))
			if *rewrite {
				if err := os.WriteFile(file, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
				t.Errorf("(-want +got); if this is intended, run go test -run Scenarios -rewrite\n%s", diff)
			}
		})
	}
}

// scenario is a world that writes down what happens in it.
type scenario struct {
	*world
	out    *strings.Builder
	yaml   string               // the lines above the current command
	starts map[string]time.Time // of the alerts that fire, as Prometheus would keep them
	taken  map[string]takenJob
	muffle bool
}

func playScenarios(t *testing.T, text string) string {
	var (
		out                     strings.Builder
		s                       *scenario
		fileYAML, yaml, pending string
	)
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "  ") {
			continue
		}
		// Comments wait, so that what timers do comes before them.
		pending += line
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || line[0] == '#':
		case line[0] == '|':
			yaml += strings.TrimPrefix(line[1:], " ")
		case words[0] == "===":
			if yaml != "" {
				fileYAML, yaml = yaml, ""
			}
			s = newScenario(t, &out, fileYAML)
		case s == nil || len(words) < 2 || scenarioCommands[words[1]] == nil:
			t.Fatalf("not a command of a scenario: %s", line)
		default:
			s.runUntil(s.instant(words[0]))
			out.WriteString(pending)
			s.yaml, yaml, pending = yaml, "", ""
			scenarioCommands[words[1]](s, words[2:])
			s.runUntil(s.now)
		}
	}
	return out.String() + pending
}

func newScenario(t *testing.T, out *strings.Builder, yaml string) *scenario {
	s := &scenario{world: newWorld(t), out: out, starts: map[string]time.Time{}, taken: map[string]takenJob{}}
	s.onStep, s.onAttempt = s.printStep, s.printAttempt
	s.configure(yaml)
	return s
}

func (s *scenario) duration(text string) time.Duration {
	d, err := model.ParseDuration(text)
	s.must(err)
	return time.Duration(d)
}

func (s *scenario) instant(text string) time.Time { return worldStart.Add(s.duration(text)) }

func (s *scenario) printf(format string, args ...any) {
	if !s.muffle {
		fmt.Fprintln(s.out, " ", strings.ReplaceAll(fmt.Sprintf(format, args...), string(worldFingerprint), "fp"))
	}
}

func (s *scenario) printStep(_ incident.Event, out incident.Outcome) {
	s.must(s.whole().CheckCounts())
	if out.Decision != "" {
		s.printf("= %s", out.Decision)
	}
	for _, loss := range out.Losses {
		s.printf("%s %s: %s %s (%s)", sinceStart(s.now), loss.Destination, loss.Kind, loss.Key, loss.Detail)
	}
}

// printAttempt marks a new member with + and a cleared one with -. Of the
// attempts that find a destination down, it prints each item's first.
func (s *scenario) printAttempt(job *incident.Job, n notification.Notification, problem string) {
	if problem == string(down) && job.Attempts > 0 {
		return
	}
	var members []string
	for _, a := range n.Alerts {
		name := string(a.Labels["instance"])
		if !a.Firing() {
			name = "-" + name
		} else if a.New {
			name = "+" + name
		}
		if summary := a.Annotations["summary"]; summary != "" {
			name += ":" + string(summary)
		}
		members = append(members, name)
	}
	line := fmt.Sprintf("%s %s: %s %s %v", sinceStart(s.now), n.Destination, n.Kind, n.Severity, members)
	for _, extra := range []struct {
		shown bool
		text  string
	}{
		{n.Overflow, "and more"},
		{n.Previous != 0, "from " + n.Previous.String()},
		{n.Kind == notification.Close, "as " + n.Ending.String()},
		{s.env.Destinations[n.Destination].Keyed, "key=" + n.Key},
		{n.Receipt != "", "message=" + string(n.Receipt)},
		{job.Echo, "(echo)"},
		{n.Plain, "(plain)"},
		{n.Note != "", fmt.Sprintf("%q", n.Note)},
		{problem != "", "FAILS"},
	} {
		if extra.shown {
			line += " " + extra.text
		}
	}
	s.printf("%s", line)
}
