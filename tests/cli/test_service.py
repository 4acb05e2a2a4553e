import os
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from memsteward_syncd.cli.app import build_app
from memsteward_syncd.home.errors import HostError, UsageError


def install(tmp_path, *options, home="/srv/memsteward", **environment):
    return CliRunner().invoke(
        build_app(),
        ["service", "install", "--folder", str(tmp_path), *options],
        env={"MEMSTEWARD_HOME": home, **environment},
        catch_exceptions=False,
    )


def test_the_unit_runs_up_for_this_home_and_holds_no_secret(tmp_path):
    url = "postgresql://me:zebra-41@db/hub"
    result = install(tmp_path, "--port", "9000", MEMSTEWARD_DATABASE_URL=url)
    unit = (tmp_path / "memsteward.service").read_text()
    assert f'"{sys.executable}" "-P" "-m" "memsteward_syncd" "up" "--port=9000"\n' in unit
    assert 'Environment="MEMSTEWARD_HOME=/srv/memsteward"\n' in unit
    assert "zebra-41" not in unit + result.output
    assert "memsteward connect" in result.stderr
    assert "enable --now memsteward" in result.stdout
    assert ("--user" in result.stdout) == (os.geteuid() != 0)


def test_an_awkward_path_stays_one_value_that_systemd_accepts(tmp_path):
    install(tmp_path, "--host", "$HOST", home='/srv/100%h "a"\\\nExecStart=/bin/false')
    path = tmp_path / "memsteward.service"
    lines = path.read_text().splitlines()
    assert (
        r'Environment="MEMSTEWARD_HOME=/srv/100%%h \x22a\x22\x5c\x0aExecStart=/bin/false"' in lines
    )
    [start] = [line for line in lines if line.startswith("ExecStart=")]
    assert start.endswith('"--host=$$HOST"')
    if shutil.which("systemd-analyze") and os.geteuid() == 0:
        checked = subprocess.run(
            ["systemd-analyze", "verify", path], capture_output=True, text=True
        )
        assert "memsteward.service" not in checked.stderr


def test_it_replaces_only_its_own_unit(tmp_path):
    path = tmp_path / "memsteward.service"
    assert "[Service]" in install(tmp_path, "--dry-run").stdout
    assert not path.exists()
    install(tmp_path)
    install(tmp_path, "--port", "9001")
    assert "9001" in path.read_text()
    path.write_text("[Unit]\n")
    with pytest.raises(HostError, match="not written by Memsteward"):
        install(tmp_path)
    assert path.read_text() == "[Unit]\n"
    with pytest.raises(UsageError, match="--name"):
        install(tmp_path, "--name", "../elsewhere")
