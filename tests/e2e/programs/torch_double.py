"""A double for the Python side of PyTorch, for interpreters that have no real one. A test copies it
to torch.py. It calls what memspy diverts in the way that PyTorch does."""

import ctypes
import os
import sys
import types
import warnings

_C = ctypes.CDLL(os.environ["TORCH_LIBRARY"])
warnings.warn("importing torch", stacklevel=2)
if "TORCH_IS_BROKEN" in os.environ:
    raise ImportError("broken")


class Module:
    def __init__(self):
        self._modules = {}

    def add_module(self, name, module):
        self._modules[name] = module
        setattr(self, name, module)

    def _wrapped_call_impl(self, *args, **kwargs):
        return self._call_impl(*args, **kwargs)

    def _call_impl(self, *args, **kwargs):
        return self.forward(*args, **kwargs)

    __call__ = _wrapped_call_impl


class Optimizer:
    def __init__(self, params, defaults):
        self.add_param_group(*[{"params": params, **defaults}])

    def add_param_group(self, group):
        list(group["params"])


class _MapDatasetFetcher:
    def __init__(self, dataset):
        self.dataset = dataset

    def fetch(self, indices):
        return [self.dataset[index] for index in indices]


def data_loader(dataset, **_options):
    yield _MapDatasetFetcher(dataset).fetch([0])


def is_grad_enabled():
    return True


Space = types.SimpleNamespace
nn, optim = Space(Module=Module), Space(Optimizer=Optimizer)
utils = Space(data=Space(DataLoader=data_loader, get_worker_info=lambda: "a worker"))
sys.modules["torch.utils.data._utils.fetch"] = sys.modules[__name__]
