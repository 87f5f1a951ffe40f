package message

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/receiver"
)

// The annotations that become links. Of each list, the first with a URL counts.
var (
	runbookAnnotations   = []model.LabelName{"runbook_url"}
	dashboardAnnotations = []model.LabelName{receiver.DashboardAnnotation, "dashboard", "dashboardURL", "dashboardUrl", "grafana_url", "grafana_dashboard_url"}
	panelAnnotations     = []model.LabelName{receiver.PanelAnnotation, "panelURL", "panelUrl"}
	linkAnnotations      = slices.Concat(runbookAnnotations, dashboardAnnotations, panelAnnotations)
)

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
	return joinNonEmpty("\n", CutText(head, maxDescriptionBytes), CutText(description, maxDescriptionBytes))
}

// annotationLines lists the first annotations by name, but not those that
// are links, nor Grafana's internal ones.
func annotationLines(annotations model.LabelSet) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		value := CutText(oneLine(Clean(string(annotations[name]))), maxAnnotationBytes)
		isLink := slices.Contains(linkAnnotations, name) && webURL(string(annotations[name])) != ""
		if value == "" || isLink || strings.HasPrefix(string(name), model.ReservedLabelPrefix) {
			continue
		}
		if lines = append(lines, Line(string(name), maxWordBytes)+": "+value); len(lines) == maxListedAnnotations {
			break
		}
	}
	return strings.Join(lines, "\n")
}
