import shutil
from contextlib import chdir

import pytest

from layerlab import cli


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pristine")
    with chdir(folder):
        cli.run(["init", "work"])
    return folder / "work"


@pytest.fixture
def workspace(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "work")


@pytest.fixture
def command(workspace, capsys, monkeypatch):
    """Run a command in the workspace, in this process. Gives its output, with lines unwrapped."""
    monkeypatch.chdir(workspace)

    def run(*arguments, status=0):
        capsys.readouterr()
        try:
            cli.run([str(argument) for argument in arguments])
            code = 0
        except SystemExit as exit:
            code = exit.code
        printed = capsys.readouterr()
        assert code == status, printed.out + printed.err
        return " ".join((printed.out + printed.err).split())

    return run
