package activities

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
	"github.com/hankloom/hankloom/internal/sys/proc"
)

// Rig prepares the workspace for a codon. An interrupted rig starts again from
// the snapshot before it.
func (a *Activities) Rig(ctx context.Context, job protocol.StepRef) (protocol.Outcome, error) {
	return perform(ctx, a, job, func(ctx context.Context, t *task) (protocol.Outcome, error) {
		if err := t.beginAt(ctx); err != nil {
			return protocol.Outcome{}, err
		}
		if err := t.openAttempt(); err != nil {
			return protocol.Outcome{}, err
		}
		failure, err := t.rig(ctx)
		if err != nil {
			return protocol.Outcome{}, err
		}
		return protocol.Outcome{}, protocol.Outcome{Failure: failure}.Err()
	})
}

func (t *task) rig(ctx context.Context) (*event.Failure, error) {
	log, err := t.openLog("rig")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if err := t.Record.Once(t.key("rig"), infof("Rig setup started for %s", t.At)); err != nil {
		return nil, err
	}
	items, lastCopied, failed := t.codon.RigSetup, "", 0
	for i, item := range items {
		name := fmt.Sprintf("Rig operation %d of %d", i+1, len(items))
		if err := t.Record.Once(t.key(name), infof("%s: %s", name, describeItem(item))); err != nil {
			return nil, err
		}
		m, err := t.rigItem(ctx, i, lastCopied, log)
		if err != nil {
			return nil, err
		} else if m == nil {
			if item.Type == hank.RigCopy {
				lastCopied = item.Copy.To
			}
			continue
		}

		failed++
		allowed := item.AllowFailure || t.bundle.Settings.IgnoreRigFailures
		report := event.Error{Message: name + " " + m.what, Severity: event.OfCodon, Codon: t.At.String(), Context: "rigSetup"}
		if allowed {
			report.Severity = event.Warning
		}
		err = t.Record.Once(t.key(name+" failed"),
			event.RigFailed{CodonID: t.At.String(), FailureType: m.kind, ExitCode: m.code, CommandIndex: i, Ignored: allowed}, report)
		if err != nil || !allowed {
			return &event.Failure{Type: event.UnknownFailure, Retriable: true, Message: t.conceal(report.Message)}, err
		}
	}
	done := infof("Rig setup completed")
	if failed > 0 {
		done.Message += fmt.Sprintf("; %d of %d operations failed, as they may", failed, len(items))
	}
	return nil, t.Record.Once(t.key("rig done"), done)
}

func describeItem(item hank.RigItem) string {
	if item.Type == hank.RigCopy {
		return fmt.Sprintf("copy %s to %s", item.Copy.From, item.Copy.To)
	}
	return excerpt.Line(item.Command.Run, 200)
}

func (t *task) rigItem(ctx context.Context, i int, lastCopied string, log *os.File) (*mishap, error) {
	item := t.codon.RigSetup[i]
	if item.Type == hank.RigCopy {
		err := t.copyIn(ctx, item.Copy)
		if err == nil || ctx.Err() != nil || errors.Is(err, syscall.ENOSPC) {
			return nil, err
		}
		return &mishap{kind: "other", what: fmt.Sprintf("could not copy to %s: %v", item.Copy.To, err)}, nil
	}
	dir := t.WorkDir().Workspace()
	if item.Command.WorkingDirectory == hank.InLastCopied {
		dir = filepath.Join(dir, lastCopied)
	}
	stdout, stderr := t.sample("stdout", i), t.sample("stderr", i)
	defer stdout.Close()
	defer stderr.Close()
	return t.runCommand(ctx, item.Command, dir, log, stdout, stderr)
}

// sample journals a line of a stream about once a second; the log has them all.
func (t *task) sample(stream string, index int) io.WriteCloser {
	var last time.Time
	return proc.Lines(2000, func(line []byte, _ bool) {
		if text := strings.TrimSpace(string(line)); text != "" && time.Since(last) >= time.Second {
			last = time.Now()
			text, _ = excerpt.Head(text, 500)
			// A journal that cannot be written stops the rig at its next item.
			_ = t.Record.Emit(event.RigOutput{CodonID: t.codon.ID, Stream: stream, Line: text, CommandIndex: index})
		}
	})
}

// copyIn replaces a path of the workspace with a file or folder of the bundle.
// It follows no link that leads out of the workspace.
func (t *task) copyIn(ctx context.Context, c hank.Copy) error {
	workspace, err := os.OpenRoot(t.WorkDir().Workspace())
	if err != nil {
		return err
	}
	defer workspace.Close()
	if _, err := workspace.Stat(path.Dir(c.To)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("its folder %s does not exist; make it with an earlier rig command", path.Dir(c.To))
	} else if err != nil {
		return err
	}
	if err := execution.RemoveAll(filepath.Join(t.WorkDir().Workspace(), c.To)); err != nil {
		return err
	}
	for _, file := range t.bundle.Tree(c.From) {
		if err := errors.Join(ctx.Err(), t.unpack(ctx, workspace, file, c.To+file.Path[len(c.From):])); err != nil {
			return err
		}
	}
	return nil
}

func (t *task) unpack(ctx context.Context, workspace *os.Root, file bundle.File, name string) error {
	if file.Object == "" {
		return workspace.Mkdir(name, file.Perm|0o700)
	}
	content, err := t.Objects.Open(ctx, file.Object)
	if err != nil {
		return err
	}
	defer content.Close()
	out, err := workspace.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, file.Perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close())
}
