---
# release.hcl in YAML, which has anchors where HCL has locals and expressions.
service:
  name: orders.endpoints.acme.cloud.goog
  project: acme
  specs: [openapi.yaml]

fleets:
  canary:
    region: &region eu-west-1
    groups: [orders-canary]
  main:
    region: *region
    selector: {app: orders, tier: main}
    tags: {team: payments}

checks:
  canary:
    http: {url: "https://orders.example/orders-canary/orders"}
  main:
    http: {url: "https://orders.example/orders-main/orders"}

stages:
  - {name: canary, fleets: [canary], checks: [canary], bake: 2s, interval: 1s}
  - {name: everyone, fleets: [main], checks: [main], bake: 1s, interval: 1s, approval: true}
