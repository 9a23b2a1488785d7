package api

// Answer settles what a step is waiting for.
type Answer struct {
	// ID is the step's run-time id, such as sign-off#2.
	ID string `json:"id"`
	// Verb is taken from the name of the signal or update, so a sender leaves it empty.
	Verb string `json:"verb,omitempty"`
	Note string `json:"note,omitempty"`
	// Force has Release take a repair that the step's rules would refuse.
	Force bool `json:"force,omitempty"`
	// Outcome is Completed or Absent, for Resolve.
	Outcome string `json:"outcome,omitempty"`
}

// Receipt is the result of an update whose Answer counts.
type Receipt struct {
	// Repeated is set when the question had this very answer already.
	Repeated bool `json:"repeated,omitempty"`
}

// Absent is the Outcome of an effect that did not happen.
const Absent = "absent"
