package inspect

import (
	"errors"
	"fmt"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// Shadow is an execution's checkpoints, open for reading.
type Shadow struct {
	Dir     execution.Dir
	Repo    *checkpoint.Repo
	Current record.Current
	Seals   Seals
}

// OpenShadow opens the checkpoints in dir. The id names the execution in errors.
func OpenShadow(dir execution.Dir, id string) (*Shadow, error) {
	if !paths.Exists(dir.Shadow().Git) {
		return nil, errNotStarted(id)
	}
	current, err := record.ReadCurrent(dir.State())
	if err != nil {
		return nil, err
	}
	repo, err := openRepo(dir)
	if err != nil {
		return nil, err
	}
	seals, err := ReadSeals(repo, current)
	if err != nil {
		return nil, errors.Join(err, repo.Close())
	}
	return &Shadow{Dir: dir, Repo: repo, Current: current, Seals: seals}, nil
}

// Close closes the repository. The seals can still be read.
func (s *Shadow) Close() error { return s.Repo.Close() }

func openRepo(dir execution.Dir) (*checkpoint.Repo, error) {
	repo, err := checkpoint.OpenReadOnly(dir.Shadow().Git)
	if err != nil {
		return nil, fmt.Errorf("open the checkpoints: %w", err)
	}
	return repo, nil
}

func errNotStarted(id string) error {
	return fmt.Errorf("the execution %s has not started yet", id)
}
