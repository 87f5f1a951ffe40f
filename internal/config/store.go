package config

import (
	"errors"
	"net"
	"strconv"
	"strings"
	"time"

	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
	"github.com/redis/go-redis/v9"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

// Store says where state is kept.
type Store struct {
	// Redis is nil for the embedded store.
	Redis *Redis
	// Retention is how long closed incidents and their timelines are kept.
	Retention time.Duration
	// ReportRetention is how long the rows of the report are kept.
	ReportRetention time.Duration
}

// Redis is what replicas share. Exactly one of URL, Sentinel and Cluster is set.
type Redis struct {
	// URL is a Secret because it may hold a password.
	URL      strictyaml.Secret
	Sentinel *Sentinel
	// Cluster lists nodes from which the others are learnt.
	Cluster []string

	KeyPrefix string
	// Username and Password, where set, override those in the URL.
	Username string
	Password strictyaml.Secret
	// TLS is nil unless tls_config was given.
	TLS *commoncfg.TLSConfig
}

// Sentinel says whom to ask for the primary, and which of its databases to use.
type Sentinel struct {
	Addresses  []string
	MasterName string
	DB         int
	// Username and Password are for the Sentinels themselves.
	Username string
	Password strictyaml.Secret
}

const (
	defaultRetention       = 30 * 24 * time.Hour
	defaultReportRetention = 90 * 24 * time.Hour
	defaultRedisURL        = "redis://127.0.0.1:6379/0"
	defaultKeyPrefix       = "alertgate"
)

func readStore(v strictyaml.Value, cooldown time.Duration) Store {
	b := v.Block()
	defer b.RefuseUnknown()
	retention := b.Get("retention")
	store := Store{Retention: retention.PositiveDuration(defaultRetention), ReportRetention: b.Get("report_retention").PositiveDuration(defaultReportRetention)}
	if store.Retention < cooldown {
		retention.Warnf("%s is shorter than a route's cooldown of %s, so a closed incident can be forgotten, and page again, within its cooldown; raise it to at least that",
			model.Duration(store.Retention), model.Duration(cooldown))
	}
	switch settings := b.Get("redis"); {
	case settings.Present():
		store.Redis = readRedis(settings)
	case settings.Written():
		settings.Errorf("is empty; give it a url, or remove it to use the embedded store")
	}
	return store
}

func readRedis(v strictyaml.Value) *Redis {
	b := v.Block()
	defer b.RefuseUnknown()
	warnOfPlaceholders(b)
	prefix := b.Get("key_prefix")
	r := &Redis{
		URL:       b.Secret("url", checkRedisURL),
		KeyPrefix: prefix.Name(defaultKeyPrefix),
		Username:  b.Get("username").Text(""),
		Password:  b.Secret("password", nil),
		TLS:       b.Get("tls_config").TLSConfig(),
	}
	readTopology(b, r)
	if strings.ContainsAny(r.KeyPrefix, "{}") {
		prefix.Errorf("must not hold { or }, which Redis reads as a hash tag; remove them")
	}
	return r
}

// readTopology decides between one server, Sentinel and Cluster.
func readTopology(b *strictyaml.Block, r *Redis) {
	listed, master, cluster := b.Get("addresses"), b.Get("master_name"), b.Get("cluster")
	var addresses []string
	var clustered bool
	clean := b.Cleanly(func() { addresses, clustered = readAddresses(listed), cluster.Boolean() })
	sentinel := readSentinel(b, addresses)
	switch {
	case !clean:
	case master.Written() && clustered:
		cluster.Errorf("master_name is set too, but Redis runs either under Sentinel or as a Cluster; keep one of the two")
	case r.URL.IsSet() && (listed.Written() || master.Written() || clustered):
		b.Errorf("url names a single server; for Sentinel or Cluster remove it and list addresses, or else remove addresses, master_name and cluster")
	case !master.Written() && !clustered && listed.Written():
		listed.Errorf("needs master_name (for Sentinel) or cluster: true; add one, or use url for a single server")
	case !master.Written() && !clustered:
		if !r.URL.IsSet() {
			r.URL = strictyaml.NewSecret(defaultRedisURL)
		}
	case len(addresses) == 0:
		listed.Errorf("is required with master_name or cluster; list the Sentinels, or the Cluster's nodes, as host:port")
	case r.Username != "" && !r.Password.IsSet():
		b.Get("username").Errorf("has no effect without a password; add password or password_file")
	case clustered:
		r.Cluster = addresses
	default:
		r.Sentinel = sentinel
	}
}

// readSentinel returns nil without a master_name, and then refuses the keys that go with one.
func readSentinel(b *strictyaml.Block, addresses []string) *Sentinel {
	master, db, username := b.Get("master_name"), b.Get("db"), b.Get("sentinel_username")
	s := &Sentinel{
		Addresses: addresses,
		Username:  username.Text(""),
		Password:  b.Secret("sentinel_password", nil),
		DB: strictyaml.Convert(db, 0, "a whole number of 0 or more", func(text string) (int, bool) {
			number, err := strconv.Atoi(text)
			return number, err == nil && number >= 0
		}),
	}
	if master.Written() {
		s.MasterName = master.Name("")
		if s.Username != "" && !s.Password.IsSet() {
			username.Errorf("has no effect without a password; add sentinel_password or sentinel_password_file")
		}
		return s
	}
	if db.Present() {
		db.Errorf("goes with master_name only; a url ends in its database, as in redis://host:6379/2, and a Cluster has just one")
	}
	for _, v := range []strictyaml.Value{username, b.Get("sentinel_password"), b.Get("sentinel_password_file")} {
		if v.Present() {
			v.Errorf("has no effect without master_name; add that, or remove this")
		}
	}
	return nil
}

func readAddresses(list strictyaml.Value) []string {
	var addresses []string
	for _, item := range list.Items() {
		addresses = append(addresses, strictyaml.Convert(item, "", "one host:port, with no scheme or password", func(text string) (string, bool) {
			host, port, err := net.SplitHostPort(text)
			number, portErr := strconv.ParseUint(port, 10, 16)
			return text, err == nil && portErr == nil && number > 0 && host != "" && !strings.ContainsAny(host, "/@, ")
		}))
	}
	return addresses
}

func checkRedisURL(text string) error {
	if _, err := redis.ParseURL(text); err != nil {
		return errors.New("expected a URL such as redis://host:6379/0, or rediss:// for TLS")
	}
	return nil
}
