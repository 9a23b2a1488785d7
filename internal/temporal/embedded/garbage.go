package embedded

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// garbageRoom is how much garbage may gather between collections, or half the
// live heap if that is more. Go's own rule, as much again as is live, would
// double all that a long run remembers.
const garbageRoom = 32 << 20

// paceCollector holds for the rest of the process, unless the user has set GOGC.
var paceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") != "" {
		return
	}
	go func() {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for ; ; time.Sleep(5 * time.Second) {
			metrics.Read(live)
			// The heap is still small at the start, and about to grow.
			debug.SetGCPercent(int(min(max(100*garbageRoom/max(live[0].Value.Uint64(), 1), 50), 150)))
		}
	}()
})
