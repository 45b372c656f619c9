name: Lean versions
on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  qualify:
    name: Lean ${{ matrix.lean }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        lean:
          - 4.24.0
          - 4.25.0
          - 4.26.0
          - 4.27.0
          - 4.28.0
          - 4.29.0
          - 4.30.0
          - 4.31.0
          - 4.32.2
          - 4.33.0
          - 4.33.1
          - 4.34.1
          - 4.35.0
          - 4.36.0
          - 4.37.1
          - 4.38.0-rc2
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Choose the toolchain
        run: echo "leanprover/lean4:v$LEAN_VERSION" > lean_project/lean-toolchain
        env:
          LEAN_VERSION: ${{ matrix.lean }}
      - name: Install elan
        uses: leanprover/lean-action@v1
        with:
          lake-package-directory: lean_project
          auto-config: false
          use-github-cache: false
      - name: Install bubblewrap
        run: sudo apt-get install --yes bubblewrap && sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: pip install .
      - run: askfirst doctor --qualify lean_project
