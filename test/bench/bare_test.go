package bench

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/alertgate/alertgate/internal/testing/servers"
)

// With these set, the test binary is the bare receiver instead.
const (
	bareListen = "BENCH_BARE_LISTEN"
	bareRedis  = "BENCH_BARE_REDIS"
)

// serveBare is the least that a deduplicating receiver can do: decode, hash, and
// claim each alert's key in one pipeline. It remembers and delivers nothing.
func serveBare(listen, redisAddress string) error {
	client := redis.NewClient(&redis.Options{Addr: redisAddress})
	return http.ListenAndServe(listen, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			return
		}
		var body struct {
			Alerts []struct {
				Status              string
				Labels, Annotations map[string]string
				StartsAt, EndsAt    time.Time
				GeneratorURL        string
			}
		}
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		pipe := client.Pipeline()
		for _, a := range body.Alerts {
			sum := sha256.Sum256([]byte(a.Labels["alertname"] + "|" + a.Labels["service"] + "|" + a.Labels["env"]))
			pipe.SetNX(r.Context(), hex.EncodeToString(sum[:12]), 1, time.Hour)
		}
		if _, err := pipe.Exec(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}))
}

func startBare(b *testing.B) target {
	address := fmt.Sprintf("127.0.0.1:%d", servers.FreePort(b))
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), bareListen+"="+address, bareRedis+"="+startRedis(b).Addr)
	servers.Start(b, cmd).WaitReady(servers.HTTPReady("http://" + address))
	return target{addresses: []string{address}, path: "/"}
}
