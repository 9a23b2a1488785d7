package socket

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hankloom/hankloom/internal/plan/event"
)

// Modes of a handshake.
const (
	readOnly     = "readonly"
	readAndWrite = "readandwrite"
)

// request is any frame from a client. A handshake has no id.
type request struct {
	ID   *string         `json:"id,omitempty"`
	Type string          `json:"type"`
	Data json.RawMessage `json:"data"`
}

type handshake struct {
	Mode               string `json:"mode"`
	SendPreviousEvents bool   `json:"sendPreviousEvents"`
	// AfterSeq has the events start after that one, instead of now.
	AfterSeq *int64 `json:"afterSeq"`
	// Acknowledge has every command answered by its id.
	Acknowledge bool `json:"acknowledge"`
}

type response struct {
	Type string  `json:"type"`
	Data welcome `json:"data"`
}

type welcome struct {
	ClientID     string        `json:"clientId"`
	Mode         string        `json:"mode"`
	EventHistory []event.Event `json:"eventHistory"`
	TotalEvents  int           `json:"totalEvents"`
}

// arguments are those of all commands.
type arguments struct {
	CodonID         string `json:"codonId"`
	SkipPreCommands bool   `json:"skipPreCommands"`
	Reason          string `json:"reason"`
	CheckpointSha   string `json:"checkpointSha"`
	CheckpointType  string `json:"checkpointType"`
	AutoRestart     bool   `json:"autoRestart"`
	RunID           string `json:"runId"`
}

// envelope is an event that is in no journal, and so has no seq.
type envelope struct {
	ID        string     `json:"id"`
	Timestamp event.Time `json:"timestamp"`
	Type      string     `json:"type"`
	Data      event.Data `json:"data"`
}

func envelop(data event.Data) envelope {
	return envelope{ID: newID(), Timestamp: event.Now(), Type: data.EventType(), Data: data}
}

func newID() string {
	return fmt.Sprintf("%d-%s", event.Now().UnixMilli(), strings.ToLower(rand.Text()[:9]))
}

// decode takes absent data for empty, and words an error without Go's names.
func decode[T any](data []byte, to *T) error {
	if data == nil {
		return nil
	}
	err := json.Unmarshal(data, to)
	if err == nil {
		return nil
	}
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return fmt.Errorf("this is not JSON: %w", err)
	}
	if wrong.Field == "" {
		return fmt.Errorf("expected a JSON object, but got a JSON %s", wrong.Value)
	}
	return fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
}
