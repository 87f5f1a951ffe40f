package message

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/notification"
)

// A longer link is left out, since a cut one would lead elsewhere.
const maxURLBytes = 2500

// Link is an absolute http or https URL, which holds no white space, "<", ">"
// or "|", with a label of alertgate's own.
type Link struct {
	Label string
	URL   string
}

func (s summary) links(pageURL string) []Link {
	links := []Link{
		{"Runbook", s.firstURL(func(a notification.Alert) string { return string(a.Annotations[runbookAnnotation]) })},
		{"Source", s.firstURL(func(a notification.Alert) string { return a.GeneratorURL })},
		{"Silence", webURL(s.silenceURL())},
		{"Incident", webURL(pageURL)},
	}
	return slices.DeleteFunc(links, func(l Link) bool { return l.URL == "" })
}

func (s summary) firstURL(urlOf func(notification.Alert) string) string {
	if s.isStorm() {
		return webURL(urlOf(s.lead))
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
	if alertmanager == "" || len(s.shared) == 0 {
		return ""
	}
	var matchers []string
	for _, name := range slices.Sorted(maps.Keys(s.shared)) {
		matchers = append(matchers, equalsMatcher(string(name), string(s.shared[name])))
	}
	// Alertmanager's page does not read "+" as a space.
	filter := strings.ReplaceAll(url.QueryEscape("{"+strings.Join(matchers, ",")+"}"), "+", "%20")
	return strings.TrimRight(alertmanager, "/") + "/#/silences/new?filter=" + filter
}

// equalsMatcher leaves only what needs quoting to the library, which allocates
// 7 KB for each matcher that it writes.
func equalsMatcher(name, value string) string {
	if model.LegacyValidation.IsValidLabelName(name) && !strings.ContainsAny(value, "\\\"\n") {
		return name + `="` + value + `"`
	}
	return (&labels.Matcher{Type: labels.MatchEqual, Name: name, Value: value}).String()
}

// A URL's query is kept as it came, so it may still hold these.
var linkDelimiters = strings.NewReplacer(" ", "%20", "<", "%3C", ">", "%3E", "|", "%7C")

// webURL returns raw as a Link's URL, without credentials, or "" if it cannot be one.
func webURL(raw string) string {
	raw = strings.TrimSpace(raw)
	u, err := url.Parse(raw)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || Clean(raw) != raw {
		return ""
	}
	u.User = nil
	if link := linkDelimiters.Replace(u.String()); len(link) <= maxURLBytes {
		return link
	}
	return ""
}
