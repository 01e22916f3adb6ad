"""Every state in which version 1.0.0 can be killed is resumed, and is rolled back."""

import pytest

from tests.releasing.upgrade import POINTS, assert_release_goes_on, assert_rollback_restores, left_by_1_0


@pytest.mark.parametrize("recover", [assert_release_goes_on, assert_rollback_restores])
@pytest.mark.parametrize("point", POINTS, ids=str)
def test_what_1_0_left_recovers(sandbox, tmp_path, point, recover):
    with left_by_1_0(point, sandbox, tmp_path) as project:
        recover(project, point)
