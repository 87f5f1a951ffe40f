package strictyaml

import (
	"errors"
	"net/url"
	"reflect"
	"strings"

	commoncfg "github.com/prometheus/common/config"
	"go.yaml.in/yaml/v3"
)

// HTTPConfig reads Prometheus's http_config.
func (v Value) HTTPConfig() commoncfg.HTTPClientConfig {
	cfg := commoncfg.DefaultHTTPClientConfig
	if v.Cleanly(func() { v.decode(reflect.ValueOf(&cfg).Elem()) }) {
		cfg.SetDirectory(v.file.Dir)
		warnOfUnusableTLS(v, &cfg.TLSConfig)
	}
	return cfg
}

// TLSConfig reads Prometheus's tls_config, and is nil if there is none.
func (v Value) TLSConfig() *commoncfg.TLSConfig {
	if !v.Present() {
		return nil
	}
	var cfg commoncfg.TLSConfig
	if v.Cleanly(func() { v.decode(reflect.ValueOf(&cfg).Elem()) }) {
		cfg.SetDirectory(v.file.Dir)
		warnOfUnusableTLS(v, &cfg)
	}
	return &cfg
}

func warnOfUnusableTLS(at Value, cfg *commoncfg.TLSConfig) {
	if _, err := commoncfg.NewTLSConfig(cfg); err != nil {
		at.Warnf("%v; mend this where alertgate runs", err)
	}
}

// decode fills one of prometheus/common's config types by its yaml tags. Their
// own unmarshallers will not do: from a node they accept unknown keys, and
// their errors quote passwords.
func (v Value) decode(target reflect.Value) {
	switch kind := target.Kind(); {
	case !v.Present():
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		v.decode(target.Elem())
	case kind == reflect.Struct && target.Type() != reflect.TypeFor[commoncfg.URL]():
		v.decodeStruct(target)
	case kind == reflect.Bool:
		target.SetBool(v.Boolean())
	case kind == reflect.String:
		target.SetString(v.Text(""))
	case target.Type() == reflect.TypeFor[commoncfg.TLSVersion]():
		target.SetUint(uint64(commoncfg.TLSVersions[Choice(v, "", "TLS10", "TLS11", "TLS12", "TLS13")]))
	case kind == reflect.Slice && v.Is(yaml.ScalarNode):
		target.Set(reflect.MakeSlice(target.Type(), 1, 1))
		v.decode(target.Index(0))
	case v.Node.Decode(target.Addr().Interface()) != nil:
		v.Errorf("is not valid here; see http_config in Prometheus's configuration reference")
	}
}

func (v Value) decodeStruct(target reflect.Value) {
	clean := v.Cleanly(func() {
		b := v.Block()
		b.decodeFields(target)
		b.RefuseUnknown()
	})
	if validator, ok := target.Addr().Interface().(interface{ Validate() error }); ok && clean {
		if err := validator.Validate(); err != nil {
			v.Errorf("%v", err)
		}
	}
}

func (b *Block) decodeFields(target reflect.Value) {
	for field, fieldValue := range target.Fields() {
		key, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case option == "inline" && field.Type.Kind() == reflect.Map:
			fieldValue.Set(reflect.MakeMap(field.Type))
			for _, name := range b.Keys {
				element := reflect.New(field.Type.Elem()).Elem()
				b.Get(name).decode(element)
				fieldValue.SetMapIndex(reflect.ValueOf(name), element)
			}
		case option == "inline":
			b.decodeFields(fieldValue)
		case key == "" || key == "-":
		case strings.HasSuffix(key, "_ref"): // These need a secret manager, and there is none.
		default:
			b.Get(key).decode(fieldValue)
		}
	}
}

// HTTPURL reads an absolute http or https URL.
func (v Value) HTTPURL(fallback string) string {
	text := strings.TrimSpace(v.Text(fallback))
	if err := CheckHTTPURL(text); err != nil {
		v.Errorf("%v", err)
	}
	return text
}

// CheckHTTPURL refuses all but an absolute http or https URL, without repeating it.
func CheckHTTPURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return errors.New("expected a URL such as https://host/path")
	}
	return nil
}
