version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose # a leaked response holds a connection for hours
    - depguard # imports run one way
    - errorlint # wrapped errors decide what is retried
    - misspell
    - nilerr # a dropped error is a success that we did not have
    - unconvert
    - unparam
  settings:
    errcheck:
      exclude-functions:
        # A console that cannot be written to must not stop a run.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    misspell:
      locale: ""
    depguard:
      rules:
        server:
          files: ["!**/internal/embedded/**"]
          deny:
            - pkg: go.temporal.io/server
              desc: only internal/embedded imports the server, which takes minutes to compile
        # Each layer is imported only by those above it, and by tests through the binary.
        command:
          files: ["!**/cmd/**", "!**/e2e/**"]
          deny:
            - pkg: github.com/hankloom/hankloom/internal/cli
              desc: only the main package imports cli
        faces:
          files: ["!**/internal/cli/**", "!**/e2e/**"]
          deny:
            - pkg: github.com/hankloom/hankloom/internal/embedded
              desc: only cli imports this
            - pkg: github.com/hankloom/hankloom/internal/tui
              desc: only cli imports this
            - pkg: github.com/hankloom/hankloom/internal/socket
              desc: only cli imports this
        console:
          files: ["!**/internal/cli/**", "!**/internal/tui/**", "!**/e2e/**"]
          deny:
            - pkg: github.com/hankloom/hankloom/internal/console
              desc: only the faces print
        control:
          files: ["!**/internal/cli/**", "!**/internal/tui/**", "!**/internal/socket/**", "!**/internal/console/**", "!**/e2e/**"]
          deny:
            - pkg: github.com/hankloom/hankloom/internal/control
              desc: only the faces import control
        worker:
          files: ["!**/internal/control/**", "!**/e2e/**"]
          deny:
            - pkg: github.com/hankloom/hankloom/worker
              desc: only control imports worker
        workflows:
          files: ["!**/internal/control/**", "!**/worker/**", "!**/workflows/**", "!**/e2e/**"]
          deny:
            - pkg: github.com/hankloom/hankloom/workflows
              desc: only control and worker import workflows
        activities:
          files: ["!**/internal/control/**", "!**/worker/**", "!**/workflows/**", "!**/e2e/**"]
          deny:
            - pkg: github.com/hankloom/hankloom/activities
              desc: nothing below activities imports it
        interfaces:
          files: ["**/activities/*.go", "**/workflows/*.go"]
          deny:
            - pkg: github.com/hankloom/hankloom/internal/agent/claude
              desc: worker picks the real harnesses and stores
            - pkg: github.com/hankloom/hankloom/internal/agent/codex
              desc: worker picks the real harnesses and stores
            - pkg: github.com/hankloom/hankloom/internal/agent/builtin
              desc: worker picks the real harnesses and stores
            - pkg: github.com/hankloom/hankloom/internal/bucket
              desc: worker picks the real harnesses and stores
            - pkg: github.com/hankloom/hankloom/internal/mirror
              desc: worker picks the real harnesses and stores
        pure:
          files: ["**/workflows/*.go", "**/internal/plan/*.go", "**/internal/budget/*.go", "!$test"]
          deny:
            - pkg: os$
              desc: workflow code does no I/O
            - pkg: os/exec
              desc: workflow code does no I/O
            - pkg: net
              desc: workflow code does no I/O
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
