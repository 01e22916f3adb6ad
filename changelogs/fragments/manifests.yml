---
minor_changes:
  - manifest lookup - a schema's variables take ``nullable`` and ``sensitive``. No error shows a sensitive value.
  - manifest lookup - ``dialect='terraform'`` reads a ``variables.tf`` as a schema, with null as a value of every type.
  - manifest lookup - an invisible character behind a syntax error, such as a no-break space, is named with its line.
  - >-
    manifest lookup - regular expressions now run on RE2 itself, so ``\p{Greek}`` works and no pattern backtracks.
    If your own manifests or schemas use ``regex``, ``regexall`` or ``replace`` with a pattern, install the new
    requirement ``google-re2`` (``pip install -r requirements.txt``) or rebuild your execution environment.
    The built-in release schema does not need it.
  - >-
    manifest lookup - HCL loads faster and no longer needs ``python-hcl2``. Remove the step that runs ``import hcl2``
    from your execution environment's definition, or its next build will fail.
bugfixes:
  - manifest lookup - the error for two operators in a row, as in ``!-var.pin``, no longer shows a value from context.
