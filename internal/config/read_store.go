package config

import (
	"errors"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/redis/go-redis/v9"
)

const (
	defaultRetention = 30 * 24 * time.Hour
	defaultRedisURL  = "redis://127.0.0.1:6379/0"
	defaultKeyPrefix = "alertgate"
)

func readStore(v value, cooldown time.Duration) Store {
	b := v.block()
	defer b.refuseUnknown()
	retention := b.get("retention")
	store := Store{Retention: retention.positiveDuration(defaultRetention)}
	if store.Retention < cooldown {
		retention.warnf("%s is shorter than a route's cooldown of %s, so a closed incident can be forgotten, and page again, within its cooldown; raise it to at least that",
			model.Duration(store.Retention), model.Duration(cooldown))
	}
	switch settings := b.get("redis"); {
	case settings.present():
		store.Redis = readRedis(settings)
	case settings.written():
		settings.errorf("is empty; give it a url, or remove it to use the embedded store")
	}
	return store
}

func readRedis(v value) *Redis {
	b := v.block()
	defer b.refuseUnknown()
	prefix := b.get("key_prefix")
	r := &Redis{
		URL:       b.secret("url", checkRedisURL),
		KeyPrefix: prefix.name(defaultKeyPrefix),
		Username:  b.get("username").text(""),
		Password:  b.secret("password", nil),
		TLS:       readTLSConfig(b.get("tls_config")),
	}
	readTopology(b, r)
	if strings.ContainsAny(r.KeyPrefix, "{}") {
		prefix.errorf("must not hold { or }, which Redis reads as a hash tag; remove them")
	}
	return r
}

// readTopology decides between one server, Sentinel and Cluster.
func readTopology(b *block, r *Redis) {
	listed, master, cluster := b.get("addresses"), b.get("master_name"), b.get("cluster")
	var addresses []string
	var clustered bool
	clean := b.cleanly(func() { addresses, clustered = readAddresses(listed), cluster.boolean() })
	sentinel := readSentinel(b, addresses)
	switch {
	case !clean:
	case master.written() && clustered:
		cluster.errorf("master_name is set too, but Redis runs either under Sentinel or as a Cluster; keep one of the two")
	case r.URL.IsSet() && (listed.written() || master.written() || clustered):
		b.errorf("url names a single server; for Sentinel or Cluster remove it and list addresses, or else remove addresses, master_name and cluster")
	case !master.written() && !clustered && listed.written():
		listed.errorf("needs master_name (for Sentinel) or cluster: true; add one, or use url for a single server")
	case !master.written() && !clustered:
		if !r.URL.IsSet() {
			r.URL = NewSecret(defaultRedisURL)
		}
	case len(addresses) == 0:
		listed.errorf("is required with master_name or cluster; list the Sentinels, or the Cluster's nodes, as host:port")
	case r.Username != "" && !r.Password.IsSet():
		b.get("username").errorf("has no effect without a password; add password or password_file")
	case clustered:
		r.Cluster = addresses
	default:
		r.Sentinel = sentinel
	}
}

// readSentinel returns nil without a master_name, and then refuses the keys that go with one.
func readSentinel(b *block, addresses []string) *Sentinel {
	master, db, username := b.get("master_name"), b.get("db"), b.get("sentinel_username")
	s := &Sentinel{
		Addresses: addresses,
		Username:  username.text(""),
		Password:  b.secret("sentinel_password", nil),
		DB: convert(db, 0, "a whole number of 0 or more", func(text string) (int, bool) {
			number, err := strconv.Atoi(text)
			return number, err == nil && number >= 0
		}),
	}
	if master.written() {
		s.MasterName = master.name("")
		if s.Username != "" && !s.Password.IsSet() {
			username.errorf("has no effect without a password; add sentinel_password or sentinel_password_file")
		}
		return s
	}
	if db.present() {
		db.errorf("goes with master_name only; a url ends in its database, as in redis://host:6379/2, and a Cluster has just one")
	}
	for _, v := range []value{username, b.get("sentinel_password"), b.get("sentinel_password_file")} {
		if v.present() {
			v.errorf("has no effect without master_name; add that, or remove this")
		}
	}
	return nil
}

func readAddresses(list value) []string {
	var addresses []string
	for _, item := range list.items() {
		addresses = append(addresses, convert(item, "", "one host:port, with no scheme or password", func(text string) (string, bool) {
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
