package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
)

var testEnv = []string{"PATH=/usr/bin:/bin"}

func newGroup(t testing.TB) *Group { return groupOf(t, Runner{}) }

func groupOf(t testing.TB, r Runner) *Group {
	g := r.NewGroup()
	t.Cleanup(func() {
		if err := g.Close(); err != nil {
			t.Error(err)
		}
	})
	return g
}

func shell(dir, line string) Command {
	cmd := Shell(line)
	cmd.Dir, cmd.Env = dir, testEnv
	return cmd
}

// succeed returns the output of a command that must exit with 0.
func succeed(t testing.TB, g *Group, cmd Command) string {
	t.Helper()
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	if exit, err := g.Run(t.Context(), cmd); err != nil || exit != (Exit{}) {
		t.Errorf("Run = %+v, %v; output %q", exit, err, out.String())
	}
	return out.String()
}

func TestRunReportsTheExit(t *testing.T) {
	g := newGroup(t)
	for line, want := range map[string]Exit{
		"true":          {},
		"exit 7":        {Code: 7},
		"kill -KILL $$": {Code: -1, Signal: "SIGKILL"},
		"kill -TERM 0":  {Code: -1, Signal: "SIGTERM"}, // its group is not the supervisor's
	} {
		if got, err := g.Run(t.Context(), shell("", line)); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", line, got, err, want)
		}
	}
}

func TestRunConnectsTheCommand(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	var out, errs bytes.Buffer
	var pid int
	cmd := shell(dir, `echo $$ "$PWD" "$ODD"; cat; echo problem >&2`)
	cmd.Env = append(cmd.Env, "ODD=\xff\n")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("input"), &out, &errs
	cmd.OnStart = func(p int) { pid = p }
	if _, err := newGroup(t).Run(t.Context(), cmd); err != nil {
		t.Fatal(err)
	}
	if want := fmt.Sprintf("%d %s \xff\n\ninput", pid, dir); out.String() != want || errs.String() != "problem\n" {
		t.Errorf("stdout %q, want %q; stderr %q", out.String(), want, errs.String())
	}
}

func TestDefaultsAreEmpty(t *testing.T) {
	g := newGroup(t)
	if got := succeed(t, g, Command{Path: "/usr/bin/env"}) + succeed(t, g, shell("", "cat")); got != "" {
		t.Errorf("environment and input: %q", got)
	}
}

func TestSecretCanBeReadOnce(t *testing.T) {
	cmd := shell("", fmt.Sprintf("cat <&%d; cat <&%[1]d", SecretFD))
	cmd.Secret = "hush"
	if got := succeed(t, newGroup(t), cmd); got != "hush" {
		t.Errorf("got %q", got)
	}
}

func TestOneWriterGetsBothStreamsInOrder(t *testing.T) {
	if got := succeed(t, newGroup(t), shell("", "echo 1; echo 2 >&2; echo 3; echo 4 >&2")); got != "1\n2\n3\n4\n" {
		t.Errorf("got %q", got)
	}
}

func TestUnreadInputDoesNotBlock(t *testing.T) {
	cmd := shell("", "true")
	cmd.Stdin = bytes.NewReader(make([]byte, 4<<20))
	succeed(t, newGroup(t), cmd)
}

func TestStreamErrorsAreReported(t *testing.T) {
	g, broken := newGroup(t), errors.New("broken")
	in := shell("", "cat")
	in.Stdin = iotest.ErrReader(broken)
	out := shell("", "head -c 1000000 /dev/zero")
	r, w := io.Pipe()
	r.CloseWithError(broken)
	out.Stdout = w
	for _, cmd := range []Command{in, out} {
		if _, err := g.Run(t.Context(), cmd); !errors.Is(err, broken) {
			t.Errorf("%v: got %v", cmd.Args, err)
		}
	}
}

func TestConcurrentCommandsGetAllTheirOwnOutput(t *testing.T) {
	g := newGroup(t)
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			got := succeed(t, g, shell("", fmt.Sprintf("sleep 300 & yes %02d | head -c 300000", i)))
			if got != strings.Repeat(fmt.Sprintf("%02d\n", i), 100000) {
				t.Errorf("command %d: %d bytes", i, len(got))
			}
		})
	}
	wg.Wait()
}

func TestBackgroundChildWritesOnAfterRun(t *testing.T) {
	g, dir := newGroup(t), t.TempDir()
	var out bytes.Buffer
	cmd := shell(dir, `mkfifo go done; (cat go; head -c 1000000 /dev/zero; echo $? >done) & echo first`)
	cmd.Stdout = &out
	if _, err := g.Run(t.Context(), cmd); err != nil {
		t.Fatal(err)
	}
	if got := succeed(t, g, shell(dir, "echo >go; cat done")); got != "0\n" {
		t.Errorf("the child's write ended with status %q", got)
	}
	if out.String() != "first\n" {
		t.Errorf("the writer got %d bytes", out.Len())
	}
}

func TestFloodingChildDoesNotHoldRun(t *testing.T) {
	if got := succeed(t, newGroup(t), shell("", "echo first; yes &")); !strings.HasPrefix(got, "first\n") {
		t.Errorf("got %.20q", got)
	}
}

func TestLongShellLine(t *testing.T) {
	text := strings.Repeat(`é "$1" \ `, 50000)
	got := succeed(t, newGroup(t), shell("", "# comment\nprintf %s '"+text+"' $#; cat"))
	if got != text+"0" {
		t.Errorf("got %d bytes, want %d", len(got), len(text)+1)
	}
}

func TestRefusals(t *testing.T) {
	g := newGroup(t)
	for want, cmd := range map[string]Command{
		"start /no/such/program":       {Path: "/no/such/program"},
		"working directory: stat /no":  shell("/no/such/dir", "true"),
		"is not a directory":           shell(os.DevNull, "true"),
		"command contains a NUL":       shell("", "echo \x00"),
		`"A" contains a NUL`:           {Path: "/bin/sh", Env: []string{"A=\x00"}},
		"move the long text to a file": shell("", ": "+strings.Repeat("x", 8<<20)),
	} {
		if _, err := g.Run(t.Context(), cmd); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := g.Run(t.Context(), Command{Path: "/no/such/program"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	succeed(t, g, shell("", "true"))
}

func TestEndedContextStartsNothing(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("stop")
	cancel(cause)
	cmd := shell("", "true")
	cmd.OnStart = func(int) { t.Error("started") }
	if _, err := newGroup(t).Run(ctx, cmd); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestCloseInterruptsRun(t *testing.T) {
	g := newGroup(t)
	cmd := shell("", "trap 'exit 0' TERM; echo; sleep 300 & wait")
	cmd.Stdout = Lines(10, func([]byte, bool) { go g.Close() })
	for range 2 {
		if _, err := g.Run(t.Context(), cmd); !errors.Is(err, errClosed) {
			t.Errorf("got %v", err)
		}
	}
}

func BenchmarkFirstCommand(b *testing.B) {
	for b.Loop() {
		g := Runner{}.NewGroup()
		succeed(b, g, Shell("true"))
		if err := g.Close(); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkFurtherCommand(b *testing.B) {
	g := newGroup(b)
	for b.Loop() {
		succeed(b, g, Shell("true"))
	}
}
