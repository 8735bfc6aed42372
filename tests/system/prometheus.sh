#!/usr/bin/env bash
# Debian's Prometheus: TLS, passwords, the rules, the dashboard's queries and chargeback.
ACCELSTAT_NO_SKIPS=1 exec ctest --test-dir build --output-on-failure --no-tests=error --parallel 6 \
  --tests-regex '^prometheus:'
