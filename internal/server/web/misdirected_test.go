package web

import "testing"

func TestAPostMeantForAlertmanagerIsExplained(t *testing.T) {
	s := newSite(t, "")
	for _, path := range []string{"/api/v1/alerts", "/api/v2/alerts"} {
		s.expectReply(path, `[{"labels":{"alertname":"Down"}}]`, 404, "point Prometheus at Alertmanager", "/webhook")
	}
}
