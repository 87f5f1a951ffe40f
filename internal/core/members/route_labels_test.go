package members

import (
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

func TestRouteLabelsAreStoredWithTheRoute(t *testing.T) {
	payload, err := receiver.Decode([]byte(`{"alerts": [{"labels": {"a": "b"}}], "routeLabels": {"oncall": "S1", "long": "` + strings.Repeat("x", maxRouteLabelsBytes) + `"}}`))
	if err != nil {
		t.Fatal(err)
	}
	router := routing.New(routing.Config{Root: routing.Route{Destinations: []string{"chat"}}})
	var written, read Set
	written.intern(NewAlertVia(ViaOf(&payload, router), &payload.Alerts[0], "", router).Targets)
	if err := wire.Unmarshal(wire.Marshal(written.WireCounts), read.WireCounts); err != nil {
		t.Fatal(err)
	}
	if got := read.Via("chat").RouteLabels.Set(); !got.Equal(model.LabelSet{"oncall": "S1"}) {
		t.Errorf("got %v", got)
	}
}
