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
        embedded:
          files: ["!**/internal/cli/**", "!**/internal/embedded/**"]
          deny:
            - pkg: github.com/hankloom/hankloom/internal/embedded
              desc: only internal/cli imports the embedded server
        pure:
          files: ["**/workflows/*.go", "**/internal/plan/*.go", "**/internal/budget/*.go"]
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
