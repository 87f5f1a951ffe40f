package redisstore

import (
	"testing"

	"github.com/alertgate/alertgate/internal/store"
)

func TestOnlyAServerThatIsKnownToBeAnotherIsAReplacement(t *testing.T) {
	for _, c := range []struct {
		name      string
		cluster   bool
		runIDs    []string
		primaries [][]string
		want      store.Generation
	}{
		{name: "reconnecting", runIDs: []string{"a", "a"}, want: store.Generation{Number: 1}},
		{name: "there and back", runIDs: []string{"a", "b", "a"}, want: store.Generation{Number: 3, Replacements: 2}},
		{name: "INFO is refused", runIDs: []string{"", "", ""}, want: store.Generation{Number: 3}},
		{
			name: "a cluster is met, and once does not answer", cluster: true,
			runIDs: []string{"a", "b", "a"}, primaries: [][]string{{"a", "b"}, nil, {"a", "b"}},
			want: store.Generation{Number: 3},
		},
		{
			name: "a cluster fails over", cluster: true, primaries: [][]string{{"a", "b"}, {"a", "c"}},
			want: store.Generation{Number: 2, Replacements: 1},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := generations{cluster: c.cluster}
			for _, id := range c.runIDs {
				g.meet(id)
			}
			for _, primaries := range c.primaries {
				g.followPrimaries(primaries)
			}
			if g.current != c.want {
				t.Errorf("got %+v, want %+v", g.current, c.want)
			}
		})
	}
}
