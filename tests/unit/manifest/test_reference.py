"""docs/manifests.md says what the code does."""

import re
from pathlib import Path

from ansible_collections.slipway.rollout.plugins.plugin_utils._hcl.functions.table import function_names

PAGE = (Path(__file__).parents[3] / "docs" / "manifests.md").read_text(encoding="utf-8")


def test_the_page_lists_exactly_the_functions_that_exist():
    section = PAGE.partition("## Functions")[2].partition("All but the last")[0]
    assert set(re.findall(r"`([a-z0-9_]+)[`(]", section)) == {*function_names(), "try", "can"}


def test_the_pages_schema_gives_the_pages_report(report):
    examples = dict(re.findall(r"```(\w+)\n(.*?)\n```", PAGE, re.DOTALL))
    manifest = """
        locals { archive = { bucket = "archive" } }
        jobs = {
          nightly = { source = local.archive, enabld = false }
        }
        order = ["nigthly"]
    """
    assert report(manifest, schema=examples["hcl"]) == examples["text"].replace("jobs.hcl", "m.hcl")
