# All names and values are made up.
locals {
  csv_in  = [{ src_dir = "incoming", regex = ".*\\.csv$" }]
  all_out = [{ dest_dir = "outgoing", regex = ".*" }]
}

partners = {
  partner1 = {
    sftp-server = {
      hostname  = "sftp.partner1.example"
      user      = "exchange"
      host_keys = ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAd15cbfXASmYW4kgMiXxYtC/rfB0Cz5LqoBOqZWpTuA"]
    }
    pull-config = {
      schedule   = { cron = "0 6 * * *" }
      patterns   = local.csv_in
      encryption = { pgp-private-key = "keys/partner1-private.asc" }
    }
    push-config = {
      trigger    = { use_gcs_trigger = true, bucket = google_storage_bucket.outgoing["partner1"].name }
      patterns   = local.all_out
      encryption = { pgp-public-key = "keys/partner1-public.asc" }
    }
  }

  partner2 = {
    partner-gcs-bucket = { bucket = "partner2-dropbox", prefix = "exports/daily" }
    pull-config = {
      trigger  = { pubsub = google_pubsub_topic.incoming["partner2"].id }
      patterns = local.csv_in
    }
    push-config = {
      trigger  = { use_gcs_trigger = false, bucket = google_storage_bucket.outgoing["partner2"].name }
      patterns = local.all_out
    }
  }

  partner3 = {
    partner-gcs-bucket = { bucket = "partner3-feed", prefix = "reports" }
    pull-config = {
      schedule = { cron = "30 2 * * 1" }
      patterns = [{ src_dir = "weekly", regex = ".*\\.json$" }]
    }
  }
}
