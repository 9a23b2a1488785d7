package mirror

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/hankloom/hankloom/internal/storage/bucket"
)

// Delete removes every file of an execution, also a damaged one, and can be
// repeated. A few small objects stay, which fence the writers that may still
// be alive, so the key cannot be used again.
func Delete(ctx context.Context, b bucket.Bucket, execution string) error {
	r := storedLog{bucket: b, execution: execution}
	names, err := r.names(ctx)
	if err != nil {
		return err
	}
	if len(names) > 0 {
		if err := r.markDeleted(ctx, slices.Contains(names, deletedName)); err != nil {
			return err
		}
		if err := r.deletePushes(ctx); err != nil {
			return err
		}
		if err := r.deleteAll(ctx, r.folder(), fencedChargePrefix); err != nil {
			return err
		}
		if err := r.deleteBranches(ctx); err != nil {
			return err
		}
	}
	return r.deleteAll(ctx, r.blobFolder(), "")
}

// markDeleted ends the log, and then marks the execution for Pull and for List.
func (r storedLog) markDeleted(ctx context.Context, ended bool) error {
	if !ended {
		if err := r.endLog(ctx); err != nil {
			return err
		}
	}
	keys := []string{r.key(deletedName)}
	if !r.isBranch() {
		keys = append(keys, deletedFolder+"/"+r.execution)
	}
	for _, key := range keys {
		if err := unlessExists(bucket.Put(ctx, r.bucket, key, nil)); err != nil {
			return err
		}
	}
	return nil
}

// endLog takes every free number that follows a commit. It goes by names
// alone, since the commits may be damaged.
func (r storedLog) endLog(ctx context.Context) error {
	for lead := int64(4); ; lead *= 2 {
		numbers, err := r.numbers(ctx)
		if err != nil {
			return err
		}
		beaten := false
		for i, n := range numbers {
			if i+1 < len(numbers) && numbers[i+1] == n+1 {
				continue
			}
			err := r.put(ctx, commit{Number: n + 1, Kind: end})
			if errors.Is(err, bucket.ErrExists) {
				beaten = true
				err = r.put(ctx, commit{Number: n + lead, Kind: end})
			}
			if unlessExists(err) != nil {
				return err
			}
		}
		if !beaten {
			return nil
		}
	}
}

func (r storedLog) numbers(ctx context.Context) ([]int64, error) {
	names, err := r.bucket.List(ctx, r.key(logName))
	var numbers []int64
	for _, name := range names {
		if n, err := strconv.ParseInt(name, 10, 64); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers, err
}

// deletePushes leaves the commits that some writer has yet to run into.
func (r storedLog) deletePushes(ctx context.Context) error {
	numbers, err := r.numbers(ctx)
	if err != nil {
		return err
	}
	return bucket.Each(ctx, numbers, func(ctx context.Context, n int64) error {
		c, err := r.get(ctx, n)
		if errors.Is(err, bucket.ErrDamaged) || c != nil && len(c.Changes) > 0 {
			return r.bucket.Delete(ctx, r.commitKey(n))
		}
		return err
	})
}

func (r storedLog) deleteAll(ctx context.Context, folder, prefix string) error {
	names, err := r.bucket.List(ctx, folder)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) || strings.HasSuffix(name, "/") })
	return bucket.Each(ctx, names, func(ctx context.Context, name string) error {
		return r.bucket.Delete(ctx, folder+"/"+name)
	})
}
