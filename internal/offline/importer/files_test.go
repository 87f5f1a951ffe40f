package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
)

const helmValues = `alertmanager:
  config:
    route: {receiver: overridden}
    templates: ['*.tmpl']
    route: {receiver: ops, repeat_interval: '${REPEAT}'}
    receivers:
    - name: ops
      slack_configs:
      - api_url: {{ .Values.hook | quote }}
        channel: '${CHANNEL}'
  templateFiles:
    a.tmpl: '{{ define "slack.default.title" }}Ours{{ end }}'
`

func convertValues(t *testing.T, overlay string) (result *Result, path string, err error) {
	t.Helper()
	dir := t.TempDir()
	if err := writeAll(dir, []File{{"values.yaml", []byte(helmValues)}, {"ours.yml", []byte(overlay)}}); err != nil {
		t.Fatal(err)
	}
	path = filepath.Join(dir, "values.yaml")
	result, err = convertFile(path, Options{URL: "http://gate:1", Overlay: filepath.Join(dir, "ours.yml"), Now: monday})
	return result, path, err
}

func TestAWrapperItsPlaceholdersAndAnOverlayAreWritten(t *testing.T) {
	result, path, err := convertValues(t, "route: {storm: null}\ndestinations:\n- {name: ops-slack, timeout: 7s}\n- {name: more, log: {}}\n")
	if err != nil {
		t.Fatal(err)
	}
	out := t.TempDir()
	for i, force := range []bool{false, false, true} {
		if err := result.Write(out, force, path); (err != nil) != (i == 1) {
			t.Errorf("write %d: %v", i, err)
		}
	}
	if result.Write(filepath.Dir(path), true, path) == nil {
		t.Error("the original was overwritten")
	}
	for name, wants := range map[string][]string{
		GateFile:           {"webhook_url: {{ .Values.hook | quote }}", "channel: '${CHANNEL}'", "slack.default.title", "[templates/a.tmpl]", "timeout: 7s", "name: more"},
		"values.yaml":      {"http://gate:1/webhook", "['*.tmpl']", "'${REPEAT}'", "templateFiles"},
		"templates/a.tmpl": {"Ours"},
	} {
		data, _ := os.ReadFile(filepath.Join(out, name))
		for _, want := range wants {
			if !strings.Contains(string(data), want) || strings.Contains(string(data), "\n  storm:") {
				t.Errorf("%s has a storm, or lacks %s:\n%s", name, want, data)
			}
		}
	}
	for file, refused := range map[string]bool{path: false, filepath.Join(out, "values.yaml"): true} {
		if source, err := amconfig.Load(file); err != nil || (RefuseImported(source, "") != nil) != refused {
			t.Errorf("%s: %v, want refused: %v", file, err, refused)
		}
	}
}

func TestAnOverlaysMistakeHasItsLine(t *testing.T) {
	for _, overlay := range []string{"\n\nstor: {}", "route:\n\n  max_hold: s3cr3t", "destinations:\n- name: ops-slack\n  timeout: s3cr3t", "\ndestinations:\n- log: {}"} {
		if _, _, err := convertValues(t, overlay); err == nil || !strings.Contains(err.Error(), "ours.yml:3:") || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%q: %v", overlay, err)
		}
	}
}

func TestAlertmanagerSendsTheOverlaysIngestToken(t *testing.T) {
	for auth, want := range map[string]string{
		"{ingest_token: s3cr3t-0123456789abcdef, admin_token_file: admin}": "credentials: s3cr3t-0123456789abcdef",
		"{ingest_token_file: /keys/ingest}":                                "credentials_file: /keys/ingest",
		"{read_token_file: read}":                                          "",
	} {
		result, _, err := convertValues(t, "auth: "+auth)
		if err != nil {
			t.Fatal(err)
		}
		got := string(result.Alertmanager)
		if !strings.Contains(got, want) || strings.Contains(got, "authorization:") != (want != "") {
			t.Errorf("%s: want %q in:\n%s", auth, want, got)
		}
		var report strings.Builder
		if result.Report(&report, "values.yaml"); strings.Contains(report.String(), "s3cr3t") {
			t.Errorf("the report has the token:\n%s", &report)
		}
	}
	if _, _, err := convertValues(t, "auth: {admin_token_file: admin}"); err == nil || !strings.Contains(err.Error(), "add ingest_token") {
		t.Errorf("an admin token alone would shut Alertmanager out: %v", err)
	}
}

func FuzzOverlay(f *testing.F) {
	f.Add("route: {storm: null, routes: [&a {wait: 1m}, *a]}\ndestinations:\n- {name: ops-slack, timeout: 7s}\n")
	f.Fuzz(func(t *testing.T, overlay string) {
		if _, _, err := convertValues(t, overlay); err != nil && !strings.Contains(err.Error(), "ours.yml") {
			t.Errorf("the overlay is not named: %v", err)
		}
	})
}
