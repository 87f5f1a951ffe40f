package config

import (
	"os"
	"path/filepath"
	"strings"

	commoncfg "github.com/prometheus/common/config"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/message"
)

// globSigns keeps a directory's name from being read as a pattern.
var globSigns = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// readLibrary reads the template files that the globs match, and also returns their bytes.
func readLibrary(globs strictyaml.Value, dir string) (library *message.Library, contents []byte) {
	library = new(message.Library)
	for _, item := range globs.Items() {
		glob := item.Name("")
		paths, err := filepath.Glob(commoncfg.JoinDir(globSigns.Replace(dir), glob))
		if err != nil {
			item.Errorf("%v; expected a pattern such as templates/*.tmpl", err)
		} else if len(paths) == 0 && glob != "" {
			item.Warnf("matches no file; a relative path starts at this file's directory")
		}
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				continue // such as the ..data of a mounted ConfigMap
			}
			data, err := strictyaml.ReadFile(path)
			if err == nil {
				err = library.AddFile(filepath.Base(path), strings.TrimPrefix(string(data), "\ufeff"))
			}
			if err != nil {
				item.Errorf("%v; correct the template file, or leave it out", err)
			}
			contents = append(contents, data...)
		}
	}
	return library, contents
}

func readTemplate(library *message.Library, markup *message.Markup, name string, v strictyaml.Value) string {
	source := v.Text("")
	if warning, err := library.Check(markup, name, source); err != nil {
		v.Errorf("%v; correct the template, or remove it to get the default", err)
	} else if warning != "" {
		v.Warnf("%s", warning)
	}
	return source
}

func readLinks(library *message.Library, list strictyaml.Value) []message.LinkTemplate {
	var links []message.LinkTemplate
	for _, item := range list.Items() {
		b := item.Block()
		text, url := b.Get("text"), b.Get("url")
		if !text.Present() || !url.Present() {
			item.Errorf("needs both text and url; add them")
		}
		link := message.LinkTemplate{
			Text: readTemplate(library, message.PlainText, "links.text", text),
			URL:  readTemplate(library, message.PlainText, "links.url", url),
		}
		if fixed := strings.TrimSpace(link.URL); fixed != "" && !strings.Contains(fixed, "{{") {
			if err := strictyaml.CheckHTTPURL(fixed); err != nil {
				url.Warnf("is never shown; %v", err)
			}
		}
		b.RefuseUnknown()
		links = append(links, link)
	}
	return links
}

// readValues reads the templates that the provider has of its own, if any.
func readValues(library *message.Library, provider destination.Provider) map[string]string {
	templated, ok := provider.(destination.Templated)
	if !ok || len(templated.Templates()) == 0 {
		return nil
	}
	values := map[string]string{}
	for _, t := range templated.Templates() {
		values[t.Name] = readTemplate(library, message.PlainText, t.Name, t.At)
	}
	return values
}
