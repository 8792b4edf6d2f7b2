# Searches longer, with a new seed each night, and keeps the reports and reproducers.
# ./.github/shakedown is a copy of Shakedown's repository, for example a git submodule.
name: MCP server, nightly
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  shakedown:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: pip install .
      - id: shakedown
        uses: ./.github/shakedown
        with:
          command: python
          args: '["-m", "my_server"]'
          env: |
            API_KEY=${{ secrets.TEST_API_KEY }}
          profile: deep
          seed: ${{ github.run_id }}
          fail_on: medium
          min-error-handling: 1
          report_directory: shakedown-reports
      - if: ${{ !cancelled() && steps.shakedown.outputs.report_directory != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: shakedown-seed-${{ steps.shakedown.outputs.seed }}
          path: ${{ steps.shakedown.outputs.report_directory }}
