package fingerprint

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/routing"
)

// annotationPrefix marks a name in a Source as an annotation's, not a label's.
const annotationPrefix = "annotation:"

// Field is one part of an identity. It is plain data and round-trips through JSON.
type Field struct {
	Name string `json:"name"`
	// From is tried in order, and the first source with a value wins.
	From []Source `json:"from"`
	// Required keeps an alert with no value here from being merged with others.
	Required  bool       `json:"required,omitempty"`
	Normalize Normalizer `json:"normalize,omitempty"`
	// Replace is applied in order, after Normalize.
	Replace []Replacement `json:"replace,omitempty"`
	// Matchers, in Alertmanager's syntax, leave the field out for other alerts.
	Matchers []string `json:"matchers,omitempty"`
}

// Source names labels. Its value is those of them that have one, joined with "/".
type Source []string

// Replacement rewrites a value that Regex matches as a whole. With may refer
// to groups as $1 or ${name}.
type Replacement struct {
	Regex string `json:"regex"`
	With  string `json:"with"`
}

// BuiltInVersion is the version of BuiltInFields.
const BuiltInVersion = 2

// BuiltInFields returns the fields of a config that names none. They make one
// incident of a rule's pods or instances, and keep services, jobs, objectives and
// environments apart.
func BuiltInFields() []Field {
	return []Field{
		// Grafana calls every no-data alert DatasourceNoData, and puts the rule in rulename.
		{Name: "rule", From: []Source{{"alertname", "rulename", "rule_id"}}, Required: true},
		{Name: "scope", From: []Source{{
			"scope_id", "namespace", "exported_namespace", "service.namespace", "service_namespace",
			"service", "exported_service", "service.name", "service_name",
		}}},
		{Name: "job", From: []Source{{"job", "exported_job"}}},
		// Grafana's folder, and the objective of Sloth or Pyrra.
		{Name: "source", From: []Source{{"grafana_folder", "sloth_id", "slo"}}},
		{Name: "environment", From: []Source{{
			"environment", "env", "deployment.environment", "deployment_environment",
			"deployment.environment.name", "deployment_environment_name", "cluster",
		}}},
	}
}

// DefaultFields returns the fields of a config that names no fields, and another version than BuiltInVersion.
// They never change. They merge more than BuiltInFields do.
func DefaultFields() []Field {
	return []Field{
		{Name: "rule", From: []Source{{"rule_id"}, {"alertname", "rulename"}}, Required: true},
		{Name: "scope", From: []Source{{"scope_id"}, {"namespace", "service"}, {"job"}}},
		{Name: "environment", From: []Source{{"environment", "env", "cluster"}}},
	}
}

// clone returns a deep copy whose empty lists are nil, as they are after a trip
// through JSON, so that stored and configured fields compare equal.
func (f Field) clone() Field {
	from := make([]Source, len(f.From))
	for i, source := range f.From {
		from[i] = slices.Clone(source)
	}
	f.From = from
	f.Replace = append([]Replacement(nil), f.Replace...)
	f.Matchers = append([]string(nil), f.Matchers...)
	return f
}

// extractor is a compiled Field. It can read annotations; whether it may is up
// to its user.
type extractor struct {
	Field
	sources  [][]reference
	patterns []*regexp.Regexp // One for each of Replace.
	matchers routing.Matchers
}

// reference is one name of a Source.
type reference struct {
	name       model.LabelName
	annotation bool
}

func newExtractor(field Field) (*extractor, error) {
	e := &extractor{Field: field.clone()}
	if field.Name == "" {
		return nil, errors.New("it needs a name")
	}
	if len(field.From) == 0 {
		return nil, errors.New("from is empty; list the labels to take the value from")
	}
	for _, source := range field.From {
		var references []reference
		for _, text := range source {
			name, annotation := strings.CutPrefix(text, annotationPrefix)
			if name == "" {
				return nil, errors.New("from has an empty label name; remove it")
			}
			references = append(references, reference{model.LabelName(name), annotation})
		}
		if references == nil {
			return nil, errors.New("from has an empty list; remove it")
		}
		e.sources = append(e.sources, references)
	}
	if !slices.Contains([]Normalizer{"", Lowercase, Signature, Concept}, field.Normalize) {
		return nil, fmt.Errorf("unknown normalize %q; use lowercase, signature or concept", field.Normalize)
	}
	for _, replacement := range field.Replace {
		// Compiled alone first, or "a)|(b" would break out of the anchors.
		pattern, err := regexp.Compile(replacement.Regex)
		if err == nil {
			pattern, err = regexp.Compile("^(?s:" + replacement.Regex + ")$")
		}
		if err != nil {
			return nil, fmt.Errorf("%w; use RE2 syntax", err)
		}
		e.patterns = append(e.patterns, pattern)
	}
	var err error
	if e.matchers, err = routing.ParseMatchers(field.Matchers...); err != nil {
		return nil, err
	}
	return e, nil
}

// appendValue appends the field's value for an alert to dst.
func (e *extractor) appendValue(dst []byte, labels, annotations model.LabelSet) []byte {
	start := len(dst)
	for _, source := range e.sources {
		for _, ref := range source {
			set := labels
			if ref.annotation {
				set = annotations
			}
			if value := set[ref.name]; value != "" {
				if len(dst) > start {
					dst = append(dst, '/')
				}
				dst = append(dst, value...)
			}
		}
		if len(dst) > start {
			break
		}
	}
	if len(dst) == start || (e.Normalize == "" && len(e.patterns) == 0) {
		return dst
	}
	return append(dst[:start], e.rewrite(string(dst[start:]))...)
}

func (e *extractor) rewrite(value string) string {
	value = e.Normalize.apply(value)
	for i, pattern := range e.patterns {
		value = pattern.ReplaceAllString(value, e.Replace[i].With)
	}
	return value
}

// checkStable refuses a field whose value can change while the problem stays
// the same, since each change would page as a new incident.
func checkStable(e *extractor, severityLabel model.LabelName) error {
	for _, source := range e.sources {
		for _, ref := range source {
			if ref.annotation {
				return fmt.Errorf("%q is an annotation, which can change while an alert fires; use a label", annotationPrefix+ref.name)
			}
			if strings.EqualFold(string(ref.name), "message") && e.Normalize == "" {
				return fmt.Errorf("label %q is free text, so each wording would be a new incident; add normalize: signature", ref.name)
			}
			if err := checkStableLabel(ref.name, severityLabel); err != nil {
				return err
			}
		}
	}
	// Whether a field applies is as much a part of the identity as its value.
	for _, name := range e.matchers.Names() {
		if err := checkStableLabel(name, severityLabel); err != nil {
			return err
		}
	}
	return nil
}

func checkStableLabel(name, severityLabel model.LabelName) error {
	var reason string
	switch strings.ToLower(string(name)) {
	case strings.ToLower(string(severityLabel)):
		reason = "holds the severity, so an escalation"
	case "value":
		reason = "holds a measurement, so each reading"
	case "timestamp":
		reason = "holds a time, so each occurrence"
	case "run_id", "build_id":
		reason = "names one run, so each run"
	default:
		return nil
	}
	return fmt.Errorf("label %q %s would be a new incident; use labels that say what is broken", name, reason)
}
