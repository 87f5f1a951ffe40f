package browser

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

const threeTeams = `
destinations: [{name: red, log: {}}, {name: blue, log: {}}, {name: green, log: {}}, {name: chat, log: {}}]
route:
  destinations: [red, chat]
  resolve_after: 1h
  storm: {after: 2, gather: 1s}
  routes: [{matchers: [team=blue], destinations: [blue, chat]}, {matchers: [team=green], destinations: [green, chat]}]
`

// failures returns n incidents of one team, of three rules in turn.
func failures(team, zone string, n int) (alerts []rig.Alert) {
	for i := range n {
		rule := []string{"DiskFull", "NodeDown", "Slow"}[i%3]
		alerts = append(alerts, rig.Firing(rule, "critical", rig.Labels{"team": team, "zone": zone, "cluster": "eu-1", "service": fmt.Sprintf("%s-%02d", team, i)}))
	}
	return alerts
}

func resolved(alerts []rig.Alert) (ended []rig.Alert) {
	for _, a := range alerts {
		ended = append(ended, a.Resolved())
	}
	return ended
}

// fold pages two incidents, and then has the rest folded. It returns the first of those.
func fold(gate *rig.Replica, alerts []rig.Alert) (folded, page string) {
	gate.Post(alerts[:2]...)
	gate.WaitDelivered()
	folded = gate.Post(alerts[2]).Incidents[0].Fingerprint
	gate.Post(alerts[3:]...)
	gate.Until("it is folded", func() bool {
		page = gate.Incident(folded).Lanes[0].FoldedInto
		return page != ""
	})
	return folded, page
}

func (b *tab) onFirstScreen(selector string) {
	b.Helper()
	b.emulate(375, "light")
	b.until(`document.querySelector(%s).getBoundingClientRect().bottom + scrollY < innerHeight`, selector)
}

// stormsListed follows the list one entry at a time.
func stormsListed(t *testing.T, gate *rig.Replica, query string) (storms int) {
	t.Helper()
	for cursor := ""; ; {
		response, err := http.Get(gate.URL + "/api/v1/incidents?limit=1&" + query + "&cursor=" + url.QueryEscape(cursor))
		if err != nil {
			t.Fatal(err)
		}
		var page struct {
			Incidents []rig.Incident
			Next      string
		}
		err = json.NewDecoder(response.Body).Decode(&page)
		if _ = response.Body.Close(); err != nil {
			t.Fatal(err)
		}
		if slices.ContainsFunc(page.Incidents, func(inc rig.Incident) bool { return inc.Storm }) {
			storms++
		}
		if cursor = page.Next; cursor == "" {
			return storms
		}
	}
}

func TestAStormOverSeveralTeamsIsOneRowAndOneView(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, threeTeams)
	red, blue, green := failures("red", "a", 24), failures("blue", "a", 6), failures("green", "b", 6)
	_, page := fold(gate, slices.Concat(red, blue, green))

	b := newTab(t, gate.URL)
	b.open("/")
	b.sees("#list", "36 incidents in one storm at 4 destinations")
	b.counts("#list [data-word=storm]", 1)
	b.counts("tbody tr", 3) // with the two that paged before there was a storm
	b.inspect("wide-storm-list")
	for query, want := range map[string]int{"": 4, "whole_storms=true": 1, "whole_storms=true&sort=severity": 1, "whole_storms=true&q=green": 1, "whole_storms=true&severity=info": 0} {
		if got := stormsListed(t, gate, query); got != want {
			t.Errorf("%q lists %d storms, want %d", query, got, want)
		}
	}

	b.open("/incidents/" + page)
	b.sees("#members", "20 of 36 shown", "on its own")
	b.sees(".shared", "cluster=eu-1")
	b.until(`!/zone|team|alertname/.test(document.querySelector('.shared').textContent)`)
	b.sees("#by-rule", "DiskFull12 of 12 firing", "Slow12 of 12 firing")
	b.sees("#by-scope", "blue-00")
	b.counts("#storm tbody tr", 4)
	b.sees("#acts-on", "page at "+gate.Incident(page).Lanes[0].Destination)
	b.onFirstScreen(".actions")
	b.inspect("wide-storm")
	b.click("#close")
	b.sees("dialog", "every incident in that page", "other incidents stay")
	b.click("dialog button")

	gate.Post(resolved(slices.Concat(red[:23], blue, green))...)
	b.sees(".heading", "Firing now: 1.")
	gate.Until("the page counts what fires", func() bool { return gate.Incident(page).Firing == 1 })
}

func TestSharedLabelsAreThoseOfEveryMember(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, logOnly)
	var hosts []rig.Alert
	for i := range 50 {
		hosts = append(hosts, rig.Firing("DiskFull", "warning", rig.Labels{"service": "db", "instance": fmt.Sprintf("h%02d", i), "rack": fmt.Sprint(i / 40)}))
	}
	b := newTab(t, gate.URL)
	b.open("/incidents/" + gate.Post(hosts...).Incidents[0].Fingerprint)
	b.sees(".shared", "service=db")
	b.sees("#members tbody tr", "rack=0")
	b.until(`!document.querySelector('.shared').textContent.includes('rack')`)
}

func TestAStormNamesItsCause(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, threeTeams+`causes: [{matchers: [alertname=ZoneUnreachable], equal: [zone]}]`)
	gate.Post(rig.Firing("ZoneUnreachable", "critical", rig.Labels{"zone": "a"}))
	gate.WaitDelivered()
	symptom := gate.Post(failures("blue", "a", 1)...).Incidents[0].Fingerprint

	b := newTab(t, gate.URL)
	b.open("/incidents/" + symptom)
	b.sees(".next", "which speaks for it")
	b.click(".next a")
	b.sees(".heading", "Probably ZoneUnreachable")
	b.sees("#cause", "red")
	b.inspect("storm-cause")
	b.click("#cause a")
	b.sees("h1", "ZoneUnreachable")
}

func TestAnUndeliveredStormSpeaksForNobody(t *testing.T) {
	t.Parallel()
	findChromium(t)
	pager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte("Slow")) {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(pager.Close)
	for gather, want := range map[string]string{"4m": "is still gathering", "1s": "has not been delivered: the attempts fail"} {
		gate := rig.Start(t, fmt.Sprintf("destinations: [{name: pager, webhook: {url: %q}}]\nroute: {destinations: [pager], storm: {after: 2, gather: %s}}", pager.URL, gather))
		folded, _ := fold(gate, failures("red", "a", 6))
		b := newTab(t, gate.URL)
		b.open("/incidents/" + folded)
		b.sees("main", want)
		b.until(`!document.querySelector('main').textContent.includes('speaks for it')`)
		b.inspect("storm-undelivered")
	}
}

func TestASurvivorAndItsStormLinkToEachOther(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, "destinations: [{name: chat, log: {}}]\nroute: {destinations: [chat], resolve_after: 1s, storm: {after: 2, gather: 1s, window: 5s}}")
	alerts := failures("red", "a", 12)
	survivor, page := fold(gate, alerts)
	b := newTab(t, gate.URL)
	b.open("/incidents/" + survivor)
	b.sees(".next", "which speaks for it")
	gate.Post(resolved(slices.Delete(alerts, 2, 3))...)
	gate.Until("the storm has dispersed", func() bool { return gate.Incident(page).State == "closed" })

	b.sees(".paged-again", "it still fires after most of the storm has cleared")
	b.onFirstScreen(".paged-again")
	b.inspect("survivor")
	b.click(".paged-again a")
	b.sees("#survivors", "Slow", "(firing)")
	b.sees(".next", "This page has closed, but 1 of the storm's incidents has not.")
	b.onFirstScreen("#survivors")
	b.inspect("storm-dispersed")
	b.click("#survivors a")
	b.sees("h1", "Slow")
}

func TestAStormSaysThatAHeartbeatHoldsItOpen(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, `
destinations: [{name: chat, log: {}}]
route: {destinations: [chat], resolve_after: 2s, storm: {after: 2, gather: 1s}}
heartbeats: [{name: prometheus, matchers: [alertname=Watchdog], by: [cluster], missing_for: 1s}]`)
	alerts := failures("red", "a", 6)
	_, page := fold(gate, alerts)
	gate.Post(rig.Firing("Watchdog", "none", rig.Labels{"cluster": "eu-1"}))
	b := newTab(t, gate.URL)
	b.open("/incidents/" + page)
	b.sees("#health", "No heartbeat")
	gate.Post(resolved(alerts)...)
	b.sees(".next", `It stays open at chat while the heartbeat of prometheus{cluster="eu-1"} is missing`)
	b.sees(".heading", "no heartbeat", "Firing now: 0.")

	b.open("/?q=rule%3DHeartbeatMissing")
	b.click("tbody a")
	b.click("#close")
	b.sees("dialog", "Its source is forgotten")
}
