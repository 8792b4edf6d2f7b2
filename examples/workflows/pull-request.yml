# Tests the server on each change, and shows findings in code scanning.
# ./.github/shakedown is a copy of Shakedown's repository, for example a git submodule.
name: MCP server
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  security-events: write # for the upload alone

jobs:
  shakedown:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: npm ci
      - id: shakedown
        uses: ./.github/shakedown
        with:
          server: node server.js
          allow_tools: create_*
          baseline: shakedown-baseline.json
          seed: 1 # fixed, so that only a change can turn the job red
      - if: ${{ !cancelled() && steps.shakedown.outputs.sarif_path != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.shakedown.outputs.sarif_path }}
          category: shakedown
