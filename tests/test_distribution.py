"""The project installs away from its checkout, with every file that it needs."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.client.test_mcp import converse

ROOT = Path(__file__).parent.parent
SOURCES = ("client", "policies", "sql", "syncd")


def run(*arguments, **options):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def copy(tmp_path):
    for folder in SOURCES:
        shutil.copytree(ROOT / folder, tmp_path / "copy" / folder)
    for file in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / file, tmp_path / "copy")
    return tmp_path / "copy"


def test_the_demo_passes_from_a_wheel(copy, tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=copy)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    # -S leaves out the .pth file through which the checkout would be found.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    demo = (sys.executable, "-S", "-m", "memsteward_syncd", "demo", "--json")
    assert json.loads(run(*demo, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}))["passed"]


@pytest.fixture
def pip(copy, tmp_path):
    """A new environment's, with `copy` made a repository."""
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for arguments in (("init",), ("add", "."), (*author, "commit", "-m", "Copy")):
        run("git", *arguments, cwd=copy)
    run(sys.executable, "-m", "venv", tmp_path / "env")
    return tmp_path / "env/bin/pip"


@pytest.mark.slow
def test_the_client_installs_alone_in_under_30_megabytes(copy, pip):
    def size():
        return sum(path.lstat().st_size for path in pip.parents[1].rglob("*"))

    # With no host in the URL, some versions of pip refuse `name @ URL`.
    empty, url = size(), f"git+file://localhost{copy}#subdirectory=client"
    run(pip, "install", url)
    assert size() - empty < 30e6
    run(pip.with_name("python"), "-c", "import memsteward; memsteward.Client('http://a', 'key')")
    server = pip.with_name("memsteward-mcp")
    assert "[mcp]" in subprocess.run([server], capture_output=True, text=True).stderr

    run(pip, "install", f"memsteward-client[mcp] @ {url}")
    hub = {"MEMSTEWARD_URL": "http://127.0.0.1:1", "MEMSTEWARD_KEY": "k", "MEMSTEWARD_TOKEN": "t"}
    answers, _ = converse([server], os.environ | hub, {"method": "tools/list"})
    assert "memory_search" in [tool["name"] for tool in answers[1]["result"]["tools"]]


@pytest.mark.slow
def test_the_demo_passes_from_a_git_url_in_a_new_environment(copy, pip, tmp_path):
    run(pip, "install", f"git+{copy.as_uri()}")
    assert json.loads(run(tmp_path / "env/bin/memsteward", "demo", "--json", cwd=tmp_path))[
        "passed"
    ]
