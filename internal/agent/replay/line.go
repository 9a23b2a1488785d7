package replay

import (
	"time"

	"github.com/hankloom/hankloom/internal/agent/content"
)

// line is the fields that a replay uses from any line of a transcript.
type line struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	Timestamp string `json:"timestamp"`
	Message   struct {
		ID      string         `json:"id"`
		Model   string         `json:"model"`
		Content content.Blocks `json:"content"`
		Usage   *content.Usage `json:"usage"`
	} `json:"message"`
	Compaction struct {
		Trigger string `json:"trigger"`
	} `json:"compact_metadata"`

	IsError bool          `json:"is_error"`
	Result  string        `json:"result"`
	Errors  []string      `json:"errors"`
	Status  int           `json:"api_error_status"`
	Usage   content.Usage `json:"usage"`
}

// time is zero for a line that has none.
func (l line) time() time.Time {
	t, _ := time.Parse(time.RFC3339Nano, l.Timestamp)
	return t
}
