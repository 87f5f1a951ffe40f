// Package chart tests the Helm chart in examples/helm, without a cluster.
package chart

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

const chartDir = "../../examples/helm"

// object has the fields that the tests read, of any kind.
type object struct {
	Kind     string
	Metadata metadata
	Data     map[string]string
	Spec     struct {
		Replicas int
		JobLabel string `yaml:"jobLabel"`
		Selector yaml.Node
		Groups   yaml.Node
		Template struct {
			Metadata metadata
			Spec     pod
		}
	}
}

type metadata struct {
	Name                string
	Labels, Annotations map[string]string
}

type pod struct {
	Containers []struct {
		Args   []string
		Mounts []struct {
			Name string
			Path string `yaml:"mountPath"`
		} `yaml:"volumeMounts"`
	}
}

// release is what `helm template` prints.
type release string

func helm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(servers.Find(t, "helm"), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", errors.New(string(output) + stderr.String())
	}
	return string(output), nil
}

func tryRender(t *testing.T, flags ...string) (release, error) {
	t.Helper()
	// go test caches a result until a file that the test itself has opened changes.
	must(t, filepath.Walk(chartDir, func(path string, _ os.FileInfo, _ error) error {
		_, err := os.Stat(path)
		return err
	}))
	text, err := helm(t, append([]string{"template", "alertgate", chartDir, "--namespace=monitoring", "--set=image=alertgate:test"}, flags...)...)
	return release(text), err
}

func render(t *testing.T, flags ...string) release {
	t.Helper()
	r, err := tryRender(t, flags...)
	must(t, err)
	return r
}

func documents[T any](t *testing.T, r release) []T {
	t.Helper()
	var all []T
	for decoder := yaml.NewDecoder(strings.NewReader(string(r))); ; {
		var one T
		err := decoder.Decode(&one)
		if errors.Is(err, io.EOF) {
			return all
		}
		must(t, err)
		all = append(all, one)
	}
}

func (r release) find(t *testing.T, kind, name string) object {
	t.Helper()
	all := documents[object](t, r)
	i := slices.IndexFunc(all, func(o object) bool { return o.Kind == kind && o.Metadata.Name == name })
	if i < 0 {
		t.Fatalf("no %s %s", kind, name)
	}
	return all[i]
}

var secretPath = regexp.MustCompile(`_file: "?(/[^\s"]+)`)

// load lays out the config's Secret, and each secret file that the pod mounts, and loads the config.
func (r release) load(t *testing.T) *config.Config {
	t.Helper()
	root := t.TempDir()
	for name, encoded := range r.find(t, "Secret", "alertgate-config").Data {
		data, err := base64.StdEncoding.DecodeString(encoded)
		must(t, err)
		for _, secret := range secretPath.FindAllStringSubmatch(string(data), -1) {
			for _, mount := range r.find(t, "StatefulSet", "alertgate").Spec.Template.Spec.Containers[0].Mounts {
				if filepath.Dir(secret[1]) == mount.Path {
					write(t, root+secret[1], "the-content-of-"+filepath.Base(secret[1]))
				}
			}
		}
		write(t, filepath.Join(root, name), strings.ReplaceAll(string(data), "/etc/alert", root+"/etc/alert"))
	}
	cfg, err := config.Load(filepath.Join(root, "alertgate.yml"))
	must(t, err)
	return cfg
}

// stackConfig writes the Alertmanager config of the stack's example values to a file.
func stackConfig(t *testing.T) string {
	t.Helper()
	var values struct{ Alertmanager struct{ Config yaml.Node } }
	must(t, yaml.Unmarshal([]byte(rig.ReadFile(t, "examples/helm/stack-values.yaml")), &values))
	return temp(t, toYAML(t, &values.Alertmanager.Config))
}

func toYAML[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := yaml.Marshal(value)
	must(t, err)
	return string(text)
}

func temp(t *testing.T, text string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "file.yml"), text)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if output, err := exec.Command(servers.Find(t, program), args...).CombinedOutput(); err != nil {
		t.Errorf("%s %v: %v\n%s", program, args, err, output)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
