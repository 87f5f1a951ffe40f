package config

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	commoncfg "github.com/prometheus/common/config"
)

// notAPath matches a URL, a Slack token or a routing key. Under a _file key, one
// would be repeated by every error about the missing file.
var notAPath = regexp.MustCompile(`://|^xox[a-z][-.]|^[[:alnum:]]{32}$`)

// secret reads key or its _file twin. check, if not nil, judges the value and
// must not repeat it. Trouble with a file is only a warning: the file may exist
// only where alertgate runs, and is read again at each use.
func (b *block) secret(key string, check func(string) error) Secret {
	inline, file := b.get(key), b.get(key+"_file")
	var secret Secret
	var complain func(string, ...any)
	switch {
	case inline.present() && file.present():
		file.errorf("%s is set too; keep one of the two", key)
		return NewSecret(inline.text(""))
	case inline.present():
		secret, complain = NewSecret(inline.name("")), inline.errorf
	case file.present() && notAPath.MatchString(file.node.Value):
		file.errorf("expected a path, but this looks like the secret itself; put it under %s", key)
		return NewSecret(file.node.Value)
	case file.present():
		secret, complain = NewSecretFile(commoncfg.JoinDir(b.source.dir, file.name(""))), file.warnf
	}
	if !secret.IsSet() {
		return secret
	}
	text, err := secret.Read()
	if err != nil {
		complain("%v; the file must hold the secret by the time it is used", err)
	} else if check != nil {
		if err := check(text); err != nil {
			complain("%v", err)
		}
	}
	return secret
}

func (b *block) requiredSecret(key string, check func(string) error) (secret Secret) {
	if b.cleanly(func() { secret = b.secret(key, check) }) && !secret.IsSet() {
		b.errorf("needs %s or %s_file; add one", key, key)
	}
	return secret
}

func (v value) httpURL(fallback string) string {
	text := strings.TrimSpace(v.text(fallback))
	if err := checkHTTPURL(text); err != nil {
		v.errorf("%v", err)
	}
	return text
}

func checkHTTPURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return errors.New("expected a URL such as https://host/path")
	}
	return nil
}
