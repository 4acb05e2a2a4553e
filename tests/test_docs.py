"""The README's commands work as written, and the manual's links and commands exist."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from memsteward_syncd.cli.app import build_app
from memsteward_syncd.home.local import GatewaySettings
from tests.support.host import daemon

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, page=PAGES[0]):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def test_the_readmes_commands_run(new_home, tmp_path):
    home, clone = new_home("home"), tmp_path / "clone"
    GatewaySettings(port=0).save(home)
    shutil.copytree(ROOT / "docs", clone / "docs")
    shutil.copy(ROOT / "Makefile", clone)
    (clone / ".venv").symlink_to(sys.prefix)
    environment = os.environ | {"MEMSTEWARD_HOME": str(home.root)}
    start, *rest = blocks("sh")
    (clone / "example.py").write_text(blocks("python")[0])
    # -o: the environment that runs this test is the installed one.
    up = f"exec {start.strip()} -o .venv/.installed"
    options = {"cwd": clone, "env": environment, "text": True, "stdin": subprocess.DEVNULL}
    with subprocess.Popen(["bash", "-c", up], stdout=subprocess.PIPE, **options) as make:
        try:
            assert any("Memsteward is up" in line for line in make.stdout)
            script = "\n".join([*rest, "python example.py"])
            done = subprocess.run(["bash", "-exc", script], capture_output=True, **options)
        finally:
            make.send_signal(signal.SIGTERM)
            make.communicate()
    assert done.returncode == 0, done.stderr
    assert '"summary": "Deploys are frozen on Fridays."' in done.stdout
    assert "governance.md" in done.stdout
    assert (clone / ".mcp.json").exists()


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [it.name for it in PAGES[1:] if f"(docs/{it.name})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_named_commands_and_options_exist(page):
    root = typer.main.get_command(build_app())
    for line in re.findall(r"(?:^|`|\$ )memsteward ([a-z][^`\n#|]*)", page.read_text(), re.M):
        command, words = root, line.split()
        while words and words[0] in getattr(command, "commands", {}):
            command = command.commands[words.pop(0)]
        assert command is not root, line
        options = {name for it in command.params for name in (*it.opts, *it.secondary_opts)}
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", line)) <= {*options, "--help"}, line


@pytest.mark.slow
def test_the_guide_to_personal_memory_does_what_it_says(new_home, tmp_path):
    home = new_home("home")
    start, *steps = blocks("sh", ROOT / "docs/guide-personal-memory.md")
    assert start == "memsteward up\n"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"MEMSTEWARD_HOME": str(home.root), "PATH": path}
    with daemon(home):
        script = "".join(step + "echo '@@'\n" for step in steps)
        options = {"cwd": tmp_path, "env": environment, "text": True, "capture_output": True}
        done = subprocess.run(["bash", "-ec", script], **options)
    assert done.returncode == 0, done.stdout + done.stderr
    *_, recalled, changed, signed_in, erased, _ = done.stdout.split("@@\n")
    assert "beagle" in recalled
    assert recalled.endswith("}[]")
    assert [word in changed for word in ("Lisbon", "beagle", "Berlin")] == [True, True, False]
    assert "Lisbon" in signed_in
    assert "Berlin" in (tmp_path / "alice.jsonl").read_text()
    assert erased.endswith('{"forgotten": 3}[]')
