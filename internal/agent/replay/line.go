package replay

import (
	"time"

	"github.com/hankloom/hankloom/internal/agent/content"
)

// synthetic is the model of a message that Claude Code made up, to report an error.
const synthetic = "<synthetic>"

// line is the fields that a replay uses from any line of a transcript.
type line struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	Timestamp string `json:"timestamp"`
	Message   struct {
		ID      string         `json:"id"`
		Model   string         `json:"model"`
		Content content.Blocks `json:"content"`
		Usage   *wireUsage     `json:"usage"`
	} `json:"message"`
	Compaction struct {
		Trigger string `json:"trigger"`
	} `json:"compact_metadata"`

	IsError bool      `json:"is_error"`
	Result  string    `json:"result"`
	Errors  []string  `json:"errors"`
	Status  int       `json:"api_error_status"`
	Usage   wireUsage `json:"usage"`
}

// time is zero for a line that has none.
func (l line) time() time.Time {
	t, _ := time.Parse(time.RFC3339Nano, l.Timestamp)
	return t
}

type wireUsage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
}
