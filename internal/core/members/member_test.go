package members_test

import (
	"testing"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/members"
)

// The values are stored: with others, no resolve would find its member after an upgrade.
func TestMemberIDsNeverChange(t *testing.T) {
	for _, test := range []struct {
		labels model.LabelSet
		want   members.ID
	}{
		{model.LabelSet{"alertname": "Down", "instance": "a"}, 0xe62ee74d91ea7bf5},
		{model.LabelSet{"alertname": "Down", "instance": "a", "severity": "critical"}, 0xe62ee74d91ea7bf5},
		{model.LabelSet{"alertname": "a", "instance": "Down"}, 0xdab977538cf4497f},
		{model.LabelSet{"alertname": "Down", "région": "東京"}, 0x4c694b338fd1db97},
	} {
		if got := members.IDOf(test.labels, "severity"); got != test.want {
			t.Errorf("IDOf(%v) = %#x, want %#x", test.labels, got, test.want)
		}
	}
}
