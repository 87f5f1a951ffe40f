package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// secretPath finds a secret file's directory and name in a configuration.
var secretPath = regexp.MustCompile(`_file: (/\S+)/(\S+)`)

func TestDeploymentConfigurationsLoadWithoutWarnings(t *testing.T) {
	t.Parallel()
	for _, example := range []string{"compose", "systemd"} {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			name, dir := "examples/"+example+"/alertgate.yml", t.TempDir()
			text := rig.ReadFile(t, name)
			for _, secret := range secretPath.FindAllStringSubmatch(text, -1) {
				if err := os.WriteFile(filepath.Join(dir, secret[2]), []byte("the-content-of-"+secret[2]), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			cfg, err := config.Parse([]byte(secretPath.ReplaceAllString(text, "_file: $2")), name, dir)
			if err != nil {
				t.Fatal(err)
			}
			if len(cfg.Warnings) > 0 {
				t.Errorf("warnings: %v", cfg.Warnings)
			}
		})
	}
}

func TestTheSystemdUnitLoadsEverySecret(t *testing.T) {
	t.Parallel()
	unit := rig.ReadFile(t, "examples/systemd/alertgate.service")
	secrets := secretPath.FindAllStringSubmatch(rig.ReadFile(t, "examples/systemd/alertgate.yml"), -1)
	if loaded := strings.Count(unit, "\nLoadCredential="); loaded != len(secrets) {
		t.Errorf("the unit loads %d secrets, and the configuration names %d", loaded, len(secrets))
	}
	for _, secret := range secrets {
		if secret[1] != "/run/credentials/alertgate.service" || !strings.Contains(unit, "\nLoadCredential="+secret[2]+":") {
			t.Errorf("the unit does not provide %s/%s", secret[1], secret[2])
		}
	}
}

func TestTheSystemdReloadCheckTellsOfMistakesAndNotOfCredentials(t *testing.T) {
	t.Parallel()
	line := regexp.MustCompile(`(?m)^ExecReload=(.*check-config.*)$`).FindStringSubmatch(rig.ReadFile(t, "examples/systemd/alertgate.service"))
	if line == nil {
		t.Fatal("the unit does not check the configuration on reload")
	}
	dir := t.TempDir()
	check := func(text string) (string, error) {
		file := filepath.Join(dir, "alertgate.yml")
		if err := os.WriteFile(file, []byte(strings.ReplaceAll(text, "/run/credentials", dir)), 0o600); err != nil {
			t.Fatal(err)
		}
		command := strings.NewReplacer("/usr/local/bin/alertgate", rig.Binary(t), "/etc/alertgate/alertgate.yml", file).Replace(line[1])
		output, err := exec.Command("sh", "-c", command).CombinedOutput()
		return string(output), err
	}
	example := rig.ReadFile(t, "examples/systemd/alertgate.yml")
	if output, err := check(example); err != nil || output != "" {
		t.Errorf("without the credentials: %v\n%s", err, output)
	}
	if output, err := check(example + "misspelt: 1\n"); err == nil || !strings.Contains(output, "misspelt") || strings.Contains(output, "pagerduty.key") {
		t.Errorf("with a mistake: %v\n%s", err, output)
	}
}

func TestComposePrometheusConfiguration(t *testing.T) {
	t.Parallel()
	servers.Run(t, exec.Command(servers.Find(t, "promtool"), "check", "config", "../../examples/compose/prometheus.yml"))
}
