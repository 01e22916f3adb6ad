---
# What the manifest may refer to. In real use, this comes from whatever created the buckets and topics.
cloud_resources:
  google_storage_bucket:
    outgoing:
      partner1: {name: example-data-partner1-outgoing}
      partner2: {name: example-data-partner2-outgoing}
  google_pubsub_topic:
    incoming:
      partner2: {id: projects/example-data/topics/partner2-incoming}
