package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	connections      = 16
	alertsPerWebhook = 10
	numberWidth      = 9
)

// workload says which incident and member the alert at an index of request n is.
type workload func(n, index int) (incident, member int)

// groups has each webhook be one incident of ten members, as Alertmanager's groups are.
func groups(incidents int) workload {
	return func(n, index int) (int, int) { return n % incidents, index }
}

// scattered has each alert be an incident of its own.
func scattered(incidents int) workload {
	return func(n, index int) (int, int) { return (n*alertsPerWebhook + index) % incidents, 0 }
}

func oneIncident(members int) workload {
	return func(n, index int) (int, int) { return 0, (n*alertsPerWebhook + index) % members }
}

const endless = 1e9

// target is what takes the load. Connections are spread over its addresses.
type target struct {
	addresses []string
	path      string
	// api has the alerts posted as to Alertmanager, without a webhook around them.
	api bool
}

// request is the bytes of one HTTP request, with room for numbers. Filling
// those in leaves nearly all of the processor to what is measured.
type request struct {
	bytes            []byte
	incident, member [][]int // offsets, for each alert
}

var started = time.Now().UTC().Format(time.RFC3339)

func (t target) request(alerts int) *request {
	const incident, member = "IIIIIIIII", "MMMMMMMMM"
	alert := `"labels":{"alertname":"KubePodCrashLooping","cluster":"eu-1","env":"production","namespace":"shop",` +
		`"pod":"pod-` + member + `","service":"service-` + incident + `","severity":"critical"},` +
		`"annotations":{"summary":"Pod is crash looping","description":"Pod shop/pod-` + member + ` is restarting often."},` +
		`"startsAt":"` + started + `","generatorURL":"http://prometheus.example:9090/graph?g0.expr=rate%28restarts%5B5m%5D%29+%3E+0&g0.tab=1"`
	before, after := "[", "]"
	if !t.api {
		alert = `"status":"firing",` + alert + `,"endsAt":"0001-01-01T00:00:00Z","fingerprint":"e8d0447419969487"`
		before = `{"receiver":"alertgate","status":"firing","alerts":[`
		after = `],"groupLabels":{"alertname":"KubePodCrashLooping"},"commonLabels":{"alertname":"KubePodCrashLooping","cluster":"eu-1"},` +
			`"commonAnnotations":{"summary":"Pod is crash looping"},"externalURL":"http://alertmanager.example:9093","version":"4",` +
			`"groupKey":"{}:{alertname=\"KubePodCrashLooping\"}","truncatedAlerts":0}`
	}
	alert = "{" + alert + "},"
	body := before + strings.TrimSuffix(strings.Repeat(alert, alerts), ",") + after
	r := t.post(body)
	offsets := func(start int, mark string) (found []int) {
		for text := r.bytes[:start+len(alert)]; ; start += numberWidth {
			i := bytes.Index(text[start:], []byte(mark))
			if i < 0 {
				return found
			}
			start += i
			found = append(found, start)
		}
	}
	for i := range alerts {
		start := len(r.bytes) - len(body) + len(before) + i*len(alert)
		r.incident, r.member = append(r.incident, offsets(start, incident)), append(r.member, offsets(start, member))
	}
	return r
}

func (t target) post(body string) *request {
	const head = "POST %s HTTP/1.1\r\nHost: bench\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
	return &request{bytes: fmt.Appendf(nil, head+"%s", t.path, len(body), body)}
}

func (r *request) fill(load workload, n int) {
	put := func(offsets []int, number int) {
		for _, offset := range offsets {
			for i, rest := numberWidth-1, number; i >= 0; i, rest = i-1, rest/10 {
				r.bytes[offset+i] = byte('0' + rest%10)
			}
		}
	}
	for i := range r.incident {
		incident, member := load(n, i)
		put(r.incident[i], incident)
		put(r.member[i], member)
	}
}

type connection struct {
	net.Conn
	replies *bufio.Reader
}

func dial(address string) (*connection, error) {
	conn, err := net.Dial("tcp", address)
	return &connection{conn, bufio.NewReader(conn)}, err
}

func (c *connection) send(r *request) error {
	if _, err := c.Write(r.bytes); err != nil {
		return err
	}
	reply, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		cause, _ := io.ReadAll(reply.Body)
		return fmt.Errorf("%s: %s", reply.Status, cause)
	}
	_, err = io.Copy(io.Discard, reply.Body)
	return err
}

// contender is a target under one workload, which goes on where it left off.
type contender struct {
	target
	load   workload
	settle func() // after each turn, if set
	sent   atomic.Int64
	rates  []float64
}

// run sends for as long as more says so, and returns the webhooks a second.
// Any answer but 200 fails the benchmark.
func (c *contender) run(b *testing.B, more func(sent int) bool) float64 {
	b.Helper()
	var senders errgroup.Group
	first, start := c.sent.Load(), time.Now()
	for i := range connections {
		senders.Go(func() error {
			conn, err := dial(c.addresses[i%len(c.addresses)])
			if err != nil {
				return err
			}
			defer conn.Close()
			for r := c.request(alertsPerWebhook); err == nil && more(int(c.sent.Load())); {
				r.fill(c.load, int(c.sent.Add(1)-1))
				err = conn.send(r)
			}
			return err
		})
	}
	if err := senders.Wait(); err != nil {
		b.Fatal(err)
	}
	return float64(c.sent.Load()-first) / time.Since(start).Seconds()
}

func (c *contender) preload(b *testing.B, webhooks int) *contender {
	b.Helper()
	c.run(b, func(sent int) bool { return sent < webhooks })
	return c
}

// lap is a turn of so many webhooks.
func (c *contender) lap(b *testing.B, webhooks int) {
	b.Helper()
	end := int(c.sent.Load()) + webhooks
	c.rates = append(c.rates, c.run(b, func(sent int) bool { return sent < end }))
}

func (c *contender) rate() float64 { return quantile(c.rates, 0.5) }

// race gives the contenders turns, so that a slow moment of the machine hits all.
func race(b *testing.B, contenders ...*contender) {
	b.Helper()
	for range *rounds {
		for _, c := range contenders {
			end := time.Now().Add(*turn)
			c.rates = append(c.rates, c.run(b, func(int) bool { return time.Now().Before(end) }))
			if c.settle != nil {
				c.settle()
			}
		}
	}
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1)+0.5)]
}
