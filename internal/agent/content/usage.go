package content

import (
	"cmp"

	"github.com/hankloom/hankloom/internal/hank/model/usage"
)

// Usage is usage.Tokens as Anthropic spells it, and converts to and from that.
type Usage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
}

// Over updates earlier counts, of which a later event may repeat only some.
func (u Usage) Over(old usage.Tokens) usage.Tokens {
	return usage.Tokens{
		Input:      cmp.Or(u.Input, old.Input),
		Output:     cmp.Or(u.Output, old.Output),
		CacheWrite: cmp.Or(u.CacheWrite, old.CacheWrite),
		CacheRead:  cmp.Or(u.CacheRead, old.CacheRead),
	}
}

// Excess is how far each count of a is above that of b, or else zero.
func Excess(a, b usage.Tokens) usage.Tokens {
	return usage.Tokens{
		Input:      max(a.Input-b.Input, 0),
		Output:     max(a.Output-b.Output, 0),
		CacheWrite: max(a.CacheWrite-b.CacheWrite, 0),
		CacheRead:  max(a.CacheRead-b.CacheRead, 0),
	}
}
