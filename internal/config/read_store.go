package config

import (
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	defaultRetention = 30 * 24 * time.Hour
	defaultRedisURL  = "redis://127.0.0.1:6379/0"
	defaultKeyPrefix = "alertgate"
)

func readStore(v value) Store {
	b := v.block()
	defer b.refuseUnknown()
	store := Store{Retention: b.get("retention").positiveDuration(defaultRetention)}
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
	if !r.URL.IsSet() {
		r.URL = NewSecret(defaultRedisURL)
	}
	if strings.ContainsAny(r.KeyPrefix, "{}") {
		prefix.errorf("must not hold { or }, which Redis reads as a hash tag; remove them")
	}
	return r
}

func checkRedisURL(text string) error {
	if _, err := redis.ParseURL(text); err != nil {
		return errors.New("expected a URL such as redis://host:6379/0, or rediss:// for TLS")
	}
	return nil
}
