// Package monitoring gives programs the alerting rules in this folder, so that they are written down once.
package monitoring

import _ "embed"

// Rules is rules.yml.
//
//go:embed rules.yml
var Rules string
