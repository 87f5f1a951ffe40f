package web

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
)

// A record stores codes, such as "open: content: HTTP 400". This file words them for people.

var failureWords = map[destination.Reason]string{
	destination.Network:     "it could not be reached",
	destination.Timeout:     "it did not answer in time",
	destination.ServerError: "it answered with an error",
	destination.RateLimited: "it asked for fewer requests",
	destination.Credential:  "its key, token, URL or channel does not work",
	destination.Content:     "it refused the message",
}

var kindWords = map[string]string{
	notification.Open.String():        "the opening",
	notification.Escalate.String():    "the escalation",
	notification.Remind.String():      "a reminder",
	notification.Refresh.String():     "an edit",
	notification.Close.String():       "the closing",
	notification.Notice.String():      "a notice",
	notification.Acknowledge.String(): "the acknowledgement",
}

func failureInWords(stored string) string {
	reason, detail, _ := strings.Cut(stored, ": ")
	if words, known := failureWords[destination.Reason(reason)]; known {
		return fmt.Sprintf("%s (%s)", words, detail)
	}
	return stored
}

func givenUpInWords(stored string) string {
	kind, problem := incident.SplitGivenUp(stored)
	if kind == 0 {
		return problem + "."
	}
	return fmt.Sprintf("%s was lost, because %s.", kindWords[kind.String()], failureInWords(problem))
}

func entryInWords(e incident.TimelineEntry) string {
	switch e.Event() {
	case "delivered":
		e.Detail = cmp.Or(kindWords[e.Detail], e.Detail)
	case "failed":
		e.Detail = failureInWords(e.Detail) + "."
	case "given_up":
		e.Detail = givenUpInWords(e.Detail)
	case "resolved":
		e.Detail = strings.ReplaceAll(e.Detail, "_", " ")
	}
	return e.Reason()
}

// repeatInWords leaves out the storm's fingerprint, for which the page has a link.
func repeatInWords(repeat incident.Repeat) string {
	if repeat.Storm == "" {
		return repeat.Reason()
	}
	return strings.Replace(repeat.Reason(), " "+string(repeat.Storm), "", 1)
}

func lossInWords(loss incident.Loss) string {
	switch loss.Kind {
	case incident.GivenUp:
		return fmt.Sprintf("Not delivered to %s: %s", loss.Destination, givenUpInWords(loss.Detail))
	case incident.Orphaned:
		return fmt.Sprintf("Left open at %s: %s.", loss.Destination, loss.Detail)
	default:
		return fmt.Sprintf("Its stored record was damaged (%s).", loss.Detail)
	}
}

func adviceFor(loss incident.Loss) string {
	switch kind, _ := incident.SplitGivenUp(loss.Detail); {
	case loss.Kind == incident.Unreadable:
		return "What still fires is announced again. Close by hand whatever has cleared, then dismiss this."
	case loss.Kind == incident.Orphaned:
		return fmt.Sprintf("Close it there by hand, where its key is %s, then dismiss this.", loss.Key)
	case kind == notification.Close:
		return "It may still be open there. Mend the cause and resend, or close it there by hand and dismiss this."
	case kind == notification.Open, kind == notification.Escalate, kind == notification.Remind:
		return "Nobody there may know of this. If it still fires, mend the cause and resend. Otherwise dismiss this."
	}
	return "Mend the cause, then dismiss this."
}
