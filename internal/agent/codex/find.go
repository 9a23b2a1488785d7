package codex

import (
	"errors"

	"github.com/hankloom/hankloom/internal/agent"
)

const pathVariable = "HANKLOOM_CODEX"

// ErrNotFound means that Codex is not installed.
var ErrNotFound = errors.New(`codex is not on PATH; install it with "npm install -g @openai/codex", or set ` + pathVariable)

// Find returns the absolute path of the program. A variable that names a
// missing file is an error of its own, not ErrNotFound.
func Find(getenv func(string) string) (string, error) {
	return agent.FindProgram(getenv, "codex", pathVariable, ErrNotFound)
}
