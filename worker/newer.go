package worker

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/sys/version"
)

// forgetNewerAfter is how long nobody has asked before a refusal is dropped. A
// waiting execution asks every second, and its format never goes down.
const forgetNewerAfter = time.Hour

// newerWork remembers what this build is too old for. Place refuses it, so the
// workflow waits for a newer worker, instead of coming here over and over.
type newerWork struct {
	worker string

	mu    sync.Mutex
	byKey map[string]newerRefusal
}

type newerRefusal struct {
	reason    string
	lastAsked time.Time
}

func newNewerWork(worker string) *newerWork {
	return &newerWork{worker: worker, byKey: map[string]newerRefusal{}}
}

// note remembers a slot's key and returns the reason, if err says that its data is too new. If not, it returns "".
func (n *newerWork) note(key string, err error) string {
	reason := tooOld(n.worker, err)
	if reason == "" {
		return ""
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.byKey, func(_ string, r newerRefusal) bool { return time.Since(r.lastAsked) > forgetNewerAfter })
	n.byKey[key] = newerRefusal{reason: reason, lastAsked: time.Now()}
	return reason
}

// reason is empty for a key that is not known to be too new.
func (n *newerWork) reason(key string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	refusal, known := n.byKey[key]
	if !known {
		return ""
	}
	refusal.lastAsked = time.Now()
	n.byKey[key] = refusal
	return refusal.reason
}

// tooOld words a version.NewerError for whoever waits on the run. It returns "" for any other error.
func tooOld(worker string, err error) string {
	newer, ok := errors.AsType[*version.NewerError](err)
	if !ok {
		return ""
	}
	return fmt.Sprintf("the worker %s is too old: %v", worker, newer)
}

// readMeta is Dir.Meta, but keeps this worker's path out of a version.NewerError, which is shown on other machines.
func readMeta(dir execution.Dir) (execution.Meta, error) {
	meta, err := dir.Meta()
	if newer, ok := errors.AsType[*version.NewerError](err); ok {
		newer.What = "the execution"
	}
	return meta, err
}

// onlyNewer drops any error but a version.NewerError. Other faults are left to the work that meets them.
func onlyNewer(err error) error {
	if version.IsNewer(err) {
		return err
	}
	return nil
}
