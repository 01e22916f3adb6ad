locals {
  region = "eu-west-1"
  # Pass release_vars={"proxy_url": "..."} to reach the fleets somewhere else.
  proxy_url = try(var.proxy_url, "https://orders.example")
}

service = {
  name    = "orders.endpoints.acme.cloud.goog"
  project = "acme"
  specs   = ["openapi.yaml"]
}

fleets = {
  canary = { region = local.region, groups = ["orders-canary"] }
  main   = { region = local.region, selector = { app = "orders", tier = "main" }, tags = { team = "payments" } }
}

checks = {
  canary = { http = { url = "${local.proxy_url}/orders-canary/orders" } }
  main   = { http = { url = "${local.proxy_url}/orders-main/orders" } }
}

# These times suit the demo. In production, bake for minutes.
stages = [
  { name = "canary", fleets = ["canary"], checks = ["canary"], bake = "2s", interval = "1s" },
  { name = "everyone", fleets = ["main"], checks = ["main"], bake = "1s", interval = "1s", approval = true },
]
