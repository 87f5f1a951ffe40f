package rig

import (
	"maps"
	"time"
)

// Labels are an alert's labels or annotations.
type Labels map[string]string

// Alert has the shape that both the webhook and Alertmanager's API take.
type Alert struct {
	Status      string    `json:"status,omitzero"`
	Labels      Labels    `json:"labels"`
	Annotations Labels    `json:"annotations,omitzero"`
	StartsAt    time.Time `json:"startsAt"`
	EndsAt      time.Time `json:"endsAt,omitzero"`
}

// Firing returns an alert that starts now. more adds to its labels.
func Firing(name, severity string, more Labels) Alert {
	labels := Labels{"alertname": name, "severity": severity}
	maps.Copy(labels, more)
	return Alert{Status: "firing", Labels: labels, StartsAt: time.Now()}
}

// Resolved returns the alert as it ends now.
func (a Alert) Resolved() Alert {
	a.Status, a.EndsAt = "resolved", time.Now()
	return a
}
