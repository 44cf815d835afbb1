# Tests on Linux, macOS and Windows, and then builds the command and the packages for each platform.
# A tag also gets a draft release with all of them.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2022]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
      - if: runner.os == 'Linux'
        run: .ci/run
      # The other steps need Linux, or give the same result everywhere.
      - if: runner.os != 'Linux'
        run: cargo test --locked --all-features -p statekeep -p statekeep-backup -p statekeep-agents
      - if: runner.os != 'Linux'
        run: "cargo test --locked -p statekeep-cli --test cli -- windows:: files:: formats::"

  build:
    needs: test
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, platform: linux-x64 }
          - { runner: ubuntu-24.04-arm, platform: linux-arm64 }
          - { runner: macos-15, platform: darwin-arm64 }
          - { runner: macos-15-intel, platform: darwin-x64 }
          - { runner: windows-2022, platform: win32-x64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0

      - run: cargo xtask dist

      - name: Write one store with all three
        run: |
          cp -R target/dist "$RUNNER_TEMP/trial" && cd "$RUNNER_TEMP/trial"
          tar -xzf statekeep-cli-*.tar.gz
          echo '{}' > package.json
          npm install --offline ./*.tgz
          python -m pip install --no-index ./*.whl
          export TRIAL_DATA_DIR="$RUNNER_TEMP/data"
          node -e 'require("statekeep").open("trial").document("count").incrementSync("n")'
          python -c 'import statekeep; statekeep.open("trial").document("count").increment("n")'
          test "$(./statekeep --app trial doc get count n)" = 2

      # The main npm package is the same everywhere, and a release can hold one file of a name.
      - if: matrix.platform != 'linux-x64'
        run: rm target/dist/statekeep-[0-9]*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/dist/*
          if-no-files-found: error

  # The only job that resolves the dependencies afresh, as a user's crate does.
  install:
    needs: test
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: npm install --global npm@11 && cargo xtask install
      - run: npm install --global npm@12 && cargo xtask install node dist

  release:
    if: github.ref_type == 'tag'
    needs: [build, install]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum statekeep* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag \
            --title "$GITHUB_REF_NAME" --generate-notes statekeep* SHA256SUMS
