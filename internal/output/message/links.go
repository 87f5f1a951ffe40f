package message

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/notification"
)

// A longer link is left out, since a cut one would lead elsewhere.
const maxURLBytes = 2500

// Link is an absolute http or https URL, which holds no white space, "<", ">"
// or "|", with a label in plain text. Its JSON names are promised to API clients.
type Link struct {
	Label string `json:"label"`
	URL   string `json:"url"`
}

func (s summary) links(pageURL, causeURL string) []Link {
	links := append(s.runbooks(), []Link{
		{"Dashboard", s.annotatedURL(dashboardAnnotations)},
		{"Panel", s.annotatedURL(panelAnnotations)},
		{"Source", s.firstURL(func(a notification.Alert) string { return a.GeneratorURL })},
		{"Silence", webURL(s.silenceURL())},
		{"Cause", webURL(causeURL)},
		{"Incident", webURL(pageURL)},
	}...)
	return slices.DeleteFunc(links, func(l Link) bool { return l.URL == "" })
}

// runbooks has the one that holds for all, or else those of a storm's first rules.
func (s summary) runbooks() (links []Link) {
	if common := s.annotatedURL(runbookAnnotations); common != "" {
		return []Link{{"Runbook", common}}
	}
	for _, r := range s.describedRules() {
		links = append(links, Link{"Runbook: " + r.name, r.runbook()})
	}
	return links
}

func (s summary) annotatedURL(names []model.LabelName) string {
	return s.firstURL(func(a notification.Alert) string {
		for _, name := range names {
			if link := webURL(string(a.Annotations[name])); link != "" {
				return link
			}
		}
		return ""
	})
}

func (s summary) firstURL(urlOf func(notification.Alert) string) string {
	if link := webURL(urlOf(s.lead)); link != "" || s.isStorm() {
		return link
	}
	for _, a := range s.members {
		if link := webURL(urlOf(a)); link != "" {
			return link
		}
	}
	return ""
}

// silenceURL opens the sender's form for a new silence, filled in with the shared labels.
// The severity is among them on purpose: silencing a warning must not hide its escalation.
func (s summary) silenceURL() string {
	// What a storm's incidents share, such as a cluster, would silence much else.
	if s.Kind == notification.Close || s.isStorm() {
		return ""
	}
	if s.lead.SilenceURL != "" {
		return s.lead.SilenceURL
	}
	alertmanager := s.firstURL(func(a notification.Alert) string { return a.ExternalURL })
	if alertmanager == "" {
		return ""
	}
	var matchers []string
	for _, name := range s.silenceLabels() {
		matchers = append(matchers, equalsMatcher(string(name), string(s.shared[name])))
	}
	if len(matchers) == 0 {
		return ""
	}
	// Alertmanager's page does not read "+" as a space.
	filter := strings.ReplaceAll(url.QueryEscape("{"+strings.Join(matchers, ",")+"}"), "+", "%20")
	return strings.TrimRight(alertmanager, "/") + "/#/silences/new?filter=" + filter
}

// silenceLabels leaves out names such as service.name, which empty the whole form before
// Alertmanager 0.32. It returns none if the rest would silence too much: other incidents,
// or the rule wherever it fires.
func (s summary) silenceLabels() []model.LabelName {
	unreadable := func(name model.LabelName) bool { return !model.LegacyValidation.IsValidLabelName(string(name)) }
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.shared)), unreadable)
	if len(names) == len(s.shared) {
		return names
	}
	for name, value := range s.groupLabels() {
		if unreadable(name) && !slices.ContainsFunc(names, func(kept model.LabelName) bool { return s.shared[kept] == value }) {
			return nil
		}
	}
	if !slices.ContainsFunc(names, func(name model.LabelName) bool { return name != model.AlertNameLabel && name != "severity" }) {
		return nil
	}
	return names
}

// equalsMatcher leaves only what needs quoting to the library, which allocates
// 7 KB for each matcher that it writes.
func equalsMatcher(name, value string) string {
	if !strings.ContainsAny(value, "\\\"\n") {
		return name + `="` + value + `"`
	}
	return (&labels.Matcher{Type: labels.MatchEqual, Name: name, Value: value}).String()
}

var (
	// urlParts are the scheme, the host without credentials, and the rest, as a browser splits them.
	urlParts       = regexp.MustCompile(`^((?i:https?)://)(?:[^/\\?#\n]*@)?([^/\\?#\n]+)(.*)$`)
	linkDelimiters = regexp.MustCompile(`[<>|\pZ]`)
)

// webURL returns raw as a Link's URL, without credentials, or "" if it cannot be one.
// Only the host is parsed: net/url refuses or rewrites much that a browser opens.
func webURL(raw string) string {
	if raw = strings.TrimSpace(raw); raw == "" || len(raw) > maxURLBytes || Clean(raw) != raw || strings.HasSuffix(raw, clip.Ellipsis) { // cut when it was stored
		return ""
	}
	parts := urlParts.FindStringSubmatch(raw)
	if parts == nil {
		return ""
	}
	site := strings.ToLower(parts[1]) + parts[2]
	if u, err := url.Parse(site); err != nil || u.Hostname() == "" {
		return ""
	}
	if link := linkDelimiters.ReplaceAllStringFunc(site+parts[3], url.PathEscape); len(link) <= maxURLBytes {
		return link
	}
	return ""
}
