// Package receiver decodes the webhook bodies of Alertmanager and Grafana.
//
// A refused alert is a page that nobody gets, so the decoder takes whatever can
// still page and ignores what it does not need, whatever its type.
package receiver

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-faster/jx"
	"github.com/prometheus/common/model"
)

// maxInvalid keeps the reply to a body full of junk small.
const maxInvalid = 100

// Payload is one webhook body. Its strings are valid UTF-8.
type Payload struct {
	// Receiver is the name of the sender's receiver, as sent.
	Receiver string
	// GroupKey names the group, by its route and its GroupLabels.
	GroupKey string
	// GroupLabels are those that the sender grouped these alerts by.
	GroupLabels model.LabelSet
	// RouteLabels are the labels of the sender's route, already rendered.
	RouteLabels model.LabelSet
	// ExternalURL is the address of the sending Alertmanager.
	ExternalURL string
	// Truncated counts the alerts that the sender left out because of max_alerts.
	Truncated int
	Alerts    []Alert
	// Invalid lists the first 100 entries that were not usable alerts.
	Invalid []Invalid
}

// ResolveExpired marks as resolved the alerts that have no status of their own
// and whose EndsAt is not after now, as Alertmanager's API does. A payload's
// status of "firing" does not prevent it: that says only that some alert fires.
func (p *Payload) ResolveExpired(now time.Time) {
	for i := range p.Alerts {
		if a := &p.Alerts[i]; a.Expires && !a.EndsAt.After(now) {
			a.Resolved = true
		}
	}
}

// Alert is one alert of a payload.
type Alert struct {
	// Resolved is the alert's own status or, if it has none, the payload's.
	// Any status but "resolved" counts as firing.
	Resolved bool
	// Expires says that the alert has an EndsAt and no status of its own, so
	// that it fires only until then. See [Payload.ResolveExpired].
	Expires bool
	// Labels is never empty; Annotations may be nil. Neither holds an empty
	// name or value.
	Labels, Annotations model.LabelSet
	// StartsAt and EndsAt are in UTC, and zero if absent or not RFC 3339.
	StartsAt, EndsAt time.Time
	// GeneratorURL and SilenceURL are as sent, and need not be URLs. Only
	// Grafana sends the second.
	GeneratorURL, SilenceURL string
	// DashboardURL and PanelURL are Grafana's, as sent.
	DashboardURL, PanelURL string
}

// The annotations that stand for an Alert's DashboardURL and PanelURL.
const (
	DashboardAnnotation = "dashboard_url"
	PanelAnnotation     = "panel_url"
)

// AnnotationsWithLinks returns the annotations, with DashboardURL and PanelURL among
// them unless those names are taken. The result may be a.Annotations itself.
func (a *Alert) AnnotationsWithLinks() model.LabelSet {
	if a.DashboardURL == "" && a.PanelURL == "" {
		return a.Annotations
	}
	links := model.LabelSet{DashboardAnnotation: model.LabelValue(a.DashboardURL), PanelAnnotation: model.LabelValue(a.PanelURL)}
	maps.DeleteFunc(links, func(_ model.LabelName, url model.LabelValue) bool { return url == "" })
	return links.Merge(a.Annotations)
}

// Invalid is an entry of the alerts array that was skipped.
type Invalid struct {
	// Index is the entry's position, from 0.
	Index  int    `json:"index"`
	Reason string `json:"reason"`
}

var (
	errEmpty     = errors.New("the body is empty; send an Alertmanager webhook")
	errNotObject = errors.New("the body is not a JSON object; send an Alertmanager webhook")
	errNoAlerts  = errors.New(`the body has no "alerts" array; send an Alertmanager webhook`)
	errTrailing  = errors.New("the body is not valid JSON: more follows the first object; send one webhook a request")
	errBareArray = errors.New(`the body is a bare array, as posted to Alertmanager's own /api/v2/alerts; ` +
		`send it to an Alertmanager that has alertgate as a webhook receiver, or wrap it as {"alerts": [...]}`)
)

// maxAlerts bounds the memory that a body of tiny alerts can take.
const maxAlerts = 500_000

// ErrTooManyAlerts is returned for a body with over 500,000 alerts.
var ErrTooManyAlerts = fmt.Errorf("the body has over %d alerts", maxAlerts)

// Decode reads a webhook body in one pass. It fails only if the body is not a
// JSON object with an alerts array, or has too many alerts.
// The result shares no memory with body. Decode reads no clock: follow it with
// [Payload.ResolveExpired].
//
// Keys are matched in any letter case. Of repeated keys the last wins, except
// that repeated alerts, labels and annotations add up.
func Decode(body []byte) (Payload, error) {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	switch {
	case len(body) == 0:
		return Payload{}, errEmpty
	case body[0] == '[':
		return Payload{}, errBareArray
	case body[0] != '{':
		return Payload{}, errNotObject
	}

	d := decoders.Get().(*decoder)
	defer func() {
		*d = decoder{}
		decoders.Put(d)
	}()
	d.json.ResetBytes(body)
	if err := d.object(d.payloadField); errors.Is(err, ErrTooManyAlerts) {
		return Payload{}, ErrTooManyAlerts
	} else if err != nil {
		return Payload{}, fmt.Errorf("the body is not valid JSON: %w", rootCause(err))
	}
	if d.json.Next() != jx.Invalid || !errors.Is(d.json.Skip(), io.EOF) {
		return Payload{}, errTrailing
	}
	if !d.sawAlerts {
		return Payload{}, errNoAlerts
	}
	for _, i := range d.withoutStatus {
		d.payload.Alerts[i].Resolved = isResolved(d.status)
	}
	return d.payload, nil
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// decoder is the state of one Decode. Its methods fail only on broken JSON,
// and past maxAlerts.
type decoder struct {
	scanner
	payload   Payload
	status    string
	sawAlerts bool
	entries   int
	// withoutStatus indexes the alerts that take the payload's status, which
	// may come after them in the body.
	withoutStatus []int
}

func (d *decoder) payloadField(key []byte) (err error) {
	switch string(key) {
	case "alerts":
		if d.json.Next() != jx.Array {
			return d.json.Skip()
		}
		d.sawAlerts = true
		return d.json.Arr(func(*jx.Decoder) error { return d.entry() })
	case "status":
		d.status, err = d.text()
	case "receiver":
		d.payload.Receiver, err = d.text()
	case "groupkey":
		d.payload.GroupKey, err = d.text()
	case "grouplabels":
		d.payload.GroupLabels, err = d.labelSet(nil)
	case "routelabels":
		d.payload.RouteLabels, err = d.labelSet(nil)
	case "externalurl":
		d.payload.ExternalURL, err = d.text()
	case "truncatedalerts":
		var text string
		text, err = d.text()
		count, _ := strconv.Atoi(text) // Anything but a count means none.
		d.payload.Truncated = max(count, 0)
	default:
		return d.json.Skip()
	}
	return err
}

// entry reads one element of the alerts array.
func (d *decoder) entry() error {
	index := d.entries
	if d.entries++; d.entries > maxAlerts {
		return ErrTooManyAlerts
	}
	if d.json.Next() != jx.Object {
		d.reject(index, "the alert is not a JSON object")
		return d.json.Skip()
	}
	alert, status, err := d.alert()
	if err != nil {
		return err
	}
	if len(alert.Labels) == 0 {
		d.reject(index, "the alert has no labels")
		return nil
	}
	if status == "" {
		d.withoutStatus = append(d.withoutStatus, len(d.payload.Alerts))
		alert.Expires = alert.EndsAt.Unix() > 0 // Senders write "never" as year 1 or as 1970.
	}
	alert.Resolved = isResolved(status)
	d.payload.Alerts = append(d.payload.Alerts, alert)
	return nil
}

func (d *decoder) alert() (alert Alert, status string, err error) {
	err = d.object(func(key []byte) (err error) {
		switch string(key) {
		case "status":
			status, err = d.text()
		case "labels":
			alert.Labels, err = d.labelSet(alert.Labels)
		case "annotations":
			alert.Annotations, err = d.labelSet(alert.Annotations)
		case "startsat":
			alert.StartsAt, err = d.timestamp()
		case "endsat":
			alert.EndsAt, err = d.timestamp()
		case "generatorurl":
			alert.GeneratorURL, err = d.text()
		case "silenceurl":
			alert.SilenceURL, err = d.text()
		case "dashboardurl":
			alert.DashboardURL, err = d.text()
		case "panelurl":
			alert.PanelURL, err = d.text()
		default:
			err = d.json.Skip()
		}
		return err
	})
	return alert, status, err
}

func (d *decoder) reject(index int, reason string) {
	if len(d.payload.Invalid) < maxInvalid {
		d.payload.Invalid = append(d.payload.Invalid, Invalid{Index: index, Reason: reason})
	}
}

func isResolved(status string) bool {
	return strings.EqualFold(strings.TrimSpace(status), "resolved")
}

// rootCause drops the wrapping that the JSON library adds at each level of nesting.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
