package redisstore

import "testing"

func TestOnlyAServerThatIsKnownToBeAnotherIsAReplacement(t *testing.T) {
	for _, c := range []struct {
		name      string
		runIDs    []string
		primaries [][]string
		want      uint64
	}{
		{name: "reconnecting", runIDs: []string{"a", "a"}},
		{name: "there and back", runIDs: []string{"a", "b", "a"}, want: 2},
		{name: "INFO is refused", runIDs: []string{"", "", ""}},
		{name: "a cluster once does not answer", primaries: [][]string{{"a", "b"}, nil, {"a", "b"}}},
		{name: "a cluster fails over", primaries: [][]string{{"a", "b"}, {"a", "c"}}, want: 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			var w serverWatch
			for _, id := range c.runIDs {
				w.meet(id)
			}
			for _, primaries := range c.primaries {
				w.followPrimaries(primaries)
			}
			if got := w.replacements.Load(); got != c.want {
				t.Errorf("got %d, want %d", got, c.want)
			}
		})
	}
}
