package message

import (
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/notification"
)

func TestAFirstSightingIsWordedAsAnEvent(t *testing.T) {
	for name, c := range map[string]struct {
		fields  []string
		message model.LabelValue
		want    string
	}{
		"a masked message is told once": {[]string{"Timeout", "order # at <url> failed"}, "Order 7 at http://a.example failed", "Timeout: Order 7 at http://a.example failed"},
		"a label stays":                 {[]string{"Timeout", "cart"}, "Timeout in cart", "Timeout (cart): Timeout in cart"},
		"only the message":              {[]string{"", "lost # rows"}, "Lost 3 rows", "Lost 3 rows"},
		"no headline":                   {[]string{"lost # rows"}, "", "lost # rows"},
	} {
		n := opening(1)
		n.Kind, n.FirstSeenKind, n.Fields = notification.Notice, "error", nil
		for _, value := range c.fields {
			n.Fields = append(n.Fields, fingerprint.Value{Value: value})
		}
		n.Alerts[0].Labels, n.Alerts[0].Annotations = model.LabelSet{"type": "Timeout", "service": "cart"}, model.LabelSet{"message": c.message}
		r, _ := renderer(t, "", "")
		if got := r.Render(n); got.Title != "[NEW ERROR] "+c.want || !strings.HasPrefix(got.Text, "First seen 2") || strings.Contains(got.Text, "firing") {
			t.Errorf("%s: got %q above %q", name, got.Title, got.Text)
		}
	}
}

func TestANoticeCountsNoAlerts(t *testing.T) {
	n := opening(1)
	n.Kind, n.Note = notification.Notice, "It came back."
	r, _ := renderer(t, "", "")
	if got := r.Render(n).Text; !strings.HasPrefix(got, "It came back.\nLabels: ") {
		t.Errorf("got %q", got)
	}
}
