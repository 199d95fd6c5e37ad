"""The Python of the README and of the manual, run as it stands."""

import re
from pathlib import Path

import pandas

import hushmath
from support import ROOT, daemons


def run_page(page):
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    names = {}
    for block in blocks:
        exec(block, names)
        # A line that ends in `# => value` has that value.
        for code, shown in re.findall(r"^(\S.*?) +# => (.*)$", block, re.M):
            assert repr(eval(code, names)) == shown
    return names


def test_the_readme(frames):
    assert f"{run_page('README.md')['result']}\n" == Path("answer.txt").read_text()


def test_the_page_on_python(frames):
    pandas.read_csv("insurer.csv").to_parquet("insurer.parquet")
    with daemons():
        hushmath.Client("homes/insurer").submit("job.toml", "insurer.parquet", wait=True)
        names = run_page("docs/python.md")
    assert "Computed jointly" in names["result"].to_html()
    assert f"{names['result']}\n" == Path("answer.txt").read_text()
    assert "Computed as a trial" in Path("report.html").read_text()
