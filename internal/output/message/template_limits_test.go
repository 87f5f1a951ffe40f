package message

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"text/template"
	"time"
)

// The virtual clock stands still while a template runs, and synctest waits for
// any goroutine that is left behind.
func TestEndlessTemplateFallsBackAndStops(t *testing.T) {
	const loop = `{{ range 100000000000 }}{{ end }}x`
	for source, want := range map[string]error{
		loop: errTooLong,
		`so far {{ range 100000 }}{{ range 100000 }}{{ continue }}{{ end }}{{ end }}`:                        errTooLong,
		`{{ if false }}{{ else }}{{ with 1 }}{{ range 0 }}{{ else }}` + loop + `{{ end }}{{ end }}{{ end }}`: errTooLong,
		`{{ define "a" }}` + loop + `{{ end }}{{ template "a" }}`:                                            errTooLong,
		`{{ define "a" }}{{ with . }}{{ template "a" slice . 1 }}{{ template "a" slice . 1 }}{{ end }}{{ end }}` +
			`{{ template "a" "` + strings.Repeat("x", 60) + `" }}`: errTooLong,
		`{{ define "a" }}{{ range 1 }}{{ template "a" }}{{ end }}{{ end }}{{ template "a" }}`: errTooDeep,
	} {
		synctest.Test(t, func(t *testing.T) {
			r, log := renderer(t, source, "kept")
			byDefault, _ := renderer(t, "", "")
			m := r.Render(opening(1))
			if m.Title != byDefault.Render(opening(1)).Title || m.Text != "kept" || !strings.Contains(log.String(), want.Error()) {
				t.Errorf("%s gave %q, %q and logged %q", source, m.Title, m.Text, log)
			}
		})
	}
}

func TestSlowTemplateIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := template.FuncMap{"slow": func() string { time.Sleep(maxTemplateTime / 3); return "" }}
		tmpl := template.Must(template.New("").Funcs(slow).Parse(`{{ range 1000 }}{{ slow }}{{ end }}`))
		addCheckpoints(tmpl.Templates())
		if _, err := execute(tmpl, nil); !errors.Is(err, errTooSlow) {
			t.Errorf("got %v, want %v", err, errTooSlow)
		}
	})
}

func TestTemplateMaySearchALargeIncidentInSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, log := renderer(t, "", `{{ define "a" }}{{ range .Labels }}{{ end }}{{ end }}{{ range .Alerts }}{{ template "a" . }}{{ end }}done`)
		if text := r.Render(opening(5000)).Text; text != "done" {
			t.Errorf("got %.40q, and logged %q", text, log)
		}
	})
}
