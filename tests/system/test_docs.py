"""Runs the commands that the docs show, as a user who has installed porel."""

import re
import shutil

import pytest
from harness import INSTALLED, SANITIZED, SOURCE, execute, user_environment

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)(?: +(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    """Each block's language, the name of the file that it shows (if any), and its text."""
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def commands(page):
    return [text for language, _, text in blocks(page) if language == "sh"]


@pytest.mark.skipif(SANITIZED, reason="the pages compile programs without the sanitizers")
@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda page: page.stem)
def test_the_commands_of_a_page_work(page, tmp_path):
    shutil.copytree(INSTALLED / "lib/porel/examples", tmp_path / "examples")
    for _, name, text in blocks(page):
        if name:
            (tmp_path / name).write_text(text, encoding="utf-8")
    environment = {**user_environment(), "HOME": str(tmp_path)}
    script = "".join(commands(page))
    result = execute("bash", "-ec", script, cwd=tmp_path, env=environment, input="")
    assert result.returncode == 0, result.stderr[-3000:]
    assert "command not found" not in result.stderr and "is not a command" not in result.stderr


def anchors(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor
