version: "2"
linters:
  default: standard
  enable: [copyloopvar, errorlint, misspell, nolintlint, unconvert, usestdlibvars]
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
  exclusions:
    rules:
      - linters: [staticcheck]
        text: it is for Shakedown's own use
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
