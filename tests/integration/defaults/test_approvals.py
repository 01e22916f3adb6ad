"""An approval is for one release, and a plan's checksum for everything that the release writes."""

import pytest

from tests.releasing.one_group import IMAGES, OneGroup

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def web(sandbox, tmp_path):
    with OneGroup(sandbox, tmp_path, "image", size=4, percent=25) as made:
        made.gate()
        yield made


def test_approving_up_front_works_when_nothing_waits(web):
    web.simulate("release", approve="everyone").ended("released", ok=True)
    web.assert_all_at("v2")


class TestTheManifestMovesOnWhileAReleaseWaits:
    @pytest.fixture(autouse=True)
    def waiting(self, web):
        gated = web.simulate("release", by="ada").ended("awaiting_approval", ok=True)
        web.aim_at("v3")
        return gated

    def test_the_plan_names_the_release_that_it_takes_over_and_its_author(self, web):
        report = web.simulate("plan", by="grace").ended("planned", ok=True).report
        assert IMAGES["v2"] in report
        assert "ada" in report

    def test_the_approval_of_the_first_lets_the_second_only_as_far_as_the_gate(self, web):
        web.simulate("release", approve="everyone").ended("awaiting_approval", ok=True)
        assert (web.census(), web.launches()) == ({"v1": 3, "v3": 1}, "v1")

        web.simulate("release", approve="everyone").ended("released", ok=True)
        web.assert_all_at("v3")

    def test_an_approval_with_the_seconds_checksum_passes(self, web):
        checksum = web.simulate("plan").ended("planned", ok=True).plan_checksum
        web.simulate("release", approve="everyone", expect_plan=checksum).ended("released", ok=True)
        web.assert_all_at("v3")

    def test_an_approval_with_the_firsts_checksum_is_refused(self, web, waiting):
        web.refused(approve="everyone", expect_plan=waiting.plan_checksum)

    def test_the_firsts_approval_does_not_take_the_place_of_the_second(self, web, waiting):
        web.simulate("release").ended("awaiting_approval", ok=True)
        web.aim_at("v2")
        web.refused(approve="everyone", expect_plan=waiting.plan_checksum)
        assert web.census() == {"v1": 3, "v3": 1}


def test_the_checksum_of_a_rejected_release_is_void(web):
    gated = web.simulate("release").ended("awaiting_approval", ok=True)
    web.simulate("rollback", rollback_unfinished_only=True).ended("rolled_back", ok=True)
    web.refused(approve="everyone", expect_plan=gated.plan_checksum)


def test_the_approval_of_a_spec_does_not_cover_the_next_one(project):
    project.use_traffic_stages()
    project.gate()
    project.simulate("release").ended("awaiting_approval", ok=True)
    project.write_spec("v3")
    project.simulate("release", approve="everyone").ended("awaiting_approval", ok=True)
    assert project.traffic() == {"v1": 90, "v3": 10}


def test_the_checksum_of_a_plan_that_only_tags_does_not_cover_other_tags(project):
    project.simulate("release").ended("released", ok=True)
    project.manifest["fleets"]["main"]["tags"] = {"team": "orders"}
    checksum = project.simulate("plan").ended("planned", ok=True).plan_checksum
    project.manifest["fleets"]["main"]["tags"] = {"team": "billing"}
    project.refused(expect_plan=checksum)


@pytest.mark.parametrize(
    ("given", "condition"),
    [("true", "== true"), ("false", "== false"), ("null", "== null")],
)
def test_a_surveys_text_keeps_the_types_that_a_gate_depends_on(project, given, condition):
    (project.folder / "release.hcl").write_text(f"""
        fleets = {{ main = {{ region = "eu-west-1", groups = ["main"], launch_template_version = 2 }} }}
        stages = [{{ name = "everyone", fleets = ["main"], approval = var.prod {condition} }}]
    """)
    result = project.simulate("release", manifest="release.hcl", vars=f'{{"prod": {given}}}')
    assert project.templates("main") == {"1"}
    result.ended("awaiting_approval", ok=True)
