"""Roles, phases and knobs, against PyTorch's own figures and against turning each knob."""

from pathlib import Path
from typing import NamedTuple

import pytest

from harness import MIB, captured, memspy, run, space

PROGRAMS = Path(__file__).parent / "programs"
KNOBS = {"checkpointing", "chunked_loss", "attention_scores", "optimizer_state", "no_grad"}
LASTING = "weights", "gradients", "optimizer_state"

# Each group is one run of roles_cases.py, since importing PyTorch costs more than most cases.
GROUPS = {
    "oldest": "deep wide:tied,frozen wide:ddp long:eager evaluate evaluate:function,no_grad mapped",
    "newest": """deep deep:recompute deep:accumulate,tracked deep:autocast,tracked deep:compiled
        wide wide:sgd wide:tied,frozen wide:ddp wide:ddp,views wide:fsdp wide:killed
        wordy wordy:chunked long long:eager mapped remember closure
        evaluate evaluate:trained evaluate:function,no_grad evaluate:function,all_frozen""",
    "real": "llama:tracked resnet:tracked trainer:tracked trainer:accumulate"
    " trainer:lora,accumulate generate generate:static",
    "cuda": "deep:cuda,tracked deep:cuda,recompute wide:cuda,tracked wide:cuda,fsdp,flat too_large"
    " workspaces workspaces:cached workspaces:bias quantised",
}


class Case(NamedTuple):
    facts: dict
    process: dict
    space: dict

    @property
    def roles(self):
        return {each["role"]: each["at_peak_bytes"] for each in self.space["roles"]}

    @property
    def mapped_weights(self):
        return sum(
            each["mapped_bytes"] for each in self.space["roles"] if each["role"] == "weights"
        )

    @property
    def phases(self):
        return {each["phase"]: each["peak_bytes"] for each in self.space["phases"]}

    @property
    def knobs(self):
        """What each is said to save, in the order of the advice."""
        advice = self.process["advice"]
        return {each["id"]: each["saves_bytes"] for each in advice if each["id"] in KNOBS}

    @property
    def notes(self):
        return {each["id"] for each in self.process["notes"]}


@pytest.fixture
def case(forked_case):
    def case(name, group="newest"):
        printed, process = forked_case("roles_cases.py", group, GROUPS[group], name)
        facts = printed["facts"]
        found = Case(facts, process, space(process, "torch:cuda:0" if group == "cuda" else "heap"))
        assert process["warnings"] == []
        assert sum(found.roles.values()) == sum(row["at_peak_bytes"] for row in found.space["ops"])
        return found

    return case


def about(size, percent=1):
    return pytest.approx(size, rel=percent / 100)


@pytest.mark.parametrize(
    ("name", "group"),
    [
        ("wide", "newest"),
        ("wide:tied,frozen", "newest"),
        ("wide:tied,frozen", "oldest"),
        ("wide:ddp,views", "newest"),
        ("deep:accumulate,tracked", "newest"),
        ("trainer:accumulate", "real"),
        ("trainer:lora,accumulate", "real"),
        ("wide:cuda,tracked", "cuda"),
    ],
)
def test_lasting_roles_are_the_sizes_of_their_tensors(case, name, group):
    found = case(name, group)
    roles = found.roles | {"weights": found.roles["weights"] + found.mapped_weights}
    assert [roles[role] for role in LASTING] == [about(found.facts[role]) for role in LASTING]


@pytest.mark.parametrize(
    ("name", "group"),
    [
        ("deep:accumulate,tracked", "newest"),
        ("deep:autocast,tracked", "newest"),
        ("llama:tracked", "real"),
        ("resnet:tracked", "real"),
        ("trainer:tracked", "real"),
        ("deep:cuda,tracked", "cuda"),
    ],
)
def test_roles_agree_with_mem_tracker(case, name, group):
    found = case(name, group)
    theirs, roles = found.facts, found.roles
    assert roles["weights"] + found.mapped_weights == about(theirs["Parameter"] + theirs["Buffer"])
    assert roles["optimizer_state"] == about(theirs["Optstate"])
    assert roles["activations"] == about(theirs["Activation"], 5)
    # The tracker sees only what operators return, so it misses their scratch memory. Where the
    # loss sets the peak there is none.
    if name.startswith(("llama", "trainer")):
        assert roles["temporaries"] == about(theirs["Temp"], 5)
    # On a GPU that scratch memory includes cuBLAS's workspace, which has no role of a model's.
    scratch = roles["temporaries"] + (roles["other"] if group == "cuda" else 0)
    assert scratch + roles["gradients"] >= theirs["Temp"] + theirs["Gradient"]


def test_mem_tracker_counts_an_optimizers_temporaries_as_state(case):
    found = case("wide:cuda,tracked", "cuda")
    assert found.roles["optimizer_state"] + found.roles["temporaries"] == found.facts["Optstate"]
    assert found.space["peak_bytes"] == about(found.facts["Total"], 0.1)


@pytest.mark.parametrize("group", ["oldest", "newest"])
def test_ddps_buckets_are_a_second_copy_of_the_gradients(case, group):
    found = case("wide:ddp", group)
    assert found.roles["gradients"] == about(2 * found.facts["gradients"])


@pytest.mark.parametrize(
    ("name", "group"), [("wide:fsdp", "newest"), ("wide:cuda,fsdp,flat", "cuda")]
)
def test_fsdp_holds_its_shard_and_two_gathered_blocks(case, name, group):
    found, width = case(name, group), 256
    block, rest = 4 * (11 * width * width + 10 * width), 4 * 2 * 64 * width
    assert found.facts["weights"] == about((4 * block + rest) / 4)
    assert found.roles["weights"] == about(found.facts["weights"] + 2 * block + rest, 2)
    assert found.roles["optimizer_state"] == about(found.facts["optimizer_state"])


def test_a_compiled_model_has_the_roles_of_the_plain_one(case):
    plain, compiled = case("deep"), case("deep:compiled")
    for role in "weights", "optimizer_state", "activations":
        assert compiled.roles[role] == about(plain.roles[role], 2)
    assert compiled.phases["other"] < compiled.phases["forward"] - 40 * MIB
    # Dynamo's own objects are many small blocks under the model's tag.
    assert not {"many_blocks", "small_blocks"} & {each["id"] for each in compiled.process["advice"]}


@pytest.mark.parametrize("group", ["oldest", "newest"])
def test_weights_in_a_mapped_file_lie_outside_the_heap(case, group):
    found = case("mapped", group)
    assert (found.roles["weights"], found.mapped_weights) == (0, found.facts["weights"])


@pytest.mark.parametrize(
    ("name", "group", "copies"),
    [("remember", "newest", 1), ("generate:static", "real", 1), ("generate", "real", 17 / 16)],
)
def test_the_kv_cache(case, name, group, copies):
    """One that grows peaks while the last of its 16 tensors is being copied."""
    found = case(name, group)
    assert found.roles["kv_cache"] == about(copies * found.facts["kv_cache"])
    assert found.space["peak_in"] == {"phase": "forward", "step": 40}
    assert found.knobs == {}


def test_state_that_a_failed_step_made_is_state(case):
    failed, killed = case("too_large", "cuda"), case("wide:killed")
    assert failed.space["failures"] == 1
    assert {role: failed.roles[role] for role in LASTING} == failed.facts
    assert killed.roles["optimizer_state"] == about(case("wide").facts["optimizer_state"])
    for found in failed, killed:
        assert found.space["peak_in"] == {"phase": "optimizer", "step": 1}


@pytest.mark.parametrize("name", ["workspaces", "workspaces:cached", "workspaces:bias"])
def test_the_workspaces_of_cublas_are_no_activations(case, name):
    found = case(name, "cuda")
    workspaces = found.facts["peak"] - found.facts["weights"]
    assert workspaces > MIB
    assert found.roles["other"] == pytest.approx(workspaces, abs=MIB / 8)
    assert found.roles["activations"] <= MIB / 8


def test_the_scales_of_quantised_weights_are_weights(case):
    found = case("quantised", "cuda")
    assert found.roles["weights"] == found.facts["weights"] == 43 * MIB


def test_a_closures_loss_is_an_activation(case):
    found, logits = case("closure"), 1000 * 4000 * 4
    assert found.space["peak_in"] == {"phase": "backward", "step": 1}
    assert (found.roles["activations"], found.roles["temporaries"]) == (
        about(logits),
        about(2 * logits),
    )


def test_each_phase_has_its_own_peak(case):
    found = case("deep:cuda,tracked", "cuda")
    weights = found.facts["weights"]
    assert found.space["peak_in"] == {"phase": "backward", "step": 2}
    assert found.phases["backward"] == found.space["peak_bytes"]
    # AdamW has two tensors of state for each weight and its gradient, and one temporary.
    assert [found.phases[phase] for phase in ("startup", "other", "optimizer")] == [
        about(copies * weights) for copies in (1, 4, 5)
    ]


def test_a_peak_in_the_optimizer_says_that_checkpointing_will_not_help(case):
    found = case("wide")
    assert found.space["peak_in"]["phase"] == "optimizer"
    assert list(found.knobs) == ["optimizer_state"]
    assert "peak_in_optimizer" in found.notes - case("deep").notes


@pytest.mark.parametrize(
    ("name", "group", "node", "layer", "size"),
    [
        ("long:eager", "oldest", "SoftmaxBackward0", "Model.blocks.3.attn", 4 * 512 * 512 * 4),
        ("long:eager", "newest", "SoftmaxBackward0", "Model.blocks.3.attn", 4 * 512 * 512 * 4),
        ("wide:cuda,tracked", "cuda", "AddmmBackward0", "Model.blocks.1.mlp.2", 1024 * 256 * 4),
    ],
)
def test_the_backward_pass_has_its_forward_layers(case, name, group, node, layer, size):
    rows = [row for row in case(name, group).space["ops"] if node in row["path"]]
    parts = [part for row in rows for part in row["forward_layers"] or []]
    assert sum(part["at_peak_bytes"] for part in parts if part["layer"] == layer) == size


@pytest.mark.parametrize(
    ("knob", "before", "after", "group"),
    [
        ("checkpointing", "deep", "deep:recompute", "newest"),
        ("checkpointing", "deep:cuda,tracked", "deep:cuda,recompute", "cuda"),
        ("chunked_loss", "wordy", "wordy:chunked", "newest"),
        ("optimizer_state", "wide", "wide:sgd", "newest"),
        ("attention_scores", "long:eager", "long", "newest"),
        ("no_grad", "evaluate", "evaluate:function,no_grad", "newest"),
        ("no_grad", "evaluate", "evaluate:function,no_grad", "oldest"),
    ],
)
def test_turning_the_first_knob_saves_about_what_it_says(case, knob, before, after, group):
    before, after = case(before, group), case(after, group)
    assert next(iter(before.knobs)) == knob
    saved = before.space["peak_bytes"] - after.space["peak_bytes"]
    assert before.knobs[knob] == about(saved, 10)
    assert knob not in after.knobs


def test_knobs_are_spelled_as_the_installed_transformers_does(case):
    """It has deprecated the names that begin with `gradient_`."""
    texts = {each["id"]: each["text"] for each in case("trainer:tracked", "real").process["advice"]}
    assert "Set activation_checkpointing=True." in texts["checkpointing"]
    assert "per_device_train_batch_size" in texts["accumulate"]


def test_no_grad_is_advised_only_for_a_graph_that_is_not_used(case):
    assert list(case("evaluate:trained").knobs) == ["no_grad"]
    assert case("evaluate:function,all_frozen").knobs == {}
    assert list(case("deep", "oldest").knobs) == ["checkpointing"]


def test_the_program_does_the_same_and_its_objects_die(each_python):
    command = [each_python, PROGRAMS / "roles_guest.py"]
    plain = run(command).stdout
    assert "alive: 0" in plain
    assert memspy("run", "-o", "out", "--", *command).stdout == plain
    process = max(captured("out"), key=lambda each: space(each)["peak_bytes"])
    assert process["warnings"] == []
    assert len(space(process)["phases"]) == 5
