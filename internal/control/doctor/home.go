package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/hankloom/hankloom/internal/sys/paths"
)

// probePattern names the folders that the doctor makes, and removes again.
const probePattern = ".hankloom-doctor-"

// checkHome returns the folder in which executions would be made, or the
// nearest above it that exists. It returns "" if that cannot be written to.
func (d *doctor) checkHome() string {
	const fix = "set HANKLOOM_HOME (and executionBaseDir, if you use it) to a folder that you can write to"
	home, err := d.Probes.Home()
	if err != nil {
		d.addMessage("home", Problem, err.Error(), fix)
		return ""
	}
	for _, wanted := range []string{home.Root, home.Base} {
		probe, err := os.MkdirTemp(nearestExisting(wanted), probePattern)
		if err != nil {
			d.add("home", Problem, fmt.Sprintf("%s cannot be written to: %v", wanted, errors.Unwrap(err)), fix)
			return ""
		}
		_ = os.Remove(probe) // it is empty, and ours
	}
	dir := nearestExisting(home.Base)
	d.checkFreeSpace(dir, home.Base)
	return dir
}

func nearestExisting(dir string) string {
	for !paths.Exists(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// checkFreeSpace measures dir, which exists, for base, which may not yet.
func (d *doctor) checkFreeSpace(dir, base string) {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		d.add("home", Doubt, fmt.Sprintf("the free space in %s is unknown: %v", dir, err), "")
		return
	}
	freeGiB := float64(disk.Bavail) * float64(disk.Bsize) / (1 << 30)
	if freeGiB < 1 {
		d.add("home", Doubt, fmt.Sprintf("%s has only %.0f MiB free", base, freeGiB*1024), `make room, for instance with "hankloom cleanup"`)
		return
	}
	d.add("home", Fine, fmt.Sprintf("executions go in %s, with %.0f GiB free", base, freeGiB), "")
}

// checkEmbedded starts a server where a run would, since SQLite does not work on every file system.
func (d *doctor) checkEmbedded(ctx context.Context, parent string) {
	if err := d.tryEmbedded(ctx, parent); err != nil {
		d.add("temporal", Problem, "the embedded server does not start: "+err.Error(),
			"put HANKLOOM_HOME on a local disk, and let Hankloom listen on loopback")
		return
	}
	d.add("temporal", Fine, "the embedded server starts", "")
}

func (d *doctor) tryEmbedded(ctx context.Context, parent string) error {
	dir, err := os.MkdirTemp(parent, probePattern)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return d.Probes.TryEmbedded(ctx, filepath.Join(dir, "temporal"))
}
