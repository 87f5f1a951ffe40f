package config

import (
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/routing"
)

// addressing yields the templates that choose where d's messages go, with what they read.
func (d Destination) addressing(yield func(strictyaml.Value, message.Reads) bool) {
	templated, ok := d.Provider.(destination.Templated)
	if !ok {
		return
	}
	for _, t := range templated.Templates() {
		if !t.Addresses {
			continue
		}
		reads, _ := d.Library.LabelsRead(d.Values[t.Name]) // a mistake has been reported
		if !yield(t.At, reads) {
			return
		}
	}
}

// Apart says which incidents may go to different channels of d.
func (d Destination) Apart() (apart routing.Apart) {
	for _, reads := range d.addressing {
		apart.Labels, apart.All = append(apart.Labels, reads.Labels...), apart.All || !reads.OnlyNamedLabels()
	}
	return apart
}

// apart also counts each destination's fallback, which is sent its storms.
func (s *destinationSet) apart() map[string]routing.Apart {
	byName := map[string]routing.Apart{}
	for _, d := range s.list {
		apart := d.Apart()
		if fallback := s.byName[d.Fallback]; fallback != nil {
			other := fallback.Apart()
			apart.Labels, apart.All = append(apart.Labels, other.Labels...), apart.All || other.All
		}
		byName[d.Name] = apart
	}
	return byName
}

// warnOfSharedIncidents warns where the alerts of one incident can belong in different channels.
func (s *destinationSet) warnOfSharedIncidents(scheme *fingerprint.Scheme, severityLabel model.LabelName) {
	if scheme == nil { // already reported as a mistake
		return
	}
	for _, d := range s.list {
		for at, reads := range d.addressing {
			for _, label := range reads.Labels {
				switch isSeverity := model.LabelName(label) == severityLabel; {
				case isSeverity && d.Escalation != routing.Reopen:
					at.Warnf("reads the label %q, but an incident that escalates stays in its first channel; give this destination escalation: reopen", label)
				case !isSeverity && !scheme.Reads(model.LabelName(label)):
					at.Warnf("reads the label %q, which is not in the fingerprint, so alerts that differ in it share an incident and one channel; add it to fingerprint.fields", label)
				}
			}
			if reads.UnnamedLabels || reads.Annotations {
				at.Warnf("reads annotations, or labels that it does not name, so alerts for different channels can share an incident and one channel; read labels of the fingerprint by name")
			}
		}
	}
}
