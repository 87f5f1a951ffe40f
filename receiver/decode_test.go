package receiver_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/receiver"
)

// plainPayload is what encoding/json makes of a well-formed body.
type plainPayload struct {
	Receiver, ExternalURL string
	GroupKey              string
	GroupLabels           map[model.LabelName]model.LabelValue
	TruncatedAlerts       int
	Alerts                []struct {
		Status, GeneratorURL string
		Labels, Annotations  map[model.LabelName]model.LabelValue
		StartsAt, EndsAt     time.Time
	}
}

func capturedBodies(tb testing.TB) map[string][]byte {
	tb.Helper()
	paths, err := filepath.Glob("testdata/*.json")
	if err != nil || len(paths) == 0 {
		tb.Fatalf("no captured bodies: %v", err)
	}
	bodies := map[string][]byte{}
	for _, path := range paths {
		if bodies[filepath.Base(path)], err = os.ReadFile(path); err != nil {
			tb.Fatal(err)
		}
	}
	return bodies
}

func TestCapturedBodiesAgreeWithEncodingJSON(t *testing.T) {
	t.Parallel()
	for name, body := range capturedBodies(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var plain plainPayload
			if err := json.Unmarshal(body, &plain); err != nil {
				t.Fatal(err)
			}
			want := receiver.Payload{Receiver: plain.Receiver, GroupKey: plain.GroupKey, GroupLabels: plain.GroupLabels, ExternalURL: plain.ExternalURL, Truncated: plain.TruncatedAlerts}
			for _, a := range plain.Alerts {
				want.Alerts = append(want.Alerts, receiver.Alert{
					Resolved: a.Status == "resolved", Labels: a.Labels, Annotations: a.Annotations,
					StartsAt: a.StartsAt, EndsAt: a.EndsAt, GeneratorURL: a.GeneratorURL,
				})
			}
			got, err := receiver.Decode(body)
			if err != nil {
				t.Fatal(err)
			}
			clear(body) // Shows up anything that still points into it.
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWhateverCanPageIsTaken(t *testing.T) {
	t.Parallel()
	labels := model.LabelSet{"a": "b"}
	firing, resolved := receiver.Alert{Labels: labels}, receiver.Alert{Labels: labels, Resolved: true}
	for name, tc := range map[string]struct {
		body string
		want receiver.Alert
	}{
		"no status anywhere":    {`{"alerts":[{"labels":{"a":"b"}}]}`, firing},
		"payload status, later": {`{"alerts":[{"labels":{"a":"b"},"status":null}],"status":"resolved"}`, resolved},
		"own status wins":       {`{"status":"resolved","alerts":[{"labels":{"a":"b"},"status":"firing"}]}`, firing},
		"unknown status":        {`{"status":"resolved","alerts":[{"labels":{"a":"b"},"status":"pending"}]}`, firing},
		"any letter case":       {`{"Alerts":[{"Labels":{"a":"b"},"STATUS":" Resolved"}]}`, resolved},
		"BOM and CRLF":          {"\ufeff{\r\n\"alerts\":[{\"labels\":{\"a\":\"b\"}}]}\r\n", firing},
		"odd types":             {`{"version":1e999,"groupKey":[],"receiver":{},"truncatedAlerts":[],"alerts":[{"values":{"A":[null]},"annotations":[1],"generatorURL":{},"labels":{"a":"b"}}]}`, firing},
		"bad times":             {`{"alerts":[{"labels":{"a":"b"},"startsAt":"yesterday","endsAt":17}]}`, firing},
		"empty labels":          {`{"alerts":[{"labels":{"a":"b","c":"","d":null,"":"e","f":{}}}]}`, firing},
		"repeated keys":         {`{"alerts":[{"labels":{"a":"x","a":"b"},"labels":null}],"alerts":[]}`, firing},
		"escapes":               {`{"\u0061lerts":[{"labels":{"\u0061":"\u0062"}}]}`, firing},
		"numbers and booleans": {
			`{"alerts":[{"labels":{"code": 503 ,"ratio":1.50,"up":false},"annotations":{"n":1,"odd":[2]}}]}`,
			receiver.Alert{Labels: model.LabelSet{"code": "503", "ratio": "1.50", "up": "false"}, Annotations: model.LabelSet{"n": "1"}},
		},
		"invalid UTF-8": {
			`{"alerts":[{"labels":{"a` + "\xff" + `":"b` + "\xc3" + `","c":"\ud83d","d":"\ud83d\ude00"}}]}`,
			receiver.Alert{Labels: model.LabelSet{"a\ufffd": "b\ufffd", "c": "\ufffd", "d": "😀"}},
		},
		"Grafana's silence link": {
			`{"alerts":[{"labels":{"a":"b"},"silenceURL":"http://grafana.example/s"}]}`,
			receiver.Alert{Labels: labels, SilenceURL: "http://grafana.example/s"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := receiver.Decode([]byte(tc.body))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(receiver.Payload{Alerts: []receiver.Alert{tc.want}}, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestBadAlertsSpoilNothingAndTheirListIsCapped(t *testing.T) {
	t.Parallel()
	got, err := receiver.Decode([]byte(`{"alerts":[7,{"labels":{"a":""}},` + strings.Repeat(`{},`, 500) + `{"labels":{"a":"b"}}]}`))
	if err != nil || len(got.Alerts) != 1 || len(got.Invalid) != 100 {
		t.Fatalf("got %d alerts, %d invalid, error %v; want 1, 100, none", len(got.Alerts), len(got.Invalid), err)
	}
	want := []receiver.Invalid{{Index: 0, Reason: "the alert is not a JSON object"}, {Index: 1, Reason: "the alert has no labels"}}
	if diff := cmp.Diff(want, got.Invalid[:2]); diff != "" {
		t.Error(diff)
	}
}

func TestRefusedBodiesNameTheCause(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ body, want string }{
		{" \n", "empty"},
		{"status=firing", "not a JSON object"},
		{`{oops`, "not valid JSON"},
		{`{"alerts":[{"labels":{"a":"b`, "not valid JSON: unexpected EOF"},
		{`{"alerts":[]}{"alerts":[]}`, "more follows"},
		{`{"alerts":[]} {`, "more follows"},
		{`{"alerts":[]} [1,`, "more follows"},
		{`{"alerts":[]} x`, "more follows"},
		{`{}`, `no "alerts" array`},
		{`{"alerts":null}`, `no "alerts" array`},
		{`[{"labels":{"a":"b"}}]`, "/api/v2/alerts"},
		{`{"x":` + strings.Repeat("[", 1<<20), "depth"},
	} {
		if _, err := receiver.Decode([]byte(tc.body)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("Decode(%.40q) = %v, want an error with %q", tc.body, err, tc.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, body := range capturedBodies(f) {
		f.Add(body)
	}
	f.Add([]byte(`{"alerts":[{"labels":{"a":1e3,"b":true,"c":"\ud83d\n"},"annotations":null},[]]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		payload, err := receiver.Decode(body)
		if err != nil {
			if json.Valid(body) && strings.Contains(err.Error(), "not valid JSON") {
				t.Fatalf("valid JSON was refused: %v", err)
			}
			return
		}
		for _, alert := range payload.Alerts {
			if len(alert.Labels) == 0 {
				t.Fatal("an alert has no labels")
			}
			for name, value := range alert.Labels.Merge(alert.Annotations) {
				if name == "" || value == "" || !utf8.ValidString(string(name)) || !utf8.ValidString(string(value)) {
					t.Fatalf("bad pair %q=%q", name, value)
				}
			}
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	for _, count := range []int{10, 1000, 10000} {
		alerts := make([][]byte, count)
		for i := range alerts {
			alerts[i] = fmt.Appendf(nil, `{"status":"firing","labels":{"alertname":"PodCrashLooping","cluster":"eu-1","env":"production",`+
				`"namespace":"shop","pod":"checkout-%[1]d","service":"checkout","severity":"critical"},`+
				`"annotations":{"summary":"Pod checkout-%[1]d keeps restarting"},"startsAt":"2026-01-02T03:04:05.678Z","endsAt":"0001-01-01T00:00:00Z",`+
				`"generatorURL":"http://prometheus.example/graph?g0.expr=up\u0026g0.tab=1","fingerprint":"%016[1]x"}`, i)
		}
		body := fmt.Appendf(nil, `{"receiver":"alertgate","status":"firing","alerts":[%s],"externalURL":"http://am.example","version":"4"}`, bytes.Join(alerts, []byte(",")))
		run := func(name string, decode func() error) {
			b.Run(fmt.Sprintf("alerts=%d/%s", count, name), func(b *testing.B) {
				b.SetBytes(int64(len(body)))
				b.ReportAllocs()
				for b.Loop() {
					if err := decode(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		run("receiver", func() error { _, err := receiver.Decode(body); return err })
		run("encoding-json", func() error { return json.Unmarshal(body, new(plainPayload)) })
	}
}

func TestABodyWithTooManyAlertsIsRefused(t *testing.T) {
	t.Parallel()
	body := `{"alerts": [` + strings.Repeat("0,", 500_000) + `0]}`
	if _, err := receiver.Decode([]byte(body)); !errors.Is(err, receiver.ErrTooManyAlerts) {
		t.Fatalf("got %v", err)
	}
}
