name: Release

on:
  push:
    tags: ["v[0-9]*"]
  # A rehearsal: it builds all, and drafts nothing.
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      # The wheel takes in every LICENSE-* file.
      - run: .ci/licences.py --notices >LICENSE-DEPENDENCIES
      # On Linux it builds against glibc 2.28, so that the program runs on older systems too.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          rust-toolchain: "1.95"
          args: --release --out wheels
      - run: .ci/archive wheels/*.whl ${{ matrix.target }}
      - if: github.ref_type == 'tag'
        name: Require the tag to name this version
        run: ls dist/"accede-${GITHUB_REF_NAME#v}"-*.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum accede-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes accede-* SHA256SUMS
