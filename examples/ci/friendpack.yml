# A GitHub Actions workflow. Copy it to .github/workflows/, and set the repository variable
# FRIENDPACK_SOURCE to what pip should install, such as git+https://example.com/friendpack@v1.0.0.
#
# `git push --no-verify` skips the hooks, so this checks every commit again on the server.
name: friendpack

on:
  push:
  pull_request:

permissions:
  contents: read
  security-events: write

jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # The commits missing from a shallow clone would count as unscanned.
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install friendpack
        env:
          SOURCE: ${{ vars.FRIENDPACK_SOURCE }}
        run: python -m pip install "${SOURCE:?set the variable FRIENDPACK_SOURCE}"

      - name: Audit the history
        id: audit
        # A block fails the job. For a private repository, use --for share.
        run: |
          code=0
          friendpack audit --via history --for publish --fail-on block --sarif \
            > "$RUNNER_TEMP/friendpack.sarif" || code=$?
          echo "code=$code" >> "$GITHUB_OUTPUT"
          exit "$code"

      - name: Upload the findings
        # Exit code 2 means that the audit could not run, and left no report.
        if: ${{ !cancelled() && (steps.audit.outputs.code == '0' || steps.audit.outputs.code == '1') }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/friendpack.sarif
          category: friendpack
