package fingerprint_test

import (
	"testing"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
)

// Signatures are stored. Each is the start of the SHA-256 of the text beside it.
func TestSignaturesNeverChange(t *testing.T) {
	signer, err := fingerprint.NewSigner([]fingerprint.Field{
		{Name: "type", From: []fingerprint.Source{{"type"}}},
		{Name: "message", From: []fingerprint.Source{{"annotation:message"}}, Normalize: fingerprint.Signature},
		{Name: "title", From: []fingerprint.Source{{"title"}}, Normalize: fingerprint.Concept},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name                 string
		kind, message, title model.LabelValue
		want                 string
	}{
		{"an error", "Timeout", "  GET https://a.example/x?id=7 failed after 30s ", "", "4e1627d52c18d8aa8053be1b"},            // Timeout|get <url> failed after #s|
		{"ids and addresses", "Panic", "job 123E4567-E89B-12D3-A456-426614174000 at 0xC000AB", "", "616df3cdfbaeaa4fe6aed030"}, // Panic|job <uuid> at <hex>|
		{"a concept", "", "", " Rate-Limiter,  for APIs! ", "1b142993ce0dc93a3c83fb24"},                                        // ||ratelimiter for apis
		{"another script", "", "", "Привет, МИР。", "c2ebe28cf3dc44f460a273a8"},                                                 // ||привет мир
		{"no field with a value", "", " ", "?!", ""},
	} {
		got, values := signer.Sign(model.LabelSet{"type": c.kind, "title": c.title}, model.LabelSet{"message": c.message})
		if got != c.want {
			t.Errorf("%s: signed %v as %q, want %q", c.name, values, got, c.want)
		}
	}
}
