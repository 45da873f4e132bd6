# Copy to .github/workflows/mcpl-conform.yml, and set two repository variables:
#   MCPL_CONFORM_GIT   the git url to install mcpl-conform from
#   MCPL_CONFORM_REV   the commit to install; a new one may add checks, so change it on purpose
name: mcpl-conform

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  conform:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5

      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/mcpl-conform
          key: mcpl-conform-${{ runner.os }}-${{ runner.arch }}-${{ vars.MCPL_CONFORM_REV }}

      - name: Install mcpl-conform
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          GIT_URL: ${{ vars.MCPL_CONFORM_GIT }}
          REV: ${{ vars.MCPL_CONFORM_REV }}
        run: |
          rustup toolchain install stable --profile minimal
          cargo +stable install --locked mcpl-conform \
            --git "${GIT_URL:?set the repository variable MCPL_CONFORM_GIT}" \
            --rev "${REV:?set the repository variable MCPL_CONFORM_REV}"

      # Build your host here, and name it below in place of ./myhost.

      - name: Look for leaked credentials
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          mcpl-conform --host ./myhost --shard "$SHARD" \
            --baseline mcpl-baseline.toml \
            --save reports/cases \
            --json reports/report.json \
            --junit reports/junit.xml \
            --html reports/report.html

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: mcpl-conform-${{ matrix.shard }}
          path: reports
