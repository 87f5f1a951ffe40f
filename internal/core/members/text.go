package members

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// Limits on the text stored for one member. Labels and annotations each get
// the full budget for an incident's first members, and the brief one after that.
const (
	fullTextMembers = 50
	FullBytes       = 16 << 10
	BriefBytes      = 1 << 10
	maxValueBytes   = 4 << 10
	maxFields       = 64
)

// Text is the labels, annotations and links of an alert.
type Text struct {
	labels, annotations                   []pair
	generatorURL, externalURL, silenceURL string
}

type pair struct{ name, value string }

// essential are the names that are stored first, in case the budget runs out.
var essential = []model.LabelName{"alertname", "summary", "runbook_url", "description"}

// TextOf keeps about budget bytes of the labels, and as many of the annotations.
func TextOf(a *Alert, budget int) Text {
	whole := func(url string) string { // half a link is of no use
		if len(url) > min(budget, maxValueBytes) {
			return ""
		}
		return url
	}
	return Text{
		labels: pairsOf(withoutReplica(a.Labels), budget), annotations: pairsOf(a.AnnotationsWithLinks(), budget),
		generatorURL: whole(a.GeneratorURL), externalURL: whole(a.ExternalURL), silenceURL: whole(a.SilenceURL),
	}
}

// pairsOf takes the essential and then the short values first, so that one
// long value cannot crowd out the rest.
func pairsOf(set model.LabelSet, budget int) []pair {
	pairs, size := make([]pair, 0, len(set)), 0
	for name, value := range set {
		p := pair{string(name), clip.Text(string(value), min(budget/2, maxValueBytes))}
		pairs, size = append(pairs, p), size+len(p.name)+len(p.value)
	}
	if size <= budget {
		slices.SortFunc(pairs, func(a, b pair) int { return strings.Compare(a.name, b.name) })
		return pairs
	}
	rank := func(p pair) uint { return uint(slices.Index(essential, model.LabelName(p.name))) }
	slices.SortFunc(pairs, func(a, b pair) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), len(a.value)-len(b.value), strings.Compare(a.name, b.name))
	})
	return slices.DeleteFunc(pairs, func(p pair) bool {
		fits := len(p.name)+len(p.value) <= budget
		if fits {
			budget -= len(p.name) + len(p.value)
		}
		return !fits
	})
}

// BriefText is the text of something that stands for several alerts.
func BriefText(labels, annotations model.LabelSet, externalURL string) Text {
	if len(externalURL) > BriefBytes {
		externalURL = ""
	}
	return Text{labels: pairsOf(labels, BriefBytes), annotations: pairsOf(annotations, BriefBytes), externalURL: externalURL}
}

func setOf(pairs []pair) model.LabelSet {
	set := make(model.LabelSet, len(pairs))
	for _, p := range pairs {
		set[model.LabelName(p.name)] = model.LabelValue(p.value)
	}
	return set
}

// labelsAs returns the member's labels, with the severity value of one of its alerts.
func (d Text) labelsAs(alert *memberAlert, severityLabel model.LabelName) model.LabelSet {
	labels := setOf(d.labels)
	labels[severityLabel] = model.LabelValue(alert.severityValue)
	maps.DeleteFunc(labels, func(_ model.LabelName, value model.LabelValue) bool { return value == "" })
	return labels
}

func (d *Text) wire(c *wire.Codec, text func(*wire.Codec, *string)) {
	for _, pairs := range [...]*[]pair{&d.labels, &d.annotations} {
		wire.Slice(c, pairs, func(p *pair, c *wire.Codec) {
			text(c, &p.name)
			text(c, &p.value)
		})
	}
	text(c, &d.generatorURL)
	text(c, &d.externalURL)
	text(c, &d.silenceURL)
}

// dictionary is an incident's fields and its first alert. Members mostly repeat
// that alert's text, so they store references to it.
type dictionary struct {
	fields []fingerprint.Value
	first  Text
	texts  []string
	index  map[string]int // into texts, from 1
}

func (d *dictionary) wire(c *wire.Codec) {
	wire.Slice(c, &d.fields, func(f *fingerprint.Value, c *wire.Codec) {
		wire.String(c, &f.Name)
		wire.String(c, &f.Value)
	})
	d.texts = make([]string, 0, 32)
	d.first.wire(c, func(c *wire.Codec, text *string) {
		wire.String(c, text)
		d.texts = append(d.texts, *text)
	})
}

func (d *dictionary) text(c *wire.Codec, text *string) {
	var reference int
	if !c.Reading() {
		reference = d.find(*text)
	}
	wire.Int(c, &reference)
	if reference == 0 {
		wire.String(c, text)
	} else if c.Reading() && reference > 0 && reference <= len(d.texts) {
		*text = d.texts[reference-1]
	}
}

func (d *dictionary) find(text string) int {
	const worthAMap = 64
	if len(d.texts) < worthAMap {
		return slices.Index(d.texts, text) + 1
	}
	if d.index == nil {
		d.index = make(map[string]int, len(d.texts))
		for i, known := range slices.Backward(d.texts) {
			d.index[known] = i + 1
		}
	}
	return d.index[text]
}

// Description is what Describe has encoded, or empty.
func (s *Set) Description() string { return s.description }

// Describe stores the fields of the fingerprint, and the first alert.
func (s *Set) Describe(fields []fingerprint.Value, first Text) {
	s.decoded = &dictionary{fields: slices.Clone(fields[:min(len(fields), maxFields)]), first: first}
	for i := range s.decoded.fields {
		f := &s.decoded.fields[i]
		f.Name, f.Value = clip.Text(f.Name, BriefBytes), clip.Text(f.Value, BriefBytes)
	}
	s.description = string(wire.Encode(s.decoded.wire))
}

// BorrowDescription takes another copy's description, if the incident has none.
func (s *Set) BorrowDescription(description string) {
	if s.description == "" {
		s.description, s.decoded = description, nil
	}
}

// Damaged text is shown as far as it can be read: the page still goes out.
func (s *Set) dictionary() *dictionary {
	if s.decoded == nil {
		s.decoded = &dictionary{}
		_ = wire.Decode(s.description, s.decoded.wire)
	}
	return s.decoded
}

// writtenText saves decoding a text for the journal, the lead and the page, just after it was encoded.
type writtenText struct {
	Text
	encoded string
}

func (s *Set) text(m *member) Text {
	if w := m.written; w != nil && w.encoded == m.text {
		return w.Text
	}
	var d Text
	_ = wire.Decode(m.text, func(c *wire.Codec) { d.wire(c, s.dictionary().text) })
	return d
}

func (s *Set) setText(m *member, a *Alert) {
	budget := FullBytes
	if s.stored > fullTextMembers {
		budget = BriefBytes
	}
	s.storeText(m, TextOf(a, budget))
}

func (s *Set) storeText(m *member, d Text) {
	encoded := wire.Encode(func(c *wire.Codec) { d.wire(c, s.dictionary().text) })
	if string(encoded) != m.text {
		m.text, m.reworded = string(encoded), true
		m.written = &writtenText{d, m.text}
	}
}

// Fields returns the values that the fingerprint was made of.
func (s *Set) Fields() []fingerprint.Value { return s.dictionary().fields }

// FirstAlert returns the text of the alert that the incident began with.
func (s *Set) FirstAlert() (labels, annotations model.LabelSet) {
	first := s.dictionary().first
	return setOf(first.labels), setOf(first.annotations)
}

// FirstLabels is the labels of FirstAlert.
func (s *Set) FirstLabels() Labels { return encodeLabels(s.dictionary().first.labels) }

// Labels is an encoded label set. Equal sets have equal encodings.
type Labels string

// LabelsOf keeps about a kilobyte of a set, the short values first.
func LabelsOf(set model.LabelSet) Labels { return encodeLabels(pairsOf(set, BriefBytes)) }

// Set decodes as much as can be read.
func (l Labels) Set() model.LabelSet { return setOf(l.pairs()) }

func wirePairs(c *wire.Codec, pairs *[]pair) {
	wire.Slice(c, pairs, func(p *pair, c *wire.Codec) {
		wire.String(c, &p.name)
		wire.String(c, &p.value)
	})
}

func encodeLabels(pairs []pair) Labels {
	return Labels(wire.Encode(func(c *wire.Codec) { wirePairs(c, &pairs) }))
}

func (l Labels) pairs() (pairs []pair) {
	_ = wire.Decode(l, func(c *wire.Codec) { wirePairs(c, &pairs) })
	return pairs
}

// SharedWith keeps the labels that all the others have too.
func (l Labels) SharedWith(others ...model.LabelSet) Labels {
	pairs := l.pairs()
	shared := slices.DeleteFunc(pairs, func(p pair) bool {
		return slices.ContainsFunc(others, func(other model.LabelSet) bool {
			return clip.Text(string(other[model.LabelName(p.name)]), BriefBytes/2) != p.value
		})
	})
	if len(shared) == len(pairs) {
		return l
	}
	return encodeLabels(shared)
}

// Fields returns the labels as the fields of a fingerprint.
func (l Labels) Fields() (fields []fingerprint.Value) {
	for _, p := range l.pairs() {
		fields = append(fields, fingerprint.Value{Name: p.name, Value: p.value})
	}
	return fields
}
