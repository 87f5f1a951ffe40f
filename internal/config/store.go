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

// Redis is what replicas share. Exactly one of URL, Sentinel and Cluster is set.
type Redis struct {
	// URL is a Secret because it may hold a password.
	URL      Secret
	Sentinel *Sentinel
	// Cluster lists nodes from which the others are learnt.
	Cluster []string

	KeyPrefix string
	// Username and Password, where set, override those in the URL.
	Username string
	Password Secret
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
	Password Secret
}
