package message

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/notification"
)

// title is the first line in alertgate's own words. A storm's is about limit bytes long at most.
func (s summary) title(limit int) string {
	if s.isStorm() {
		return joinNonEmpty(" ", s.stormTitle(limit-maxWordBytes), s.stormPlace())
	}
	return s.incidentTitle()
}

// incidentTitle reads "[CRITICAL] DiskFull (checkout, production) on db-0: Disk is nearly full (+2 more)".
func (s summary) incidentTitle() string {
	what, where := s.subject()
	if where != "" {
		what += " (" + clip.Text(where, maxLabelsBytes) + ")"
	}
	says := s.says()
	what = joinNonEmpty(" on ", what, s.placeMissingFrom(what+" "+says))
	return s.tag() + joinNonEmpty(": ", s.occasion(), what, says)
}

// says reads "Disk is nearly full (+2 more)".
func (s summary) says() string {
	says := CutText(oneLine(Clean(headline(s.lead))), maxLineBytes)
	if others := s.otherHeadlines(); others > 0 && s.size() > len(s.members) {
		says = joinNonEmpty(" ", says, "(and others)") // those that were not read cannot be counted
	} else if others > 0 {
		return joinNonEmpty(" ", says, fmt.Sprintf("(+%d more)", others))
	}
	return says
}

// occasion is what sets this message apart from an ordinary one of its kind.
func (s summary) occasion() string {
	var flapping string
	if s.FlapWait > 0 {
		flapping = "Flapping"
	}
	return joinNonEmpty(", ", s.spreadHeading(), flapping, counted(notification.Count(s.news()), "new"))
}

func (s summary) spreadHeading() string {
	if growth := s.growth(); growth != "" {
		return "Spread from " + growth
	}
	return ""
}

// growth reads "1 to 50", or is empty if this tells of no spread.
func (s summary) growth() string {
	if s.SpreadFrom == 0 || s.Kind == notification.Close {
		return ""
	}
	size := s.size()
	if size <= s.SpreadFrom { // most have cleared while it waited
		size = notification.Count(s.Alerts)
	}
	if s.Overflow {
		return fmt.Sprintf("%d to more than %d", s.SpreadFrom, size)
	}
	return fmt.Sprintf("%d to %d", s.SpreadFrom, size)
}

func (s summary) tag() string { return "[" + strings.ToUpper(s.state()) + "] " }

// marked says before a templated title that this is a spread, flapping, news, over or
// unconfirmed. A pager shows only the title, which would otherwise read as one alert that fires.
func (s summary) marked(title string, escape func(string) string) string {
	heading := s.occasion()
	if heading == "" && s.Over == 0 && s.state() != unconfirmed {
		return title
	}
	return s.tag() + joinNonEmpty(": ", escape(heading), strings.TrimPrefix(title, s.tag()))
}

const unconfirmed = "unconfirmed"

func (s summary) state() string {
	severity := cmp.Or(s.Severity.String(), "firing")
	switch {
	case s.Kind == notification.Close:
		return cmp.Or(endings[s.Ending].state, "closed")
	case s.Over != 0 && s.MissingHeartbeat != "":
		return unconfirmed + ", was " + severity
	case s.Over != 0:
		return overWords(s.Over).state + ", was " + severity
	case s.FirstSeenKind != "":
		return "new " + s.FirstSeenKind
	case s.Kind == notification.Notice:
		return joinNonEmpty(" ", s.Severity.String(), "notice")
	case s.Kind == notification.Remind:
		return "still " + severity
	case Recovering(s.Notification) && s.MissingHeartbeat != "":
		return unconfirmed
	case Recovering(s.Notification):
		return "recovering"
	case Muted(s.Notification):
		return severity + ", muted"
	case s.Acknowledged.Snoozed && !s.announces():
		return severity + ", snoozed"
	case !s.Acknowledged.At.IsZero() && !s.announces():
		return severity + ", acknowledged"
	}
	return severity
}

func (s summary) announces() bool {
	return s.Kind != notification.Refresh && s.Kind != notification.Acknowledge
}

// subject takes the first field for what is broken, and the others for where.
// Without it, the labels are all that there is to go by.
func (s summary) subject() (what, where string) {
	if s.FirstSeenKind != "" {
		return s.eventSubject()
	}
	values := make([]string, len(s.Fields))
	for i, f := range s.Fields {
		values[i] = Line(f.Value, maxWordBytes)
	}
	if len(values) > 0 && values[0] != "" {
		return values[0], joinNonEmpty(", ", values[1:]...)
	}
	what = cmp.Or(Line(string(s.shared[model.AlertNameLabel]), maxWordBytes), "Alert")
	where = labelList(s.shared, model.LabelSet{model.AlertNameLabel: ""})
	return what, cmp.Or(where, joinNonEmpty(", ", values...), string(s.Fingerprint))
}

// eventSubject gives a signature's fields, but for those that only repeat the
// headline in normalised form.
func (s summary) eventSubject() (what, where string) {
	var values []string
	for _, f := range s.Fields {
		if value := Line(f.Value, maxWordBytes); value != "" && (s.isLabelValue(f.Value) || !restates(f.Value, headline(s.lead))) {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return "", ""
	}
	return values[0], strings.Join(values[1:], ", ")
}

func (s summary) isLabelValue(text string) bool {
	return slices.Contains(slices.Collect(maps.Values(s.shared)), model.LabelValue(text))
}

var masksAndNonLetters = regexp.MustCompile(`<(url|uuid|hex)>|\PL`)

// restates reports whether text has all the words of normalised, in their order.
func restates(normalised, text string) bool {
	words := strings.Fields(masksAndNonLetters.ReplaceAllString(strings.ToLower(normalised), " "))
	rest, found := strings.ToLower(text), false
	for _, word := range words {
		if _, rest, found = strings.Cut(rest, word); !found {
			break
		}
	}
	return found
}

// otherHeadlines counts the different headlines that the title does not show.
func (s summary) otherHeadlines() int {
	others := map[string]bool{}
	for _, a := range s.members {
		others[headline(a)] = true
	}
	delete(others, headline(s.lead))
	delete(others, "")
	return len(others)
}

// placeMissingFrom returns what title needs in order to name a member: the host that
// they share, or else the lead. News always names the lead.
func (s summary) placeMissingFrom(title string) string {
	fresh := notification.Count(s.news())
	var host string
	if !s.Overflow { // the untracked members may be anywhere
		samePlace := s.shared[placeLabel(s.lead.Labels)] != ""
		if samePlace {
			host = hostMissingFrom(title, s.lead.Labels)
		}
		if s.size() < 2 || fresh == 0 && samePlace {
			return host
		}
	}
	if !s.lead.Firing() || s.Kind == notification.Close {
		return host
	}
	name := s.leadMissingFrom(title)
	switch {
	case name == "":
		return host
	case fresh == 0 && s.Overflow:
		return name + " and more"
	}
	return joinNonEmpty(", ", host, andMore(name, cmp.Or(fresh, s.size())-1))
}

// leadMissingFrom returns what tells the lead from the other members, unless title has it.
func (s summary) leadMissingFrom(title string) string {
	own := maps.Clone(s.lead.Labels)
	several := s.size() > 1
	maps.DeleteFunc(own, func(name model.LabelName, _ model.LabelValue) bool {
		return name == "severity" || several && s.shared[name] != ""
	})
	if s.size() < 2 || own[placeLabel(s.lead.Labels)] != "" {
		return hostMissingFrom(title, s.lead.Labels)
	}
	maps.DeleteFunc(own, func(_ model.LabelName, value model.LabelValue) bool { return mentions(title, string(value)) })
	return clip.Text(labelList(own, nil), maxNewsBytes)
}

func andMore(name string, others int) string {
	return joinNonEmpty(" and ", name, counted(others, "more"))
}

// words joins the names in text, such as "db-1.example", with single spaces.
func words(text string) string {
	const joiners = "-_."
	var names []string
	for field := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune(joiners, r)
	}) {
		names = append(names, strings.Trim(field, joiners))
	}
	return joinNonEmpty(" ", names...)
}

// mentions reports whether text holds name whole, in any case: "db-10" does not mention "db-1".
func mentions(text, name string) bool {
	name = words(name)
	return name != "" && strings.Contains(" "+words(text)+" ", " "+name+" ")
}
