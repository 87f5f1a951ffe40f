package message

import (
	"reflect"
	"testing"
)

func TestLabelsRead(t *testing.T) {
	library := new(Library)
	if err := library.AddFile("f", `{{ define "team" }}{{ .team }}{{ template "team" . }}{{ end }}{{ define "all" }}{{ template "team" .CommonLabels }}{{ end }}`); err != nil {
		t.Fatal(err)
	}
	team, unnamed := Reads{Labels: []string{"team"}}, Reads{UnnamedLabels: true}
	for source, want := range map[string]Reads{
		``:                                 {},
		`#ops {{ len .Alerts }}`:           {},
		`{{ .Incident.Severity }}`:         {},
		`{{ .GroupLabels.team|toLower }}`:  team,
		`{{ index .CommonLabels "team" }}`: team,
		`{{ (index .Alerts.Firing 0).Labels.team }}`:                              team,
		`{{ range $i, $a := .Alerts }}{{ $i }}{{ $a.Labels.team }}{{ end }}`:      team,
		`{{ with .CommonLabels }}{{ .team }}{{ end }}`:                            team,
		`{{ $l := $.CommonLabels }}{{ $l.team }}`:                                 team,
		`{{ template "all" . }}`:                                                  team,
		`{{ if eq .CommonLabels.b "" }}x{{ else }}{{ .CommonLabels.a }}{{ end }}`: {Labels: []string{"a", "b"}},
		`{{ .CommonLabels.Values | join "-" }}`:                                   unnamed,
		`{{ range .GroupLabels }}{{ . }}{{ end }}`:                                unnamed,
		`{{ index .CommonLabels (print "te" "am") }}`:                             unnamed,
		`{{ "team" | index .CommonLabels }}`:                                      unnamed,
		`{{ toJson . }}`:                                                          unnamed,
		`{{ $l := 0 }}{{ if 1 }}{{ $l = .CommonLabels }}{{ end }}{{ $l.team }}`:   unnamed,
		`{{ .CommonAnnotations.channel }}`:                                        {Annotations: true},
		`{{ routeLabels "channel" }}`:                                             {Route: true},
		`{{ .Receiver }}`:                                                         {Route: true},
		`{{ .Incident.Fields.service }}`:                                          {Fields: true},
	} {
		if got, err := library.LabelsRead(source); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads %+v, %v; want %+v", source, got, err, want)
		}
	}
}
