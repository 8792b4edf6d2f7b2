# A deep run split over four runners. All shards share the seed; the last job gives the verdict.
# ./.github/shakedown is a copy of Shakedown's repository, for example a git submodule.
name: shakedown-sharded
on:
  schedule:
    - cron: "17 3 * * *"
permissions:
  contents: read
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-go@v5
        with:
          go-version-file: .github/shakedown/go.mod
      - run: go install -C .github/shakedown ./cmd/shakedown
      - run: npm ci
      - name: Run one shard (findings are judged after the merge)
        env:
          SHARD: ${{ matrix.shard }}
        run: |
          shakedown run --profile deep --seed "$GITHUB_RUN_ID" --shard "$SHARD/4" \
            --report-dir "shard-$SHARD" --corpus-dir "shard-$SHARD/corpus" -- node server.js || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}
  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-go@v5
        with:
          go-version-file: .github/shakedown/go.mod
      - run: go install -C .github/shakedown ./cmd/shakedown
      - uses: actions/download-artifact@v4
        with:
          path: shards
      - run: shakedown merge shards/* --report-dir merged
      - if: ${{ !cancelled() }}
        run: cat merged/summary.md >> "$GITHUB_STEP_SUMMARY"
