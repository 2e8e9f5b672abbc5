"""Writes small ONNX models into the current folder, in a format that old runtimes read too."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

VOCABULARY, WIDTH, LAYERS = 16384, 128, 3
rng = np.random.default_rng(0)
node, value = helper.make_node, helper.make_tensor_value_info


def weight(name, *shape):
    return numpy_helper.from_array(rng.standard_normal(shape, dtype=np.float32) / 16, name)


def save(name, nodes, weights, **options):
    ids = value("ids", TensorProto.INT64, ["batch", "tokens"])
    graph = helper.make_graph(nodes, name, [ids], [value("y", TensorProto.FLOAT, None)], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 12)], ir_version=7)
    onnx.save(model, f"{name}.onnx", **options)


def attention():
    nodes = [node("Gather", ["table", "ids"], ["h0"], "/embeddings/Gather")]
    weights = [weight("table", VOCABULARY, WIDTH)]
    for i in range(LAYERS):
        path = f"/encoder/layer/layer.{i}/attention"
        weights.append(weight(f"w{i}", WIDTH, WIDTH))
        nodes += [
            node("MatMul", [f"h{i}", f"w{i}"], [f"q{i}"], f"{path}/query/MatMul"),
            node("Transpose", [f"h{i}"], [f"k{i}"], f"{path}/Transpose", perm=[0, 2, 1]),
            node("Neg", [f"k{i}"], [f"n{i}"], f"{path}/Neg"),
            node("MatMul", [f"q{i}", f"n{i}"], [f"s{i}"], f"{path}/MatMul"),
            node("Softmax", [f"s{i}"], [f"p{i}"], f"{path}/Softmax", axis=2),
            node("MatMul", [f"p{i}", f"q{i}"], [f"h{i + 1}"], f"{path}/MatMul_1"),
        ]
    return [*nodes, node("Tanh", [f"h{LAYERS}"], ["y"])], weights


save("attention", *attention())
save("external", *attention(), save_as_external_data=True, location="external.data")

# Three tensors of scores are alive at once. With enough tokens, no region of the first run has room
# for them all.
save(
    "pair",
    [
        node("Gather", ["table", "ids"], ["h"]),
        node("Transpose", ["h"], ["k"], perm=[0, 2, 1]),
        node("Neg", ["k"], ["n"]),
        node("MatMul", ["h", "n"], ["s"]),
        node("Transpose", ["s"], ["t"], perm=[0, 2, 1]),
        node("Sub", ["s", "t"], ["d"]),
        node("MatMul", ["d", "h"], ["y"]),
    ],
    [weight("table", VOCABULARY, WIDTH)],
)

# Its nodes lie in a branch, and one has a name that is longer than a tag may be.
inner = [
    node("Gather", ["table", "ids"], ["g"], "/branch/Gather"),
    node("Concat", ["g", "g"], ["z"], "/" + "é" * 300 + "/" + "ü" * 300, axis=2),
]
branch = helper.make_graph(inner, "branch", [], [value("z", TensorProto.FLOAT, None)])
save(
    "branches",
    [
        node("ReduceMax", ["ids"], ["most"], keepdims=0),
        node("Cast", ["most"], ["any"], to=TensorProto.BOOL),
        node("If", ["any"], ["y"], "choose", then_branch=branch, else_branch=branch),
    ],
    [weight("table", VOCABULARY, WIDTH)],
)

# It asks for as many floats as its input says.
save(
    "filling",
    [
        node("Squeeze", ["ids"], ["shape"], axes=[0]),
        node("ConstantOfShape", ["shape"], ["y"], "/filler/ConstantOfShape"),
    ],
    [],
)

# The same, with a name so long that malloc unmaps it with the session.
save(
    "long_name",
    [
        node("Squeeze", ["ids"], ["shape"], axes=[0]),
        node("ConstantOfShape", ["shape"], ["y"], "/" + "n" * (1 << 20) + "/ConstantOfShape"),
    ],
    [],
)
