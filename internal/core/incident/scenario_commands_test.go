package incident_test

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/receiver"
)

// scenarioCommands are what may follow the time on a scenario's line.
var scenarioCommands = map[string]func(s *scenario, args []string){
	// fire ALERT... [resolve ALERT...] is one payload. An ALERT is
	// INSTANCE/SEVERITY[,start=TIME][,end=TIME][,summary=TEXT][,LABEL=VALUE].
	"fire":    func(s *scenario, args []string) { s.post(s.alerts(false, args)) },
	"resolve": func(s *scenario, args []string) { s.post(s.alerts(true, args)) },
	// repeat INTERVAL END ALERT... keeps firing, and only counts the decisions.
	"repeat": (*scenario).repeat,
	"wait":   func(*scenario, []string) {},

	// via RECEIVER applies to the webhooks that follow.
	"via": func(s *scenario, args []string) { s.receiver = args[0] },

	// reload takes the YAML above it. rollout does too, but visits no incident.
	"reload":  func(s *scenario, _ []string) { s.configure(s.yaml); s.tick(true) },
	"rollout": func(s *scenario, _ []string) { s.configure(s.yaml) },
	// fallback FROM TO AFTER
	"fallback": func(s *scenario, args []string) { s.setFallback(args[0], args[1], s.duration(args[2])) },
	"max-members": func(s *scenario, args []string) {
		limit, err := strconv.Atoi(args[0])
		s.must(err)
		s.env.MaxMembers = limit
	},

	// outage END has the store away until then, so that nothing happens meanwhile.
	"outage": func(s *scenario, args []string) { s.now = s.instant(args[0]); s.env.UnsureUntil = s.now },
	// handing-over has the store back, on a replica that never gets to end its outage.
	"handing-over": func(s *scenario, _ []string) { s.catchingUp = true },
	// journal fire|resolve ALERT... posts to a replica without the store, which replays its facts at once.
	"journal": (*scenario).journal,

	// Each of these takes a destination.
	"up": becomes(healthy), "down": becomes(down), "refusing": becomes(refusing), "picky": becomes(picky), "pause": becomes(paused),

	// claim WORKER DESTINATION takes a job and sits on it, until finish WORKER.
	"claim": (*scenario).take,
	"renew": func(s *scenario, args []string) {
		s.printf("renewed: %t", s.step(incident.Renew{Job: s.taken[args[0]].job}).Job != nil)
	},
	"release": func(s *scenario, args []string) { s.step(incident.Released{Job: s.taken[args[0]].job}) },
	"finish":  func(s *scenario, args []string) { s.attempt(s.taken[args[0]].job, s.taken[args[0]].notification) },

	// Each of these may end in at=DESTINATION and saw=SEVERITY.
	"close": acts(incident.Close), "ack": acts(incident.Acknowledge), "unack": acts(incident.Unacknowledge), "snooze": acts(incident.Snooze),
	"resend": func(s *scenario, _ []string) { s.step(incident.Action{Verb: incident.Resend}) },

	"losses":   func(s *scenario, _ []string) { s.printf("%d on record", len(s.head().Losses)) },
	"show":     (*scenario).show,
	"timeline": (*scenario).timeline,
	"episodes": (*scenario).episodes,
	// note WORD...
	"note": func(s *scenario, args []string) { s.step(incident.AddNote{Text: strings.Join(args, " "), By: "Ada"}) },
}

func acts(verb incident.Verb) func(*scenario, []string) {
	return func(s *scenario, args []string) {
		action := incident.Action{Verb: verb}
		for _, arg := range args {
			switch key, value, _ := strings.Cut(arg, "="); key {
			case "at":
				action.From = value
			case "saw":
				s.must(action.Severity.UnmarshalText([]byte(value)))
			default:
				action.For = s.duration(arg)
			}
		}
		if s.step(action).Result == incident.Worse {
			s.printf("refused: it is worse by now")
		}
	}
}

func becomes(c condition) func(*scenario, []string) {
	return func(s *scenario, args []string) { s.conditions[args[0]] = c }
}

func (s *scenario) alerts(resolved bool, args []string) []receiver.Alert {
	var alerts []receiver.Alert
	for _, arg := range args {
		if arg == "fire" || arg == "resolve" {
			resolved = arg == "resolve"
		} else {
			alerts = append(alerts, s.alert(resolved, arg))
		}
	}
	return alerts
}

func (s *scenario) alert(resolved bool, text string) receiver.Alert {
	options := strings.Split(text, ",")
	name := options[0]
	instance, severity, _ := strings.Cut(name, "/")
	if s.starts[name].IsZero() {
		s.starts[name] = s.now
	}
	a := receiver.Alert{
		Resolved: resolved, StartsAt: s.starts[name],
		Labels: model.LabelSet{"alertname": "Down", "instance": model.LabelValue(instance), "severity": model.LabelValue(severity)},
	}
	if resolved {
		a.EndsAt = s.now
		delete(s.starts, name)
	}
	for _, option := range options[1:] {
		switch key, value, _ := strings.Cut(option, "="); key {
		case "start":
			a.StartsAt = s.instant(value)
		case "end":
			a.EndsAt = s.instant(value)
		case "summary":
			a.Annotations = model.LabelSet{"summary": model.LabelValue(value)}
		default:
			a.Labels[model.LabelName(key)] = model.LabelValue(value)
		}
	}
	return a
}

func (s *scenario) repeat(args []string) {
	decisions := map[incident.Decision]int{}
	s.muffle = true
	for at := s.now; !at.After(s.instant(args[1])); at = at.Add(s.duration(args[0])) {
		s.runUntil(at)
		decisions[s.post(s.alerts(false, args[2:])).Decision]++
	}
	s.runUntil(s.now)
	s.muffle = false
	for _, decision := range incident.Decisions {
		if decisions[decision] > 0 {
			s.printf("= %s x%d", decision, decisions[decision])
		}
	}
}

func (s *scenario) journal(args []string) {
	replica, env := newWorld(s.t), *s.env
	env.CutOff, env.Journals = true, true
	replica.now, replica.env, replica.onStep = s.now, &env, func(incident.Event, incident.Outcome) {}
	replica.receiver = s.receiver
	s.step(incident.Replay{Facts: replica.post(s.alerts(true, args)).Facts})
}

type takenJob struct {
	job          *incident.Job
	notification notification.Notification
}

func (s *scenario) take(args []string) {
	job := s.claim(args[1])
	if job == nil {
		s.printf("nothing to take")
		return
	}
	s.taken[args[0]] = takenJob{job, s.whole().Notification(job, s.env)}
	s.printf("took %s", job.Kind)
}

func (s *scenario) show([]string) {
	if s.header == nil {
		s.printf("nothing is stored")
		return
	}
	inc := s.whole()
	s.printf("%s %s, %d firing of %d, timeline of %d", inc.State(), inc.Severity(), inc.Firing(), len(inc.Members(s.env)), len(inc.Timeline()))
	for _, l := range inc.Lanes {
		line := fmt.Sprintf("%s is %s", l.Destination, l.State())
		if l.Open() {
			line += " at " + l.Severity.String()
		}
		if l.Hold.Running() {
			line += ", holding until " + sinceStart(l.Hold.Until)
		}
		if next, found := l.Desk.Next(); found {
			line += fmt.Sprintf(", urgency %d:", inc.Urgency(l, &next))
		}
		for _, item := range l.Desk.Plan() {
			line += fmt.Sprintf(" %s/%s", item.Kind, item.Severity)
		}
		s.printf("%s", line)
	}
}

func (s *scenario) timeline([]string) {
	for _, e := range s.whole().Timeline() {
		s.printf("%s %s x%d: %s", sinceStart(e.At), e.Event(), e.Count, e.Reason())
	}
}

func (s *scenario) episodes([]string) {
	h := s.head().History()
	s.printf("%d before in %s, clearing within %s, note %q", h.Episodes, model.Duration(h.Span), model.Duration(h.ClearsWithin), h.Note.Text)
	for _, e := range s.whole().PastEpisodes() {
		s.printf("%s to %s, %s: %d pages, acknowledged by %q, note %q", sinceStart(e.Since), sinceStart(e.ClearedAt), e.Ending, e.Pages, e.AcknowledgedBy, e.Note.Text)
	}
}
