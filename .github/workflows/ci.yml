name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, run: .ci/run }
          - { os: ubuntu-24.04, run: .ci/packages dev }
          - { os: macos-15, run: .ci/run }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - if: runner.os == 'macOS'
        run: |
          brew install postgresql@17
          echo "$(brew --prefix postgresql@17)/bin" >>"$GITHUB_PATH"
          # The tests look for a browser by this name.
          printf '#!/bin/sh\nexec "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" "$@"\n' >"$(brew --prefix)/bin/chromium"
          chmod +x "$(brew --prefix)/bin/chromium"
      - run: ${{ matrix.run }}
