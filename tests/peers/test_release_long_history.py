"""Releases that nobody approves pile up rollouts."""

from tests.releasing.project import SERVICE


def test_the_last_good_config_keeps_its_share_under_more_than_a_page_of_rollouts(project, sandbox):
    sandbox.google.operation_seconds = 0
    project.use_traffic_stages()
    project.set_stages(*(project.stage(f"to-{share}", traffic=share) for share in (1, 5, 10, 100)))
    project.gate(3)
    shares = []
    project.on_check = lambda stage: shares.append(project.traffic().get("v1"))
    for commit in range(18):
        project.write_spec(f"commit {commit}")
        project.simulate("release").ended("awaiting_approval", ok=True)
    assert len(sandbox.google.rollouts(SERVICE)) > 101
    assert shares == [99, 95, 90] * 18
    project.simulate("rollback").ended("rolled_back", ok=True)
    assert project.traffic() == {"v1": 100}
