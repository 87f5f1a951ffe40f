package web

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
)

const chunked = -1

func (s *site) upload(body io.Reader, length int64) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodPost, "/webhook", body), httptest.NewRecorder()
	request.ContentLength = length
	s.ServeHTTP(reply, request)
	return reply
}

// stall starts a webhook that announces a length, sends some of it, and waits.
func (s *site) stall(announced int64, sent int) (hangUp func()) {
	r, w := io.Pipe()
	go s.upload(io.MultiReader(padded(sent), r), announced)
	synctest.Wait()
	return func() {
		w.CloseWithError(io.ErrUnexpectedEOF)
		synctest.Wait()
	}
}

func padded(size int) io.Reader {
	return strings.NewReader(fmt.Sprintf("%-*s", size, `{"alerts": []}`)[:size])
}

func allocatedBy(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestBodiesInFlightShareABudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, "limits: {max_body_bytes: 1000, max_inflight_bytes: 1000}")
		expect := func(size int, status int, says string) {
			t.Helper()
			for _, length := range []int64{int64(size), chunked} {
				if reply := s.upload(padded(size), length); reply.Code != status || !strings.Contains(reply.Body.String(), says) {
					t.Errorf("%d bytes, announced as %d: got %d %s, want %d", size, length, reply.Code, reply.Body, status)
				}
			}
		}
		hangUp := s.stall(1000, 900)
		expect(101, 503, "max_inflight_bytes")
		expect(100, 200, "")
		hangUp()
		expect(1001, 413, "max_body_bytes")
		expect(1000, 200, "")
	})
}

func TestAnAnnouncedLengthHoldsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, "")
		if bytes := allocatedBy(func() {
			for range 20 {
				t.Cleanup(s.stall(s.engine.Rules.Config().Limits.MaxBodyBytes, 0))
			}
		}); bytes > 1<<20 {
			t.Errorf("20 idle requests allocated %d bytes", bytes)
		}
		s.post("firing", "checkout", "a")
	})
}

func TestTinyAlertsCountAsWholeOnes(t *testing.T) {
	s := newSite(t, "limits: {max_body_bytes: 320000}")
	for alerts, want := range map[int]int{2000: 200, 2001: 413} {
		if status, body := s.call("POST", "/webhook", `{"alerts":[`+strings.Repeat(`{"labels":{"a":"b"}},`, alerts)+`0]}`); status != want {
			t.Errorf("%d alerts: got %d %s, want %d", alerts, status, body, want)
		}
	}
}

func TestAHostileBodyCostsABoundedMultipleOfItsSize(t *testing.T) {
	for name, c := range map[string]struct {
		start, item, end string
		multiple         uint64
	}{
		"junk":      {`{"alerts":[`, `%d,`, `0]}`, 20},
		"labels":    {`{"alerts":[{"labels":{`, `"%x":"1",`, `"z":"1"}}]}`, 150},
		"members":   {`{"alerts":[`, `{"labels":{"alertname":"a","b":"%x"}},`, `0]}`, 200},
		"incidents": {`{"alerts":[`, `{"labels":{"a":"%x"}},`, `0]}`, 1000},
	} {
		for _, items := range []int{2000, 20_000} {
			var body strings.Builder
			for i := range items {
				fmt.Fprintf(&body, c.item, i)
			}
			s, text, status := newSite(t, ""), c.start+body.String()+c.end, 0
			multiple := allocatedBy(func() { status = s.upload(strings.NewReader(text), chunked).Code }) / uint64(len(text))
			t.Logf("%d %s: allocated %d times the body", items, name, multiple)
			if status != http.StatusOK || multiple > c.multiple {
				t.Errorf("%d %s: status %d, and %d times the body, want at most %d", items, name, status, multiple, c.multiple)
			}
		}
	}
}

func TestLargeBodiesTakeTurnsAndSmallOnesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 1000
		budget, admitted := newMemoryBudget(), make(chan func(), 1)
		release := budget.reserve(5*limit, limit)
		go func() { admitted <- budget.reserve(5*limit, limit) }()
		synctest.Wait()
		budget.reserve(limit/4, limit)()
		if synctest.Wait(); len(admitted) > 0 {
			t.Fatal("two large bodies were handled at once")
		}
		release()
		(<-admitted)()
	})
}
