package config

import (
	"time"

	commoncfg "github.com/prometheus/common/config"
)

// Store says where state is kept.
type Store struct {
	// Redis is nil for the embedded store.
	Redis *Redis
	// Retention is how long closed incidents and their timelines are kept.
	Retention time.Duration
}

// Redis is a server that replicas share.
type Redis struct {
	// URL is a Secret because it may hold a password.
	URL       Secret
	KeyPrefix string
	// Username and Password, where set, override those in the URL.
	Username string
	Password Secret
	// TLS is nil unless tls_config was given.
	TLS *commoncfg.TLSConfig
}
