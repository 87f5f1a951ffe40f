package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

func writeTemp(t *testing.T, name, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// request GETs a URL. The transport may be nil.
func request(t *testing.T, transport http.RoundTripper, url string) (status int, body string) {
	t.Helper()
	response, err := (&http.Client{Transport: transport}).Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func TestAlertmanagerGetsInOnceItsTokenIsRight(t *testing.T) {
	t.Parallel()
	servers.FindAlertmanager(t)
	const token = "ingest-0123456789abcdef"
	file := writeTemp(t, "token", "another-0123456789abcdef")
	r := rig.Start(t, fmt.Sprintf("auth: {ingest_token_file: %q, admin_token: admin-0123456789abcdef}", file))
	rig.StartAlertmanager(t, strings.Replace(rig.AlertmanagerConfig(r),
		"send_resolved: true", "http_config: {authorization: {credentials: "+token+"}}", 1)).Send(diskFull("critical", "a"))
	r.Until("a refusal", func() bool { return r.Metric("alertgate_webhook_requests_total", `code="401"`) > 0 })

	if err := os.WriteFile(file, []byte(token+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	r.WaitWebhooks(1)
	if _, body := request(t, nil, strings.Replace(r.URL, "//", "//me:admin-0123456789abcdef@", 1)+"/api/v1/incidents"); !strings.Contains(body, `"open"`) {
		t.Errorf("the admin sees %s", body)
	}
	if strings.Contains(r.Log(), "0123456789abcdef") {
		t.Error("a token is in the log")
	}
}

func TestAWebConfigTurnsOnTLS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate, and a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(rig.Binary(t), "--web.listen-address=127.0.0.1:0", "--storage.path", t.TempDir(),
		"--web.config.file", writeTemp(t, "web.yml", fmt.Sprintf("tls_server_config: {cert: %q, key: %q}",
			pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
			pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))
	cmd.Env = []string{}
	process, address := servers.Start(t, cmd), ""
	process.WaitReady(func() error {
		if address = regexp.MustCompile(`127\.0\.0\.1:\d+ `).FindString(process.Log()); address == "" {
			return io.EOF
		}
		return nil
	})
	if status, body := request(t, lender.Client().Transport, "https://"+strings.TrimSpace(address)+"/-/ready"); status != http.StatusOK {
		t.Errorf("got %d %s", status, body)
	}
}
