package record

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// Started is the state of an effect that may or may not have happened. The
// others are event.Completed and api.Absent.
const Started = "started"

// Effect is what is known of a "once" step's effect on the outside world.
type Effect struct {
	Time event.Time `json:"time"`
	Step string     `json:"step"` // the run-time id
	// Items is a digest of the forEach items around the step, which tell it
	// from another that gets the same id from a different list.
	Items string `json:"items,omitempty"`
	State string `json:"state"`
	// Before and After are snapshots of the workspace around the command, and Run is the
	// last run whose workspace had what it wrote. After is empty while that is not known.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	Run    string `json:"run,omitempty"`
	// Branch names the folder of the branch that the command ran in, if any.
	Branch string `json:"branch,omitempty"`
}

type effects struct {
	log    lineLog
	newest map[string]Effect
}

// key leaves out the items' places in their lists, which may change between runs.
func (e Effect) key() string {
	if e.Items != "" {
		return e.Items
	}
	return "step " + e.Step
}

func (x *effects) open(path string, write bool) error {
	x.newest = map[string]Effect{}
	return x.log.open(path, write, eachJSON(x.add))
}

func (x *effects) add(e Effect) { x.newest[e.key()] = e }

// AddEffect records the state of an effect, durably.
func (r *Record) AddEffect(e Effect) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	e.Time = event.Now()
	if err := appendJSON(&r.effects.log, e, true); err != nil {
		return fmt.Errorf("record the effect of %s: %w", e.Step, err)
	}
	r.effects.add(e)
	return nil
}

// EffectState returns the state of an effect, which is absent until it is started.
func (r *Record) EffectState(e Effect) string { return r.KnownEffect(e).State }

// KnownEffect returns all that is recorded of an effect.
func (r *Record) KnownEffect(e Effect) Effect {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known, ok := r.effects.newest[e.key()]; ok {
		return known
	}
	if r.whole != nil {
		return r.whole.KnownEffect(e)
	}
	e.State = api.Absent
	return e
}

// Effects lists the newest state of each effect, oldest first.
func (r *Record) Effects() []Effect {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.effects.newest), func(a, b Effect) int { return a.Time.Compare(b.Time.Time) })
}
