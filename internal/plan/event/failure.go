package event

import "time"

// Types of Failure, as events spell them.
const (
	TimeoutFailure      = "timeout"
	RateLimitFailure    = "rate-limit"
	APIFailure          = "api-error"
	UnknownFailure      = "unknown"
	SentinelLoadFailure = "sentinel-load-failure"
)

// Failure is a classified failure of an attempt.
type Failure struct {
	Type      string `json:"type"`
	Retriable bool   `json:"retriable"`
	Message   string `json:"message"`
	// RetryAfterMs is the provider's hint for the next retry; nil when it gave none.
	RetryAfterMs *int64 `json:"retryAfterMs,omitempty"`
	// ResetAt is when a quota or rate limit lifts, if the provider said so.
	ResetAt time.Time `json:"resetAt,omitzero"`
	// ContextExceeded is set when the conversation no longer fits the model.
	ContextExceeded bool     `json:"contextExceeded,omitempty"`
	SentinelRefs    []string `json:"sentinelRefs,omitempty"`
}

func (f *Failure) Error() string { return f.Message }
