package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/hankloom/hankloom/internal/hank/model"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// Permanent returns a failure that another try would meet again.
func Permanent(format string, args ...any) *event.Failure {
	return &event.Failure{Type: event.APIFailure, Message: fmt.Sprintf(format, args...)}
}

// ParseEndpoint checks the base URL of a model's provider. Its error is Permanent.
func ParseEndpoint(spec model.Spec, endpoint string) (*url.URL, error) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, Permanent("the base URL of %s must start with https:// or http:// and name a host", spec)
	}
	return u, nil
}

// NewTransport returns one for calls to a provider. Its proxy is that of env, not of this process.
func NewTransport(env Env) *http.Transport {
	config := httpproxy.Config{
		HTTPProxy:  env.ProxySetting("HTTP_PROXY"),
		HTTPSProxy: env.ProxySetting("HTTPS_PROXY"),
		NoProxy:    env.ProxySetting("NO_PROXY"),
	}
	proxy := config.ProxyFunc()
	return &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: 30 * time.Second,
		IdleConnTimeout:     90 * time.Second,
	}
}

// ProxySetting is Get for a variable that may also be spelled in lower case.
func (e Env) ProxySetting(name string) string {
	return cmp.Or(e.Get(name), e.Get(strings.ToLower(name)))
}
