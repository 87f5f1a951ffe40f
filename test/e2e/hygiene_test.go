package e2e

import (
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// onEachStore gives run the YAML that selects the store.
func onEachStore(t *testing.T, run func(t *testing.T, store string)) {
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		run(t, "")
	})
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		run(t, storeIn(servers.Redis(t)))
	})
}

// example returns a shipped configuration, with the URL files that it names leading to fakes.
func example(t *testing.T, name string, slacks map[string]*fake.Slack) string {
	t.Helper()
	config := rig.ReadFile(t, "examples/"+name+"/alertgate.yml")
	for file, slack := range slacks {
		config = strings.ReplaceAll(config, "_file: "+file, "_file: "+writeTemp(t, file, slack.WebhookURL))
	}
	return config
}

// wantPosts checks that Slack has one post for each text, in order, and no more.
func wantPosts(t *testing.T, r *rig.Replica, slack *fake.Slack, texts ...string) {
	t.Helper()
	slack.Wait(t, "the posts", func(s fake.SlackState) bool { return len(s.Posts) >= len(texts) })
	r.WaitDelivered()
	for i, post := range slack.State().Posts {
		t.Logf("post %d:\n%s", i, post.Shown())
		if i >= len(texts) || !strings.Contains(post.Shown(), texts[i]) {
			t.Fatalf("post %d does not fit %q", i, texts)
		}
	}
}

func timeoutEvent(order int) string {
	return fmt.Sprintf(`{"id": %d, "labels": {"service": "checkout", "error_type": "TimeoutError"},
		"annotations": {"message": "Order %[1]d timed out after 30s"}}`, order)
}

func TestExampleNewErrors(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, store string) {
		const timeout = "[NEW ERROR] TimeoutError (checkout): Order 4711 timed out after 30s"
		slack := fake.NewSlack(t)
		r := rig.Start(t, store+example(t, "new-errors", map[string]*fake.Slack{"slack.url": slack}))
		counted := func() float64 { return r.Metric("alertgate_first_seen_total", `kind="error"`) }
		if before, answer := counted(), r.Sight("error", timeoutEvent(4711)); before != 0 || !answer.First || counted() != 1 {
			t.Fatalf("the answer is %+v, and the counter went from %v to %v", answer, before, counted())
		}
		wantPosts(t, r, slack, timeout)

		r.Stop()
		r.Start()
		if answer := r.Sight("error", timeoutEvent(4712)); answer.First || answer.CanonicalID != "4711" {
			t.Errorf("after a restart the same error is answered with %+v", answer)
		}
		alert := rig.Firing("AppError", "error", rig.Labels{"service": "checkout", "error_type": "TimeoutError"})
		alert.Annotations = rig.Labels{"message": "order 9 timed out after 5s"}
		wantDecision(t, r.Post(alert), "suppressed")
		alert.Annotations["message"] = "The card issuer did not answer"
		wantDecision(t, r.Post(alert), "opened")
		wantPosts(t, r, slack, timeout, "The card issuer did not answer")
		if incidents := r.Incidents(""); len(incidents) != 0 {
			t.Errorf("errors became incidents: %+v", incidents)
		}
	})
}

func TestExampleRepositoryScanner(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, store string) {
		findings, upkeep := fake.NewSlack(t), fake.NewSlack(t)
		r := rig.Start(t, store+example(t, "repository-scanner", map[string]*fake.Slack{"findings.url": findings, "upkeep.url": upkeep}))
		start := time.Now().Add(-time.Hour)
		found := func(repository, language, stack string) rig.Alert {
			alert := rig.Firing("RepositoryFound", "info", rig.Labels{"repository": repository, "language": language, "tech_stack": stack})
			alert.StartsAt = start
			return alert
		}
		queue := found("acme/queue", "Go", "redis,gin")
		findAgain := func() {
			queue.StartsAt = queue.StartsAt.Add(time.Minute)
			wantDecision(t, r.Post(queue), "suppressed")
		}

		fingerprint := wantDecision(t, r.Post(queue), "opened")
		findAgain()
		findAgain()
		wantDecision(t, r.Post(found("acme/shop", "Go", "Gin, redis")), "dropped")
		if answer := r.Sight("brief", `{"id": "b1", "labels": {"concept": "Job queues, explained!"}}`); !answer.First {
			t.Errorf("the first brief is answered with %+v", answer)
		}
		wantPosts(t, r, findings, "acme/queue (go)")
		wantPosts(t, r, upkeep)

		r.Stop()
		r.Start()
		wantDecision(t, r.Post(found("acme/queue", "GO", "redis,gin")), "suppressed")
		wantDecision(t, r.Post(found("acme/shop", "go", "redis")), "dropped")
		if drops := r.Entries("drops"); len(drops) != 1 || drops[0].Tag != "GO_BACKEND_FRAMEWORK" || drops[0].Fields["repository"] != "acme/shop" {
			t.Errorf("the drops are %+v", drops)
		}
		if answer := r.Sight("brief", `{"id": "b2", "labels": {"concept": "job  queues explained"}}`); answer.First || answer.CanonicalID != "b1" {
			t.Errorf("the second brief is answered with %+v", answer)
		}
		findAgain()
		wantPosts(t, r, upkeep, "INFRA_AUDIT_REQUIRED")
		if audits := r.Entries("audits"); len(audits) != 1 || audits[0].Fingerprint != fingerprint || audits[0].Count != 3 {
			t.Errorf("the audits are %+v", audits)
		}

		for range 110 {
			wantDecision(t, r.Post(queue), "suppressed")
		}
		wantPosts(t, r, upkeep, "INFRA_AUDIT_REQUIRED", "The noisiest rules: RepositoryFound")
		wantPosts(t, r, findings, "acme/queue (go)")
	})
}

func TestOfConcurrentSightingsOnTwoReplicasOneIsFirst(t *testing.T) {
	t.Parallel()
	slack := fake.NewSlack(t)
	config := storeIn(servers.Redis(t)) + example(t, "new-errors", map[string]*fake.Slack{"slack.url": slack})
	replicas := []*rig.Replica{rig.Start(t, config), rig.Start(t, config)}

	var answers [16]rig.Sighting
	var callers sync.WaitGroup
	for i := range answers {
		callers.Go(func() {
			var err error
			if answers[i], err = replicas[i%2].OfferSighting(t.Context(), "error", timeoutEvent(i)); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()

	canonical := answers[0].CanonicalID
	for i, answer := range answers {
		if answer.Unrecorded != "" || answer.CanonicalID != canonical || answer.First != (strconv.Itoa(i) == canonical) {
			t.Errorf("caller %d is answered with %+v, and the canonical id is %q", i, answer, canonical)
		}
	}
	wantPosts(t, replicas[0], slack, "Order "+canonical+" timed out")
	if entries := replicas[1].Entries("first-seen/error"); len(entries) != 1 || entries[0].Count != len(answers) {
		t.Errorf("the entries are %+v", entries)
	}
}

func TestExamplePrometheusRules(t *testing.T) {
	t.Parallel()
	promtool, tested := servers.Find(t, "promtool"), 0
	err := filepath.WalkDir("../../examples", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "rules_test.yml" {
			tested++
			if output, err := exec.CommandContext(t.Context(), promtool, "test", "rules", path).CombinedOutput(); err != nil {
				t.Errorf("%s: %v\n%s", path, err, output)
			}
		}
		return err
	})
	if err != nil || tested == 0 {
		t.Errorf("found %d rule tests: %v", tested, err)
	}
}
