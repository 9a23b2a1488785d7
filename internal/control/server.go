package control

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"go.temporal.io/sdk/client"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// Temporal is a server that is private to one execution.
type Temporal interface {
	Address() string
	Page(workflowID string) string
	// Replaced says why the database that was there could not be used, if it could not.
	Replaced() string
	// Stop is called once.
	Stop() error
}

// server is the Temporal of a local execution that this process has locked.
type server struct {
	workflow workflow
	// page is the workflow's URL in the server's UI.
	page string
	// faults gets the first problem of this machine, such as a full disk, that stops the run.
	faults chan error

	temporal Temporal
	logFile  *os.File
}

// startServer starts an execution's Temporal, and tells other processes where it is.
func startServer(ctx context.Context, l *locked, verb string) (*server, error) {
	s := &server{faults: make(chan error, 1)}
	if err := s.start(ctx, l, verb); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *server) start(ctx context.Context, l *locked, verb string) error {
	if err := os.MkdirAll(filepath.Dir(l.Dir.ServerLog()), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(l.Dir.ServerLog(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	s.logFile = file
	log := slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelWarn}))

	started, err := l.control.StartTemporal(ctx, l.Dir.Temporal(), log, s.fault)
	if err != nil {
		return err
	}
	s.temporal = started
	s.page = started.Page(l.Meta.ID)
	l.control.noticeIf(started.Replaced())

	s.workflow, err = dialLocal(ctx, started.Address(), l.Meta.ID, log)
	if err != nil {
		return err
	}
	return l.lock.Announce(execution.Holder{Verb: verb, Temporal: started.Address(), UI: s.page})
}

// dialLocal connects to the private Temporal of one execution.
func dialLocal(ctx context.Context, address, id string, log *slog.Logger) (workflow, error) {
	c, err := dial.Temporal(ctx, client.Options{HostPort: address}, log)
	if err != nil {
		return workflow{}, err
	}
	return workflow{client: c, namespace: client.DefaultNamespace, id: id}, nil
}

// fault stops the run, which stays open to be resumed.
func (s *server) fault(err error) {
	select {
	case s.faults <- err:
	default:
	}
}

// close ends as much as has been started.
func (s *server) close() error {
	if s.workflow.client != nil {
		s.workflow.client.Close()
	}
	var err error
	if s.temporal != nil {
		err = s.temporal.Stop()
	}
	if s.logFile != nil {
		err = errors.Join(err, s.logFile.Close())
	}
	return err
}
