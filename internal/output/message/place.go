package message

import (
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// objectLabels name a Kubernetes object other than a pod or a node.
var objectLabels = []model.LabelName{
	"deployment", "statefulset", "daemonset", "job_name", "cronjob", "horizontalpodautoscaler",
	"poddisruptionbudget", "persistentvolumeclaim", "persistentvolume", "resourcequota",
}

// placeLabel returns the label that best names what is broken, or "". Prometheus
// fills instance, and often pod, with what it scraped, which may be only an exporter.
func placeLabel(labels model.LabelSet) model.LabelName {
	const stateExporter = "kube-state-metrics"
	pod, aboutCluster := string(labels["pod"]), strings.Contains(string(labels["job"]), stateExporter)
	order := []model.LabelName{"exported_pod"}
	if !strings.Contains(pod, stateExporter) && (aboutCluster || !strings.Contains(pod, "exporter")) {
		order = append(order, "pod")
	}
	order = append(order, objectLabels...)
	if aboutCluster {
		order = append(order, "node", "pod")
	}
	order = append(order, "instance", "pod", "host", "hostname", "node")
	if i := slices.IndexFunc(order, func(name model.LabelName) bool { return labels[name] != "" }); i >= 0 {
		return order[i]
	}
	return ""
}

// hostMissingFrom returns the value of the placeLabel, unless title has it.
func hostMissingFrom(title string, labels model.LabelSet) string {
	if place := Line(string(labels[placeLabel(labels)]), maxWordBytes); !mentions(title, place) {
		return place
	}
	return ""
}
