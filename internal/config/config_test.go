package config_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/routing"
)

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(text), "test.yml", "/etc/alertgate")
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func readFile(tb testing.TB, path string) string {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(strictyaml.Secret{}, commoncfg.ProxyConfig{}), cmpopts.IgnoreFields(config.Destination{}, "Provider", "Templates.Library")); diff != "" {
		t.Error(diff)
	}
}

func TestWithNoDestinationsEverythingIsLogged(t *testing.T) {
	t.Parallel()
	for _, cfg := range []*config.Config{
		config.Default(), parse(t, "# nothing\n"), parse(t, "---\n"), parse(t, "{}"), parse(t, "route: {cooldown: 1h}\ndestinations: []"),
	} {
		assertEqual(t, []routing.Target{{Destination: "log", Policy: routing.DefaultPolicy()}}, cfg.Router.Route(nil, routing.Info))
		assertEqual(t, []config.Destination{{Name: "log", Timeout: 10 * time.Second, ProviderName: "log"}}, cfg.Destinations)
		assertEqual(t, fingerprint.BuiltInFields(), cfg.Scheme.Fields())
		assertEqual(t, config.Store{Retention: 30 * 24 * time.Hour, ReportRetention: 90 * 24 * time.Hour}, cfg.Store)
		assertEqual(t, 64<<20, cfg.Limits.MaxBodyBytes)
		assertEqual(t, nil, cfg.Warnings)
	}
}

func TestRoutesInheritWhatTheyDoNotSet(t *testing.T) {
	t.Parallel()
	cfg := parse(t, `
severity: {label: priority, default: Info, aliases: {CRITICAL: [1, urgent]}}
route:
  destinations: a
  cooldown: 2d
  routes:
    - {matchers: [env=dev], destinations: []}
    - matchers: team=pay
      max_hold: 0s
      continue: Yes
      routes: [{min_severity: CRITICAL, remind_every: 90m, destinations: [a, b]}]
destinations: [{name: a, log: }, {name: b, log: {}, escalation: Reopen}]`)
	route := func(labels model.LabelSet) []routing.Target {
		return cfg.Router.Route(labels, cfg.Router.Severity(labels))
	}

	policy := routing.DefaultPolicy()
	policy.Cooldown, policy.MaxHold = 48*time.Hour, 0
	assertEqual(t, []routing.Target{{Destination: "a", Policy: policy}}, route(model.LabelSet{"team": "pay"}))
	policy.RemindEvery = 90 * time.Minute
	reopening := policy
	reopening.Escalation = routing.Reopen
	assertEqual(t, []routing.Target{{Destination: "a", Policy: policy}, {Destination: "b", Policy: reopening}}, route(model.LabelSet{"team": "pay", "priority": "1"}))
	assertEqual(t, 0, len(route(model.LabelSet{"team": "pay", "env": "dev"})))
}

func TestDestinationsAndStore(t *testing.T) {
	t.Parallel()
	cfg := parse(t, `
route: {destinations: [pager]}
destinations:
  - {name: pager, pagerduty: {routing_key_file: pd.key, title: T}, text: X, rate_limit: {burst: 3}}
  - {name: bot, slack: {token: " t ", channel: "#a", mention: "<!here>", api_url: "http://127.0.0.1/api"}, timeout: 2s}
  - {name: hook, slack: {webhook_url_file: /run/url}}
  - name: tool
    webhook:
      url: http://127.0.0.1/hook
      http_config:
        follow_redirects: false
        basic_auth: {username: u, password_file: pw}
        tls_config: {min_version: tls13}
        http_headers: {X-Team: {values: pay}}
store: {retention: 1w, report_retention: 2w, redis: {username: u, password: 0123, tls_config: {ca_file: ca.pem}}}`)

	plain := commoncfg.DefaultHTTPClientConfig
	assertEqual(t, []config.Destination{
		{
			Name: "pager", RateLimit: config.RateLimit{PerMinute: 100, Burst: 3}, Timeout: 10 * time.Second, HTTP: plain, Templates: message.Templates{Title: "T", Text: "X"},
			ProviderName: "pagerduty",
		},
		{
			Name: "bot", RateLimit: config.RateLimit{PerMinute: 50, Burst: 10}, Timeout: 2 * time.Second, HTTP: plain,
			ProviderName: "slack",
		},
		{
			Name: "hook", RateLimit: config.RateLimit{PerMinute: 60, Burst: 5}, Timeout: 10 * time.Second, HTTP: plain,
			ProviderName: "slack",
		},
		{
			Name: "tool", Timeout: 10 * time.Second, ProviderName: "webhook",
			HTTP: commoncfg.HTTPClientConfig{
				EnableHTTP2: true,
				BasicAuth:   &commoncfg.BasicAuth{Username: "u", PasswordFile: "/etc/alertgate/pw"},
				TLSConfig:   commoncfg.TLSConfig{MinVersion: commoncfg.TLSVersions["TLS13"]},
				HTTPHeaders: &commoncfg.Headers{Headers: map[string]commoncfg.Header{"X-Team": {Values: []string{"pay"}}}},
			},
		},
	}, cfg.Destinations)
	for i, want := range []notification.Traits{
		{Medium: notification.Pager, Keyed: true, Unordered: true, LimitsTriggers: true, Shows: notification.Listed},
		{Medium: notification.Chat, Edits: true, Threads: true, Shows: notification.Listed},
		{Medium: notification.Chat, Feed: true, Shows: notification.Listed},
		{Shows: 100},
	} {
		assertEqual(t, want, cfg.Destinations[i].Provider.Traits())
	}
	bot, _ := cfg.Destinations[1].Provider.Address()
	assertEqual(t, destination.Address{Place: destination.Hash("slack-channel", "http://127.0.0.1/api", "#a"), Quota: destination.Hash("slack-token", "t")}, bot)
	assertEqual(t, config.Store{Retention: 7 * 24 * time.Hour, ReportRetention: 14 * 24 * time.Hour, Redis: &config.Redis{
		URL: strictyaml.NewSecret("redis://127.0.0.1:6379/0"), KeyPrefix: "alertgate", Username: "u", Password: strictyaml.NewSecret("0123"),
		TLS: &commoncfg.TLSConfig{CAFile: "/etc/alertgate/ca.pem"},
	}}, cfg.Store)
}

func TestOneConfigInManySpellings(t *testing.T) {
	t.Parallel()
	const plain = "fingerprint:\n  fields:\n    - name: f\n      from: [a, [b, c]]\n      normalize: lowercase\n      replace: [{regex: x, with: y}]\n"
	want := []fingerprint.Field{{
		Name: "f", From: []fingerprint.Source{{"a"}, {"b", "c"}}, Normalize: fingerprint.Lowercase, Replace: []fingerprint.Replacement{{Regex: "x", With: "y"}},
	}}
	for name, text := range map[string]string{
		"plain":          plain,
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"stray markers":  "---\n" + plain + "---\n# end\n",
		"JSON with tabs": "{\n\t\"fingerprint\": {\n\t\t\"fields\":[{\"name\":\"f\",\"from\":[\"a\",[\"b\",\"c\"]],\"normalize\":\"lowercase\",\"replace\":[{\"regex\":\"x\",\"with\":\"y\"}]}]\n\t}\n}",
		"merge keys":     "fingerprint: {fields: [{<<: [{name: g, normalize: &n LowerCase}, {normalize: concept, <<: {from: [a, [b, c]]}}], name: f, replace: [{regex: x, with: y}]}]}",
		"aliases":        "severity: {aliases: {info: &l [b, c]}}\n" + strings.Replace(plain, "[b, c]", "*l", 1),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assertEqual(t, want, parse(t, text).Scheme.Fields())
		})
	}
}

func TestSecretFilesAreReadAtEachUse(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "c.yml"), "store: {redis: {password_file: pw}}")
	cfg, err := config.Load(filepath.Join(dir, "c.yml"))
	if err != nil {
		t.Fatal(err)
	}
	for content, want := range map[string]string{"\ufeffone\r\n": "one", " two\n": "two", "\n": ""} {
		writeFile(t, filepath.Join(dir, "pw"), content)
		if got, err := cfg.Store.Redis.Password.Read(); got != want || (err != nil) != (want == "") {
			t.Errorf("%q reads as %q, %v", content, got, err)
		}
	}
}

func TestSecretsAreNeverPrinted(t *testing.T) {
	t.Parallel()
	secret := strictyaml.NewSecret(password)
	encoded, err := json.Marshal(secret)
	if err != nil {
		t.Fatal(err)
	}
	if text := fmt.Sprintf("%v %#[1]v %[1]s %[1]d %+v %s", secret, struct{ hidden strictyaml.Secret }{secret}, encoded); strings.Contains(text, password) {
		t.Error(text)
	}
}

func TestShippedConfigsLoad(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("../../configs/*.yml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no configs: %v", err)
	}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.yml") {
			continue
		}
		cfg, err := config.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, warning := range cfg.Warnings {
			if !strings.Contains(warning, "read secret file") {
				t.Error(warning)
			}
		}
	}
}

func TestTheReferenceLoads(t *testing.T) {
	t.Parallel()
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readFile(t, "../../docs/configuration.md"), -1)
	var whole strings.Builder
	for _, block := range blocks {
		whole.WriteString(block[1])
	}
	cfg := parse(t, whole.String())
	assertEqual(t, fingerprint.BuiltInFields(), cfg.Scheme.Fields()[:5])
	assertEqual(t, routing.DefaultPolicy(), cfg.Router.Trace(nil, routing.Info)[0].Policy)
}

func TestJSONEscapesThatYAMLLacks(t *testing.T) {
	t.Parallel()
	cfg := parse(t, `{"severity": {"label": "\ud83d\udd25 \/ \\/ \\ud83d"}}`)
	assertEqual(t, `🔥 / \/ \ud83d`, cfg.Router.SeverityLabel())
}
