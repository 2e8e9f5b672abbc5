"""A convolutional net with random weights, run by ONNX Runtime on the CPU."""

import argparse

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--batch", type=int, default=8)
parser.add_argument("--iters", type=int, default=3)
parser.add_argument("--no-arena", action="store_true")
parser.add_argument("--no-pattern", action="store_true")
args = parser.parse_args()
rng = np.random.default_rng(0)


def random_array(*shape):
    return rng.standard_normal(shape, dtype=np.float32)


def build_model():
    nodes, weights, last, channels = [], [], "x", 3
    for i, width in enumerate((64, 128, 256, 512)):
        weights.append(numpy_helper.from_array(random_array(width, channels, 3, 3) * 0.05, f"w{i}"))
        halve = {"kernel_shape": [2, 2], "strides": [2, 2]}
        nodes += [
            helper.make_node("Conv", [last, f"w{i}"], [f"c{i}"], f"conv{i}", pads=[1] * 4),
            helper.make_node("Relu", [f"c{i}"], [f"r{i}"], f"relu{i}"),
            helper.make_node("MaxPool", [f"r{i}"], [f"p{i}"], f"pool{i}", **halve),
        ]
        last, channels = f"p{i}", width
    weights.append(numpy_helper.from_array(random_array(512 * 64, 128), "fc"))
    nodes += [
        helper.make_node("Flatten", [last], ["f"], "flatten"),
        helper.make_node("MatMul", ["f", "fc"], ["l"], "head"),
        helper.make_node("Softmax", ["l"], ["y"], "softmax"),
    ]
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 3, 128, 128])]
    outputs = [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["n", 128])]
    graph = helper.make_graph(nodes, "net", inputs, outputs, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 2
options.enable_cpu_mem_arena = not args.no_arena
options.enable_mem_pattern = not args.no_pattern
session = onnxruntime.InferenceSession(
    build_model().SerializeToString(), options, providers=["CPUExecutionProvider"]
)
for _ in range(args.iters):
    (output,) = session.run(None, {"x": random_array(args.batch, 3, 128, 128)})
print("ok", output.shape)
