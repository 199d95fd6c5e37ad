"""Parties and receivers on their own homes, with real daemons."""

from pathlib import Path

import pandas
import pytest

import hushmath
from support import command, copy_example, daemons


def test_parties_submit_and_the_receiver_fetches(frames):
    with daemons():
        clinic, insurer = hushmath.Client("homes/clinic"), hushmath.Client(Path("homes/insurer"))
        fingerprint = hushmath.plan("job.toml")["fingerprint"]
        with pytest.raises(hushmath.InvalidError, match="nothing was sent"):
            clinic.submit("job.toml", frames["clinic"], fingerprint="0" * 64)
        assert clinic.status("job.toml")["joined"] == []
        assert clinic.join("job.toml", fingerprint=fingerprint)["joined"] == ["clinic"]

        wrong = frames["clinic"].assign(visits=0)
        assert clinic.submit("job.toml", wrong, wait=True)["outcome"] == "accepted"
        with pytest.raises(hushmath.InvalidError, match="replace=True"):
            clinic.submit("job.toml", frames["clinic"])
        submitted = clinic.submit("job.toml", frames["clinic"], replace=True)
        assert (submitted["outcome"], submitted["input"]["rows"]) == ("replaced", len(wrong))
        # The same values count once, whatever they come in.
        assert clinic.submit("job.toml", "clinic.csv")["outcome"] == "already_accepted"

        for waiting in [{}, {"timeout": 0.1}]:
            with pytest.raises(hushmath.NotReadyError, match="insurer"):
                clinic.result("job.toml", **waiting)
        with pytest.raises(hushmath.InvalidError, match="number of seconds"):
            clinic.result("job.toml", timeout=-1)

        insurer.submit("job.toml", frames["insurer"])
        result = clinic.result("job.toml", wait=True)
        assert f"{result}\n" == Path("answer.txt").read_text()
        assert f"{result}\n" == command("result", "job.toml", "--home", "homes/clinic")
        assert "Computed jointly" in result.to_html()
        with pytest.raises(hushmath.InvalidError, match="not a receiver"):
            insurer.result("job.toml")


def test_a_cancelled_job_has_ended_and_a_stopped_daemon_is_a_temporary_fault(frames):
    clinic = hushmath.Client("homes/clinic")
    with daemons():
        clinic.join("job.toml")
        assert clinic.cancel("job.toml")["state"] == "ended"
        assert clinic.status("job.toml")["state"] == "ended"
        with pytest.raises(hushmath.EndedError, match="cancelled"):
            hushmath.Client("homes/insurer").submit("job.toml", frames["insurer"])
    with pytest.raises(hushmath.TemporaryError, match="server"):
        clinic.status("job.toml")


def test_a_survey_is_closed_with_those_who_answered():
    files = copy_example("pay-gap")
    with daemons():
        association = hushmath.Client("homes/association")
        with pytest.raises(hushmath.NotReadyError):
            association.close("job.toml")
        for party, file in files.items():
            hushmath.Client(f"homes/{party}").submit("job.toml", file, wait=True)
        assert association.close("job.toml")["submitted"] == ["north", "south", "west"]
        result = association.result("job.toml")
        assert f"{result}\n" == Path("answer.txt").read_text()
        assert result.job["parties"] == ["north", "south", "west"]
        with pytest.raises(hushmath.InvalidError, match="brings no data"):
            association.submit("job.toml", pandas.DataFrame())
