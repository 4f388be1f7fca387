"""`make mutants` is too slow for every check, so this keeps its bugs from going stale."""

import pytest
from bugs import BUGS
from harness import SOURCE


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.name)
def test_the_bug_can_still_be_planted(bug):
    assert bug.planted() != (SOURCE / bug.path).read_text(encoding="utf-8")
