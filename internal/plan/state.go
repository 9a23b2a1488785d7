package plan

// Stage is how far the codon at a cursor has come.
type Stage string

// A codon's stages, in order.
const (
	Ready      Stage = "ready"       // its rig is next
	Rigged     Stage = "rigged"      // its agent is next
	GateOwed   Stage = "gate-owed"   // it is sealed, and a gate is next
	ExportOwed Stage = "export-owed" // the gate has passed
	Done       Stage = "done"
)

// State is all that a run needs to go on with no history. Its size is fixed.
// Every checkpoint carries one.
type State struct {
	// At is empty before the first codon, with the stage Done.
	At    Cursor `json:"at,omitempty"`
	Stage Stage  `json:"stage"`
	Files Point  `json:"files,omitzero"`
	// Group is the group of outputs that is owed, among those that Outputs is the digest of.
	Group   int    `json:"group,omitempty"`
	Outputs string `json:"outputs,omitempty"`
	// Rig and BeforeRig let a resumed run redo a rig that has been edited.
	Rig       string `json:"rig,omitempty"`
	BeforeRig Point  `json:"beforeRig,omitzero"`
	// OverBudget is set when a budget stopped this codon, which ends its loop.
	OverBudget bool `json:"overBudget,omitempty"`
	// Starved counts the codons so far that never started for lack of budget.
	Starved int `json:"starved,omitempty"`
}

// Point names the files at one moment.
type Point struct {
	Snapshot string `json:"snapshot,omitempty"`
	// Checkpoint is the newest checkpoint at that moment, the parent of the next.
	Checkpoint string `json:"checkpoint,omitempty"`
}

// Owing returns the state in which the codon owes its outputs from the given
// group on, or is done if it has no more.
func (s State) Owing(codon *Step, group int) State {
	s.Group, s.Outputs = group, codon.Outputs
	switch {
	case group >= len(codon.Gated):
		s.Stage, s.Group, s.Outputs = Done, 0, ""
	case codon.Gated[group]:
		s.Stage = GateOwed
	default:
		s.Stage = ExportOwed
	}
	return s
}

// Owes reports whether a gate or an export is next.
func (s State) Owes() bool { return s.Stage == GateOwed || s.Stage == ExportOwed }
