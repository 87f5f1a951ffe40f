package slackclicks

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const maxRequestAge = 5 * time.Minute

// ServeHTTP takes a signed request from Slack. It answers before the click is applied.
func (r *Receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	refuse := func(status int, cause string) {
		r.count(refused)
		http.Error(w, cause, status)
	}
	sent := req.Header.Get("X-Slack-Request-Timestamp")
	if seconds, err := strconv.ParseInt(sent, 10, 64); err != nil || time.Since(time.Unix(seconds, 0)).Abs() > maxRequestAge {
		refuse(http.StatusForbidden, "X-Slack-Request-Timestamp is not within 5 minutes of alertgate's clock")
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxPayloadBytes))
	if err != nil {
		refuse(http.StatusRequestEntityTooLarge, "the body is cut short, or longer than 512 KiB")
		return
	}
	proven := r.signers(req.Header.Get("X-Slack-Signature"), sent, body)
	if len(proven) == 0 {
		refuse(http.StatusForbidden, "X-Slack-Signature matches no destination's signing_secret")
		return
	}
	form, _ := url.ParseQuery(string(body)) // a payload that is missing is refused below
	if err := r.take([]byte(form.Get("payload")), proven); errors.Is(err, errBusy) {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

// signers returns the destinations whose signing secret gives this signature.
func (r *Receiver) signers(signature, sent string, body []byte) (proven []source) {
	matches := map[string]bool{} // many destinations may share a secret
	for _, s := range *r.plan.Load() {
		if !s.SigningSecret.IsSet() {
			continue
		}
		secret, err := s.SigningSecret.Read()
		if err != nil {
			r.opts.Logger.Error("A signing secret cannot be read, and admits no click", "destination", s.destination.Name, "err", err)
			continue
		}
		if _, tried := matches[secret]; !tried {
			mac := hmac.New(sha256.New, []byte(secret))
			mac.Write([]byte("v0:" + sent + ":"))
			mac.Write(body)
			matches[secret] = hmac.Equal([]byte(signature), []byte("v0="+hex.EncodeToString(mac.Sum(nil))))
		}
		if matches[secret] {
			proven = append(proven, s)
		}
	}
	return proven
}
