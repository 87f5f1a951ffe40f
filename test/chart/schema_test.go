package chart

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/testing/servers"
)

// tree is a JSON object of any shape: a schema, or what it describes.
type tree = map[string]any

var schemaNames = map[string]string{
	"v1 ConfigMap":                       "core.v1.ConfigMap",
	"v1 Secret":                          "core.v1.Secret",
	"v1 Service":                         "core.v1.Service",
	"apps/v1 StatefulSet":                "apps.v1.StatefulSet",
	"batch/v1 Job":                       "batch.v1.Job",
	"policy/v1 PodDisruptionBudget":      "policy.v1.PodDisruptionBudget",
	"networking.k8s.io/v1 NetworkPolicy": "networking.v1.NetworkPolicy",
}

// readSchema reads a file that scripts/install-servers.sh has put in a folder on PATH.
func readSchema(t *testing.T, name string) []byte {
	t.Helper()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if data, err := os.ReadFile(filepath.Join(dir, "kubernetes-schemas", name)); err == nil {
			return data
		}
	}
	servers.Missing(t, "kubernetes-schemas")
	return nil
}

// validate checks every object against its published schema. Helm has a JSON
// Schema validator for values, so the objects become the values of an empty chart.
func validate(t *testing.T, r release) error {
	t.Helper()
	var swagger struct{ Definitions tree }
	must(t, json.Unmarshal(readSchema(t, "swagger.json"), &swagger))
	swagger.Definitions["io.k8s.apimachinery.pkg.util.intstr.IntOrString"] = tree{"type": []string{"integer", "string"}}

	values, properties := tree{}, tree{}
	for _, o := range documents[tree](t, r) {
		kind := toLine(t, o["kind"])
		key := kind + " " + toLine(t, o["metadata"].(tree)["name"])
		values[key] = o
		if name, builtIn := schemaNames[toLine(t, o["apiVersion"])+" "+kind]; builtIn {
			properties[key] = tree{"$ref": "#/definitions/io.k8s.api." + name}
		} else if o["apiVersion"] == "monitoring.coreos.com/v1" {
			properties[key] = operatorSchema(t, kind)
		}
	}
	schema := tree{"$schema": "http://json-schema.org/draft-07/schema#", "definitions": swagger.Definitions, "properties": properties}
	refuseUnknownFields(schema)
	text, err := json.Marshal(schema)
	must(t, err)

	dir := t.TempDir()
	write(t, filepath.Join(dir, "Chart.yaml"), "{apiVersion: v2, name: objects, version: 1.0.0}")
	write(t, filepath.Join(dir, "values.schema.json"), string(text))
	write(t, filepath.Join(dir, "values.yaml"), toYAML(t, values))
	_, err = helm(t, "template", dir)
	return err
}

func toLine(t *testing.T, value any) string {
	t.Helper()
	return strings.TrimSpace(toYAML(t, value))
}

func operatorSchema(t *testing.T, kind string) tree {
	t.Helper()
	var crd struct {
		Spec struct {
			Versions []struct{ Schema map[string]tree }
		}
	}
	must(t, yaml.Unmarshal(readSchema(t, "monitoring.coreos.com_"+strings.ToLower(kind)+"s.yaml"), &crd))
	return crd.Spec.Versions[0].Schema["openAPIV3Schema"]
}

// refuseUnknownFields makes a schema as strict as kubectl is.
func refuseUnknownFields(schema tree) {
	if schema["properties"] != nil {
		schema["additionalProperties"] = false
	}
	if items, ok := schema["items"].(tree); ok {
		refuseUnknownFields(items)
	}
	for _, key := range []string{"properties", "definitions"} {
		children, _ := schema[key].(tree)
		for _, child := range children {
			refuseUnknownFields(child.(tree))
		}
	}
}

func TestTheSchemasCatchMistakes(t *testing.T) {
	t.Parallel()
	mistakes := strings.NewReplacer("readinessProbe:", "readyProbe:", "jobLabel:", "jobName:", "containerPort: 9797", "containerPort: web")
	err := validate(t, release(mistakes.Replace(string(render(t)))))
	for _, want := range []string{"readyProbe", "jobName", "containerPort"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want a complaint about %s, got %v", want, err)
		}
	}
}
