# The language of partners.hcl: its types, then its one variable, then what it expands to.

type "sftp_server" {
  shape = object({
    hostname  = string
    port      = optional(number, 22)
    user      = string
    key_file  = optional(string, "keys/ssh")
    host_keys = list(string)
  })
  validation {
    at            = self.hostname
    condition     = can(regex("^[A-Za-z0-9._-]+$", self.hostname))
    error_message = "Give only a name or an IPv4 address here. The user and the port have their own keys."
  }
  validation {
    at            = self.port
    condition     = self.port == floor(self.port) && self.port >= 1 && self.port <= 65535
    error_message = "A port is a whole number from 1 to 65535."
  }
  validation {
    at            = self.host_keys
    condition     = length(self.host_keys) > 0
    error_message = "Ask the partner for the server's public keys, and list them all."
  }
  validation {
    for_each      = self.host_keys
    condition     = can(regex("^(ssh|ecdsa)-[a-z0-9-]+ +AAAA[A-Za-z0-9+/=]+( .*)?$", each.value))
    error_message = "Write a host key as in its .pub file: \"ssh-ed25519 AAAA...\"."
  }
}

type "bucket_name" {
  shape = string
  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9._-]+[a-z0-9]$", self))
    error_message = "Give only the bucket's name, with no gs:// and no path."
  }
}

type "directory" {
  shape = string
  validation {
    condition     = !contains(split("/", self), "..")
    error_message = "A directory cannot climb with \"..\"."
  }
}

type "pattern" {
  shape = object({
    regex    = string
    src_dir  = optional(type.directory, "")
    dest_dir = optional(type.directory, "")
  })
  validation {
    at            = self.regex
    condition     = can(regexall(self.regex, ""))
    error_message = "This is not a regular expression. For the glob *.csv, write \".*[.]csv\"."
  }
}

type "schedule" {
  shape = object({ cron = string })
  # One bad line makes cron ignore its whole file, and so every partner's jobs.
  validation {
    at            = self.cron
    condition     = can(regex("^\\s*${join("\\s+", local.cron_fields)}\\s*$", self.cron))
    error_message = "Give minute 0-59, hour 0-23, day 1-31, month 1-12 and weekday 0-7, as in \"0 6 * * 1-5\"."
  }
}

locals {
  cron_numbers = ["[0-5]?\\d", "[01]?\\d|2[0-3]", "0?[1-9]|[12]\\d|3[01]", "0?[1-9]|1[0-2]", "[0-7]"]
  cron_items   = [for n in local.cron_numbers : "(${n}|(\\*|(${n})-(${n}))(/[1-9]\\d?)?)"]
  cron_fields  = [for item in local.cron_items : "${item}(,${item})*"]
}

type "pull" {
  shape = object({
    schedule   = optional(type.schedule)
    trigger    = optional(object({ pubsub = string }))
    patterns   = list(type.pattern)
    encryption = optional(object({ pgp-private-key = string }))
  })
  exactly_one_of = ["schedule", "trigger"]
  validation {
    at            = self.patterns
    condition     = length(self.patterns) > 0
    error_message = "A pull needs at least one pattern."
  }
}

type "push_trigger" {
  shape = object({
    use_gcs_trigger = optional(bool, false)
    bucket          = optional(type.bucket_name)
  })
  validation {
    condition     = !self.use_gcs_trigger || self.bucket != null
    error_message = "A GCS trigger needs a bucket."
  }
}

type "push" {
  shape = object({
    schedule   = optional(type.schedule)
    trigger    = optional(type.push_trigger, {})
    patterns   = optional(list(type.pattern), [])
    encryption = optional(object({ pgp-public-key = string }))
  })
  # A push with no patterns is how "no push" is normalised, so it must say nothing else.
  validation {
    condition     = length(self.patterns) > 0 || (self.schedule == null && self.trigger.bucket == null && self.encryption == null)
    error_message = "A push needs at least one pattern."
  }
  validation {
    condition     = self.schedule == null || !self.trigger.use_gcs_trigger
    error_message = "A push has a schedule or a GCS trigger, not both."
  }
}

type "partner" {
  shape = object({
    sftp-server        = optional(type.sftp_server)
    partner-gcs-bucket = optional(object({ bucket = type.bucket_name, prefix = optional(type.directory, "") }))
    pull-config        = optional(type.pull)
    push-config        = optional(type.push, {})
  })
  exactly_one_of = ["sftp-server", "partner-gcs-bucket"]
}

variable "partners" {
  type = map(type.partner)
  validation {
    for_each      = var.partners
    condition     = can(regex("^[a-z0-9][a-z0-9_-]*$", each.key))
    error_message = "A partner's name holds only a-z, 0-9, _ and -."
  }
}

output "gcs_triggered" {
  value = [for name, p in var.partners : name if p.push-config.trigger.use_gcs_trigger]
}

locals {
  pulls  = { for name, p in var.partners : name => p.pull-config if p.pull-config != null }
  pushes = { for name, p in var.partners : name => p.push-config if length(p.push-config.patterns) > 0 }

  their_side = { for name, p in var.partners : name => {
    sftp   = p.sftp-server
    bucket = try({ name = p.partner-gcs-bucket.bucket, prefix = p.partner-gcs-bucket.prefix }, null)
  } }

  pull_jobs = [for name, pull in local.pulls : {
    name         = "${name}-pull"
    schedule     = try(join(" ", regexall("\\S+", pull.schedule.cron)), null)
    source       = local.their_side[name]
    patterns     = pull.patterns
    decrypt_with = try(pull.encryption.pgp-private-key, null)
  }]

  push_jobs = [for name, push in local.pushes : {
    name         = "${name}-push"
    schedule     = try(join(" ", regexall("\\S+", push.schedule.cron)), null)
    source       = { bucket = push.trigger.bucket == null ? null : { name = push.trigger.bucket } }
    destination  = local.their_side[name]
    patterns     = push.patterns
    encrypt_with = try(push.encryption.pgp-public-key, null)
  }]
}

output "jobs" {
  value = flatten([local.pull_jobs, local.push_jobs])
}

output "wiring" {
  description = "For each job that an event should start, the topic or bucket that the event comes from."
  value = merge(
    { for name, pull in local.pulls : "${name}-pull" => pull.trigger.pubsub if pull.trigger != null },
    { for name, push in local.pushes : "${name}-push" => "gs://${push.trigger.bucket}" if push.trigger.use_gcs_trigger },
  )
}
