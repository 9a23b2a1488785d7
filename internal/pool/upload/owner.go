package upload

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hankloom/hankloom/internal/storage/bucket"
)

// An owner is first recorded and then waits for the sweeps under way. A sweep is
// first announced and then reads the owners. So one of them sees the other, and
// no object is deleted after a sender has found it present.
const (
	usesFolder    = "uses"    // <owner>.<id> has the upload's list of objects
	droppedFolder = "dropped" // the same, while it is being released
	sweepsFolder  = "sweeps"

	// A sweep stops after sweepLimit. One that is seen for sweepWait has died.
	sweepLimit = 20 * time.Second
	sweepWait  = 2 * sweepLimit
)

func splitUse(name string) (owner, id string) {
	dot := strings.LastIndexByte(name, '.')
	return name[:max(dot, 0)], name[dot+1:]
}

// Use keeps an upload in the store until owner is released. It gives
// bucket.ErrNotFound if the upload is not there.
func Use(ctx context.Context, b bucket.Bucket, id, owner string) error {
	objects, err := objectsOf(ctx, b, id)
	if err != nil {
		return err
	}
	whole, err := addOwner(ctx, b, id, objects, owner)
	if err != nil {
		return err
	}
	if !whole {
		return fmt.Errorf("%s is %w", manifestKey(id), bucket.ErrNotFound)
	}
	return nil
}

// addOwner protects an upload's objects from sweeps, and reports whether they are all there.
func addOwner(ctx context.Context, b bucket.Bucket, id string, objects []string, owner string) (whole bool, err error) {
	if err := bucket.CheckName(owner); err != nil {
		return false, err
	}
	if err := putList(ctx, b, usesFolder+"/"+owner+"."+id, objects); err != nil {
		return false, err
	}
	if err := awaitSweeps(ctx, b); err != nil {
		return false, err
	}
	return b.Has(ctx, manifestKey(id))
}

func awaitSweeps(ctx context.Context, b bucket.Bucket) error {
	sweeps, err := b.List(ctx, sweepsFolder)
	if err != nil {
		return err
	}
	dead := time.Now().Add(sweepWait)
	return bucket.Each(ctx, sweeps, func(ctx context.Context, name string) error {
		for time.Now().Before(dead) {
			if running, err := b.Has(ctx, sweepsFolder+"/"+name); !running {
				return err
			}
			select {
			case <-time.After(100 * time.Millisecond):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return b.Delete(ctx, sweepsFolder+"/"+name)
	})
}

// Release ends an owner's uses, and deletes the uploads and objects among them
// that nobody else uses. One that was interrupted can be repeated.
func Release(ctx context.Context, b bucket.Bucket, owner string) error {
	if err := bucket.CheckName(owner); err != nil {
		return err
	}
	// The uses go first, or two owners released at once would each spare the other's.
	_, err := eachOf(ctx, b, usesFolder, owner, func(name string, objects []string) error {
		if err := putList(ctx, b, droppedFolder+"/"+name, objects); err != nil {
			return err
		}
		return b.Delete(ctx, usesFolder+"/"+name)
	})
	if err != nil {
		return err
	}
	s := &sweep{bucket: b, uploads: map[string]bool{}, objects: map[string]bool{}, spared: map[string]bool{}}
	dropped, err := eachOf(ctx, b, droppedFolder, owner, func(name string, objects []string) error {
		_, id := splitUse(name)
		s.uploads[id] = true
		for _, object := range objects {
			s.objects[object] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := s.run(ctx); err != nil {
		return err
	}
	return bucket.Each(ctx, dropped, func(ctx context.Context, name string) error { return b.Delete(ctx, droppedFolder+"/"+name) })
}

// eachOf passes on an owner's lists in a folder, and returns their names.
func eachOf(ctx context.Context, b bucket.Bucket, folder, owner string, do func(name string, objects []string) error) ([]string, error) {
	names, err := b.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		its, _ := splitUse(name)
		return its != owner
	})
	for _, name := range names {
		objects, err := getList(ctx, b, folder+"/"+name)
		if errors.Is(err, bucket.ErrNotFound) {
			continue // a release that runs beside this one has taken it
		}
		if err != nil {
			return nil, err
		}
		if err := do(name, objects); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// sweep deletes uploads and objects, unless they turn out to be in use.
type sweep struct {
	bucket bucket.Bucket

	mu               sync.Mutex
	uploads, objects map[string]bool // still to be deleted
	spared           map[string]bool // uploads whose objects have been struck off
}

func (s *sweep) run(ctx context.Context) error {
	for len(s.uploads)+len(s.objects) > 0 {
		err := s.round(ctx)
		outOfTime := errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
		if err != nil && !outOfTime {
			return err
		}
	}
	return nil
}

// round does as much as it can in sweepLimit.
func (s *sweep) round(ctx context.Context) error {
	key := sweepsFolder + "/" + rand.Text()
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = s.bucket.Delete(ctx, key) // or the next sender does, after a wait
	}()
	ctx, cancel := context.WithTimeout(ctx, sweepLimit)
	defer cancel()
	if err := bucket.Put(ctx, s.bucket, key, nil); err != nil {
		return err
	}
	uses, err := s.bucket.List(ctx, usesFolder)
	if err != nil {
		return err
	}
	if err := bucket.Each(ctx, uses, s.spare); err != nil {
		return err
	}
	// A manifest goes before its objects, since it vouches for them.
	if err := s.delete(ctx, s.uploads, manifestKey); err != nil {
		return err
	}
	return s.delete(ctx, s.objects, objectKey)
}

// spare strikes off what one use needs.
func (s *sweep) spare(ctx context.Context, use string) error {
	_, id := splitUse(use)
	s.mu.Lock()
	done := s.spared[id]
	s.mu.Unlock()
	if done {
		return nil
	}
	objects, err := getList(ctx, s.bucket, usesFolder+"/"+use)
	if errors.Is(err, bucket.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spared[id] = true
	delete(s.uploads, id)
	for _, object := range objects {
		delete(s.objects, object)
	}
	return nil
}

func (s *sweep) delete(ctx context.Context, ids map[string]bool, key func(string) string) error {
	return bucket.Each(ctx, slices.Collect(maps.Keys(ids)), func(ctx context.Context, id string) error {
		if err := s.bucket.Delete(ctx, key(id)); err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(ids, id)
		return nil
	})
}
