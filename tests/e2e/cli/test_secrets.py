"""Nothing that people share holds a secret. All of these are made up, and hold MADEUP."""

import json
import shutil
import sys
from pathlib import Path

from harness import ROOT, captured, memspy, space

OLD = ROOT / "tests/fixtures-with-lines"
PROGRAM = """\
import memspy, subprocess
child = subprocess.Popen(["env", "-i", "sh", "-c", "PASSWORD='MADEUP one'; sleep 1; true"])
def load(**options): return bytes(50 << 20)
with memspy.op("GET https://bob:" + "MADE" + "UP@host/model"):
    weights = load(name="gpt2", token="MADEUP two")
child.wait()
"""
ARGUMENTS = ["--hf-token", "MADEUP 3", "--max-tokens", "128", '{"api_key": "MADEUP"}']


def check_all_outputs(path):
    outputs = [
        *(["report", *options] for options in (["--full"], ["--json"], ["-o", "page.html"])),
        *(["export", "--format", name] for name in ("prometheus", "folded", "trace")),
        ["diff", path],
        ["diff", "--json", path],
    ]
    for arguments in outputs:
        result = memspy(*arguments, path)
        assert "MADEUP" not in result.stdout + result.stderr, arguments
    assert "MADEUP" not in Path("page.html").read_text()


def test_no_output_and_no_file_holds_a_secret_of_the_command():
    Path("serve.py").write_text(PROGRAM)
    result = memspy("run", "-o", "out", "--", sys.executable, "serve.py", *ARGUMENTS)
    assert "MADEUP" not in result.stderr
    check_all_outputs("out")
    for path in Path("out").iterdir():
        assert b"MADEUP" not in path.read_bytes(), path
    report = memspy("report", "--json", "out").stdout
    assert 'serve.py --hf-token *** --max-tokens 128 {\\"api_key\\": \\"***\\"}' in report
    assert "GET https://bob:***@host/model" in report


def test_a_line_of_source_loses_its_secret():
    Path("load.py").write_text('weights = dict(data=bytes(50 << 20), token="MADEUP")\n')
    memspy("run", "-o", "out", "--", sys.executable, "load.py")
    check_all_outputs("out")
    assert space(captured("out")[0])["lines"][0]["source"].endswith('20), token="***")')


def test_a_command_that_cannot_run_is_masked_too():
    assert "cannot run TOKEN=***" in memspy("run", "TOKEN=MADEUP", "true", status=127).stderr


def test_an_older_capture_is_masked_when_it_is_read():
    shutil.copytree(OLD / "leak", "old")
    for path in Path("old").iterdir():
        data = path.read_bytes().replace(b"python3 kept.py local", b"python3 --key MADEUP1")
        path.write_bytes(data.replace(b"['out']", b"['K9z']"))
    check_all_outputs("old")
    (process,) = captured("old")
    assert process["command"] == "python3 --key ***"
    assert process["leaks"][0]["kept_by"] == "local(): trainer.history[*][*]"


def test_an_older_report_is_masked_when_it_is_read():
    text = (OLD / "leak.json").read_text().replace("kept.py local", "kept.py --key MADEUP")
    text = text.replace("['out']", "['sk-MADEUP']").replace("number,", "1, token='MADEUP',")
    Path("old.json").write_text(text)
    check_all_outputs("old.json")
    assert captured("old.json")[0]["leaks"][0]["kept_by"] == "local(): trainer.history[*][*]"


def test_a_checked_key_survives_saving():
    saved = json.loads(memspy("report", "--json", OLD / "leak.json").stdout)
    saved["processes"][0]["leaks"][0]["kept_by"] = "f(): table['Layer 1']"
    Path("new.json").write_text(json.dumps(saved))
    assert captured("new.json")[0]["leaks"][0]["kept_by"] == "f(): table['Layer 1']"
