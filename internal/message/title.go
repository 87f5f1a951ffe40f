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

	"github.com/alertgate/alertgate/internal/notification"
)

// title reads "[CRITICAL] DiskFull (checkout, production) on db-0: Disk is nearly full (+2 more)".
func (s summary) title() string {
	what, where := s.subject()
	if where != "" {
		what += " (" + Cut(where, maxLabelsBytes) + ")"
	}
	news := Line(headline(s.lead), maxLineBytes)
	if others := s.otherHeadlines(); others > 0 {
		news = joinNonEmpty(" ", news, fmt.Sprintf("(+%d more)", others))
	}
	what = joinNonEmpty(" on ", what, s.hostMissingFrom(what+" "+news))
	return s.tag() + joinNonEmpty(": ", what, news)
}

func (s summary) tag() string { return "[" + strings.ToUpper(s.state()) + "] " }

// markedIfOver puts the state before a templated title if the problem has already
// ended. A pager shows only the title, which would otherwise read as still firing.
func (s summary) markedIfOver(title string) string {
	if s.Over == 0 {
		return title
	}
	return s.tag() + strings.TrimPrefix(title, s.tag())
}

func (s summary) state() string {
	severity := cmp.Or(s.Severity.String(), "firing")
	switch {
	case s.Kind == notification.Close:
		return cmp.Or(endings[s.Ending].state, "closed")
	case s.Over != 0:
		return overWords(s.Over).state + ", was " + severity
	case s.FirstSeenKind != "":
		return "new " + s.FirstSeenKind
	case s.Kind == notification.Notice:
		return joinNonEmpty(" ", s.Severity.String(), "notice")
	case s.Kind == notification.Remind:
		return "still " + severity
	case Recovering(s.Notification):
		return "recovering"
	}
	return severity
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

// hostMissingFrom returns the instance or pod that all members share, unless title names either.
func (s summary) hostMissingFrom(title string) string {
	if s.Overflow {
		return "" // the untracked members may be anywhere
	}
	instance, pod := Line(string(s.shared["instance"]), maxWordBytes), Line(string(s.shared["pod"]), maxWordBytes)
	if mentions(title, instance) || mentions(title, pod) {
		return ""
	}
	return cmp.Or(instance, pod)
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
