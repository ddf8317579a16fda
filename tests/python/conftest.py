import json
import os
import subprocess
import sys
import textwrap

import pytest

import sheaf


@pytest.fixture(params=sheaf.spaces)
def space(request):
    return request.param


@pytest.fixture
def program(tmp_path):
    """Runs the program on a dict or a file, and gives its summary and its folder."""

    def run(given, space="openmp"):
        if isinstance(given, dict):
            (tmp_path / "input.yaml").write_text(json.dumps(given))
            given = tmp_path / "input.yaml"
        folder = tmp_path / "program"
        command = [os.environ["SHEAF_PROGRAM"], "run", given, "--json", "--quiet", "--output", folder, "--space", space]
        return json.loads(subprocess.check_output(command)), folder

    return run


@pytest.fixture
def script(tmp_path):
    """Runs code in a new Python, which must end by itself with status 0."""

    def run(code, launcher=()):
        file = tmp_path / "script.py"
        file.write_text(textwrap.dedent(code))
        environment = {**os.environ, "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        command = [*launcher, sys.executable, file]
        done = subprocess.run(command, capture_output=True, text=True, timeout=200, cwd=tmp_path, env=environment)
        assert done.returncode == 0, done.stderr
        return done

    return run
