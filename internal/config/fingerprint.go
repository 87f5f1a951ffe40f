package config

import (
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

const defaultTooFineAbove = 100

// OwnScheme makes the fingerprints of alertgate's own incidents, which no configuration changes.
var OwnScheme, _ = fingerprint.New(1, fingerprint.DefaultFields(), "severity")

// Written says which keys of the fingerprint a file has. The store can settle the others.
type Written struct{ Version, Fields bool }

func readScheme(v strictyaml.Value, severityLabel model.LabelName) (scheme *fingerprint.Scheme, written Written, tooFineAbove int) {
	b := v.Block()
	defer b.RefuseUnknown()
	list := b.Get("fields")
	written = Written{Version: b.Get("version").Present(), Fields: list.Present()}
	version := fingerprint.BuiltInVersion
	if written.Fields {
		version = 1
	}
	version = b.Get("version").PositiveInt(version)
	tooFineAbove = b.Get("too_fine_above").PositiveInt(defaultTooFineAbove)

	stable := func(field fingerprint.Field) error {
		_, err := fingerprint.New(1, []fingerprint.Field{field}, severityLabel)
		return err
	}
	fields := fingerprint.BuiltInFields()
	if version != fingerprint.BuiltInVersion {
		fields = fingerprint.DefaultFields()
	}
	if list.Present() && !list.Cleanly(func() { fields = readFields(list, stable) }) {
		return nil, written, tooFineAbove
	}
	scheme, err := fingerprint.New(version, fields, severityLabel)
	if err != nil {
		list.Errorf("%v", err)
	}
	return scheme, written, tooFineAbove
}

func readFields(list strictyaml.Value, validate func(fingerprint.Field) error) []fingerprint.Field {
	var fields []fingerprint.Field
	firstLine := map[string]int{}
	for _, item := range list.Items() {
		field := readField(item, validate)
		if line, taken := firstLine[field.Name]; taken && field.Name != "" {
			item.Errorf("the field on line %d is named %q too; rename one", line, field.Name)
		}
		firstLine[field.Name] = item.Line
		fields = append(fields, field)
	}
	return fields
}

func readField(v strictyaml.Value, validate func(fingerprint.Field) error) fingerprint.Field {
	b := v.Block()
	defer b.RefuseUnknown()
	field := fingerprint.Field{
		Name:      b.Get("name").Name(""),
		Required:  b.Get("required").Boolean(),
		Normalize: strictyaml.Choice(b.Get("normalize"), "", fingerprint.Lowercase, fingerprint.Signature, fingerprint.Concept),
	}
	// Each part is tried in a field of its own, to give a mistake its own line.
	check := func(at strictyaml.Value, part fingerprint.Field) {
		part.Name, part.Normalize = field.Name, field.Normalize
		if part.From == nil {
			part.From = []fingerprint.Source{{"any label"}}
		}
		if err := validate(part); err != nil && field.Name != "" {
			at.Errorf("%v", err)
		}
	}

	from := b.Get("from")
	if !from.Present() {
		from.Errorf("is required; list the labels to take the value from")
	}
	for _, item := range from.Items() {
		var labels fingerprint.Source
		if item.Cleanly(func() { labels = strictyaml.Names[string](item.OneOrMany()) }) {
			check(item, fingerprint.Field{From: []fingerprint.Source{labels}})
		}
		field.From = append(field.From, labels)
	}
	for _, item := range b.Get("replace").Items() {
		replacement := readReplacement(item)
		check(item, fingerprint.Field{Replace: []fingerprint.Replacement{replacement}})
		field.Replace = append(field.Replace, replacement)
	}
	for _, item := range b.Get("matchers").Items() {
		matcher := item.Name("")
		check(item, fingerprint.Field{Matchers: []string{matcher}})
		field.Matchers = append(field.Matchers, matcher)
	}
	return field
}

func readReplacement(v strictyaml.Value) fingerprint.Replacement {
	b := v.Block()
	defer b.RefuseUnknown()
	regex, with := b.Get("regex"), b.Get("with")
	if !regex.Present() || !with.Present() {
		v.Errorf(`needs both regex and with; write with: "" to empty the value`)
	}
	return fingerprint.Replacement{Regex: regex.Text(""), With: with.Text("")}
}
