# goreleaser release --snapshot --clean builds everything into dist/. Nothing is published.
version: 2
project_name: shakedown

before:
  hooks:
    - mkdir -p completions
    - sh -c 'for shell in bash zsh fish; do go run ./cmd/shakedown completion $shell >completions/shakedown.$shell || exit; done'
    - sh -c 'go run ./cmd/shakedown completion powershell >completions/shakedown.ps1'

builds:
  - main: ./cmd/shakedown
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/mcp-shakedown/shakedown/internal/base/version.Version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post: go run ./packaging -binary "{{ .Path }}" -os {{ .Os }} -arch {{ .Arch }} -version {{ .Version }}

archives:
  - formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    files: [LICENSE, README.md, completions/*]

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/*.tgz
    - glob: dist/*.whl

snapshot:
  # That of internal/base/version; .ci/checks/packages compares the two.
  version_template: 0.1.0

changelog:
  disable: true
release:
  disable: true
