package eta

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/hankloom/hankloom/internal/sys/awake"
)

// JavaScript runs in a child, which is this binary again. In our own process a
// built-in function such as fill or match could be neither interrupted nor
// kept from taking all the memory.
const (
	childName     = "hankloom-template"
	childVariable = "HANKLOOM_TEMPLATE"

	// timeLimit is processor time, so that a busy machine fails no template.
	timeLimit   = time.Second
	memoryLimit = 512 << 20
	outputLimit = 8 << 20
	// patience ends a child that fails to stop itself.
	patience = 30 * time.Second

	exitTime, exitMemory = 3, 4
)

// Data is what a template knows as "it".
type Data struct {
	JSON []byte
	// Dates are the dotted paths of the values that become a Date.
	Dates []string
}

type job struct {
	Templates []Template
	Data      Data
}

type outcome struct {
	Texts []string
	Fault *Error
}

// Render returns the text of each template. If one fails, the texts are those
// before it, and the error is an *Error.
func Render(ctx context.Context, data Data, templates ...Template) ([]string, error) {
	if texts, ok := plain(templates); ok {
		return texts, nil
	}
	var in bytes.Buffer
	if err := gob.NewEncoder(&in).Encode(job{Templates: templates, Data: data}); err != nil {
		return nil, err
	}
	self, err := executable()
	if err != nil {
		return nil, fmt.Errorf("start the template's process: %w", err)
	}
	limited, cancel := awake.WithTimeout(ctx, patience, context.DeadlineExceeded)
	defer cancel()
	cmd := exec.CommandContext(limited, self)
	cmd.Args = []string{childName}
	cmd.Env = []string{childVariable + "=1", "GOMAXPROCS=2"}
	cmd.Stdin = &in
	if zone, ok := os.LookupEnv("TZ"); ok {
		cmd.Env = append(cmd.Env, "TZ="+zone)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for us to act on
	out, err := cmd.Output()
	code := cmd.ProcessState.ExitCode()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case code == exitTime || limited.Err() != nil:
		return nil, &Error{Runaway: true, Message: "the template ran for more than 1 s; look for an endless loop"}
	case code == exitMemory:
		return nil, &Error{Runaway: true, Message: "the template took more than 512 MiB of memory; look for an endless loop"}
	case err != nil:
		return nil, &Error{Runaway: true, Message: "the template's process failed: " + err.Error()}
	}
	var result outcome
	if err := gob.NewDecoder(bytes.NewReader(out)).Decode(&result); err != nil {
		return nil, fmt.Errorf("read the template's text: %w", err)
	}
	if result.Fault != nil {
		return result.Texts, result.Fault
	}
	return result.Texts, nil
}

// plain returns the texts of templates that have no tags, and so need no process.
func plain(templates []Template) ([]string, bool) {
	texts := make([]string, len(templates))
	for i, t := range templates {
		if t.Tags > 0 {
			return nil, false
		}
		if len(t.Texts) > 0 {
			texts[i] = t.Texts[0]
		}
	}
	return texts, true
}

func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // good even after the file is replaced
	}
	return os.Executable()
}
