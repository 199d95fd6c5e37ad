import pandas
import pytest

from support import copy_example


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frames():
    """The README's study: its job.toml in the working folder, and its tables as pandas frames."""
    files = copy_example("clinic-and-insurer")
    return {party: pandas.read_csv(file) for party, file in files.items()}
