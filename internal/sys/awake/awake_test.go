package awake

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAStopwatchLeavesOutASuspension(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := Start()
		time.Sleep(10 * time.Second)
		synctest.Wait() // a look is due at this very moment
		require.Equal(t, 10*time.Second, s.Elapsed())

		s.mu.Lock()
		s.looked = s.looked.Add(-time.Hour) // as after an hour in which nothing ran
		s.mu.Unlock()
		time.Sleep(5 * time.Second)
		s.Stop()
		time.Sleep(time.Minute)
		require.Equal(t, 15*time.Second-step, s.Elapsed())
	})
}

func TestATimerLeavesOutASuspension(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		timer := NewTimer(10 * time.Second)
		timer.mu.Lock()
		timer.looked = timer.looked.Add(-time.Hour)
		timer.mu.Unlock()
		<-timer.C
		require.Equal(t, 10*time.Second+step, time.Since(began))
	})
}

func TestResetAndStopForgetTheEarlierTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timer := NewTimer(time.Second)
		time.Sleep(2 * time.Second)
		began := time.Now()
		timer.Reset(time.Minute)
		<-timer.C
		require.Equal(t, time.Minute, time.Since(began))

		timer.Reset(time.Second)
		timer.Stop()
		time.Sleep(time.Minute)
		require.Empty(t, timer.C)
	})
}

func TestAContextEndsWithItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		late := errors.New("late")
		ctx, cancel := WithTimeout(t.Context(), 1100*time.Millisecond, late)
		defer cancel()
		<-ctx.Done()
		require.Equal(t, late, context.Cause(ctx))
		require.Equal(t, 1100*time.Millisecond, time.Since(began))
	})
}
