name: Shakedown
description: Find out what is wrong with an MCP server, with proof. Needs no token and no permissions.
branding:
  icon: activity
  color: red

inputs:
  server:
    description: The server's command line, split into words as a shell would. No shell runs it.
  command:
    description: The server's program, as an alternative to server.
  args:
    description: The program's arguments, as a JSON array or one on each line.
  url:
    description: The server's URL. With a command, the server is started and the URL awaited.
  mcp_config:
    description: An MCP client's file to take the server from, such as .mcp.json.
  mcp_server:
    description: The server's name in that file.
  config_path:
    description: The config file. By default shakedown.yaml, if it exists.
  env:
    description: The server's variables, as a JSON object or NAME=VALUE on each line.
  headers:
    description: HTTP headers, as a JSON object or one on each line.
  all_tools:
    description: true calls every tool, with the server confined and a stand-in for its APIs. It needs a Linux runner.
  upstream:
    description: What the stand-in answers from, which is fake, a HAR file or an OpenAPI file.
  state:
    description: Files and folders that are put back before each fresh server, as a JSON array or one on each line.
  allow_tools:
    description: More tools that may be called, as a JSON array or one glob on each line.
  deny_tools:
    description: Tools that are never called, in the same form.
  allow_non_loopback:
    description: true allows a server on another host, which you must be permitted to test.
  mode:
    description: run (the default), fuzz, conform, scan, or auth for the contract alone.
  profile:
    description: quick (the default), standard, deep, or a profile of the config.
  seed:
    description: The number that fixes the run, of up to 64 bits. By default it is random.
  timeout:
    description: How many seconds to wait for a response.
  fail_on:
    description: Fail on a finding of this severity or worse. By default high.
  baseline:
    description: A file of known findings, which do not fail the job.
  snapshot:
    description: A snapshot of the last release. Each breaking change is a finding of high severity.
  hosts:
    description: The hosts whose refusals are of high severity, as a JSON array or one on each line.
  report_directory:
    description: The folder for reports and reproducers. By default .shakedown/reports.
  min-error-handling:
    description: Fail if the share of bad requests that get an error is below this fraction.
  min-output-schema:
    description: Fail if the share of tools with an output schema is below this fraction.
  contract:
    description: An authorization contract to check, on its own target or on the server named here.
  acknowledge_safe_actions:
    description: true allows the tool calls that the contract declares safe.

outputs:
  finding_count:
    description: The number of findings, known ones included.
    value: ${{ steps.test.outputs.finding_count }}
  high_count:
    description: The number of findings of high severity.
    value: ${{ steps.test.outputs.high_count }}
  medium_count:
    description: The number of findings of medium severity.
    value: ${{ steps.test.outputs.medium_count }}
  low_count:
    description: The number of findings of low severity.
    value: ${{ steps.test.outputs.low_count }}
  info_count:
    description: The number of findings of info severity.
    value: ${{ steps.test.outputs.info_count }}
  sarif_path:
    description: The SARIF file, for code scanning.
    value: ${{ steps.test.outputs.sarif_path }}
  report_directory:
    description: The folder that holds the reports and reproducers.
    value: ${{ steps.test.outputs.report_directory }}
  seed:
    description: The seed that repeats the run.
    value: ${{ steps.test.outputs.seed }}
  scorecard_path:
    description: The scorecard as JSON, after a scan or a threshold.
    value: ${{ steps.test.outputs.scorecard_path }}

runs:
  using: composite
  steps:
    # A Go that is there stays the job's Go; it fetches a newer toolchain by itself if the build needs one.
    - id: go
      shell: bash
      run: if command -v go >/dev/null; then echo found=true >>"$GITHUB_OUTPUT"; fi
    - if: steps.go.outputs.found != 'true'
      uses: actions/setup-go@v5
      with:
        go-version: stable
        cache: false
        token: ""
    - name: Build Shakedown
      shell: bash
      env:
        CGO_ENABLED: "0"
        GOFLAGS: -buildvcs=false
        GOTOOLCHAIN: auto
        GOWORK: "off"
      run: go build -C "$GITHUB_ACTION_PATH" -trimpath -o "$RUNNER_TEMP/shakedown-action/" ./cmd/shakedown
    # Ubuntu 24.04 forbids the user namespaces that confine a server. The config may ask for those too, so a
    # runner that is thrown away afterwards always allows them, and any other only when all_tools is set.
    - name: Allow confinement
      if: runner.os == 'Linux' && (runner.environment == 'github-hosted' || inputs.all_tools == 'true')
      shell: bash
      run: |
        setting=kernel.apparmor_restrict_unprivileged_userns
        if [ "$(sysctl -n "$setting" 2>/dev/null)" = 1 ]; then sudo -n sysctl -q -w "$setting=0" || true; fi
    # Inputs travel as variables, so that none reaches a shell as code.
    - name: Test the server
      id: test
      shell: bash
      env:
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_URL: ${{ inputs.url }}
        INPUT_MCP_CONFIG: ${{ inputs.mcp_config }}
        INPUT_MCP_SERVER: ${{ inputs.mcp_server }}
        INPUT_CONFIG_PATH: ${{ inputs.config_path }}
        INPUT_ENV: ${{ inputs.env }}
        INPUT_HEADERS: ${{ inputs.headers }}
        INPUT_ALL_TOOLS: ${{ inputs.all_tools }}
        INPUT_UPSTREAM: ${{ inputs.upstream }}
        INPUT_STATE: ${{ inputs.state }}
        INPUT_ALLOW_TOOLS: ${{ inputs.allow_tools }}
        INPUT_DENY_TOOLS: ${{ inputs.deny_tools }}
        INPUT_ALLOW_NON_LOOPBACK: ${{ inputs.allow_non_loopback }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_SEED: ${{ inputs.seed }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_FAIL_ON: ${{ inputs.fail_on }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_SNAPSHOT: ${{ inputs.snapshot }}
        INPUT_HOSTS: ${{ inputs.hosts }}
        INPUT_REPORT_DIRECTORY: ${{ inputs.report_directory }}
        INPUT_MIN_ERROR_HANDLING: ${{ inputs.min-error-handling }}
        INPUT_MIN_OUTPUT_SCHEMA: ${{ inputs.min-output-schema }}
        INPUT_CONTRACT: ${{ inputs.contract }}
        INPUT_ACKNOWLEDGE_SAFE_ACTIONS: ${{ inputs.acknowledge_safe_actions }}
      run: exec "$RUNNER_TEMP/shakedown-action/shakedown" action
