"""Replays the corpus; the targets have the assertions."""

import pytest
from fuzzing import TARGETS, unpack
from harness import BUILD, execute


@pytest.mark.parametrize("target", TARGETS)
def test_the_corpus_breaks_nothing(target, tmp_path):
    inputs = unpack(target, tmp_path)
    result = execute(BUILD / f"tests/fuzz/fuzz-{target}", *inputs)
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(result.stdout) == len(inputs) > 0
