package mirror

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
)

// Pull brings parts of a reader's copy up to date, or gives ErrNone. The
// folder of the present writer is ahead of the store, and is left as it is.
func (m *Mirror) Pull(ctx context.Context, parts Parts) error {
	charges, err := m.log.look(ctx)
	if err != nil {
		return err
	}
	if parts&Record != 0 {
		if err := m.fetchFencedCharges(ctx, charges); err != nil {
			return err
		}
	}
	return m.inTurn(ctx, func() error {
		return m.locked(ctx, func(p position) error {
			if p.Token != "" {
				if writes, err := m.stillWrites(ctx, p); writes || err != nil {
					return err
				}
				m.writer = nil
			}
			err := m.pull(ctx, parts, p.Next)
			if errors.Is(err, errTampered) {
				err = m.pull(ctx, parts, nil)
			}
			return err
		})
	})
}

// stillWrites reports whether the folder made the last claim.
func (m *Mirror) stillWrites(ctx context.Context, p position) (bool, error) {
	writes := true
	next, err := m.log.read(ctx, p.Unclaimed, func(c *commit) error {
		writes = writes && (c.Kind != claim || c.Token == p.Token)
		return nil
	})
	if err != nil || !writes || next == p.Unclaimed {
		return writes, err
	}
	p.Unclaimed = next
	return true, m.writePosition(p)
}

// pull takes each part from its number in from on.
func (m *Mirror) pull(ctx context.Context, parts Parts, from map[Parts]int64) error {
	wanted := slices.DeleteFunc([]Parts{Record, Checkpoints, Logs}, func(part Parts) bool { return parts&part == 0 })
	if len(wanted) == 0 {
		return nil
	}
	first := int64(math.MaxInt64)
	var whole Parts // those that are taken from the start
	for _, part := range wanted {
		first = min(first, from[part])
		if from[part] == 0 {
			whole |= part
		}
	}
	u := m.newUpdate()
	defer u.discard()
	next, err := m.log.read(ctx, first, func(c *commit) error {
		return u.add(c, func(part Parts) bool { return parts&part != 0 && c.Number >= from[part] })
	})
	if err != nil || next == first {
		return err
	}
	if err := u.apply(ctx, whole); err != nil {
		return err
	}
	reached := map[Parts]int64{}
	maps.Copy(reached, from)
	for _, part := range wanted {
		reached[part] = next
	}
	return m.writePosition(position{Next: reached})
}
