# The release language. An attribute's comment is its description in meta/release.schema.json: run `make reference`.
# The limits, and the rule that a name has no control character, are in ../release_rules.py, as they are judged first.

type "duration" {
  shape = string
  validation {
    condition     = can(regex("^\\s*(\\d+(\\.\\d+)?|(\\d+(\\.\\d+)?\\s*(ms|s|m|h)\\s*)+)\\s*$", self))
    error_message = "\"${self}\" is not a duration. Write one such as \"30s\", \"10m\" or \"1h30m\"."
  }
}

type "period" {
  shape = type.duration
  validation {
    condition     = !can(regex("^[0.\\smsh]+$", self))
    error_message = "this must be longer than 0."
  }
}

type "whole" {
  shape = number
  validation {
    condition     = self >= 0 && floor(self) == self
    error_message = "this must be a whole number, 0 or more."
  }
}

type "service" {
  shape = object({
    name      = optional(string) # The service's DNS name. By default the spec's.
    project   = optional(string) # The Google project that owns it. By default from the name, or GCP_PROJECT.
    specs     = list(string) # OpenAPI files, or service YAMLs and descriptor sets, relative to the manifest.
    spec_vars = optional(any) # Makes the text specs templates, with these variables.
    proxy     = optional(string, "espv2") # "espv2", or "esp", which allows traffic splits.
    enable    = optional(bool, false) # Enable the service in its project.
    timeout   = optional(type.period, "10m") # For each step on Google's side.
    access = optional(object({
      consumers = optional(list(string), []) # Members who may enable and call the service.
      proxies   = optional(list(string), []) # The accounts that the proxies run as.
      exclusive = optional(bool) # Anyone else loses those roles.
    })) # Who is granted the service's roles.
  })
  validation {
    condition     = self.spec_vars == null || can(keys(self.spec_vars))
    at            = self.spec_vars
    error_message = "this is an object of the templates' variables, such as { host = \"api.example\" }."
  }
  validation {
    condition     = self.project == null || can(regex("^[a-z0-9][a-z0-9.:-]*$", self.project))
    at            = self.project
    error_message = "this is a Google project's ID, such as \"acme-prod\", with no space or capital."
  }
  validation {
    condition     = length(self.specs) > 0
    at            = self.specs
    error_message = "name at least one spec file."
  }
  validation {
    condition     = contains(["esp", "espv2"], self.proxy)
    at            = self.proxy
    error_message = "the proxy is \"esp\" or \"espv2\"."
  }
}

type "preferences" {
  shape = object({
    min_healthy_percentage       = optional(type.whole) # How much of the group stays in service.
    max_healthy_percentage       = optional(type.whole) # How far the group may grow meanwhile, from 100 to 200.
    instance_warmup              = optional(type.whole) # Seconds until a new instance counts as ready.
    checkpoint_percentages       = optional(list(type.whole)) # Where an instance refresh pauses.
    checkpoint_delay             = optional(type.whole) # Seconds to pause there.
    bake_time                    = optional(type.whole) # Seconds that a refresh waits at its end.
    alarms                       = optional(list(string)) # CloudWatch alarms that stop the replacement.
    scale_in_protected_instances = optional(string) # "Refresh", "Ignore" or "Wait".
    standby_instances            = optional(string) # "Terminate", "Ignore" or "Wait".
  })
  validation {
    condition     = contains(["Refresh", "Ignore", "Wait"], coalesce(self.scale_in_protected_instances, "Wait"))
    at            = self.scale_in_protected_instances
    error_message = "this is \"Refresh\", \"Ignore\" or \"Wait\"."
  }
  validation {
    condition     = contains(["Terminate", "Ignore", "Wait"], coalesce(self.standby_instances, "Wait"))
    at            = self.standby_instances
    error_message = "this is \"Terminate\", \"Ignore\" or \"Wait\"."
  }
}

type "cloud_run" {
  shape = object({
    project   = optional(string) # The Google project. By default the service's.
    region    = string # The Google region, such as europe-west1.
    services  = list(string) # The short names of Cloud Run services, which must exist.
    container = optional(string) # The container to release. By default the one that takes requests.
    image     = optional(string) # A container image to release.
    proxy     = optional(string) # How it gets its config: "pin" (the default with a service), "baked" or "none".
  })
  validation {
    condition     = length(self.services) > 0
    at            = self.services
    error_message = "this is empty. Name at least one Cloud Run service."
  }
  validation {
    for_each      = self.services
    condition     = can(regex("^[a-z]([a-z0-9-]*[a-z0-9])?$", each.value))
    error_message = "this is a Cloud Run service's short name, in lower case, such as \"orders-gateway\"."
  }
  validation {
    condition     = contains(["pin", "baked", "none"], coalesce(self.proxy, "pin"))
    at            = self.proxy
    error_message = "this is \"pin\", \"baked\" or \"none\"."
  }
  validation {
    condition     = self.image == null || can(regex("^[\\w./:@-]+$", replace(self.image, "$(config_id)", "0")))
    at            = self.image
    error_message = "this is a container image, such as \"europe-docker.pkg.dev/acme/orders/api:1.4\"."
  }
  validation {
    condition     = self.image == null || (self.proxy == "baked") == can(regex("\\$\\(config_id\\)", self.image))
    at            = self.image
    error_message = "an image has $(config_id) in its name if proxy = \"baked\", and only then."
  }
}

type "fleet" {
  shape = object({
    cloud_run               = optional(type.cloud_run) # Cloud Run services, in place of groups.
    groups                  = optional(list(string)) # The names of Auto Scaling groups.
    selector                = optional(map(string)) # Tags that all of the groups have, in place of names.
    region                  = optional(string) # The AWS region. By default the environment's.
    profile                 = optional(string) # A named AWS profile to use.
    role_arn                = optional(string) # An AWS role to assume.
    tag_key                 = optional(string, "endpoints-service-config-id") # The tag that holds the config ID.
    tags                    = optional(map(string), {}) # Descriptive tags. They replace no instance.
    launch_template_version = optional(type.whole) # The version to run, or with image_id, to copy.
    image_id                = optional(string) # An AMI to release.
    refresh                 = optional(bool, true) # With false, groups are stamped and no instance is replaced.
    preferences             = optional(type.preferences, {}) # How to replace instances.
    rollback_preferences    = optional(type.preferences) # What differs in a rollback.
  })
  exactly_one_of = ["groups", "selector", "cloud_run"]
  validation {
    for_each      = [self.region, self.profile, self.role_arn, self.launch_template_version, self.image_id, self.rollback_preferences]
    condition     = self.cloud_run == null || each.value == null
    error_message = "this is for Auto Scaling groups. A Cloud Run fleet has all of its settings in cloud_run."
  }
  validation {
    condition     = self.cloud_run == null || (self.refresh && length(self.tags) == 0 && alltrue([for value in self.preferences : value == null]))
    error_message = "refresh, tags and preferences are for Auto Scaling groups, and this fleet is on Cloud Run."
  }
  validation {
    for_each      = [for key in ["checkpoint_percentages", "checkpoint_delay", "bake_time", "alarms"] : try(self.rollback_preferences[key], null)]
    condition     = each.value == null
    error_message = "a rollback neither pauses nor heeds an alarm. Remove this."
  }
  validation {
    condition     = self.launch_template_version != 0
    at            = self.launch_template_version
    error_message = "launch template versions are numbered from 1."
  }
  validation {
    condition     = self.image_id == null || can(regex("^ami-[0-9a-f]+$", self.image_id))
    at            = self.image_id
    error_message = "this is an AMI's ID, such as \"ami-0123456789abcdef0\"."
  }
  validation {
    for_each      = [self.groups, self.selector]
    condition     = each.value == null || length(each.value) > 0
    error_message = "this is empty. Name at least one group, or one tag to select by."
  }
  validation {
    condition     = !contains(keys(self.tags), self.tag_key)
    at            = self.tags
    error_message = "the release sets the tag \"${self.tag_key}\" itself. Remove it."
  }
  validation {
    condition     = self.selector == null || !contains(keys(self.selector), self.tag_key)
    at            = self.selector
    error_message = "the release changes the tag \"${self.tag_key}\", so a selector cannot rest on it."
  }
  validation {
    for_each      = self.selector
    condition     = lookup(self.tags, each.key, each.value) == each.value
    error_message = "tags gives \"${each.key}\" another value, after which the selector would match nothing."
  }
}

# Checks have only their shapes here. Their rules and defaults are in module_utils/_checks, as release_check needs them too.

type "http" {
  shape = object({
    url            = string # May hold $(address) for each new instance, or $(url) on Cloud Run.
    method         = optional(string) # By default GET.
    request_body   = optional(string) # The body to send.
    requests       = optional(number) # How many to send for each sample. By default 1.
    status         = optional(any) # The good status code, or a list of them. By default 200.
    body           = optional(string) # Text that the answer must hold.
    max_latency    = optional(string) # The longest that a request may take, such as "500ms".
    headers        = optional(map(string)) # Headers to send. They are never printed.
    timeout        = optional(string) # For each request. By default "10s".
    validate_certs = optional(bool) # Whether to check the server's certificate. By default true.
    ca_path        = optional(string) # Certificates to trust, relative to the manifest.
    server_name    = optional(string) # The name that the server's certificate must have.
    id_token       = optional(bool) # Send a Google ID token, for a private Cloud Run service.
  })
}

type "baseline" {
  shape = object({
    query = string # The check's query, for the old version.
    total = optional(string) # The check's total, for the old version.
  })
}

type "prometheus" {
  shape = object({
    url            = string # The server's base URL.
    query          = string # What to measure.
    total          = optional(string) # What to divide by. query then counts bad events, and total all events.
    baseline       = optional(type.baseline) # The same measure for the old version.
    tolerance      = optional(number) # How many times the baseline is too much. By default 2 with total, or else 1.2.
    min            = optional(number) # The lowest good value.
    max            = optional(number) # The highest good value. With total, 0.01 is 1%.
    headers        = optional(map(string)) # Headers to send. They are never printed.
    timeout        = optional(string) # For each request. By default "10s".
    validate_certs = optional(bool) # Whether to check the server's certificate. By default true.
    ca_path        = optional(string) # Certificates to trust, relative to the manifest.
    server_name    = optional(string) # The name that the server's certificate must have.
  })
}

type "cloud_monitoring" {
  shape = object({
    project   = optional(string) # The Google project. By default GCP_PROJECT.
    query     = string # What to measure.
    total     = optional(string) # What to divide by. query then counts bad events, and total all events.
    baseline  = optional(type.baseline) # The same measure for the old version.
    tolerance = optional(number) # How many times the baseline is too much. By default 2 with total, or else 1.2.
    min       = optional(number) # The lowest good value.
    max       = optional(number) # The highest good value. With total, 0.01 is 1%.
    timeout   = optional(string) # For each request. By default "30s".
  })
}

type "cloudwatch" {
  shape = object({
    alarms = optional(list(string)) # The names of alarms, none of which may be in ALARM.
    metrics = optional(map(object({
      namespace  = string # Such as AWS/ApplicationELB.
      name       = string # The metric's name.
      dimensions = optional(map(string)) # A value may be $(new_instances).
      stat       = string # Such as Sum or p99.
    }))) # Statistics, by the names that the queries use.
    query     = optional(string) # What to measure.
    total     = optional(string) # What to divide by. query then counts bad events, and total all events.
    baseline  = optional(type.baseline) # The same measure for the old version.
    tolerance = optional(number) # How many times the baseline is too much. By default 2 with total, or else 1.2.
    min       = optional(number) # The lowest good value.
    max       = optional(number) # The highest good value. With total, 0.01 is 1%.
    period    = optional(string) # The time between samples. By default "1m".
    offset    = optional(string) # How long ago a sample's period ended. By default one period.
    region    = optional(string) # The AWS region. By default the environment's.
    profile   = optional(string) # A named AWS profile to use.
    role_arn  = optional(string) # An AWS role to assume.
  })
}

type "target_health" {
  shape = object({
    target_groups = optional(list(string)) # Names or ARNs. By default all that the groups have.
  })
}

type "command" {
  shape = object({
    argv    = list(string) # The program and its arguments. No shell is used.
    env     = optional(map(string)) # Variables to add to its environment.
    timeout = optional(string) # Past it, the sample has failed. By default "1m".
  })
}

type "check" {
  shape = object({
    http               = optional(type.http) # Fails when an answer is wrong, slow or missing.
    prometheus         = optional(type.prometheus) # Fails when PromQL is out of bounds, or worse than its baseline.
    cloudwatch         = optional(type.cloudwatch) # Fails on an alarm, or a metric that is bad.
    cloud_monitoring   = optional(type.cloud_monitoring) # As prometheus, on Google Cloud Monitoring.
    target_health      = optional(type.target_health) # Fails when a new instance is unhealthy to its load balancer.
    command            = optional(type.command) # Fails when your program does. It needs release_allow_commands.
    failure_limit      = optional(number) # How many samples may fail. One more rolls back. By default 1.
    inconclusive_limit = optional(number) # How many may have no data. One more stops. By default 3.
    error_limit        = optional(number) # How many may get no answer. One more stops. By default 3.
    in_a_row           = optional(bool) # The limits count consecutive samples.
    delay              = optional(string) # How far into the bake to take the first sample.
    report_only        = optional(bool) # The check is shown, but decides nothing.
    background         = optional(bool) # Also watch outside the bake. By default true for alarms.
  })
}

type "stage" {
  shape = object({
    name        = string # Unique, with no comma.
    fleets      = optional(list(string), []) # The fleets to bring to the release.
    percent     = optional(type.whole) # The share of each group's instances, or of a service's requests.
    checks      = optional(list(string), []) # The checks to run.
    bake        = optional(type.duration) # How long to run them, such as "10m". By default ten intervals.
    recheck     = optional(type.duration) # With approval, how long to ask the earlier checks again.
    interval    = optional(type.period, "10s") # The time between samples.
    timeout     = optional(type.period, "2h") # For replacing. Past it, the release rolls back.
    approval    = optional(bool, false) # Stop before this stage unless release_approve names it.
    traffic     = optional(number) # The new config's percentage of requests. Under 100 it needs ESP.
    allow_empty = optional(bool) # Go on if the stage has checks but no instance to ask.
  })
  validation {
    condition     = self.percent == null || self.percent <= 100
    at            = self.percent
    error_message = "percent is at most 100."
  }
  validation {
    condition     = self.percent == null || length(self.fleets) > 0
    at            = self.percent
    error_message = "percent is a share of the stage's fleets, and it has none. For a share of requests, use traffic."
  }
  validation {
    condition     = can(regex("^[^,\\s]([^,\\n]*[^,\\s])?$", self.name))
    at            = self.name
    error_message = "release_approve takes a comma list, so a stage's name has no comma and no space at either end."
  }
  validation {
    condition     = self.recheck == null || self.approval
    at            = self.recheck
    error_message = "recheck is how long the earlier checks are asked again after an approval. Set approval = true, or remove it."
  }
  validation {
    condition     = self.traffic == null || (self.traffic > 0 && self.traffic <= 100)
    at            = self.traffic
    error_message = "traffic is a percentage above 0 and at most 100."
  }
}

variable "service" {
  description = "The Cloud Endpoints service whose config is released."
  type        = type.service
  default     = null
  validation {
    condition     = var.service != null || length(var.fleets) > 0
    error_message = "there is nothing to release. Give a service, fleets or both."
  }
}

variable "fleets" {
  description = "By name, the Auto Scaling groups or Cloud Run services that serve it."
  type        = map(type.fleet)
  default     = {}
  validation {
    for_each      = var.fleets
    condition     = length(var.stages) == 0 || contains(local.staged_fleets, each.key)
    error_message = "the fleet \"${each.key}\" is in no stage, so it would never be released. Add it to one."
  }
}

variable "lock" {
  description = "An object in S3 or Cloud Storage that lets one run write at a time, and keeps a hold."
  type        = string
  default     = null
  validation {
    condition     = var.lock == null || can(regex("^(s3|gs)://[a-z0-9][a-z0-9._-]+/\\S*[^/\\s]$", var.lock))
    error_message = "this is an object in a bucket, such as \"s3://acme-releases/orders.lock\" or \"gs://acme-releases/orders.lock\"."
  }
}

variable "checks" {
  description = "By name, what the stages ask before they go on."
  type        = map(type.check)
  default     = {}
}

variable "stages" {
  description = "The steps of a release, in order. By default one, with every fleet and check."
  type        = list(type.stage)
  default     = []
  validation {
    for_each      = var.stages
    condition     = index(var.stages[*].name, each.value.name) == each.key
    at            = each.value.name
    error_message = "an earlier stage is also named \"${each.value.name}\". Give each its own name."
  }
  validation {
    for_each      = local.staged_fleets
    condition     = contains(local.fleet_names, each.value)
    error_message = "no fleet is named \"${each.value}\".${did_you_mean(each.value, keys(var.fleets))}"
  }
  validation {
    for_each      = local.staged_fleets
    condition     = local.turns[each.key] == 0 || local.percents[local.places[each.value][local.turns[each.key] - 1]] < local.percents[each.key]
    error_message = "the fleet \"${each.value}\" is already in a stage. Remove one of the two, or give the earlier a lower percent."
  }
  validation {
    for_each      = local.staged_fleets
    condition     = local.percents[each.key] == 100 || local.turns[each.key] + 1 < length(local.places[each.value])
    error_message = "the fleet \"${each.value}\" stops at ${local.percents[each.key]}%. Add a later stage that has it with no percent."
  }
  validation {
    for_each      = local.staged_fleets
    condition     = local.percents[each.key] == 100 || try(var.fleets[each.value].refresh, true)
    error_message = "percent replaces a share of the instances, but the fleet \"${each.value}\" has refresh = false."
  }
  validation {
    for_each      = local.staged_fleets
    condition     = local.percents[each.key] > 0 || try(var.fleets[each.value].cloud_run != null, true)
    error_message = "percent = 0 is a dark launch on Cloud Run. For the groups of \"${each.value}\", it is from 1 to 100."
  }
  validation {
    for_each      = local.staged_checks
    condition     = contains(keys(var.checks), each.value)
    error_message = "no check is named \"${each.value}\".${did_you_mean(each.value, keys(var.checks))}"
  }
  validation {
    for_each      = local.shares
    condition     = each.key == 0 || each.value >= local.shares[each.key - 1]
    error_message = "traffic goes down from ${local.shares[each.key - 1]} to ${each.value}. It may only rise."
  }
  validation {
    for_each      = local.shares
    condition     = var.service != null
    error_message = "traffic is a share of a service's traffic, and there is no service."
  }
  validation {
    for_each      = local.shares
    condition     = each.value == 100 || var.service == null || var.service.proxy == "esp"
    error_message = <<-TEXT
      ESPv2 ignores splits: it gives all traffic to the config with the largest share. Use a canary fleet, or set
      service.proxy = "esp" if your proxies are ESP version 1.
    TEXT
  }
}

locals {
  staged_fleets = flatten(var.stages[*].fleets)
  percents      = flatten([for stage in var.stages : [for fleet in stage.fleets : coalesce(stage.percent, 100)]])
  fleet_names   = keys(var.fleets)
  # Where each fleet is in staged_fleets, and for each entry there, how often its fleet came before.
  places        = { for place, fleet in local.staged_fleets : fleet => place... }
  turns         = [for place, fleet in local.staged_fleets : index(local.places[fleet], place)]
  staged_checks = flatten(var.stages[*].checks)
  shares        = [for stage in var.stages : stage.traffic if stage.traffic != null]
  only_stage = {
    name        = "all"
    fleets      = keys(var.fleets)
    percent     = null
    checks      = keys(var.checks)
    bake        = null
    recheck     = null
    interval    = "10s"
    timeout     = "2h"
    approval    = false
    allow_empty = null
    # With no fleets, only traffic brings the new config before the checks.
    traffic = length(var.fleets) == 0 && length(var.checks) > 0 ? 100 : null
  }
}

output "procedure" {
  description = "The stages, or one stage with every fleet and check."
  value       = length(var.stages) > 0 ? var.stages : [local.only_stage]
}
