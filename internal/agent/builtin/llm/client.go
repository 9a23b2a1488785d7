package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"charm.land/fantasy"
	"golang.org/x/net/http/httpproxy"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/hank/model"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// An SDK that has no key looks for one in the process's environment and in
// credentials files. Each gets this one, and the tap puts in the real one.
const placeholderKey = "placeholder"

// wire is what differs between protocols.
type wire interface {
	provider(endpoint string, client *http.Client) (fantasy.Provider, error)
	// headers adds what the protocol needs. The key may be empty.
	headers(h http.Header, key string)
	// configure applies effort and caching to a call.
	configure(call *fantasy.Call)
	// watch reads one event of the response.
	watch(data []byte, f *facts)
}

// amender is a wire that sends something which fantasy cannot.
type amender interface {
	amend(body object, p Prompt) error
}

// Client is the Model of a real provider. It makes one call at a time.
type Client struct {
	spec  model.Spec
	model fantasy.LanguageModel
	tap   *tap

	// What the model has refused.
	noTemperature, noForcing bool
}

// Open prepares calls to the request's model. Its error is an *agent.Failure.
func Open(ctx context.Context, req agent.Request) (*Client, error) {
	spec := req.Model
	key := strings.TrimSpace(req.Env.Get(spec.KeyEnv))
	var w wire
	switch spec.Wire {
	case model.WireAnthropic:
		w = anthropicWire{spec}
	case model.WireOpenAI:
		w = responsesWire{spec, req.SessionID}
	case model.WireCompatible:
		w = chatWire{spec}
	case model.WireOpenRouter:
		w = openRouterWire{chatWire{spec}}
	case model.WireGoogle:
		w = googleWire{spec}
	case model.WireBedrock:
		bedrock := bedrockWire{anthropicWire: anthropicWire{spec}}
		if key == "" && !model.SkipsBedrockAuth(req.Env.Get) {
			var err error
			if bedrock.signer, err = newSigner(ctx, req.Env.Get); err != nil {
				return nil, err
			}
		}
		w = bedrock
	default:
		return nil, permanent("the built-in harness cannot call %s: it does not speak the %s protocol; choose a model of another provider", spec, spec.Wire)
	}
	if spec.KeyEnv != "" && key == "" && spec.Wire != model.WireBedrock {
		return nil, permanent("%s needs an API key: set %s in the worker's environment", spec, spec.KeyEnv)
	}
	endpoint := strings.TrimRight(spec.Endpoint(req.Env.Get), "/")
	u, err := url.Parse(endpoint)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, permanent("the base URL of %s must start with https:// or http:// and name a host", spec)
	}

	t := &tap{wire: w, protocol: spec.Wire, endpoint: u, key: key, transport: newTransport(req.Env)}
	provider, err := w.provider(endpoint, &http.Client{Transport: t})
	if err != nil {
		return nil, permanent("set up %s: %v", spec, err)
	}
	m, err := provider.LanguageModel(ctx, spec.ID)
	if err != nil {
		return nil, permanent("set up %s: %v", spec, err)
	}
	return &Client{spec: spec, model: m, tap: t}, nil
}

// Close drops the client's connections.
func (c *Client) Close() { c.tap.transport.CloseIdleConnections() }

func permanent(format string, args ...any) *event.Failure {
	return &event.Failure{Type: event.APIFailure, Message: fmt.Sprintf(format, args...)}
}

// newTransport takes its proxy from the agent's environment, not the process's.
func newTransport(env agent.Env) *http.Transport {
	get := func(name string) string { return cmp.Or(env.Get(name), env.Get(strings.ToLower(name))) }
	config := httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}
	proxy := config.ProxyFunc()
	return &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: 30 * time.Second,
		IdleConnTimeout:     90 * time.Second,
	}
}

// Complete implements Model.
func (c *Client) Complete(ctx context.Context, p Prompt, alive func()) (Reply, error) {
	if p.Answer != nil {
		if err := p.Answer.check(); err != nil {
			return Reply{}, err
		}
	}
	for {
		reply, err := c.try(ctx, p, alive)
		if !c.giveWay(p, err) {
			return reply, err
		}
	}
}

var forcingWords = regexp.MustCompile(`tool[_ ]choice|forced? tool`)

// giveWay drops a setting that the error blames. No list of the models that
// refuse one would stay true, and a refusal is free.
func (c *Client) giveWay(p Prompt, err error) bool {
	e, ok := errors.AsType[*Error](err)
	if !ok || !slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity}, e.Evidence.Status) {
		return false
	}
	switch text := strings.ToLower(e.Evidence.Text); {
	case p.Temperature != nil && !c.noTemperature && strings.Contains(text, "temperature"):
		c.noTemperature = true
	case p.Answer != nil && !c.noForcing && forcingWords.MatchString(text):
		c.noForcing = true
	default:
		return false
	}
	return true
}

func (c *Client) try(ctx context.Context, p Prompt, alive func()) (Reply, error) {
	// fantasy never closes a stream; ending its context does.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if c.noTemperature {
		p.Temperature = nil
	}
	p.Messages = portable(c.spec, p.Messages)
	call := newCall(c.spec, p)
	if p.Answer != nil {
		p.Answer.offer(&call, !c.noForcing)
	}
	c.tap.wire.configure(&call)
	f := &facts{encrypted: map[string]string{}}
	c.tap.prompt, c.tap.facts = p, f

	var blocks []Block
	stream, err := c.model.Stream(ctx, call)
	if err == nil {
		blocks, err = collect(stream, alive)
	}
	reply := Reply{Usage: f.usage, By: c.spec.String()}
	if reply.Stop, err = c.judge(f, err); err != nil {
		return reply, err
	}
	reply.Blocks = blocks
	f.restoreReasoning(reply)
	return reply, nil
}

// judge goes by the provider's own stop reason: fantasy calls any reply with a
// tool call complete, even one that was cut off.
func (c *Client) judge(f *facts, err error) (Stop, error) {
	reason := strings.ToLower(f.stop)
	switch reason {
	case "refusal", "content_filter", "safety", "blocklist", "prohibited_content", "spii", "recitation", "sensitive":
		return "", permanent("%s refused to go on (%s); reword the prompt or choose another model", c.spec, reason)
	case "model_context_window_exceeded":
		full := permanent("the conversation no longer fits the context window of %s; split the codon's work", c.spec)
		full.ContextExceeded = true
		return "", full
	}
	switch {
	case f.problem != "" || f.status != 0:
		return "", c.failed(f, f.problem)
	case err != nil:
		// The URL may hold a secret, and its numbers read like statuses.
		if urlErr, ok := errors.AsType[*url.Error](err); ok {
			err = urlErr.Err
		}
		if failure, ok := errors.AsType[*event.Failure](err); ok {
			return "", failure
		}
		return "", c.failed(f, "connection error: "+err.Error())
	}
	switch reason {
	case "end_turn", "stop_sequence", "tool_use", "stop", "tool_calls", "function_call", "eos", "eos_token", "completed":
		return Complete, nil
	case "max_tokens", "max_output_tokens", "length":
		return Truncated, nil
	case "":
		return "", c.failed(f, "connection closed before the reply was complete")
	default:
		return "", c.failed(f, "the model stopped early: "+reason)
	}
}

func (c *Client) failed(f *facts, text string) *Error {
	// Providers quote a key that they reject. A short one is a local server's dummy.
	if key := c.tap.key; len(key) >= 8 {
		text = strings.ReplaceAll(text, key, "[key]")
	}
	return &Error{agent.Evidence{Text: text, Status: f.status, Header: f.header, Now: time.Now()}}
}

var silentThinkers = regexp.MustCompile(`(^|[/.])(o\d|gpt-([5-9]|oss)|codex|gemini|grok|claude-[a-z]+-[5-9])`)

// ThinksSilently reports whether a model may reason for minutes and send nothing.
func ThinksSilently(spec model.Spec) bool {
	if spec.Effort != "" {
		return spec.Effort != effortNone
	}
	return silentThinkers.MatchString(strings.ToLower(spec.ID))
}
