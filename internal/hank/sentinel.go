package hank

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/hank/model"
)

// SentinelEnvPrefix starts a variable that is for sentinels alone.
const SentinelEnvPrefix = "HANKWEAVE_SENTINEL_"

// Words of a sentinel's config.
const (
	AnyEvent        = "*"
	EventTrigger    = "event"
	SequenceTrigger = "sequence"

	Immediate  = "immediate"
	Debounce   = "debounce"
	Count      = "count"
	TimeWindow = "timeWindow"

	ObjectOutput = "object"
	ArrayOutput  = "array"
	EnumOutput   = "enum"

	TextFormat  = "text"
	JSONLFormat = "jsonl"
)

// Sentinel is an entry of a codon's sentinels: its config, with the defaults
// filled in and the entry's settings applied.
type Sentinel struct {
	ID          string     `json:"id"`
	Name        string     `json:"name"`
	Description string     `json:"description,omitempty"`
	Model       string     `json:"model"`
	Resolved    model.Spec `json:"resolved"`
	// Required fails the codon if the sentinel cannot load.
	Required bool `json:"required,omitempty"`
	// Source is the ref of the sentinel's file, and empty for an inline one.
	Source string `json:"source,omitempty"`

	Trigger   Trigger  `json:"trigger"`
	Execution Batching `json:"execution"`

	UserPromptFile   Refs   `json:"userPromptFile,omitempty"`
	UserPromptText   string `json:"userPromptText,omitempty"`
	SystemPromptFile Refs   `json:"systemPromptFile,omitempty"`
	SystemPromptText string `json:"systemPromptText,omitempty"`

	Conversational   *Conversational   `json:"conversational,omitempty"`
	LLMParams        LLMParams         `json:"llmParams"`
	ErrorHandling    ErrorHandling     `json:"errorHandling"`
	StructuredOutput *StructuredOutput `json:"structuredOutput,omitempty"`

	JoinString string         `json:"joinString,omitempty"`
	Output     SentinelOutput `json:"output"`
	Report     SentinelReport `json:"reportToWebsocket"`
}

// Trigger says which events a sentinel reacts to.
type Trigger struct {
	Type string `json:"type"`

	// Of an event trigger.
	On         []string    `json:"on,omitempty"`
	Conditions []Condition `json:"conditions,omitempty"`

	// Of a sequence.
	InterestFilter InterestFilter  `json:"interestFilter,omitzero"`
	Pattern        []SequenceStep  `json:"pattern,omitempty"`
	Options        SequenceOptions `json:"options"`
}

// InterestFilter lists the types of event that a sequence remembers.
type InterestFilter struct {
	On []string `json:"on"`
}

// SequenceStep is one event of a sequence.
type SequenceStep struct {
	Type       string      `json:"type"`
	Conditions []Condition `json:"conditions,omitempty"`
}

// SequenceOptions say how a sequence is matched.
type SequenceOptions struct {
	Consecutive bool `json:"consecutive"`
}

// Condition tests one field of an event's data.
type Condition struct {
	Path     string          `json:"path"`
	Operator string          `json:"operator"`
	Value    json.RawMessage `json:"value"`
}

// Batching says how matches are gathered into model calls.
type Batching struct {
	Strategy     string `json:"strategy"`
	Milliseconds int    `json:"milliseconds,omitempty"`
	Threshold    int    `json:"threshold,omitempty"`
}

// Conversational lets a sentinel's model see its earlier exchanges.
type Conversational struct {
	TrimmingStrategy Trimming `json:"trimmingStrategy"`
	ContinueOnError  bool     `json:"continueOnError,omitempty"`
}

// Trimming has exactly one of its limits set.
type Trimming struct {
	MaxTurns  int   `json:"maxTurns,omitempty"`
	MaxTokens int64 `json:"maxTokens,omitempty"`
}

// LLMParams are the parameters of a sentinel's calls.
type LLMParams struct {
	Temperature     float64 `json:"temperature"`
	MaxOutputTokens int64   `json:"maxOutputTokens"`
	MaxRetries      int     `json:"maxRetries"`
}

// ErrorHandling says when a sentinel gives up.
type ErrorHandling struct {
	MaxConsecutiveFailures int `json:"maxConsecutiveFailures"`
}

// StructuredOutput asks for data in place of text.
type StructuredOutput struct {
	Output string `json:"output"`
	// SchemaStr and the file hold Zod or JSON Schema.
	SchemaStr         string   `json:"schemaStr,omitempty"`
	SchemaFile        string   `json:"schemaFile,omitempty"`
	SchemaName        string   `json:"schemaName,omitempty"`
	SchemaDescription string   `json:"schemaDescription,omitempty"`
	EnumValues        []string `json:"enumValues,omitempty"`
}

// SentinelOutput says where answers go. See SentinelPath for the paths.
type SentinelOutput struct {
	Format        string `json:"format"`
	File          string `json:"file,omitempty"` // empty is a generated name
	LastValueFile string `json:"lastValueFile,omitempty"`
}

// SentinelReport says which of a sentinel's events reach the journal.
type SentinelReport struct {
	Outputs bool `json:"outputs"`
	Errors  bool `json:"errors"`
}

// SentinelPath cleans the path of an output file. One written with a slash
// starts in the workspace, and any other in the sentinel's own folder.
func SentinelPath(written string) (clean string, inWorkspace bool) {
	return path.Clean(strings.TrimLeft(written, "/")), strings.Contains(written, "/")
}

// sentinelFiles lists the refs that a bundle must hold for a codon's sentinels.
func (s *Step) sentinelFiles() []string {
	var refs []string
	for _, sentinel := range s.Sentinels {
		refs = slices.Concat(refs, sentinel.UserPromptFile, sentinel.SystemPromptFile)
		if out := sentinel.StructuredOutput; out != nil && out.SchemaFile != "" {
			refs = append(refs, out.SchemaFile)
		}
	}
	return refs
}
