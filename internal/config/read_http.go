package config

import (
	"reflect"
	"strings"

	commoncfg "github.com/prometheus/common/config"
	"go.yaml.in/yaml/v3"
)

func readHTTPConfig(v value) commoncfg.HTTPClientConfig {
	cfg := commoncfg.DefaultHTTPClientConfig
	if v.cleanly(func() { v.decode(reflect.ValueOf(&cfg).Elem()) }) {
		cfg.SetDirectory(v.source.dir)
		warnOfUnusableTLS(v, &cfg.TLSConfig)
	}
	return cfg
}

func readTLSConfig(v value) *commoncfg.TLSConfig {
	if !v.present() {
		return nil
	}
	var cfg commoncfg.TLSConfig
	if v.cleanly(func() { v.decode(reflect.ValueOf(&cfg).Elem()) }) {
		cfg.SetDirectory(v.source.dir)
		warnOfUnusableTLS(v, &cfg)
	}
	return &cfg
}

func warnOfUnusableTLS(at value, cfg *commoncfg.TLSConfig) {
	if _, err := commoncfg.NewTLSConfig(cfg); err != nil {
		at.warnf("%v; mend this where alertgate runs", err)
	}
}

// decode fills one of prometheus/common's config types by its yaml tags. Their
// own unmarshallers will not do: from a node they accept unknown keys, and
// their errors quote passwords.
func (v value) decode(target reflect.Value) {
	switch kind := target.Kind(); {
	case !v.present():
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		v.decode(target.Elem())
	case kind == reflect.Struct && target.Type() != reflect.TypeFor[commoncfg.URL]():
		v.decodeStruct(target)
	case kind == reflect.Bool:
		target.SetBool(v.boolean())
	case kind == reflect.String:
		target.SetString(v.text(""))
	case target.Type() == reflect.TypeFor[commoncfg.TLSVersion]():
		target.SetUint(uint64(commoncfg.TLSVersions[choice(v, "", "TLS10", "TLS11", "TLS12", "TLS13")]))
	case kind == reflect.Slice && v.is(yaml.ScalarNode):
		target.Set(reflect.MakeSlice(target.Type(), 1, 1))
		v.decode(target.Index(0))
	case v.node.Decode(target.Addr().Interface()) != nil:
		v.errorf("is not valid here; see http_config in Prometheus's configuration reference")
	}
}

func (v value) decodeStruct(target reflect.Value) {
	clean := v.cleanly(func() {
		b := v.block()
		b.decodeFields(target)
		b.refuseUnknown()
	})
	if validator, ok := target.Addr().Interface().(interface{ Validate() error }); ok && clean {
		if err := validator.Validate(); err != nil {
			v.errorf("%v", err)
		}
	}
}

func (b *block) decodeFields(target reflect.Value) {
	for field, fieldValue := range target.Fields() {
		key, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case option == "inline" && field.Type.Kind() == reflect.Map:
			fieldValue.Set(reflect.MakeMap(field.Type))
			for _, name := range b.keys {
				element := reflect.New(field.Type.Elem()).Elem()
				b.get(name).decode(element)
				fieldValue.SetMapIndex(reflect.ValueOf(name), element)
			}
		case option == "inline":
			b.decodeFields(fieldValue)
		case key == "" || key == "-":
		case strings.HasSuffix(key, "_ref"): // These need a secret manager, and there is none.
		default:
			b.get(key).decode(fieldValue)
		}
	}
}
