package incidents

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/client"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/routing"
)

// Action is what is done to each incident.
type Action struct {
	Verb incident.Verb  `json:"-"`
	By   string         `json:"by,omitzero"`
	For  model.Duration `json:"for,omitzero"`
}

// Result is what became of one incident.
type Result struct {
	Fingerprint fingerprint.Fingerprint `json:"fingerprint"`
	// Incident is as the action left it. It is nil if there is an Error.
	Incident *Incident `json:"incident,omitzero"`
	Error    string    `json:"error,omitzero"`

	shown *Incident
}

// SpareStorms sets aside the storm pages that the matchers do not name by fingerprint. One
// incident in a page makes it match, but an action on it reaches all, other teams' too.
func SpareStorms(found []*Incident, matchers []string) (chosen, spared []*Incident) {
	for _, inc := range found {
		if inc.Storm && len(matchers) > 0 && !slices.Contains(matchers, string(inc.Fingerprint)) {
			spared = append(spared, inc)
		} else {
			chosen = append(chosen, inc)
		}
	}
	return chosen, spared
}

// Apply yields a result for each incident. It stops sending after a failure that
// would meet the rest too.
func (a Action) Apply(ctx context.Context, api *client.Client, shown []*Incident) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		stopped := false
		for _, inc := range shown {
			result := Result{Fingerprint: inc.Fingerprint, shown: inc}
			if stopped {
				result.Error = "not tried, after an earlier failure"
			} else {
				after, err := a.send(ctx, api, inc)
				switch refusal, refused := errors.AsType[*client.Refusal](err); {
				case refused:
					result.Error, stopped = err.Error(), refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden
				case err != nil:
					result.Error, stopped = "not known whether it took effect: "+err.Error(), true
				case !a.showsIn(&after):
					result.Error = "alertgate took the request, but the incident does not show it; look at it again"
				default:
					result.Incident = &after
				}
			}
			if !yield(result) {
				return
			}
		}
	}
}

// send gives the severity that was shown, so that an incident that has become worse is left alone.
func (a Action) send(ctx context.Context, api *client.Client, shown *Incident) (Incident, error) {
	path := "incidents/" + url.PathEscape(string(shown.Fingerprint)) + "/" + string(a.Verb)
	return client.Post[Incident](ctx, api, path, url.Values{"max_members": {"0"}}, struct {
		Action
		Severity routing.Severity `json:"severity,omitzero"`
	}{a, shown.Severity})
}

func (a Action) showsIn(after *Incident) bool {
	if a.Verb == incident.Close {
		return after.State == incident.StateClosed
	}
	return after.Acknowledged.Snoozed || a.Verb == incident.Acknowledge && !after.Acknowledged.At.IsZero()
}
