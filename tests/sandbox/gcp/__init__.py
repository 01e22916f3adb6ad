"""Google Service Management v1, with the parts of Service Usage and OAuth that a deploy touches."""
