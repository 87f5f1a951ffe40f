package importer

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/offline/wrapper"
	output "github.com/alertgate/alertgate/internal/output/destination"
)

const postMessage = "chat.postMessage"

func (in *integration) slack(d *destination) error {
	channel, settings := in.take("channel"), newMapping()
	httpConfig, err := in.slackAccess(d, settings)
	if err != nil {
		return err
	}
	settings.addFilled("channel", text(channel.Text("")))
	linksNames := in.take("link_names").Boolean()
	if linksNames {
		settings.add("link_names", boolean(true))
	}
	title, body := in.template("title", "slack.default.title", "__subject"), in.slackText()
	in.addressByMentions(d, title, linksNames)
	in.addressByMentions(d, body, linksNames)
	reads := in.addressBy(d, channel.Text(""))
	d.channelLabels, d.neverFolds = reads.Labels, d.neverFolds || !reads.OnlyNamedLabels()
	d.keys.add("slack", settings.Node).
		addFilled("title", text(title)).
		addFilled("text", text(body)).
		addFilled("links", in.slackLinks()).
		addFilled("http_config", httpConfig)
	if slices.Contains(reads.Labels, severityLabel) { // or a rise would stay in the lower severity's channel
		d.keys.add("escalation", text("reopen"))
	}
	if in.take("send_resolved"); !in.SendResolved {
		d.keys.add("send_resolved", boolean(false))
	}
	return nil
}

// slackAccess adds a bot's token or an incoming webhook's URL to settings. It
// returns what is left of the http_config.
func (in *integration) slackAccess(d *destination, settings mapping) (*yaml.Node, error) {
	http := in.takeOrGlobal("http_config", "http_config").Block()
	bearer := secretIn(http, "bearer_token")
	if auth := http.Get("authorization").Block(); strings.EqualFold(auth.Get("type").Text("Bearer"), "Bearer") {
		bearer = firstSet(bearer, secretIn(auth, "credentials"))
	}
	ownURL, token := in.takeSecret("api_url"), in.takeSecret("app_token")
	if !ownURL.isSet() && (!bearer.isSet() || !in.options.Get("http_config").Present()) {
		token = firstSet(token, secretIn(in.c.global, "slack_app_token"))
	}
	url := firstSet(ownURL, secretIn(in.c.global, "slack_api_url"))
	endpoint, appURL := in.read(url), in.takeOrGlobal("app_url", "slack_app_url")

	switch {
	case token.isSet():
		endpoint = appURL.Text("")
	case !url.isSet():
		return nil, errors.New("it has no api_url")
	case endpoint == "" && bearer.isSet():
		return nil, errors.New("its api_url_file cannot be read here, so it may be a bot or an incoming webhook")
	case bearer.isSet() && wrapper.FillPlaceholders(endpoint, "") == "":
		return nil, errors.New("its api_url is a placeholder, so it may be a bot or an incoming webhook")
	case !strings.Contains(endpoint, "/"+postMessage):
		d.role = output.SlackWebhook
		return in.c.httpConfig(http.Value), in.addSecret(settings, "webhook_url", url)
	case !bearer.isSet():
		return nil, errors.New("it calls chat.postMessage with no bearer token")
	default:
		token = bearer
	}
	base, isPostMessage := strings.CutSuffix(endpoint, postMessage)
	if endpoint != "" && !isPostMessage {
		return nil, errors.New("its URL does not end in chat.postMessage")
	}
	if err := in.addSecret(settings, "token", token); err != nil {
		return nil, err
	}
	d.role = output.SlackBot
	settings.addFilled("api_url", text(base))
	in.taken = append(in.taken, "update_message", "post_updates_to_thread") // a bot always does both
	return in.c.httpConfig(http.Value, "authorization", "bearer_token", "bearer_token_file"), nil
}

// slackText joins the parts of the message in the order in which Slack shows them.
func (in *integration) slackText() string {
	parts := []string{in.take("message_text").Text(""), in.template("pretext", "slack.default.pretext"), in.template("text", "slack.default.text")}
	for _, item := range in.take("fields").Items() {
		field := item.Block()
		parts = append(parts, "*"+field.Get("title").Text("")+"*: "+field.Get("value").Text(""))
	}
	parts = append(parts, in.template("footer", "slack.default.footer"))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

func (in *integration) slackLinks() *yaml.Node {
	links := list()
	if url := in.template("title_link", "slack.default.titlelink"); url != "" {
		links.Content = append(links.Content, link("Details", url))
	}
	for _, item := range in.take("actions").Items() {
		action := item.Block()
		if action.Get("url").Text("") == "" {
			in.note(Dropped, item, "a button with no url")
			continue
		}
		links.Content = append(links.Content, link(cmp.Or(action.Get("text").Text(""), "Link"), action.Get("url").Text("")))
		for _, key := range []string{"style", "confirm"} {
			if option := action.Get(key); option.Present() {
				in.note(Dropped, option, "a button's %s", key)
			}
		}
	}
	return links
}
