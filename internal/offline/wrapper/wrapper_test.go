package wrapper

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

const (
	config   = "route:\n  receiver: old # why\nreceivers:\n- name: old\n"
	template = `{{ define "t" }}x{{ end }}`
)

func indented(spaces int) string {
	pad := strings.Repeat(" ", spaces)
	return pad + strings.ReplaceAll(strings.TrimSuffix(config, "\n"), "\n", "\n"+pad) + "\n"
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func gzipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return out.String()
}

// inLines are the wrappers whose lines are the config's. Each holds one template.
var inLines = []string{
	"# top\n\nalertmanager:\n  config:\n" + indented(4) + "\n  # next\n  templateFiles:\n    a.tmpl: '" + template + "'\nz:   [1,2]\n",
	"alertmanager:\n  config: {route: {receiver: other}}\n  stringConfig: | # note\n" + indented(4) + "  templateFiles: {a.tmpl: '" + template + "'}\n",
	"templates:\n  a.tmpl: '" + template + "'\nconfig:\n" + indented(4),
	"kind: Service\n---\nkind: Secret\nmetadata:\n  name: {{ .Release.Name }}-am\nstringData:\n  am.yml: |\n" + indented(4) + "data:\n  a.tmpl: " + encoded(template) + "\n",
	"kind: List\nitems:\n- kind: ConfigMap\n  data:\n    config.yml: |\n" + indented(6) + "- kind: ConfigMap\n  data: {a.tmpl: '" + template + "'}\n",
	"template_files:\n  a.tmpl: '" + template + "'\nalertmanager_config: |\n" + indented(2),
}

var packed = []string{
	"kind: Secret # kept\ndata:\n  alertmanager.yaml: " + encoded(config) + "\n",
	"kind: Secret # kept\ndata:\n  alertmanager.yaml.gz: " + encoded(gzipped(config)) + "\n",
	fmt.Sprintf(`{"kind": "Secret", "kept": 1, "stringData": {"alertmanager.yaml": %q}}`, config),
	"kept: &r {receiver: old}\nconfig:\n  route: *r\n  receivers: [{name: old}]\n",
}

func renamed(t *testing.T, text string) (*File, string) {
	t.Helper()
	f, err := Open([]byte(text), "f")
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	out, err := f.Replace(bytes.ReplaceAll(bytes.TrimLeft(f.Config, "\n"), []byte("old"), []byte("new")))
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return f, string(out)
}

func TestOnlyTheConfigChangesAndItsLinesAreTheFiles(t *testing.T) {
	for _, clean := range inLines {
		for _, text := range []string{clean, byteOrderMark + strings.ReplaceAll(clean, "\n", "\r\n")} {
			f, got := renamed(t, text)
			if want := strings.ReplaceAll(strings.TrimPrefix(text, byteOrderMark), "old", "new"); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
			inFile, _, _ := strings.Cut(text, "# why")
			inConfig, _, _ := strings.Cut(string(f.Config), "# why")
			if strings.Count(inFile, "\n") != strings.Count(inConfig, "\n") || f.Part != "" || string(f.Templates["a.tmpl"]) != template {
				t.Errorf("%s\ngave %q and %q", text, f.Config, f.Templates)
			}
		}
	}
}

func TestAPackedConfigIsPackedAgain(t *testing.T) {
	for _, text := range packed {
		before, got := renamed(t, text)
		after, _ := renamed(t, got)
		if !bytes.Contains(after.Config, []byte("receiver: new")) || before.Part == "" || after.gzipped != before.gzipped || !strings.Contains(got, "kept") || got[0] != text[0] {
			t.Errorf("%s\nbecame\n%s", text, got)
		}
	}
}

func TestRefusalsSayWhatToDoAndHoldNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		"kind: AlertmanagerConfig\nspec: {route: {}}":                                    "webhookConfigs",
		"kind: Secret\ndata: {alertmanager.yaml: s3cr3t!}":                               "f:2: this is not base64",
		"kind: Secret\ndata: {a: " + encoded("route: {}\nreceivers: *s3cr3t") + "}":      "f[a]:2: this alias",
		packed[0] + "---\n" + packed[0]:                                                  "f:7: a second config",
		"template_files: {../s3cr3t: '" + template + "'}\nconfig:\n" + indented(2):       "plain file name",
		"route: {}\n{{- if .Values.s3cr3t }}\nreceivers: []\n{{- end }}\n":               "import what it renders",
		"kind: Secret\ndata: {alertmanager.yaml: " + encoded(gzipped(config)[:20]) + "}": "damaged",
	} {
		if _, err := Open([]byte(text), "f"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s\ngave %v, want %q", text, err, want)
		}
	}
}

func TestPlaceholdersAreToldFromTemplates(t *testing.T) {
	for want, values := range map[bool][]string{
		true:  {"${A}", "https://h/$HOOK", "$key", "$(A)", "{{ .Values.a | quote }}", "{{ api_url }}", "<secret>", "__KEY__"},
		false: {"{{ .Status }}", "{{ if $A }}a{{ else }}<br>{{ end }}", `{{ template "a" . }}`, "<!here>", "costs $5", "a.*$"},
	} {
		for _, value := range values {
			if HasPlaceholder(value) != want {
				t.Errorf("%s: want %v", value, want)
			}
		}
	}
}

func FuzzWhatIsPutBackIsFoundAgain(f *testing.F) {
	for _, text := range append(packed, inLines...) {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Open(data, "f")
		if err != nil {
			return
		}
		out, err := file.Replace([]byte(strings.ReplaceAll(config, "old", "fresh")))
		if err != nil {
			return
		}
		if again, err := Open(out, "f"); err != nil || !bytes.Contains(again.Config, []byte("fresh")) {
			t.Errorf("%v in\n%s", err, out)
		}
	})
}
