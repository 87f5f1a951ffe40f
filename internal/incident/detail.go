package incident

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/wire"
)

// Limits on the text stored for one member. Labels and annotations each get
// the full budget for an incident's first members, and the brief one after that.
const (
	fullDetailMembers = 50
	fullDetailBytes   = 16 << 10
	briefDetailBytes  = 1 << 10
	maxValueBytes     = 4 << 10
	maxFields         = 64
)

// detail is the text of an alert.
type detail struct {
	labels, annotations                   []pair
	generatorURL, externalURL, silenceURL string
}

type pair struct{ name, value string }

// essential are the names that are stored first, in case the budget runs out.
var essential = []model.LabelName{"alertname", "summary", "runbook_url", "description"}

func detailOf(a *Alert, budget int) detail {
	whole := func(url string) string { // half a link is of no use
		if len(url) > min(budget, maxValueBytes) {
			return ""
		}
		return url
	}
	return detail{
		labels: pairsOf(withoutReplica(a.Labels), budget), annotations: pairsOf(a.AnnotationsWithLinks(), budget),
		generatorURL: whole(a.GeneratorURL), externalURL: whole(a.ExternalURL), silenceURL: whole(a.SilenceURL),
	}
}

// pairsOf takes the essential and then the short values first, so that one
// long value cannot crowd out the rest.
func pairsOf(set model.LabelSet, budget int) []pair {
	pairs, size := make([]pair, 0, len(set)), 0
	for name, value := range set {
		p := pair{string(name), cut(string(value), min(budget/2, maxValueBytes))}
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

func cut(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	const ellipsis = "…"
	end := maxBytes - len(ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

func setOf(pairs []pair) model.LabelSet {
	set := make(model.LabelSet, len(pairs))
	for _, p := range pairs {
		set[model.LabelName(p.name)] = model.LabelValue(p.value)
	}
	return set
}

// labelsAs returns the member's labels, with the severity value of one of its alerts.
func (d detail) labelsAs(alert *memberAlert, severityLabel model.LabelName) model.LabelSet {
	labels := setOf(d.labels)
	labels[severityLabel] = model.LabelValue(alert.severityValue)
	maps.DeleteFunc(labels, func(_ model.LabelName, value model.LabelValue) bool { return value == "" })
	return labels
}

func (d *detail) wire(c *wire.Codec, text func(*wire.Codec, *string)) {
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
	first  detail
	texts  []string
	index  map[string]int // into texts, from 1
}

func (d *dictionary) wire(c *wire.Codec) {
	wire.Slice(c, &d.fields, func(f *fingerprint.Value, c *wire.Codec) {
		wire.String(c, &f.Name)
		wire.String(c, &f.Value)
	})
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

func (inc *Incident) describe(fields []fingerprint.Value, first detail) {
	inc.decoded = &dictionary{fields: slices.Clone(fields[:min(len(fields), maxFields)]), first: first}
	for i := range inc.decoded.fields {
		f := &inc.decoded.fields[i]
		f.Name, f.Value = cut(f.Name, briefDetailBytes), cut(f.Value, briefDetailBytes)
	}
	inc.description = string(wire.Encode(inc.decoded.wire))
}

// borrowDescription takes another copy's description, if the incident has none.
func (inc *Incident) borrowDescription(description string) {
	if inc.description == "" {
		inc.description, inc.decoded = description, nil
	}
}

// Damaged text is shown as far as it can be read: the page still goes out.
func (inc *Incident) dictionary() *dictionary {
	if inc.decoded == nil {
		inc.decoded = &dictionary{}
		_ = wire.Decode(inc.description, inc.decoded.wire)
	}
	return inc.decoded
}

func (inc *Incident) detail(m *member) detail {
	var d detail
	_ = wire.Decode(m.detail, func(c *wire.Codec) { d.wire(c, inc.dictionary().text) })
	return d
}

func (inc *Incident) setDetail(m *member, a *Alert) {
	budget := fullDetailBytes
	if inc.stored > fullDetailMembers {
		budget = briefDetailBytes
	}
	inc.storeDetail(m, detailOf(a, budget))
}

func (inc *Incident) storeDetail(m *member, d detail) {
	encoded := wire.Encode(func(c *wire.Codec) { d.wire(c, inc.dictionary().text) })
	if string(encoded) != m.detail {
		m.detail, m.reworded = string(encoded), true
	}
}
