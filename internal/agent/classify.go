package agent

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

const (
	maxMessage = 2048
	// maxEvidence bounds the work: an error's cause is at its start.
	maxEvidence = 64 << 10
)

// Evidence is what is known about an error from an agent or its provider.
type Evidence struct {
	Text   string
	Status int // HTTP; 0 when unknown
	Header http.Header
	Now    time.Time // zero is the current time
}

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(strings.Join(patterns, "|"))
}

// All patterns are matched against lower-case text.
var (
	exhaustionWords = anyOf(`prompt is too long`, `context_length_exceeded`, `maximum context length`,
		`(?s:exceeded the.*output token maximum)`, `^api error: terminated$`,
		`exceeds? (the |your )?(model's )?context (window|limit)`, `input is too long`,
		`input token count.*exceeds the maximum`, `context[ _](length|window)[ _]exceeded`, `maximum prompt length`,
		`exceeds the available context size`, `exceeded model token limit`, `reduce the length of the messages`,
		`prompt too long`, `request_too_large`)
	// OpenAI sends an empty account as a 429, and gateways wrap that as a rate limit.
	emptyAccountWords = anyOf(`insufficient_quota`, `credit balance is too low`)
	rateWords         = anyOf(`rate[ _-]?limit`, `too many (requests|tokens)`, `throttl`)
	shortWindowWords  = anyOf(`per[ _-]?(min|sec)`, `\b[rt]pm\b`)
	billingWords      = anyOf(`credit`, `billing`, `insufficient`, `quota`, `available balance`, `out of budget`,
		`usage[ _]?limit`, `hit your (\S+ )?limit`)
	bedrockWords = anyOf(`(accessdenied|unrecognizedclient|invalidsignature|expiredtoken|resourcenotfound)exception`,
		`not authorized to perform:? sts:assumerole`, `sso (session|token)`, `security token.*(invalid|expired)`,
		`signature.*(does not match|expired)`, `no (valid )?credential`,
		`(load|find|locate|resolve|retrieve|refresh) (\w+ )?credentials`,
		`on-demand throughput`, `model identifier is invalid`, `invalid model identifier`)
	timeoutWords = anyOf(`timeout`, `timed out`, `deadline exceeded`)
	refusalWords = anyOf(`authentication`, `unauthorized`, `forbidden`, `api[ -]key`, `oauth`,
		`invalid[ _]request`, `validationexception`, `validation error:`)
	networkWords = anyOf(`socket`, `network`, `econn(reset|refused|aborted)`, `epipe`, `etimedout`, `enotfound`, `eai_again`,
		`unable to connect`, `fetch failed`, `connection (reset|closed|error|refused)`, `(?s:stream.*terminated)`)
	// A number inside an address, a port, a path or an amount is not a status.
	statusInText = regexp.MustCompile(`(?:^|[\s("'=\[]|[a-z"]:)(40[013]|429)(?:$|[\s)"'\]}]|[.,:;](?:\D|$))`)
)

// Classify says what kind of failure an error is and when to try again.
func Classify(e Evidence) *event.Failure {
	text := strings.TrimSpace(e.Text)
	f := &event.Failure{Message: message(text, e.Status)}
	text = strings.ToLower(text[:min(len(text), maxEvidence)])
	if e.Now.IsZero() {
		e.Now = time.Now()
	}

	if e.Status != http.StatusTooManyRequests && exhaustionWords.MatchString(text) {
		f.Type = event.APIFailure
		f.ContextExceeded = true
		return f
	}
	v := judge(text, e.Status)
	f.Type = v.kind
	f.Retriable = v.retriable

	wait, stated := retryHint(text, e.Header, e.Now)
	if !stated && v.limit {
		wait, stated = resetHint(text, e.Header, e.Now)
	}
	if !stated {
		return f
	}
	if v.limit && wait > longWait {
		f.ResetAt = e.Now.Add(wait)
	} else if v.limit {
		// A quota that lifts within the minute is a rate limit, whatever it is called.
		f.Type = event.RateLimitFailure
		f.Retriable = true
	}
	if f.Retriable && wait <= maxRetryAfter {
		f.RetryAfterMs = new(wait.Milliseconds())
	}
	return f
}

// IsNetworkError reports whether text blames the network, which makes even a
// failure to start worth retrying.
func IsNetworkError(text string) bool { return networkWords.MatchString(strings.ToLower(text)) }

// IdleFailure is the failure of an agent that was silent for d.
func IdleFailure(d time.Duration) *event.Failure {
	return &event.Failure{Type: event.TimeoutFailure, Retriable: true, Message: fmt.Sprintf(
		"idle timeout: the agent was silent for %s; raise shimIdleTimeout if its model needs longer", d)}
}

type verdict struct {
	kind      string
	retriable bool
	limit     bool // a rate limit or quota, which may state when it lifts
}

var (
	limited   = verdict{kind: event.RateLimitFailure, retriable: true, limit: true}
	unpaid    = verdict{kind: event.APIFailure, limit: true}
	refused   = verdict{kind: event.APIFailure}
	timedOut  = verdict{kind: event.TimeoutFailure, retriable: true}
	transient = verdict{kind: event.APIFailure, retriable: true}
)

func judge(text string, status int) verdict {
	billing := billingWords.MatchString(text)
	switch {
	case status == http.StatusRequestTimeout:
		return timedOut
	case status >= 500 && timeoutWords.MatchString(text):
		return timedOut
	case emptyAccountWords.MatchString(text), status == http.StatusPaymentRequired:
		return unpaid
	case status == http.StatusUnauthorized:
		return refused
	case rateWords.MatchString(text), billing && shortWindowWords.MatchString(text):
		return limited
	case status >= 500, status == http.StatusConflict:
		return transient
	case billing:
		return unpaid
	case status == http.StatusTooManyRequests:
		return limited
	case status >= 400, bedrockWords.MatchString(text):
		return refused
	case timeoutWords.MatchString(text):
		return timedOut
	case refusalWords.MatchString(text):
		return refused
	}
	if m := statusInText.FindStringSubmatch(text); m != nil && status == 0 {
		status, _ = strconv.Atoi(m[1])
		return judge(text, status)
	}
	return transient
}

func message(text string, status int) string {
	if text == "" && status != 0 {
		return strings.TrimSpace(fmt.Sprintf("the provider answered HTTP %d %s", status, http.StatusText(status)))
	}
	if text == "" {
		return "the agent failed without saying why"
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= maxMessage {
		return text
	}
	const ellipsis = "…"
	head, _ := excerpt.Head(text, maxMessage-len(ellipsis))
	return head + ellipsis
}
