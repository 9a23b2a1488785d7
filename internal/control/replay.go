package control

import (
	"context"
	"errors"
)

// PrepareReplay turns a request into one that replays the execution in dir.
func (c *Control) PrepareReplay(_ context.Context, _ string, req Request) (Request, func() error, error) {
	return req, nil, errors.New("this version of Hankloom cannot do --replay; run without it")
}
