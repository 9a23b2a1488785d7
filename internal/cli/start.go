package cli

import (
	"context"
	"errors"

	"github.com/hankloom/hankloom/internal/control"
)

func (a *app) initProject(string) error {
	return errors.New("this version of Hankloom cannot do --init; run without it")
}

// replay runs a request on the transcripts of another execution, in a folder that goes afterwards.
func (a *app) replay(ctx context.Context, dir string, req control.Request) (err error) {
	req, remove, err := a.PrepareReplay(ctx, dir, req)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, remove()) }()
	return a.run(ctx, req)
}
