package slackclicks

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination/slack"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

const (
	maxUnderWay = 256
	actTimeout  = 30 * time.Second
	tellTimeout = 5 * time.Second
)

// result is what became of a click. It is a metric label.
type result string

const (
	applied   result = "applied"
	repeated  result = "repeated"
	outdated  result = "outdated"
	unchanged result = "unchanged"
	failed    result = "failed"
	refused   result = "refused" // forged, old, unreadable, or for another app's destination
)

var results = []result{applied, repeated, outdated, unchanged, failed, refused}

var verbs = map[slack.Control]incident.Verb{
	slack.Acknowledge: incident.Acknowledge, slack.Unacknowledge: incident.Unacknowledge,
	slack.Snooze: incident.Snooze, slack.Close: incident.Close,
}

var errBusy = errors.New("alertgate is stopping, or has too many clicks under way")

func (r *Receiver) count(result result) { r.clicks.WithLabelValues(string(result)).Inc() }

// take returns at once, and applies the click in the background. proven, which is
// not empty, holds the destinations of the app that the payload came from.
func (r *Receiver) take(payload []byte, proven []source) error {
	click, err := slack.ParseClick(payload)
	if errors.Is(err, slack.ErrNoClick) {
		return nil
	} else if err != nil {
		r.count(refused)
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped || r.underWay == maxUnderWay {
		r.count(failed)
		return errBusy
	}
	r.underWay++
	r.work.Go(func() {
		r.handle(click, proven)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.underWay--
	})
	return nil
}

func (r *Receiver) handle(click slack.Click, proven []source) {
	from, result, reply := proven[0], refused, "Nothing changed: alertgate has no destination for this message that takes clicks from this app."
	if i := slices.IndexFunc(proven, func(s source) bool { return click.IsAt(s.destination.Name) }); i >= 0 {
		from = proven[i]
		result, reply = r.apply(click, from.destination.Name)
	}
	r.count(result)
	r.opts.Logger.Info("Took a click in Slack", "control", click.Control, "fingerprint", click.Fingerprint, "by", click.User, "result", result)
	if reply == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), tellTimeout)
	defer cancel()
	if err := from.Tell(ctx, from.client, click, reply); err != nil {
		r.opts.Logger.Warn("Could not answer a click in Slack", "destination", from.destination.Name, "err", err)
	}
}

// apply also returns what to tell the person, unless the edited message will say it.
func (r *Receiver) apply(click slack.Click, destination string) (result, string) {
	ctx, cancel := context.WithTimeout(r.acting, actTimeout)
	defer cancel()
	needless := r.whyNeedless(ctx, click, destination)
	outcome, err := r.opts.Act(ctx, click.Fingerprint, incident.Action{
		Verb: verbs[click.Control], For: click.For, By: click.User, Via: notification.ViaSlack,
		ID: click.ID, At: click.At, From: destination, OpenedAt: click.OpenedAt, Severity: click.Severity,
	})
	switch {
	case err != nil:
		r.opts.Logger.Warn("A click in Slack failed", "destination", destination, "fingerprint", click.Fingerprint, "err", err)
		return failed, "That may not have worked: alertgate could not confirm it with its store. Try again."
	case outcome.Result == incident.Repeated:
		return repeated, ""
	case outcome.Result == incident.Outdated:
		return outdated, "Nothing changed: this message is about an earlier episode, or someone has acted since. Use the incident's latest message."
	case outcome.Result == incident.Worse:
		return outdated, "Nothing changed: this has become more severe than the message showed. Look again, and then answer."
	case outcome.Result == incident.NothingToDo:
		return unchanged, "Nothing changed: this incident is no longer open."
	case needless != "":
		return unchanged, "Nothing changed: " + needless
	}
	return applied, ""
}

// whyNeedless says how the incident is already as the click asks, if it is. That only words the reply.
func (r *Receiver) whyNeedless(ctx context.Context, click slack.Click, destination string) string {
	headers, err := r.opts.Read(ctx, ledger.Lookup{Fingerprint: click.Fingerprint})
	if err != nil || headers[0].Lane(destination) == nil {
		return ""
	}
	switch ack := &headers[0].Lane(destination).Acknowledged; {
	case click.Control == slack.Acknowledge && ack.Active():
		return cmp.Or(ack.By, "someone") + " has already acknowledged or snoozed it."
	case click.Control == slack.Unacknowledge && !ack.Active():
		return "it is not acknowledged or snoozed."
	}
	return ""
}
