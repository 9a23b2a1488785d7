// Package regex matches JavaScript regular expressions within a time limit.
package regex

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const (
	timeLimit = time.Second
	// An expression that keeps running out of time would hold up every event.
	maxOverruns = 3
)

// ErrTooSlow is a match that was given up.
var ErrTooSlow = errors.New("the regular expression takes more than 1 s; avoid nested repeats such as (a+)+")

// Regexp is safe for concurrent use.
type Regexp struct {
	re       *regexp2.Regexp
	overruns atomic.Int32
}

// Compile parses an expression with no flags.
func Compile(expr string) (*Regexp, error) {
	re, err := regexp2.Compile(expr, regexp2.ECMAScript)
	if err != nil {
		return nil, err
	}
	re.MatchTimeout = timeLimit
	return &Regexp{re: re}, nil
}

// Match reports whether the expression is found anywhere in s.
func (r *Regexp) Match(s string) (bool, error) {
	if r.overruns.Load() >= maxOverruns {
		return false, ErrTooSlow
	}
	found, err := r.re.MatchString(s)
	if err != nil {
		r.overruns.Add(1)
		return false, ErrTooSlow
	}
	return found, nil
}

// MatchString is Match for callers to whom a slow match is no match.
func (r *Regexp) MatchString(s string) bool {
	found, _ := r.Match(s)
	return found
}

func (r *Regexp) String() string { return r.re.String() }
