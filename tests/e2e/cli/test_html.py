"""The HTML page in Chromium, opened from a file with the network switched off."""

import json
import re
from pathlib import Path

import pytest
from cgroups import Imitation
from jobs import report, running, wait_for
from viewers import HOSTILE, SHOWN, installed, record, record_ranks

from harness import MIB, ROOT, captured, memspy, op, space


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver", reason="python3-selenium is missing")
    options = webdriver.ChromeOptions()
    options.binary_location = installed("chromium", "chromium")
    options.add_argument("--headless")
    options.add_argument("--no-sandbox")  # CI runs as root
    options.add_argument("--window-size=1280,1000")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(installed("chromedriver", "chromium-driver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        driver.set_network_conditions(offline=True, latency=0, throughput=0)
        yield driver


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, run):
        memspy("report", "--html", "-o", "report.html", run)
        self.browser.get(Path("report.html").resolve().as_uri())
        self.settle()

    def settle(self):
        """Charts are drawn a frame after they are laid out."""
        self.browser.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def each(self, selector, expression="node.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(node => {expression})"
        return self.browser.execute_script(script, selector)

    def rows(self, section):
        return self.each(f"#{section} tbody tr", "[...node.cells].map(cell => cell.textContent)")

    def click(self, selector, text):
        (node,) = [
            node for node, has in self.each(selector, "[node, node.textContent]") if text in has
        ]
        node.click()
        self.settle()

    def boxes(self):
        """The width of each box of the flame graph, in percent."""
        return dict(self.each(".flame button", "[node.ariaLabel, parseFloat(node.style.width)]"))


@pytest.fixture
def page(browser):
    yield Page(browser)
    assert browser.get_log("browser") == [], "a script failed, or something tried to load"


def test_the_page_is_one_file():
    text = memspy("report", "--html", record("model", 3)).stdout
    assert "default-src 'none'" in text
    assert re.findall(r"https?://[^\"]*|\bsrc=|\bhref=", text) == ["http://www.w3.org/2000/svg"]


def test_it_shows_the_peak_and_who_held_it(page):
    page.open(record("model", 3))
    assert page.each(".figure b")[:3] == ["10.0 MiB", "4.0 MiB (40%)", "5.0 MiB"]
    assert page.find("#timeline text.peak").text.startswith("peak 10.0 MiB at")
    (top,) = page.each("#timeline circle.peak", "node.cy.baseVal.value")
    assert min(page.each("#timeline path", "node.getBBox().y")) == pytest.approx(top)
    boxes = page.boxes()
    assert boxes["forward · 5.0 MiB"] == 50
    assert boxes["views.c:22 in load_vocabulary · 1.0 MiB"] == 10
    page.click(".flame button", "forward")
    assert page.boxes()["conv1 · 3.0 MiB"] == 60
    page.click("#flame option", "Allocated")
    assert page.boxes()["optimizer · 5.0 MiB"] == pytest.approx(100 / 3, abs=0.01)
    assert [row[:2] for row in page.rows("classes")] == [
        ["up to 1 MiB", "1"],
        ["up to 4 MiB", "3"],
        ["up to 16 MiB", "1"],
    ]
    page.click("nav button", "pool:kv")
    assert page.rows("ops") == [["cache", "4.0 KiB", "100%", *["4.0 KiB"] * 3, "1"]]


@pytest.mark.parametrize(
    ("name", "kind", "parts"),
    [("Net.größe.0", "layer", ["Net", ".größe", ".0"]), ("ext.gemm", "operator", ["ext.gemm"])],
)
def test_only_layers_nest_in_the_flame_graph(page, name, kind, parts):
    saved = json.loads(memspy("report", "--json", record("names", name)).stdout)
    op(space(saved["processes"][0]), name)["kinds"] = [kind]
    Path("saved.json").write_text(json.dumps(saved))
    page.open("saved.json")
    names = [label.rsplit(" · ", 1)[0] for label in page.boxes()]
    assert {each for each in names if not re.search(r"\.[ch]:\d+ in ", each)} == {"heap", *parts}


def test_the_op_table_sorts_searches_and_opens_stacks(page):
    page.open(record("model", 3))
    assert page.rows("ops")[0][:3] == ["weights", "4.0 MiB", "40%"]
    page.click("#ops th button", "own peak")
    assert page.rows("ops")[0][:4] == ["optimizer", "0 B", "0%", "5.0 MiB"]
    page.click("#ops summary", "(untagged) views")
    assert page.find("#ops pre").text.startswith("load_vocabulary")
    page.find("#ops input").send_keys("CONV forw")
    assert [row[0] for row in page.rows("ops")] == ["forward > conv1", "forward > conv2"]
    assert "2 rows found, with 5.0 MiB (50%) at the peak" in page.find("#ops").text


def test_stacks_are_there_as_their_row_opens_and_only_once(page):
    page.open(record("model", 3))
    click = "(node.click(), node.parentNode.querySelectorAll('pre').length)"
    assert [page.each("#ops summary", click) for _ in range(3)] == [[1]] * 3


def test_the_resident_bar_is_filled_by_its_parts(page):
    page.open(record("model", 3))
    now = captured("out")[0]["resident"]["now"]
    bars = page.each(".bar", "[...node.children].map(part => parseFloat(part.style.width))")
    assert sum(bars[-1]) == pytest.approx(100, abs=0.01)
    assert pytest.approx(100 * now["file_bytes"] / now["rss_bytes"], abs=0.01) in bars[-1]


def test_it_shows_kernels_advice_and_warnings(page):
    page.open(record("troubled", MEMSPY_TOP="some"))
    (process,) = captured("out")
    assert process["advice"]
    assert page.each("#advice li") == [each["text"] for each in process["advice"]]
    assert "MEMSPY_TOP=some" in page.find("#warnings").text
    assert page.rows("growth")[0][0] == "heap: leak"
    (kernel,) = page.rows("kernels")
    assert (kernel[0], kernel[4], kernel[5]) == ("gemm<float>", "\u2013", "50%")


def test_ranks_are_listed_and_never_added_up(page):
    page.open(record_ranks(3, 9, 5))
    assert [(row[0][:6], row[1]) for row in page.rows("processes")[:3]] == [
        ("rank 1", "16.0 MiB"),
        ("rank 2", "12.0 MiB"),
        ("rank 0", "10.0 MiB"),
    ]
    assert page.find(".figure b").text == "16.0 MiB"
    page.click("#processes td button", "rank 0")
    assert page.find(".figure b").text == "10.0 MiB"
    assert "rank 0" in page.find("main > header").text


def test_a_models_page_leads_with_its_roles_and_stacks_them(page):
    page.open(ROOT / "tests/fixtures-with-lines/model")
    assert "in the backward pass of step 1" in page.find("#headline").text
    roles = {row[0]: row[1] for row in page.rows("roles")}
    assert (roles["weights"], roles["gradients"]) == ("8.0 MiB", "4.0 MiB")
    assert {"weights", "gradients"} <= set(page.each("#timeline .legend > *"))


def test_a_scripts_page_leads_with_its_line(page):
    page.open(ROOT / "tests/fixtures-with-lines/leak")
    assert "kept.py:56 held 10.0 MiB" in page.find("#headline").text
    assert sum(row[0].startswith("(imports)") for row in page.rows("lines")) == 1


def test_names_stay_text(page):
    page.open(record("names", *HOSTILE))
    assert [row[0] for row in page.rows("ops")] == SHOWN[::-1]
    names = {label.rsplit(" · ", 1)[0] for label in page.boxes()}
    frames = {name for name in names if re.search(r"\.[ch]:\d+ in |^_start$", name)}
    assert names - frames == {"heap", *SHOWN, "__libc_start_main", "__libc_start_call_main"}
    page.click("nav button", "pool:</script>")
    assert page.find(".figure").text.startswith(f"Peak of pool:{SHOWN[0]}")
    assert page.each("img, main script") == []
    (data,) = page.each("#report")
    assert json.loads(data)["processes"] == captured("out")


def test_50000_ops_make_a_small_document(page):
    page.open(record("many", 50_000))
    assert page.rows("ops")[0][0] == "layer499 > op49999"
    assert len(page.each("*", "0")) < 2000
    for name in ["layer374 and", "layer374 ·"]:
        page.find(f".flame button[aria-label^='{name}']").click()
    assert page.boxes()["op37499 · 36.6 KiB"] == pytest.approx(1, abs=0.01)
    page.find("#ops input").send_keys("op31415")
    assert [row[:2] for row in page.rows("ops")] == [["layer314 > op31415", "30.7 KiB"]]


def test_it_splits_a_device_around_pytorchs_cache(page):
    (process,) = captured(record("model", 3))
    split = {"total_bytes": 900, "tensor_bytes": 500, "idle_bytes": 300, "outside_bytes": 100}
    process["spaces"][0]["tensors"] = {
        "device": "cuda:0",
        "recoveries": 0,
        "at_peak": {**split, "libraries": [{"library": "<b>nccl", "bytes": 100}]},
        "now": {"total_bytes": 70, "tensor_bytes": 20},
    }
    Path("saved.json").write_text(json.dumps({"format": 1, "processes": [process]}))
    page.open("saved.json")
    rows = page.rows("split")
    unmeasured = rows[2][2]
    assert not re.search(r"\d", unmeasured)
    assert rows == [
        ["in all", "900 B", "70 B"],
        ["tensors", "500 B", "20 B"],
        ["PyTorch's idle cache", "300 B", unmeasured],
        ["outside PyTorch: <b>nccl", "100 B", unmeasured],
    ]


@pytest.mark.parametrize(("unit", "other"), [("step", "second"), ("second", "step")])
def test_growth_has_one_rate_in_the_unit_it_was_measured_by(page, unit, other):
    (process,) = captured(record("troubled"))
    process["growth_unit"] = unit
    process["growth"][0] |= {f"bytes_per_{unit}": 2048, f"bytes_per_{other}": None}
    Path("saved.json").write_text(json.dumps({"format": 1, "processes": [process]}))
    page.open("saved.json")
    assert page.each("#growth th")[2:] == [f"per {unit}"]
    assert page.rows("growth")[0][2:] == ["2.0 KiB"]


def test_a_leak_is_shown_with_its_line_and_its_keeper(page):
    (process,) = captured(record("troubled"))
    del process["leaks"][1:]
    process["leaks"][0] |= {"file": "/a/<b>.py", "line": 7, "kept_by": "<i>kept"}
    process["leaks"][0] |= {"grown_bytes": 4096, "bytes_per_step": 2048}
    Path("saved.json").write_text(json.dumps({"format": 1, "processes": [process]}))
    page.open("saved.json")
    assert page.rows("leaks") == [["heap: <b>.py:7, leak", "4.0 KiB", "2.0 KiB", "<i>kept"]]


def test_a_steps_blocks_are_stacked_and_sink_when_an_older_one_goes(page):
    (process,) = captured(record("troubled"))
    first = {"bytes": 3 * MIB, "from": 0, "to": 4, "role": "activations", "label": "<b>[8, 2]"}
    second = {"bytes": MIB, "from": 2, "to": 9, "role": "temporaries", "label": None}
    phases = [{"phase": "forward", "from": 0}, {"phase": "backward", "from": 2}]
    drawn = {"step": 7, "length": 10, "peak_at": 2, "blocks": [first, second], "phases": phases}
    largest = {
        "bytes": MIB,
        "count": 3,
        "shape": [8, 2],
        "dtype": "int8",
        "name": "<i>",
        "path": [],
    }
    space(process).update(lifetimes=drawn, largest_blocks=[largest])
    Path("saved.json").write_text(json.dumps({"format": 1, "processes": [process]}))
    page.open("saved.json")
    assert page.find("#lifetimes h2").text == "Lifetimes in step 7"
    assert {"<b>[8, 2]", "forward", "backward", "peak"} < set(page.each("#lifetimes text"))
    heights = page.each("#lifetimes polygon", "node.getBBox().height")
    assert heights[0] / heights[1] == pytest.approx(3 / 4, rel=0.01)
    assert page.rows("largest") == [["[8, 2] int8 <i>", "3.0 MiB", "1.0 MiB", "3"]]


def test_every_feature_draws_a_released_report_with_its_labels(page):
    page.open(ROOT / "tests/fixtures/version-1.json")
    shown = page.browser.execute_script("""
        return allProcesses.flatMap(process => process.spaces.flatMap(space => {
            show(process, space.name);
            const cells = document.querySelectorAll("th, td:first-child");
            return [...cells].map(cell => cell.textContent);
        }))""")
    labels = {"own peak", "per step", "FLOP/byte", "PyTorch's idle cache", "stacks and static data"}
    assert labels <= set(shown)


def test_the_page_opens_with_the_job_and_its_main_process(page):
    with running("copies", ready=3) as job:
        wait_for(lambda seen: seen["advice"])
        job.finish()
    page.open("out")
    assert "Copy-on-write" in page.find("#job li").text
    assert "PSS" in page.each("#job .legend button")
    assert page.each("#job svg path")
    assert {"heap inherited", "PSS at peak"} < set(page.each("#processes th"))
    assert f"pid {report()['job']['first_pid']}" in page.find("#processes .chosen").text


def test_the_page_gives_memory_high_and_swap(page):
    cgroup = Imitation(2)
    cgroup.write("memory.high", 200 * MIB)
    cgroup.hold(150, swap=500)
    with running("touches_later", ready=1, **cgroup.env) as job:
        job.wait_for_pss()
        job.finish()
    page.open("out")
    assert "memory.high is 200.0 MiB. The cgroup had up to 500.0 MiB" in page.find("#job").text
    assert "memory.high, 200.0 MiB" in page.each("#job .legend button")
