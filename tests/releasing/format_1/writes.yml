---
# What each write of version 1.0.0 (commit f7f4779) changed in the clouds, so every item is a place to be killed.
# Recorded from that commit's own planner and modules on its sandbox, once the write's operation or refresh had ended.
# Writes that changed nothing more are left out. tests/releasing/upgrade.py says where each run starts.
# `checksums` are the release_expect_plan that it printed at a gate on each stage, with one alarm as every check.
pins:
  checksums:
    canary: "09a78b8bd3fab211"
    everyone: "b6f25cabae37f0b0"
  runs:
    release:
      - config: v2
      - canary:
          slipway:previous: v=1&config=2026-03-02r0&template=1
          slipway:release: v=1&serial=1&state=started&config=2026-03-02r1&template=2&over=2026-03-02r0
      - canary:
          stamp: 2026-03-02r1
      - canary:
          template: "2"
          instances: ["2026-03-02r1", "2"]
      - canary:
          slipway:release: v=1&serial=1&state=checked&config=2026-03-02r1&template=2&over=2026-03-02r0
    approval:
      - main:
          slipway:previous: v=1&config=2026-03-02r0&template=1
          slipway:release: v=1&serial=1&state=started&config=2026-03-02r1&template=2&over=2026-03-02r0
      - main:
          stamp: 2026-03-02r1
      - main:
          template: "2"
          instances: ["2026-03-02r1", "2"]
      - main:
          slipway:release: v=1&serial=1&state=checked&config=2026-03-02r1&template=2&over=2026-03-02r0
      - rollout: slipway1-1-promote.20261226-105734-b8fe
        traffic: {"2026-03-02r1": 100}
      - canary:
          slipway:release: v=1&serial=1&state=done&config=2026-03-02r1&template=2&over=2026-03-02r0
      - main:
          slipway:release: v=1&serial=1&state=done&config=2026-03-02r1&template=2&over=2026-03-02r0
    rollback:
      - rollout: slipway1-1-rollback.20261226-105735-acd9
        traffic: {"2026-03-02r0": 100}
      - canary:
          slipway:release: v=1&serial=1&state=reverting&config=2026-03-02r0&template=1
      - main:
          slipway:release: v=1&serial=1&state=reverting&config=2026-03-02r0&template=1
      - canary:
          stamp: 2026-03-02r0
      - main:
          stamp: 2026-03-02r0
      - canary:
          template: "1"
          instances: ["2026-03-02r0", "1"]
        main:
          template: "1"
          instances: ["2026-03-02r0", "1"]
      - canary:
          slipway:release: v=1&serial=1&state=reverted&config=2026-03-02r0&template=1
      - main:
          slipway:release: v=1&serial=1&state=reverted&config=2026-03-02r0&template=1
    rollback_to:
      - rollout: slipway1-1-restore.20261226-105739-369c
        traffic: {"2026-03-02r0": 100}
      - main:
          slipway:release: v=1&serial=1&state=reverting&config=2026-03-02r0&template=1
      - canary:
          slipway:release: v=1&serial=1&state=reverting&config=2026-03-02r0&template=1
      - main:
          stamp: 2026-03-02r0
      - canary:
          stamp: 2026-03-02r0
      - canary:
          template: "1"
          instances: ["2026-03-02r0", "1"]
        main:
          template: "1"
          instances: ["2026-03-02r0", "1"]
      - canary:
          slipway:release: v=1&serial=1&state=reverted&config=2026-03-02r0&template=1
      - main:
          slipway:release: v=1&serial=1&state=reverted&config=2026-03-02r0&template=1
    failure:
      - canary:
          slipway:release: v=1&serial=1&state=reverting&config=2026-03-02r0&template=1
      - canary:
          stamp: 2026-03-02r0
      - canary:
          template: "1"
          instances: ["2026-03-02r0", "1"]
      - canary:
          slipway:release: v=1&serial=1&state=reverted&config=2026-03-02r0&template=1
traffic:
  checksums:
    canary: "3f60dba05395a7c4"
    everyone: "2aedbcb2780e0bc5"
  runs:
    release:
      - config: v2
      - rollout: slipway1-1-shift-872f343a.20261226-105744-55d6
        traffic: {"2026-03-02r0": 90, "2026-03-02r1": 10}
      - rollout: slipway1-1-pass-872f343a.20261226-105744-9b0d
        traffic: {"2026-03-02r0": 90, "2026-03-02r1": 10}
    approval:
      - rollout: slipway1-1-shift-2a611176.20261226-105744-88d3
        traffic: {"2026-03-02r0": 50, "2026-03-02r1": 50}
      - rollout: slipway1-1-pass-2a611176.20261226-105744-3deb
        traffic: {"2026-03-02r0": 50, "2026-03-02r1": 50}
      - rollout: slipway1-1-promote.20261226-105745-736e
        traffic: {"2026-03-02r1": 100}
    rollback:
      - rollout: slipway1-1-rollback.20261226-105745-b781
        traffic: {"2026-03-02r0": 100}
    rollback_to:
      - rollout: slipway1-1-restore.20261226-105747-65ea
        traffic: {"2026-03-02r0": 100}
    failure:
      - rollout: slipway1-1-rollback.20261226-105748-cdf9
        traffic: {"2026-03-02r0": 100}
no_service:
  checksums:
    canary: "9bc1b4f1eb8ff533"
    everyone: "fd5dca454745b435"
  runs:
    release:
      - canary:
          slipway:previous: v=1&template=1
          slipway:release: v=1&serial=1&state=started&template=2
      - canary:
          template: "2"
          instances: ["2026-03-02r0", "2"]
      - canary:
          slipway:release: v=1&serial=1&state=checked&template=2
    approval:
      - main:
          slipway:previous: v=1&template=1
          slipway:release: v=1&serial=1&state=started&template=2
      - main:
          template: "2"
          instances: ["2026-03-02r0", "2"]
      - main:
          slipway:release: v=1&serial=1&state=checked&template=2
      - main:
          slipway:release: v=1&serial=1&state=done&template=2
      - canary:
          slipway:release: v=1&serial=1&state=done&template=2
    rollback:
      - canary:
          slipway:release: v=1&serial=1&state=reverting&template=1
      - main:
          slipway:release: v=1&serial=1&state=reverting&template=1
      - canary:
          template: "1"
          instances: ["2026-03-02r0", "1"]
        main:
          template: "1"
          instances: ["2026-03-02r0", "1"]
      - canary:
          slipway:release: v=1&serial=1&state=reverted&template=1
      - main:
          slipway:release: v=1&serial=1&state=reverted&template=1
