---
title: slipway.rollout
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
keep_fragments: false
notesdir: fragments
use_fqcn: true
output:
  - {file: CHANGELOG.md, format: md}
