package workflows

import (
	"fmt"
	"testing"
	"time"

	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

func TestBackoff(t *testing.T) {
	config := policy.RetryConfig{DelayMs: 20_000, MaxDelayMs: 120_000}
	for _, c := range []struct {
		retries     int
		hint        *int64
		least, most time.Duration
	}{
		{0, nil, 20 * time.Second, 22 * time.Second},
		{1, nil, 40 * time.Second, 44 * time.Second},
		{2, nil, 80 * time.Second, 88 * time.Second},
		{3, nil, 120 * time.Second, 120 * time.Second},
		{2, new(int64(0)), 0, 0},
		{2, new(int64(5000)), 5 * time.Second, 5500 * time.Millisecond},
		{0, new(int64(1 << 62)), 120 * time.Second, 120 * time.Second},
	} {
		waits := map[time.Duration]bool{}
		for seed := range 200 {
			wait := backoff(config, c.retries, &event.Failure{RetryAfterMs: c.hint}, fmt.Sprint(seed))
			if waits[wait] = true; wait < c.least || wait > c.most {
				t.Errorf("%+v waits %s", c, wait)
			}
		}
		if varies := len(waits) > 1; varies != (c.least != c.most) {
			t.Errorf("%+v has %d different waits", c, len(waits))
		}
	}
}

func TestOnlyDeathsWithoutProgressCount(t *testing.T) {
	var count crashCount
	for i, c := range []struct {
		pulse protocol.Heartbeat
		want  int
	}{
		{protocol.Heartbeat{Worker: "1", Calls: 3}, 1},
		{protocol.Heartbeat{Worker: "1", Calls: 3}, 1}, // an outage
		{protocol.Heartbeat{Worker: "2", Calls: 3, Orderly: true}, 1},
		{protocol.Heartbeat{Worker: "3", Calls: 3}, 2},
		{protocol.Heartbeat{}, 3}, // dead before its first heartbeat
		{protocol.Heartbeat{Worker: "5", Calls: 3}, 4},
		{protocol.Heartbeat{Worker: "6", Calls: 4}, 1},
	} {
		if got := count.add(c.pulse); got != c.want {
			t.Errorf("after pulse %d the count is %d, want %d", i, got, c.want)
		}
	}
}
