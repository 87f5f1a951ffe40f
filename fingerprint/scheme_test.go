package fingerprint_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
)

func newScheme(tb testing.TB, version int, fields ...fingerprint.Field) *fingerprint.Scheme {
	tb.Helper()
	scheme, err := fingerprint.New(version, fields, "severity")
	if err != nil {
		tb.Fatal(err)
	}
	return scheme
}

func from(labels ...string) []fingerprint.Source { return []fingerprint.Source{labels} }

// These values are PagerDuty dedup keys and store keys: never change one. Each
// can be checked with printf %s HASHED | sha256sum.
func TestDefaultFingerprintsNeverChange(t *testing.T) {
	t.Parallel()
	scheme := newScheme(t, 1, fingerprint.DefaultFields()...)
	for _, tc := range []struct {
		labels  model.LabelSet
		hashed  string
		want    fingerprint.Fingerprint
		missing string
	}{
		{
			model.LabelSet{"rule_id": "lcp_p75_breach", "alertname": "x", "scope_id": "sec_checkout", "job": "x", "environment": "production"},
			`lcp_p75_breach|sec_checkout|production`, "fp1:f62eae7d6bcea0575003f439", "",
		},
		{
			model.LabelSet{"alertname": "Down", "namespace": "shop", "service": "cart", "env": "prod", "cluster": "eu", "pod": "x", "severity": "page"},
			`Down|shop/cart|prod/eu`, "fp1:10eeb362abf579d885179fbf", "",
		},
		{model.LabelSet{"alertname": "DatasourceNoData", "rulename": "Disk", "job": "node"}, `DatasourceNoData/Disk|node|`, "fp1:cb5a5e76c53e7d4a9676c1a9", ""},
		{model.LabelSet{"alertname": "障害", "rule_id": ""}, `障害||`, "fp1:005a61d96059b9c217ecf705", ""},
		{model.LabelSet{"alertname": `a|b`, "job": `c\`}, `a\|b|c\\|`, "fp1:4216e7f1ccdd4a1e545f664a", ""},
		{model.LabelSet{"job": "node", "host": "a|b", "severity": "page", "none": ""}, `\labels|host|a\|b|job|node`, "fp1:ec2323b4ab6647c2e433b972", "rule"},
		{model.LabelSet{"alertname": `\labels`, "job": "job", "env": "node"}, `\\labels|job|node`, "fp1:2a85c01af7cd0ea6d1174854", ""},
	} {
		id := scheme.Explain(tc.labels)
		if of := scheme.Of(tc.labels); of != tc.want || id.Fingerprint != tc.want || id.Hashed != tc.hashed || id.Missing != tc.missing {
			t.Errorf("%v: got %s and %+v, want %s from %q, missing %q", tc.labels, of, id, tc.want, tc.hashed, tc.missing)
		}
	}
}

func TestAFieldThatDoesNotApplyIsLeftOut(t *testing.T) {
	t.Parallel()
	scheme := newScheme(t, 12,
		fingerprint.Field{Name: "host", From: from("instance"), Required: true, Matchers: []string{`job="node"`}},
		fingerprint.Field{Name: "rule", From: from("alertname")},
	)
	id := scheme.Explain(model.LabelSet{"alertname": "Down", "job": "api"})
	if diff := cmp.Diff([]fingerprint.Value{{Name: "rule", Value: "Down"}}, id.Fields); diff != "" || id.Hashed != "Down" || id.Fingerprint.Version() != 12 {
		t.Errorf("got %+v\n%s", id, diff)
	}
	if id := scheme.Explain(model.LabelSet{"alertname": "Down", "job": "node", "instance": "a"}); id.Hashed != "a|Down" {
		t.Errorf("hashed %q, want a|Down", id.Hashed)
	}
}

// These too are part of fingerprints, and never change.
func TestValuesAreNormalizedThenReplaced(t *testing.T) {
	t.Parallel()
	replace := []fingerprint.Replacement{{Regex: "prod|prd", With: "production"}, {Regex: `(.+):\d+`, With: "$1"}}
	for _, tc := range []struct {
		normalize fingerprint.Normalizer
		in, want  string
	}{
		{"", "PROD", "PROD"},
		{"", "preprod", "preprod"},
		{"", "db-1:9100", "db-1"},
		{fingerprint.Lowercase, "PROD", "production"},
		{fingerprint.Lowercase, "ÄРХИВ", "äрхив"},
		{fingerprint.Signature, " GET  HTTPS://a.example/1?x=2\tfailed\n", "get <url> failed"},
		{fingerprint.Signature, "job 123E4567-e89b-12d3-a456-426614174000 at 0xDEADbeef, try 12", "job <uuid> at <hex>, try #"},
		{fingerprint.Signature, "1920x1080 エラー\u3000４２ ٤٢", "#x# エラー # #"},
		{fingerprint.Concept, "  Dedup, — explained! ", "dedup explained"},
		{fingerprint.Concept, "«Привет», 世界。 हिन्दी। C++", "привет 世界 हिन्दी c++"},
		{fingerprint.Concept, "Cafe\u0301", "caf\u00e9"},
	} {
		scheme := newScheme(t, 1, fingerprint.Field{Name: "f", From: from("l"), Normalize: tc.normalize, Replace: replace})
		if got := scheme.Explain(model.LabelSet{"l": model.LabelValue(tc.in)}).Hashed; got != tc.want {
			t.Errorf("%s(%q) = %q, want %q", tc.normalize, tc.in, got, tc.want)
		}
	}
}

func TestBadFieldsAreRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	for want, field := range map[string]fingerprint.Field{
		`"priority" holds the severity`: {From: from("job", "priority")},
		`"Priority" holds the severity`: {From: from("job"), Matchers: []string{`Priority="p1"`}},
		"holds a measurement":           {From: from("value")},
		"holds a time":                  {From: from("timestamp"), Normalize: fingerprint.Signature},
		`"run_id" names one run`:        {From: from("run_id")},
		`"build_id" names one run`:      {From: from("build_id")},
		"is free text":                  {From: from("message")},
		"is an annotation":              {From: from("annotation:summary")},
		"from is empty":                 {},
		"an empty list":                 {From: from()},
		"an empty label name":           {From: from("")},
		"unknown normalize":             {From: from("job"), Normalize: "upper"},
		"RE2":                           {From: from("job"), Replace: []fingerprint.Replacement{{Regex: "a)|(b"}}},
		"invalid matcher":               {From: from("job"), Matchers: []string{"job"}},
	} {
		field.Name = "f"
		if _, err := fingerprint.New(1, []fingerprint.Field{field}, "priority"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error with %q", field, err, want)
		}
	}
}

func TestFieldsKeepTheirStoredForm(t *testing.T) {
	t.Parallel()
	const stored = `[{"name":"a","from":[["message","b"],["c"]],"required":true,"normalize":"signature",` +
		`"replace":[{"regex":"x","with":""}],"matchers":["job=node"]},{"name":"d","from":[["d"]]}]`
	var fields []fingerprint.Field
	if err := json.Unmarshal([]byte(stored), &fields); err != nil {
		t.Fatal(err)
	}
	scheme := newScheme(t, 1, fields...)
	fields[0].From[0][0], scheme.Fields()[0].Matchers[0] = "changed", "changed"
	if got, err := json.Marshal(scheme.Fields()); err != nil || string(got) != stored {
		t.Errorf("got %s, %v; want %s", got, err, stored)
	}
}

func TestAMalformedFingerprintHasVersionZero(t *testing.T) {
	t.Parallel()
	const hash = "f62eae7d6bcea0575003f439"
	for _, f := range []fingerprint.Fingerprint{
		"", "fp1", "fp:" + hash, "fp0:" + hash, "fp01:" + hash, "fp+1:" + hash, "fp-1:" + hash, "1:" + hash,
		"fp1:" + hash + "0", "fp1:f62eae7d6bXea0575003f439", "fp99999999999999999999:" + hash,
	} {
		if got := f.Version(); got != 0 {
			t.Errorf("%q has version %d", f, got)
		}
	}
}

func BenchmarkOf(b *testing.B) {
	scheme := newScheme(b, 1, fingerprint.DefaultFields()...)
	labels := model.LabelSet{"alertname": "PodCrashLooping", "namespace": "shop", "service": "cart", "env": "production", "pod": "cart-1", "severity": "page"}
	b.ReportAllocs()
	for b.Loop() {
		scheme.Of(labels)
	}
}
