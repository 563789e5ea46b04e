name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.x"]  # The oldest that is supported, and the newest.
    runs-on: ${{ matrix.os }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          check-latest: true
      - if: runner.os != 'Windows'
        run: make demo test PYTHON=python
      # What `make test` does, where there is no make.
      - if: runner.os == 'Windows'
        shell: bash
        run: python -m pip install --editable '.[test]' && python -m pytest -n auto
