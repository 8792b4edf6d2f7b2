# Checks who may do what on a server that the job starts.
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
      - name: Start the server
        run: |
          npm ci
          node server.js --port 3000 &
          curl --silent --output /dev/null --retry 20 --retry-delay 1 --retry-connrefused http://127.0.0.1:3000/mcp
      - uses: ./.github/shakedown
        with:
          contract: contract.json
        env:
          ALICE_TOKEN: ${{ secrets.TEST_ALICE_TOKEN }}
          BOB_TOKEN: ${{ secrets.TEST_BOB_TOKEN }}
