package control

import (
	"context"
	"errors"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/storage/objects"
)

// remote is where an execution is kept beyond its folder on this machine, as a command
// sees it; a worker has execution.Remote. Each method may be called twice, and waits out an outage until ctx ends.
type remote interface {
	// pull brings parts of the execution into its folder.
	pull(ctx context.Context, parts mirror.Parts) error
	// fetchBundle brings a bundle and its files into a store.
	fetchBundle(ctx context.Context, id string, store objects.Dir) error
	// saveBundle puts a bundle where the execution's worker finds it, and returns its id.
	saveBundle(ctx context.Context, b *bundle.Bundle, store objects.Dir) (string, error)
}

// noRemote is the remote of a local execution, whose folder has everything.
type noRemote struct{}

func (noRemote) pull(context.Context, mirror.Parts) error { return nil }

func (noRemote) fetchBundle(context.Context, string, objects.Dir) error { return nil }

func (noRemote) saveBundle(ctx context.Context, b *bundle.Bundle, store objects.Dir) (string, error) {
	return b.Save(ctx, store)
}

// storeRemote is an execution's place in a pool's store.
type storeRemote struct {
	bucket bucket.Bucket
	key    string
	dir    execution.Dir
}

func (r storeRemote) pull(ctx context.Context, parts mirror.Parts) error {
	err := mirror.New(r.bucket, r.key, r.dir.State()).Pull(ctx, parts)
	if errors.Is(err, mirror.ErrNone) {
		return nil // no worker has opened it yet, and so it has nothing
	}
	return err
}

func (r storeRemote) fetchBundle(ctx context.Context, id string, store objects.Dir) error {
	if _, err := objects.OpenDir(string(store)); err != nil {
		return err
	}
	return upload.FetchObjects(ctx, r.bucket, id, store)
}

func (r storeRemote) saveBundle(ctx context.Context, b *bundle.Bundle, store objects.Dir) (string, error) {
	return upload.SendBundle(ctx, r.bucket, store, b, r.key)
}
