package event

// Reasons of Idle.
const (
	AtStartup     = "startup"
	AfterCodon    = "codon-completed"
	AfterAll      = "all-codons-completed"
	AfterRollback = "rollback-completed"
)

// Idle says that nothing more happens until a client gives a command.
type Idle struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// OfOperation is the severity of a command that was refused.
const OfOperation = "operation"

// RollbackProgress counts the codons undone, and then the restore.
type RollbackProgress struct {
	CurrentStep int    `json:"currentStep"`
	TotalSteps  int    `json:"totalSteps"`
	Message     string `json:"message"`
}

// RollbackRestored names the checkpoint that the workspace is back at.
type RollbackRestored struct {
	CodonID        string `json:"codonId"`
	CodonName      string `json:"codonName"`
	Checkpoint     string `json:"checkpoint"`
	CheckpointType string `json:"checkpointType"`
	Message        string `json:"message"`
}

// CheckpointList answers a client's request, newest first.
type CheckpointList struct {
	RunID         string             `json:"runId"`
	CurrentBranch string             `json:"currentBranch"`
	Checkpoints   []ListedCheckpoint `json:"checkpoints"`
}

// ListedCheckpoint is one entry of a CheckpointList.
type ListedCheckpoint struct {
	CodonID        string `json:"codonId"`
	CodonName      string `json:"codonName"`
	CheckpointType string `json:"checkpointType"`
	SHA            string `json:"sha"`
	Status         string `json:"status"`
	Timestamp      Time   `json:"timestamp"`
}

// Ready follows a handshake. It and the types below are never journaled.
type Ready struct {
	ServerVersion   string `json:"serverVersion"`
	ExecutionPath   string `json:"executionPath"`
	AgentRootPath   string `json:"agentRootPath"`
	DataPath        string `json:"dataPath"`
	Port            int    `json:"port"`
	OutputDirectory string `json:"outputDirectory,omitempty"`
}

// Pong answers a ping. ClientID is the sender of one that was broadcast.
type Pong struct {
	Message   string `json:"message"`
	Timestamp Time   `json:"timestamp"`
	ClientID  string `json:"clientId,omitempty"`
}

// HistoryBatch is a part of the journal.
type HistoryBatch struct {
	Events  []Event `json:"events"`
	HasMore bool    `json:"hasMore"`
}

// Ack is what became of a command, for a client that has asked to be told.
type Ack struct {
	CommandID string `json:"commandId"`
	OK        bool   `json:"ok"`
	Error     string `json:"error,omitempty"`
}

func (Idle) EventType() string             { return "server.idle" }
func (RollbackProgress) EventType() string { return "rollback.progress" }
func (RollbackRestored) EventType() string { return "rollback.codonCheckpoint" }
func (CheckpointList) EventType() string   { return "checkpoint.list" }
func (Ready) EventType() string            { return "server.ready" }
func (Pong) EventType() string             { return "pong" }
func (HistoryBatch) EventType() string     { return "history.batch" }
func (Ack) EventType() string              { return "command.ack" }
