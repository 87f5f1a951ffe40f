package demo

import (
	"context"
	"fmt"

	"github.com/prometheus/common/model"
)

var scenes = []struct {
	story string
	play  func(context.Context, *stage)
}{
	{"A crash: 200 pods of one service go down, in 20 webhooks.", crash},
	{"A flap: a latency alert clears, then comes and goes within the cooldown, and then stays.", flap},
	{"An escalation: a disk's warning repeats, and then turns critical.", escalation},
	{"A storm: a zone fails, and sets off 3 rules for each of 10 services. The zone is a declared cause.", zoneFailure},
	{"A dead Prometheus: its alert and its heartbeat are both resolved. The alert stays open, and the heartbeat pages.", deadPrometheus},
}

func crash(ctx context.Context, s *stage) {
	const webhooks, podsEach = 20, 10
	for i := range webhooks {
		pods := make([]alert, podsEach)
		for j := range pods {
			pods[j] = firing("Checkout pods are crash looping", model.LabelSet{
				"alertname": "PodCrashLooping", "severity": "critical", "service": "checkout", "env": "production",
				"pod": model.LabelValue(fmt.Sprintf("checkout-%03d", i*podsEach+j)),
			})
		}
		s.send(ctx, pods...)
	}
	s.await(ctx, 2)
}

func flap(ctx context.Context, s *stage) {
	slow := func() alert {
		return firing("Search takes over 800 ms at the 99th percentile", model.LabelSet{
			"alertname": "HighLatency", "severity": "warning", "service": "search", "env": "production",
		})
	}
	blink := func() {
		a := slow()
		s.send(ctx, a)
		s.send(ctx, a.resolved())
	}
	first := slow()
	s.send(ctx, first)
	s.await(ctx, 1) // or a slow delivery would find it over
	s.send(ctx, first.resolved())
	s.await(ctx, 1) // after resolve_after
	blink()
	blink()
	s.send(ctx, slow())
	s.await(ctx, 1) // after max_hold
}

func escalation(ctx context.Context, s *stage) {
	disk := model.LabelSet{"alertname": "DiskFilling", "service": "orders-db", "env": "production", "instance": "db-1"}
	const summary = "The data volume of db-1 is filling up"
	warning := firing(summary, disk.Merge(model.LabelSet{"severity": "warning"}))
	s.send(ctx, warning)
	s.await(ctx, 1)
	for range 5 {
		s.send(ctx, warning)
	}
	s.send(ctx, firing(summary, disk.Merge(model.LabelSet{"severity": "critical"})))
	s.await(ctx, 2)
}

func zoneFailure(ctx context.Context, s *stage) {
	services := []model.LabelValue{"accounts", "billing", "cart", "catalog", "email", "images", "login", "ratings", "shipping", "stock"}
	s.send(ctx, firing("Zone b does not answer", model.LabelSet{
		"alertname": "ZoneUnreachable", "severity": "critical", "env": "production", "cluster": "eu-1", "zone": "b",
	}))
	for _, rule := range []model.LabelValue{"TargetDown", "HighErrorRate", "ReplicasMissing"} {
		alerts := make([]alert, len(services))
		for i, service := range services {
			alerts[i] = firing(service+" is failing in zone b", model.LabelSet{
				"alertname": rule, "severity": "critical", "service": service, "env": "production", "cluster": "eu-1", "zone": "b",
			})
		}
		s.send(ctx, alerts...)
	}
	s.await(ctx, 2) // the cause, and its symptoms
}

func deadPrometheus(ctx context.Context, s *stage) {
	backlog := firing("The mail queue keeps growing", model.LabelSet{
		"alertname": "QueueBacklog", "severity": "warning", "service": "mail", "env": "production", "cluster": "us-1",
	})
	s.send(ctx, backlog)
	s.await(ctx, 1)
	beat := firing("Always fires", model.LabelSet{"alertname": "Watchdog", "cluster": "us-1"})
	s.send(ctx, beat)
	s.send(ctx, beat.resolved(), backlog.resolved())
	s.await(ctx, 1) // after resolve_after
}
