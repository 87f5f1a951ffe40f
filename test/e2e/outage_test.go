package e2e

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

const pagerAndChat = "route: {destinations: [pager, chat], resolve_after: 1s}\n"

// outage breaks a Redis, and returns what mends it.
type outage func(*testing.T, *servers.RedisServer) (mend func())

func redisDown(_ *testing.T, s *servers.RedisServer) func() {
	s.Kill()
	return s.Start
}

func redisFrozen(_ *testing.T, s *servers.RedisServer) func() {
	s.Freeze()
	return s.Thaw
}

func redisFull(t *testing.T, s *servers.RedisServer) func() {
	askRedis(t, s, "CONFIG", "SET", "maxmemory", "1")
	return func() { askRedis(t, s, "CONFIG", "SET", "maxmemory", "0") }
}

// redisReadOnly makes it the replica of a primary that never answers, so it keeps its data.
func redisReadOnly(t *testing.T, s *servers.RedisServer) func() {
	primary, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { primary.Close() })
	askRedis(t, s, "REPLICAOF", "127.0.0.1", primary.Addr().(*net.TCPAddr).Port)
	return func() { askRedis(t, s, "REPLICAOF", "NO", "ONE") }
}

func TestPagesGoOutWithoutRedisAndCloseAfterwards(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		outage outage
		// What happens while Redis is away, once the page is out.
		crash, resolve bool
		// The resolve goes to a replica that never saw the alert.
		elsewhere bool
	}{
		"down":                         {outage: redisDown},
		"frozen":                       {outage: redisFrozen},
		"full":                         {outage: redisFull},
		"read-only":                    {outage: redisReadOnly},
		"down, across a crash":         {outage: redisDown, crash: true},
		"down, resolved meanwhile":     {outage: redisDown, resolve: true},
		"down, resolved at another":    {outage: redisDown, resolve: true, elsewhere: true},
		"full, then resolved at other": {outage: redisFull, elsewhere: true},
		"frozen, all at once":          {outage: redisFrozen, crash: true, resolve: true, elsewhere: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, store := newOnCall(t), servers.Redis(t)
			config := o.config(pagerAndChat + storeIn(store))
			r := rig.Start(t, config)
			resolver := r
			if tc.elsewhere {
				resolver = rig.Start(t, config)
			}
			older := rig.Firing("Older", "critical", nil)
			wantDecision(t, r.Post(older), "opened")
			r.WaitDelivered()
			r.Post(older) // Whichever replica delivered it, this one has now seen that.

			mend := tc.outage(t, store)
			first, second := diskFull("critical", "a"), diskFull("critical", "b")
			o.timePage(2, func() { wantDecision(t, r.Post(first), "opened") })
			wantReady(t, r)
			if r.Metric("alertgate_store_up") != 0 {
				t.Error("the metrics do not show the outage")
			}
			// An edit needs the post's receipt, so it shows that the journal has that.
			o.waitPosts(2)
			r.Post(older, second)
			o.slack.Wait(t, "the second member", func(s fake.SlackState) bool {
				return strings.Contains(s.Current[s.Posts[1].TS].Shown(), "2 alerts")
			})

			if tc.crash {
				r.Kill()
				r.Start()
			}
			resolve := func() { resolver.Post(older.Resolved(), first.Resolved(), second.Resolved()) }
			if tc.resolve {
				resolve()
			}
			mend()
			r.WaitHandedOver()
			resolver.WaitHandedOver()
			if !tc.resolve {
				wantDecision(t, resolver.Post(first), "suppressed")
				resolve()
			}
			o.expectAllClosed(r, 2)
		})
	}
}

func TestAReplicaThatStartsWithoutRedisPages(t *testing.T) {
	t.Parallel()
	o, store := newOnCall(t), servers.Redis(t)
	store.Kill()
	r := rig.Start(t, o.config(pagerAndChat+storeIn(store)))
	alert := diskFull("critical", "a")
	o.timePage(1, func() { wantDecision(t, r.Post(alert), "opened") })
	o.waitPosts(1)
	wantReady(t, r)

	store.Start()
	r.WaitHandedOver()
	wantDecision(t, r.Post(alert.Resolved()), "recovering")
	o.expectAllClosed(r, 1)
}

func TestAFullJournalStillPagesAndAnswers503(t *testing.T) {
	t.Parallel()
	o, store := newOnCall(t), servers.Redis(t)
	r := rig.Start(t, o.config(pagerAndChat+storeIn(store)+"limits: {max_journal_bytes: 1}"))
	store.Kill()
	alert := diskFull("critical", "a")
	refused := func() {
		if status, err := rig.Offer(t.Context(), r.WebhookURL(), alert); status != http.StatusServiceUnavailable {
			t.Fatalf("the answer is %d (%v), want 503", status, err)
		}
	}
	o.timePage(1, refused)
	o.waitPosts(1)
	refused() // Alertmanager tries again.
	wantReady(t, r)

	store.Start()
	r.WaitHandedOver()
	wantDecision(t, r.Post(alert), "suppressed")
	r.Post(alert.Resolved())
	o.expectAllClosed(r, 1)
}

func TestADeadReplicasWorkIsTakenOver(t *testing.T) {
	t.Parallel()
	o, store := newOnCall(t), servers.Redis(t)
	config := o.config("route: {destinations: [pager]}\n" + storeIn(store))
	var arrived atomic.Bool
	o.pager.SetFault(func(request fake.Request) *fake.Fault {
		if arrived.Swap(true) {
			return nil
		}
		<-request.Context.Done()
		return &fake.Fault{}
	})
	dying := rig.Start(t, config)
	wantDecision(t, dying.Post(diskFull("critical", "a")), "opened")
	dying.Until("the page is on its way", arrived.Load)

	survivor := rig.Start(t, config)
	o.timePage(1, dying.Kill)
	survivor.WaitDelivered()
	o.expect("after the takeover", "pagerduty trigger FP critical")
}

// The frozen replica wakes up to a success, with the receipt of a message that
// the store knows nothing of, for an incident that has been closed since.
func TestAReplicaFrozenPastItsLeaseOverwritesNothing(t *testing.T) {
	t.Parallel()
	o, store := newOnCall(t), servers.Redis(t)
	config := o.config("route: {destinations: [chat], resolve_after: 1s}\n" + storeIn(store))
	var arrived atomic.Bool
	frozen := make(chan struct{})
	o.slack.SetFault(func(request fake.Request) *fake.Fault {
		if !arrived.Swap(true) {
			select {
			case <-frozen:
			case <-request.Context.Done():
			}
		}
		return nil
	})
	sleeper, alert := rig.Start(t, config), diskFull("critical", "a")
	fingerprint := wantDecision(t, sleeper.Post(alert), "opened")
	sleeper.Until("the post is on its way", arrived.Load)
	sleeper.Freeze()
	close(frozen)

	other := rig.Start(t, config)
	o.waitPosts(2)
	other.Post(alert.Resolved())
	other.Until("the incident has closed", func() bool { return other.Incident(fingerprint).State == "closed" })
	other.WaitDelivered()
	before, slackBefore := other.Incident(fingerprint), o.slack.State()

	sleeper.Thaw()
	sleeper.WaitHandedOver()
	sleeper.Stop() // which waits for its workers
	other.WaitDelivered()

	// If it still got Slack's answer, it has its own post closed too. That is all.
	after, slack := other.Incident(fingerprint), o.slack.State()
	for _, entry := range after.Timeline[len(before.Timeline):] {
		if entry.Event != "delivered" {
			t.Errorf("the timeline gained %+v", entry)
		}
	}
	if after.Timeline = after.Timeline[:len(before.Timeline)]; fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("the incident was\n%+v\nand is now\n%+v", before, after)
	}
	if len(slack.Posts) != 2 || len(slack.Replies) != 0 {
		t.Errorf("Slack got more than edits: %s", slack)
	}
	for _, edit := range slack.Edits[len(slackBefore.Edits):] {
		if edit.TS != slack.Posts[0].TS || !strings.Contains(edit.Shown(), "[RESOLVED]") {
			t.Errorf("message %s was edited to %q", edit.TS, edit.Shown())
		}
	}
}

func TestReplicasShareARateLimit(t *testing.T) {
	t.Parallel()
	pager, store := fake.NewPagerDuty(t), servers.Redis(t)
	config := storeIn(store) + fmt.Sprintf(`
route: {destinations: [pager]}
destinations:
  - {name: pager, pagerduty: {routing_key: %s, url: %q}, rate_limit: {per_minute: 0.1, burst: 3}}
`, fake.RoutingKey, pager.URL)
	first := rig.Start(t, config)
	for i := range 3 {
		first.Post(rig.Firing(fmt.Sprint("First", i), "critical", nil))
	}
	first.WaitDelivered()

	// With a burst of its own, it would send these at once.
	second := rig.Start(t, config)
	for i := range 3 {
		second.Post(rig.Firing(fmt.Sprint("Second", i), "critical", nil))
	}
	second.Until("they have had their chance", func() bool {
		return pager.Requests() > 3 || second.Metric("alertgate_outbox_oldest_age_seconds", `destination="pager"`) > 2
	})
	if sent, waiting := pager.Requests(), second.Metric("alertgate_outbox_depth"); sent != 3 || waiting != 3 {
		t.Errorf("%d pages were sent and %v wait, want 3 and 3", sent, waiting)
	}
}

func TestAFallbackIsToldAndThePageStillArrives(t *testing.T) {
	t.Parallel()
	o, store := newOnCall(t), servers.Redis(t)
	config := o.config("route: {destinations: [pager], resolve_after: 1s}\n" + storeIn(store))
	r := rig.Start(t, strings.Replace(config, "- name: pager", "- name: pager\n    fallback: chat\n    fallback_after: 1s", 1))
	o.pager.SetFault(func(fake.Request) *fake.Fault { return &fake.Fault{Status: http.StatusBadGateway} })
	alert := diskFull("critical", "a")
	wantDecision(t, r.Post(alert), "opened")
	if told := o.waitPosts(1).Posts[0].Shown(); !strings.Contains(told, "pager") {
		t.Errorf("the fallback is not told which destination fails:\n%s", told)
	}

	o.timePage(1, func() { o.pager.SetFault(nil) })
	r.Post(alert.Resolved())
	o.expectAllClosed(r, 1)
}

func storeIn(s *servers.RedisServer) string {
	return fmt.Sprintf("store: {redis: {url: %q}}\n", s.URL)
}

func askRedis(t *testing.T, s *servers.RedisServer, command ...any) *redis.Cmd {
	t.Helper()
	reply := s.Client.Do(t.Context(), command...)
	if err := reply.Err(); err != nil {
		t.Fatalf("%v: %v", command, err)
	}
	return reply
}

func wantReady(t *testing.T, r *rig.Replica) {
	t.Helper()
	if err := servers.HTTPReady(r.URL + "/-/ready")(); err != nil {
		t.Error(err)
	}
}

// timePage waits until cause has led to the nth page, and logs how long that took.
func (o *onCall) timePage(n int, cause func()) {
	o.t.Helper()
	start := time.Now()
	cause()
	o.pager.Wait(o.t, "the page", func(s fake.PagerDutyState) bool { return len(s.Created) >= n })
	o.t.Logf("the page took %v", time.Since(start).Round(time.Millisecond))
}

func (o *onCall) waitPosts(n int) fake.SlackState {
	o.t.Helper()
	return o.slack.Wait(o.t, "a post", func(s fake.SlackState) bool { return len(s.Posts) >= n })
}

// expectAllClosed waits for the end of n incidents, each of which must have been
// announced once and closed, in PagerDuty and in Slack.
func (o *onCall) expectAllClosed(r *rig.Replica, n int) {
	o.t.Helper()
	r.Until("the incidents have closed", func() bool { return len(r.Incidents("state=closed")) == n })
	r.WaitDelivered()
	o.expectPages(n, 0)
	slack := o.slack.State()
	if len(slack.Posts) != n || len(slack.Replies) != 0 {
		o.t.Errorf("Slack has %v, want %d posts and no replies", slack, n)
	}
	for _, m := range slack.Current {
		if !strings.Contains(m.Shown(), "Resolved:") {
			o.t.Errorf("a Slack message is left as:\n%s", m.Shown())
		}
	}
	if o.t.Failed() {
		for _, listed := range r.Incidents("") {
			_, incident := request(o.t, nil, r.URL+"/api/v1/incidents/"+listed.Fingerprint)
			o.t.Log(incident)
		}
	}
}
