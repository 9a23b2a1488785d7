package mirror

import (
	"context"
	"encoding/json"
	"os"

	"github.com/hankloom/hankloom/internal/sys/durable"
	"github.com/hankloom/hankloom/internal/sys/flock"
)

// The mirror's own files in the state folder.
const (
	ownFolder    = "mirror"
	lockFile     = ownFolder + "/lock"
	positionFile = ownFolder + "/place.json"
	stageFolder  = ownFolder + "/stage"
)

// position is how the folder stands to the log.
type position struct {
	Execution string `json:"execution"`
	// Token is set in a writer's folder, once its files are the store's or newer.
	Token string `json:"token,omitempty"`
	// Unclaimed is the number below which no other folder has claimed since.
	Unclaimed int64 `json:"unclaimed,omitempty"`
	// Next is, in a reader's folder, the first commit that each part lacks.
	Next map[Parts]int64 `json:"next,omitempty"`
}

func (m *Mirror) readPosition() (position, error) {
	data, err := os.ReadFile(m.path(positionFile))
	var p position
	if err != nil || json.Unmarshal(data, &p) != nil || p.Execution != m.log.execution {
		return position{}, unlessAbsent(err) // everything is then taken from the store
	}
	return p, nil
}

func (m *Mirror) writePosition(p position) error {
	p.Execution = m.log.execution
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return durable.WriteFile(m.path(positionFile), data, 0o644)
}

// locked runs do while no other process pulls or claims in the folder.
func (m *Mirror) locked(ctx context.Context, do func(position) error) error {
	if err := durable.MkdirAll(m.path(ownFolder)); err != nil {
		return err
	}
	release, err := flock.Hold(ctx, m.path(lockFile))
	if err != nil {
		return err
	}
	defer release()
	p, err := m.readPosition()
	if err != nil {
		return err
	}
	return do(p)
}
