package config

import (
	"strings"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/routing"
)

const defaultTooFineAbove = 100

var levels = []routing.Severity{routing.Info, routing.Warning, routing.Error, routing.Critical}

// readSeverity returns a routing.Config with only the severity settings made.
func readSeverity(v value) routing.Config {
	b := v.block()
	defer b.refuseUnknown()
	cfg := routing.Config{
		DefaultSeverity: choice(b.get("default"), 0, levels...),
		Aliases:         readAliases(b.get("aliases")),
	}
	if label := b.get("label"); label.present() {
		cfg.SeverityLabel = model.LabelName(label.name(""))
	}
	return cfg
}

func readAliases(v value) map[string]routing.Severity {
	b := v.block()
	aliases := map[string]routing.Severity{}
	for _, key := range b.keys {
		level, err := routing.ParseSeverity(key)
		if err != nil {
			b.get(key).errorf("unknown level; use info, warning, error or critical as the key, and list your spellings under it")
			continue
		}
		for _, item := range b.get(key).items() {
			alias := strings.ToLower(item.name(""))
			if other, taken := aliases[alias]; taken && other != level {
				item.errorf("%q is already an alias of %s; keep one of the two", alias, other)
			}
			aliases[alias] = level
		}
	}
	return aliases
}

func readScheme(v value, severityLabel model.LabelName) (scheme *fingerprint.Scheme, tooFineAbove int) {
	b := v.block()
	defer b.refuseUnknown()
	version := b.get("version").positiveInt(1)
	list := b.get("fields")
	tooFineAbove = b.get("too_fine_above").positiveInt(defaultTooFineAbove)
	stable := func(field fingerprint.Field) error {
		_, err := fingerprint.New(1, []fingerprint.Field{field}, severityLabel)
		return err
	}
	fields := fingerprint.DefaultFields()
	if list.present() && !list.cleanly(func() { fields = readFields(list, stable) }) {
		return nil, tooFineAbove
	}
	scheme, err := fingerprint.New(version, fields, severityLabel)
	if err != nil {
		list.errorf("%v", err)
	}
	return scheme, tooFineAbove
}

func readFields(list value, validate func(fingerprint.Field) error) []fingerprint.Field {
	var fields []fingerprint.Field
	firstLine := map[string]int{}
	for _, item := range list.items() {
		field := readField(item, validate)
		if line, taken := firstLine[field.Name]; taken && field.Name != "" {
			item.errorf("the field on line %d is named %q too; rename one", line, field.Name)
		}
		firstLine[field.Name] = item.line
		fields = append(fields, field)
	}
	return fields
}

func readField(v value, validate func(fingerprint.Field) error) fingerprint.Field {
	b := v.block()
	defer b.refuseUnknown()
	field := fingerprint.Field{
		Name:      b.get("name").name(""),
		Required:  b.get("required").boolean(),
		Normalize: choice(b.get("normalize"), "", fingerprint.Lowercase, fingerprint.Signature, fingerprint.Concept),
	}
	// Each part is tried in a field of its own, to give a mistake its own line.
	check := func(at value, part fingerprint.Field) {
		part.Name, part.Normalize = field.Name, field.Normalize
		if part.From == nil {
			part.From = []fingerprint.Source{{"any label"}}
		}
		if err := validate(part); err != nil && field.Name != "" {
			at.errorf("%v", err)
		}
	}

	from := b.get("from")
	if !from.present() {
		from.errorf("is required; list the labels to take the value from")
	}
	for _, item := range from.items() {
		var labels fingerprint.Source
		if item.cleanly(func() { labels = readNames(item) }) {
			check(item, fingerprint.Field{From: []fingerprint.Source{labels}})
		}
		field.From = append(field.From, labels)
	}
	for _, item := range b.get("replace").items() {
		replacement := readReplacement(item)
		check(item, fingerprint.Field{Replace: []fingerprint.Replacement{replacement}})
		field.Replace = append(field.Replace, replacement)
	}
	for _, item := range b.get("matchers").items() {
		matcher := item.name("")
		check(item, fingerprint.Field{Matchers: []string{matcher}})
		field.Matchers = append(field.Matchers, matcher)
	}
	return field
}

func readNames(list value) []string {
	var names []string
	for _, item := range list.oneOrMany() {
		names = append(names, item.name(""))
	}
	return names
}

func readReplacement(v value) fingerprint.Replacement {
	b := v.block()
	defer b.refuseUnknown()
	regex, with := b.get("regex"), b.get("with")
	if !regex.present() || !with.present() {
		v.errorf(`needs both regex and with; write with: "" to empty the value`)
	}
	return fingerprint.Replacement{Regex: regex.text(""), With: with.text("")}
}
