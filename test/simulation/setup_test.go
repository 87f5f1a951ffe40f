package simulation

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/routing"
)

// The timers keep the proportions that the manual asks for, at a smaller scale.
const (
	groupInterval  = 10 * time.Second
	repeatInterval = time.Minute
	repeatedWithin = repeatInterval + 2*groupInterval

	resolveAfter    = 30 * time.Second
	maxResolveAfter = time.Minute
	cooldown        = 2 * time.Minute
	maxHold         = 30 * time.Second
	staleAfter      = 10 * time.Minute
	retention       = 20 * time.Minute
	ackTimeout      = 2 * time.Minute
	pagerWait       = 40 * time.Second
	fallbackAfter   = 30 * time.Second
	pollInterval    = 15 * time.Second

	stormAfter   = 2
	stormWindow  = 40 * time.Second
	gather       = 10 * time.Second
	spreadSize   = 3 // both the factor and min_members
	spreadSettle = 20 * time.Second
	causeRule    = "ZoneDown"
)

// The destinations.
const (
	pagerA = "pager-a" // PagerDuty, for team a
	pagerB = "pager-b"
	spare  = "spare" // PagerDuty, the fallback of pager-a
	bot    = "bot"   // Slack, with a token
	hook   = "hook"  // Slack's incoming webhook
)

// setup is what a seed chooses before the run begins.
type setup struct {
	variant
	people bool
	faults faultSet
	// maxLatency is of each step of a delivery. If it is long, replicas race for each
	// request. If it is short, a replica may never see what the others did.
	maxLatency time.Duration
}

// variant is what the configuration varies in.
type variant struct {
	escalation  string
	pagerFrom   routing.Severity
	defaultHold bool // max_hold is left unset
	quiet       bool // storms, spread, news and the damping of flaps
	heartbeat   bool
	pagerWaits  bool
	twoTeams    bool
	fallback    bool
	polled      bool
	slowPager   bool
	tinyJournal bool
}

func (w *world) chooseSetup() {
	w.people, w.maxLatency = w.chance(0.35), pick(w, 10*time.Millisecond, 300*time.Millisecond)
	w.variant = variant{
		escalation:  pick(w, "wake", "wake", "wake", "update", "reopen"),
		pagerFrom:   pick(w, routing.Warning, routing.Warning, routing.Critical),
		defaultHold: w.chance(0.5),
		quiet:       w.chance(0.3),
		heartbeat:   w.chance(0.15),
		pagerWaits:  w.chance(0.2),
		twoTeams:    w.chance(0.3),
		fallback:    w.chance(0.3),
		polled:      w.people && w.chance(0.6),
	}
}

func (s setup) String() string {
	words := []string{"escalation " + s.escalation, "pager from " + s.pagerFrom.String()}
	for _, option := range []struct {
		on   bool
		name string
	}{
		{!s.defaultHold, "max_hold"},
		{s.quiet, "storms"},
		{s.heartbeat, "heartbeat"},
		{s.pagerWaits, "wait"},
		{s.twoTeams, "two teams"},
		{s.fallback, "fallback"},
		{s.people, "people"},
		{s.polled, "polling"},
	} {
		if option.on {
			words = append(words, option.name)
		}
	}
	return fmt.Sprint(strings.Join(words, ", "), "; faults ", s.faults)
}

// parsed keeps the configurations, which would take most of a run's time to parse.
var parsed sync.Map

// config returns the configuration with one of two versions of the fingerprint.
func (v variant) config(version int) *config.Config {
	key := [2]any{v, version}
	if cfg, ok := parsed.Load(key); ok {
		return cfg.(*config.Config)
	}
	cfg, err := config.Parse([]byte(v.yaml(version)), "simulation.yml", "")
	if err != nil {
		panic(err)
	}
	parsed.Store(key, cfg)
	return cfg
}

func (v variant) yaml(version int) string {
	var text strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	when := func(on bool, format string, args ...any) string {
		if !on {
			return ""
		}
		return fmt.Sprintf(format, args...)
	}

	add("fingerprint: {version: %d, fields: [{name: rule, from: [alertname%s]}, {name: scope, from: [service]}]}", version, when(version == 2, ", team"))
	add("store: {retention: %s, report_retention: 5m}", retention)
	add("%s", when(v.tinyJournal, "limits: {max_journal_bytes: 1000}"))
	add("%s", when(!v.heartbeat, "heartbeats: []"))

	add("%s", when(v.quiet, `causes: [{matchers: ['alertname="%s"'], equal: [zone]}]`, causeRule))
	add("route:\n  destinations: [bot, hook]\n  remind_every: 3m\n  escalation: %s", v.escalation)
	add("  cooldown: %s\n  resolve_after: %s\n  stale_after: %s\n  ack_timeout: %s", cooldown, resolveAfter, staleAfter, ackTimeout)
	add("%s", when(!v.defaultHold, "  max_hold: %s", maxHold))
	if v.quiet {
		add("  max_resolve_after: %s\n  news_after: 20s", maxResolveAfter)
		add("  spread: {factor: %d, min_members: %[1]d, settle: %s}", spreadSize, spreadSettle)
		add("  storm: {after: %d, window: %s, gather: %s}", stormAfter, stormWindow, gather)
	} else {
		add("  max_resolve_after: 0s\n  news_after: %s\n  spread: false", cooldown)
	}
	add("  routes:\n    - {destinations: [bot, hook], continue: true}")
	paging := fmt.Sprint("min_severity: ", v.pagerFrom, when(v.pagerWaits, ", wait: %s", pagerWait))
	add("%s", when(v.twoTeams, `    - {matchers: ['team="b"'], destinations: [%s], %s}`, pagerB, paging))
	add(`    - {matchers: ['team!="b"'], destinations: [%s], %s}`, pagerA, paging)

	const nowhere, generous = `"http://127.0.0.1:1/"`, "rate_limit: {per_minute: 6000, burst: 100}"
	pager := func(name string, key int, rest string) {
		polling := when(v.polled, ", api_token: token, api_url: %s, poll_interval: %s", nowhere, pollInterval)
		add("  - {name: %s, pagerduty: {routing_key: k%031d, url: %s%s}, %s}", name, key, nowhere, polling, rest)
	}
	add("destinations:")
	pager(pagerA, 1, when(v.fallback, "fallback: %s, fallback_after: %s, ", spare, fallbackAfter)+
		when(v.slowPager, "rate_limit: {per_minute: 15, burst: 5}")+when(!v.slowPager, generous))
	if v.twoTeams {
		pager(pagerB, 2, generous)
	}
	if v.fallback {
		pager(spare, 3, generous)
	}
	add(`  - {name: bot, slack: {token: xoxb-1, channel: "#alerts", api_url: %s}, %s}`, nowhere, generous)
	add("  - {name: hook, slack: {webhook_url: %s}, %s}", nowhere, generous)
	return text.String()
}
