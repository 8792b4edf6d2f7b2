# Checks who may do what on a server that the Action starts.
# ./.github/shakedown is a copy of Shakedown's repository, for example a git submodule.
name: MCP authorization
on: pull_request

permissions:
  contents: read

jobs:
  contract:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: npm ci
      - uses: ./.github/shakedown
        with:
          mode: auth
          server: node server.js --port 3000
          url: http://127.0.0.1:3000/mcp
          contract: contract.json
          acknowledge_safe_actions: true
        env:
          ALICE_TOKEN: ${{ secrets.TEST_ALICE_TOKEN }}
          BOB_TOKEN: ${{ secrets.TEST_BOB_TOKEN }}
