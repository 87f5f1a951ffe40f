package importer

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/wrapper"
	output "github.com/alertgate/alertgate/internal/output/destination"
)

// destination is what one integration, or several that are alike, become.
type destination struct {
	name string
	kind amconfig.Kind
	role output.Role
	line int
	// keys has all but the name, and written is its YAML.
	keys    mapping
	written string
	// key is PagerDuty's, or the path of its file. It is a secret.
	key string
	// routes are those of Alertmanager that lead here.
	routes []*amconfig.Route
	// notes count only if the integration moves.
	notes []Note

	// addressLabels choose who is told, and channelLabels are those of them that choose a channel.
	addressLabels, channelLabels []string
	// readsRoute says that the receiver or its route labels do. neverFolds says that
	// something does which storm.by cannot name.
	readsRoute, neverFolds bool
}

// integration reads one integration, and remembers which options it has carried over.
type integration struct {
	amconfig.Integration
	c       *conversion
	options *strictyaml.Block
	taken   []string
	notes   []Note
}

// destinationFor returns the destination for an integration, or why it has to stay.
func (c *conversion) destinationFor(original amconfig.Integration) (*destination, error) {
	in := &integration{Integration: original, c: c, options: original.Block()}
	d := &destination{kind: in.Kind, line: in.Line, keys: newMapping()}
	var err error
	switch in.Kind {
	case amconfig.PagerDuty:
		err = in.pagerDuty(d)
	case amconfig.Slack:
		err = in.slack(d)
	default:
		err = errors.New("only PagerDuty and Slack move")
	}
	if err != nil {
		return nil, err
	}
	if timeout := readTimeout(in.take("timeout")); timeout > 0 {
		d.keys.add("timeout", duration(timeout))
	}
	if err := d.check(c.dir); err != nil {
		return nil, err
	}
	for _, key := range in.options.Keys {
		if option := in.options.Get(key); option.Present() && !slices.Contains(in.taken, key) {
			topic := Dropped
			if slices.Contains(decorations, key) {
				topic = Looks
			}
			in.note(topic, option, "%s", shownKey(key))
		}
	}
	d.notes = in.notes
	return d, nil
}

var decorations = []string{"icon_emoji", "icon_url", "username", "color", "short_fields", "thumb_url", "mrkdwn_in"}

// readTimeout takes Go's syntax too, as Alertmanager does for this option alone.
func readTimeout(v strictyaml.Value) time.Duration {
	if timeout, err := time.ParseDuration(v.Text("")); err == nil {
		return timeout
	}
	return v.Duration(0)
}

var errorPlace = regexp.MustCompile(`(?m)^:\d+: (destinations\[0\][.:] ?)?`)

// check loads the destination alone, so that what alertgate refuses stays behind.
func (d *destination) check(dir string) error {
	named := newMapping().add("name", text("d"))
	named.Content = append(named.Content, d.keys.Content...)
	document := newMapping().add("route", newMapping().add("destinations", textList("d")).Node).add("destinations", list(named.Node)).Node
	data, err := strictyaml.Encode(document, false)
	if err != nil {
		return err
	}
	d.written = string(data)
	if data, err = strictyaml.Encode(withStandIns(document, ""), false); err != nil {
		return err
	}
	if _, err := config.Parse(data, "", dir); err != nil {
		first, _, _ := strings.Cut(errorPlace.ReplaceAllString(err.Error(), ""), "\n")
		return fmt.Errorf("alertgate would refuse it (%s)", first)
	}
	return nil
}

var plainKey = regexp.MustCompile(`^[a-z_]{1,30}$`)

// shownKey hides a key that may be a secret, as when the space after a colon is missing.
func shownKey(key string) string {
	if plainKey.MatchString(key) {
		return key
	}
	return "an unknown key"
}

func (in *integration) note(topic Topic, at strictyaml.Value, format string, args ...any) {
	in.notes = append(in.notes, Note{topic, at.Line, string(in.Kind) + ": " + fmt.Sprintf(format, args...)})
}

func (in *integration) take(key string) strictyaml.Value {
	in.taken = append(in.taken, key)
	return in.options.Get(key)
}

// takeOrGlobal returns an option, or its default under global.
func (in *integration) takeOrGlobal(key, globalKey string) strictyaml.Value {
	if own := in.take(key); own.Present() {
		return own
	}
	return in.c.global.Get(globalKey)
}

// template returns an option that is a template. If it is not set, the result
// calls Alertmanager's default only if the template files redefine that or one
// of its parts. Otherwise it is empty, for alertgate's own wording.
func (in *integration) template(key, defaultName string, parts ...string) string {
	if own := in.take(key); own.Present() {
		return own.Text("")
	}
	if slices.ContainsFunc(append(parts, defaultName), func(name string) bool { return in.c.templates.defined[name] }) {
		return fmt.Sprintf("{{ template %q . }}", defaultName)
	}
	return ""
}

// secret is a credential that is written in the file, or the path of one.
type secret struct{ inline, file strictyaml.Value }

func secretIn(b *strictyaml.Block, key string) secret {
	return secret{b.Get(key), b.Get(key + "_file")}
}

func (in *integration) takeSecret(key string) secret {
	return secret{in.take(key), in.take(key + "_file")}
}

func (s secret) isSet() bool { return s.inline.Text("") != "" || s.file.Text("") != "" }

// firstSet returns the first secret that is set, or else the last.
func firstSet(secrets ...secret) secret {
	if i := slices.IndexFunc(secrets, secret.isSet); i >= 0 {
		return secrets[i]
	}
	return secrets[len(secrets)-1]
}

// read returns the secret, or nothing if its file is not on this machine.
func (in *integration) read(s secret) string {
	if s.inline.Text("") != "" {
		return strings.TrimSpace(s.inline.Text(""))
	}
	value, _ := strictyaml.NewSecretFile(in.c.absolute(s.file.Text(""))).Read()
	return value
}

// addSecret writes a secret under key or its _file twin.
func (in *integration) addSecret(to mapping, key string, s secret) error {
	switch value := in.read(s); {
	case isTemplate(wrapper.FillPlaceholders(value, "")):
		return errors.New("its key or URL is a template")
	case s.inline.Text("") != "":
		to.add(key, text(value))
		return nil
	}
	path := s.file.Text("")
	if in.c.absolute(path) != path {
		in.note(Differs, s.file, "this secret's path is relative, and alertgate looks for it beside the original file")
	}
	to.add(key+"_file", text(in.c.absolute(path)))
	return nil
}

func link(label, url string) *yaml.Node {
	return newMapping().add("text", text(label)).add("url", text(url)).Node
}
