package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sys/unix"

	"github.com/hankloom/hankloom/internal/sys/durable"
)

// site is a folder in which a restore works.
type site struct {
	folder
	perm     uint32
	writable bool
}

// unlock lets the owner change the entries of a read-only folder.
func (d *site) unlock() error {
	if d.writable {
		return nil
	}
	d.writable = true
	return d.chmod(d.perm | 0o700)
}

func (d *site) chmod(perm uint32) error {
	if perm == d.perm {
		return nil
	}
	d.perm = perm
	return d.do("chmod", "", func() error { return unix.Fchmod(d.fd, perm) })
}

// confirm fails unless the name still holds what the rescue saved. It does not
// compare ctime, which the removal of another hard link changes.
func (d *site) confirm(name string, saved *node) error {
	now, err := d.stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if !saved.is(now.kind) {
		return d.changed(name)
	}
	now.stamp.ctime = saved.stamp.ctime
	if now.kind == regular && now.stamp != saved.stamp {
		return d.changed(name)
	}
	return nil
}

func (d *site) changed(name string) error { return fmt.Errorf("%s: %w", d.path(name), errChanged) }

// overtaken turns the errors that another writer causes into errChanged.
func (d *site) overtaken(name string, err error) error {
	for _, cause := range []error{unix.ENOENT, unix.EEXIST, unix.ENOTEMPTY, unix.ENOTDIR, unix.ELOOP} {
		if errors.Is(err, cause) {
			return d.changed(name)
		}
	}
	return err
}

func (d *site) remove(name string, saved *node) error {
	if err := d.unlock(); err != nil {
		return err
	}
	if err := d.confirm(name, saved); err != nil {
		return err
	}
	flags := 0
	if saved.kind == directory {
		flags = unix.AT_REMOVEDIR
	}
	err := d.do("remove", name, func() error { return unix.Unlinkat(d.fd, name, flags) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return d.overtaken(name, err)
}

func (r *Repo) apply(ctx context.Context, d *site, s step) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	have := s.have
	if have.is(directory) {
		if s.want.is(directory) {
			return r.applyInside(ctx, d, s, s.want.perm)
		}
		if err := r.applyInside(ctx, d, s, have.perm); err != nil || s.pinnedBy != "" {
			return err
		}
	}
	// One file replaces another by a rename, so that the name is never empty.
	if have.is(directory) || have != nil && !s.want.isLeaf() {
		if err := d.remove(s.name, have); err != nil {
			return err
		}
		have = nil
	}
	if s.want == nil {
		return nil
	}
	if err := d.unlock(); err != nil {
		return err
	}
	if s.want.isLeaf() {
		return r.replace(ctx, d, have, s.want)
	}
	if err := d.do("mkdir", s.name, func() error { return unix.Mkdirat(d.fd, s.name, 0o700) }); err != nil {
		return d.overtaken(s.name, err)
	}
	return r.applyInside(ctx, d, s, s.want.perm)
}

// applyInside runs the steps inside a folder, and leaves it with perm.
func (r *Repo) applyInside(ctx context.Context, parent *site, s step, perm uint32) error {
	f, err := parent.enter(s.name)
	if err != nil {
		return parent.overtaken(s.name, err)
	}
	defer f.close()
	found, err := f.statSelf()
	if err != nil {
		return err
	}
	d := &site{folder: f, perm: found.perm}
	for _, inner := range s.inside {
		if err := r.apply(ctx, d, inner); err != nil {
			_ = d.chmod(found.perm)
			return err
		}
	}
	return d.chmod(perm)
}

// replace always makes a new file, even for a change of mode alone: the old one
// may be a hard link to a file outside.
func (r *Repo) replace(ctx context.Context, d *site, have, want *node) (err error) {
	temp := durable.TempPrefix + rand.Text()
	defer func() {
		if err != nil {
			_ = unix.Unlinkat(d.fd, temp, 0)
			err = fmt.Errorf("write %s: %w", d.path(want.name), err)
		}
	}()
	if err := r.materialize(ctx, d.folder, temp, want); err != nil {
		return err
	}
	if err := d.confirm(want.name, have); err != nil {
		return err
	}
	return d.do("rename", want.name, func() error { return unix.Renameat(d.fd, temp, d.fd, want.name) })
}

func (r *Repo) materialize(ctx context.Context, d folder, name string, n *node) error {
	if n.kind == symlink {
		target, err := r.db.Read(plumbing.BlobObject, n.id)
		if err != nil {
			return err
		}
		return d.do("symlink", name, func() error { return unix.Symlinkat(string(target), d.fd, name) })
	}
	blob, err := r.db.Object(n.id)
	if err != nil {
		return err
	}
	defer blob.Close()
	f, err := d.open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	defer f.close()
	if _, err := io.Copy(f.file, &source{ctx: ctx, r: blob}); err != nil {
		return err
	}
	if err := f.file.Chmod(n.fileMode()); err != nil {
		return err
	}
	return f.file.Close()
}
