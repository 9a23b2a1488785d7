package execution

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/hankloom/hankloom/internal/execution/record"
)

func create(t *testing.T, d Dir, fill func(*Handle) error) *Handle {
	t.Helper()
	h, err := Create(d, Meta{Own: Own{ID: "id"}}, OpenOptions{}, fill)
	check(t, err)
	t.Cleanup(func() { check(t, h.Close()) })
	return h
}

func addEffect(h *Handle) error {
	return h.Record.AddEffect(record.Effect{Step: "publish", State: record.Started})
}

func TestCreateWritesTheMetadataLast(t *testing.T) {
	d := Dir(filepath.Join(t.TempDir(), "new"))
	h := create(t, d, func(h *Handle) error {
		_, err := d.Meta()
		equal(t, errors.Is(err, ErrNone), true)
		h.Meta.Name = "filled"
		return addEffect(h)
	})
	check(t, h.Close())

	_, err := Create(d, Meta{}, OpenOptions{}, nil)
	equal(t, errors.Is(err, ErrExists), true)
	h, err = Open(d, OpenOptions{})
	check(t, err)
	defer h.Close()
	equal(t, h.Meta.Name, "filled")
	equal(t, len(h.Record.Effects()), 1)
}

func TestAFailedCreateRemovesOnlyWhatItMade(t *testing.T) {
	d := Dir(t.TempDir())
	mine := filepath.Join(d.Workspace(), "mine")
	write(t, mine, "kept")
	_, err := Create(d, Meta{}, OpenOptions{}, func(h *Handle) error {
		check(t, addEffect(h))
		return errors.New("no room")
	})
	refused(t, err, "no room")
	equal(t, exists(d.State()), false)
	equal(t, read(t, mine), "kept")
}

func TestCreateTakesNothingFromOneThatCrashed(t *testing.T) {
	crashed := Dir(filepath.Join(t.TempDir(), "copy"))
	create(t, Dir(t.TempDir()), func(h *Handle) error {
		check(t, addEffect(h))
		write(t, filepath.Join(h.Dir.Workspace(), "half"), "")
		return os.CopyFS(string(crashed), os.DirFS(string(h.Dir)))
	})
	h := create(t, crashed, nil)
	equal(t, len(h.Record.Effects()), 0)
	equal(t, exists(filepath.Join(crashed.Workspace(), "half")), false)
}

func TestAReaderWorksBesideTheOneWriter(t *testing.T) {
	d := Dir(t.TempDir())
	writer := create(t, d, nil)
	_, err := Open(d, OpenOptions{})
	_, busy := errors.AsType[*BusyError](err)
	equal(t, busy, true)

	reader, err := Open(d, OpenOptions{ReadOnly: true})
	check(t, err)
	defer reader.Close()
	check(t, writer.Record.SetPaused(true))
	check(t, reader.Record.Refresh())
	equal(t, reader.Record.Current().Paused, true)
	equal(t, errors.Is(reader.Record.SetPaused(false), os.ErrClosed), true)
}

func TestOpenSaysWhatIsMissing(t *testing.T) {
	d := Dir(t.TempDir())
	_, err := Open(d, OpenOptions{})
	equal(t, errors.Is(err, ErrNone), true)
	equal(t, exists(d.State()), false)
	_, err = Open(made(t, string(d), "new"), OpenOptions{ReadOnly: true})
	refused(t, err, "the execution new has not started yet")
}
