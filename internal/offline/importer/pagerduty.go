package importer

import (
	"cmp"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	output "github.com/alertgate/alertgate/internal/output/destination"
)

// atLeastError stands for Alertmanager's default, "error". An alert's own level may be
// lower, and then wakes nobody at a service whose urgency goes by severity.
const atLeastError = `{{ if eq .CommonLabels.severity "critical" }}critical{{ else }}error{{ end }}`

func (in *integration) pagerDuty(d *destination) error {
	name, key, settings := "routing_key", in.takeSecret("routing_key"), newMapping()
	serviceKey := in.takeSecret("service_key")
	if serviceKey.isSet() {
		name, key = "service_key", serviceKey
	} else if !key.isSet() {
		return errors.New("it has no routing_key or service_key")
	}
	if err := in.addSecret(settings, name, key); err != nil {
		return err
	}
	value := in.read(key)
	d.role, d.key = output.PagerDuty, cmp.Or(value, in.c.absolute(key.file.Text("")))
	d.neverFolds = strings.HasPrefix(value, "R") // PagerDuty's rules choose the service, by any field
	if value == "" || strings.Contains(value, "$") {
		in.note(Less, in.Value, "this key cannot be read here. If it starts with R, PagerDuty routes its events, and a storm's page may reach one team only. "+undoStorm)
	}

	if serviceKey.isSet() { // Alertmanager ignores these under Events API v1
		in.taken = append(in.taken, "url", "severity", "source", "class", "component", "group")
	} else {
		settings.addFilled("url", text(in.takeOrGlobal("url", "pagerduty_url").Text("")))
		for _, field := range []string{"severity", "source", "class", "component", "group"} {
			source := in.take(field).Text("")
			if field == "severity" {
				source = cmp.Or(source, atLeastError)
			}
			if settings.addFilled(field, text(source)); field != "source" {
				in.addressBy(d, source)
			}
		}
	}
	details, err := in.details(d)
	if err != nil {
		return err
	}
	settings.addFilled("details", details).add("take_over", boolean(true))

	links := list()
	for _, item := range in.take("links").Items() {
		if b := item.Block(); b.Get("href").Text("") != "" {
			links.Content = append(links.Content, link(cmp.Or(b.Get("text").Text(""), "Link"), b.Get("href").Text("")))
		}
	}
	if url := in.template("client_url", "pagerduty.default.clientURL"); url != "" {
		links.Content = append(links.Content, link(cmp.Or(in.take("client").Text(""), "Alertmanager"), url))
	}
	d.keys.add("pagerduty", settings.Node).
		addFilled("title", text(in.template("description", "pagerduty.default.description", "__subject"))).
		addFilled("links", links).
		addFilled("http_config", in.c.httpConfig(in.takeOrGlobal("http_config", "http_config")))

	if sendResolved := in.take("send_resolved"); !in.SendResolved {
		in.note(Dropped, sendResolved, "send_resolved: alertgate resolves the incidents that it opens")
	}
	return nil
}

// details leaves out the empty ones, which only hide Alertmanager's defaults.
func (in *integration) details(d *destination) (*yaml.Node, error) {
	b, out := in.take("details").Block(), newMapping()
	for _, key := range b.Keys {
		if value := b.Get(key); value.Is(yaml.ScalarNode) {
			out.addFilled(key, text(value.Text("")))
			in.addressBy(d, value.Text(""))
		} else if value.Present() {
			return nil, errors.New("one of its details is a list or a mapping, which PagerDuty may route by; as a template that renders JSON it can move")
		}
	}
	return out.Node, nil
}
