// Package incidents lists and answers the incidents of a running alertgate, for a terminal.
package incidents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/client"
	"github.com/alertgate/alertgate/internal/config/labeltext"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/routing"
)

// NoMatch says that a list is empty.
const NoMatch = "No open, held or recovering incident matches."

// Incident is what the commands read of the API's JSON. It is written back whole.
type Incident struct {
	Fingerprint  fingerprint.Fingerprint `json:"fingerprint"`
	Rule         string                  `json:"rule"`
	Fields       map[string]string       `json:"fields"`
	State        incident.State          `json:"state"`
	Severity     routing.Severity        `json:"severity"`
	Headline     model.LabelValue        `json:"headline"`
	Storm        bool                    `json:"storm"`
	Since        time.Time               `json:"since"`
	Acknowledged message.Acknowledged    `json:"acknowledged"`
	Lanes        []struct {
		Destination string         `json:"destination"`
		State       incident.State `json:"state"`
	} `json:"lanes"`

	whole json.RawMessage
}

// UnmarshalJSON implements json.Unmarshaler.
func (inc *Incident) UnmarshalJSON(text []byte) error {
	type fields Incident
	inc.whole = slices.Clone(text)
	return json.Unmarshal(text, (*fields)(inc))
}

// MarshalJSON implements json.Marshaler.
func (inc *Incident) MarshalJSON() ([]byte, error) { return inc.whole, nil }

// List is the API's list of incidents.
type List struct {
	Incidents []*Incident `json:"incidents"`
	Next      string      `json:"next,omitempty"`
	Warnings  []string    `json:"warnings,omitempty"`
}

// searchFor refuses plain words and empty arguments, which would choose more than was meant.
func searchFor(arguments []string) (search []string, err error) {
	for _, text := range arguments {
		if fingerprint.Fingerprint(text).Version() != 0 {
			text = fmt.Sprintf("fingerprint=%q", text)
		}
		parsed, err := labeltext.ReadSearch(text)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", text, err)
		}
		if len(parsed.Words) > 0 || len(parsed.Matchers) == 0 {
			return nil, fmt.Errorf(`%q: want a fingerprint, or a matcher such as team=payments or 'service=~"db|web"'`, text)
		}
		search = append(search, text)
	}
	return search, nil
}

// Find returns every incident that has not closed and fits all the matchers, the worst first.
func Find(ctx context.Context, api *client.Client, matchers []string) ([]*Incident, error) {
	search, err := searchFor(matchers)
	if err != nil {
		return nil, err
	}
	query := url.Values{"state": {"open,held,recovering"}, "limit": {"1000"}, "search": search}
	found, seen := []*Incident{}, map[fingerprint.Fingerprint]bool{}
	for {
		page, err := client.Get[List](ctx, api, "incidents", query)
		switch {
		case err != nil:
			return nil, err
		case page.Incidents == nil || slices.Contains(page.Incidents, nil) || page.Next != "" && page.Next == query.Get("cursor"):
			return nil, errors.New("the answer is not a page of incidents; check --url")
		case len(page.Warnings) > 0: // a search that is ignored finds everything
			return nil, fmt.Errorf("alertgate did not understand the search: %q", strings.Join(page.Warnings, "; "))
		}
		for _, inc := range page.Incidents {
			if !seen[inc.Fingerprint] {
				found, seen[inc.Fingerprint] = append(found, inc), true
			}
		}
		if page.Next == "" {
			slices.SortStableFunc(found, func(a, b *Incident) int { return cmp.Compare(b.Severity, a.Severity) })
			return found, nil
		}
		query.Set("cursor", page.Next)
	}
}
