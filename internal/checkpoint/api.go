// Package checkpoint keeps an execution's shadow git repository.
package checkpoint

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"
)

type Dirs struct{ Git, Workspace, Archive, Sessions string }
type Options struct{ IgnoredLimit int64 }
type Repo struct{}
type Snapshot struct {
	ID      string
	Omitted []string
}
type SealRequest struct {
	Key, Run, Parent, Type, Codon, Name string
	Duration                            time.Duration
	Patterns                            []string
	State                               []byte
}
type Checkpoint struct {
	ID, Snapshot, Parent, Run, Type, Codon, Name string
	Time                                         time.Time
}
type Edit struct{ From, To string }
type Change struct{ Path, Kind string }
type Entry struct {
	Path      string
	Mode      fs.FileMode
	Size      int64
	Blob, Top string
}
type FileInfo struct {
	Path    string
	Size    int64
	ModTime time.Time
}

var errNo = errors.ErrUnsupported

func Open(Dirs, Options) (*Repo, error)                                    { return nil, errNo }
func OpenReadOnly(string) (*Repo, error)                                   { return nil, errNo }
func (r *Repo) Close() error                                               { return errNo }
func (r *Repo) Initial() string                                            { return "" }
func (r *Repo) Snapshot(context.Context, string, []byte) (Snapshot, error) { return Snapshot{}, errNo }
func (r *Repo) State(string) ([]byte, error)                               { return nil, errNo }
func (r *Repo) Seal(context.Context, SealRequest) (Checkpoint, []string, error) {
	return Checkpoint{}, nil, errNo
}
func (r *Repo) Checkpoints() ([]Checkpoint, error)                            { return nil, errNo }
func (r *Repo) Checkpoint(string) (Checkpoint, error)                         { return Checkpoint{}, errNo }
func (r *Repo) Restore(context.Context, string, ...Edit) (string, error)      { return "", errNo }
func (r *Repo) Changes(from, to string) ([]Change, error)                     { return nil, errNo }
func (r *Repo) Patch(ctx context.Context, w io.Writer, from, to string) error { return errNo }
func (r *Repo) Select(string, []string) ([]Entry, []string, error)            { return nil, nil, errNo }
func (r *Repo) OpenBlob(string) (io.ReadCloser, error)                        { return nil, errNo }
func Hash(io.Reader, int64) (string, error)                                   { return "", errNo }
func (r *Repo) Import(context.Context, *Repo, string) error                   { return errNo }
func Matching(string, []string) ([]FileInfo, error)                           { return nil, errNo }
