package protocol

// Signals that only Hankloom sends.
const (
	// Stepwise has the run pause after each step, until Autostart ends that.
	Stepwise  = "stepwise"
	Autostart = "autostart"
	// Amended has a workflow that waits load again, since no activity tells it of a new hank or of a Reset.
	Amended = "amended"
)
