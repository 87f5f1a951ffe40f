package message

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/notification"
)

const runbookAnnotation = "runbook_url"

// headline is the annotation that best says what is wrong, not yet cleaned or cut.
func headline(a notification.Alert) string {
	for _, name := range []model.LabelName{"summary", "title", "message", "description"} {
		if text := strings.TrimSpace(string(a.Annotations[name])); text != "" {
			return text
		}
	}
	return ""
}

// details is what a's annotations say beyond the title.
func details(a notification.Alert) string {
	head := strings.TrimSpace(Clean(headline(a)))
	if head == "" {
		return annotationLines(a.Annotations)
	}
	description := strings.TrimSpace(Clean(string(cmp.Or(a.Annotations["description"], a.Annotations["message"]))))
	if oneLine(description) == oneLine(head) {
		description = ""
	}
	if len(oneLine(head)) <= maxLineBytes {
		head = "" // the title has all of it
	}
	return joinNonEmpty("\n", Cut(head, maxHeadlineBytes), Cut(description, maxDescriptionBytes))
}

// annotationLines lists the first annotations by name, but not the runbook,
// which is a link, nor Grafana's internal ones.
func annotationLines(annotations model.LabelSet) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		value := Line(string(annotations[name]), maxLineBytes)
		if value == "" || name == runbookAnnotation || strings.HasPrefix(string(name), model.ReservedLabelPrefix) {
			continue
		}
		if lines = append(lines, Line(string(name), maxWordBytes)+": "+value); len(lines) == maxListedAnnotations {
			break
		}
	}
	return strings.Join(lines, "\n")
}
