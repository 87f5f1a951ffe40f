package importer

import (
	"cmp"
	"errors"

	"go.yaml.in/yaml/v3"
)

func (in *integration) pagerDuty(d *destination) error {
	key, settings := in.takeSecret("routing_key"), newMapping()
	switch {
	case in.takeSecret("service_key").isSet():
		return errors.New("a service_key is for Events API v1; with a routing_key it can move")
	case !key.isSet():
		return errors.New("it has no routing_key")
	}
	if err := in.addSecret(settings, "routing_key", key); err != nil {
		return err
	}
	d.identity = cmp.Or(in.read(key), in.c.absolute(key.file.Text("")))
	settings.addFilled("url", text(in.takeOrGlobal("url", "pagerduty_url").Text("")))
	for _, field := range []string{"source", "class", "component", "group"} {
		settings.addFilled(field, text(in.take(field).Text("")))
	}
	settings.addFilled("details", in.details())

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
	if severity := in.take("severity"); severity.Text("") != "" {
		in.note(Dropped, severity, "severity: events have the alert's own level, which matters if the service's urgency goes by severity")
	} else {
		in.note(Differs, in.Value, `events have the alert's own level and no longer "error", which matters if the service's urgency goes by severity`)
	}
	return nil
}

// details leaves out the empty ones, which only hide Alertmanager's defaults.
func (in *integration) details() *yaml.Node {
	b, out := in.take("details").Block(), newMapping()
	for _, key := range b.Keys {
		if value := b.Get(key); value.Is(yaml.ScalarNode) {
			out.addFilled(key, text(value.Text("")))
		} else if value.Present() {
			in.note(Dropped, value, "a detail that is a list or a mapping")
		}
	}
	return out.Node
}
