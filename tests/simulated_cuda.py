"""A CUDA device for machines without one.

Its tensors are the CPU's, with a mark on their storage, and say that they are on ``cuda:0``. So
code takes its GPU branches and computes real numbers. Triton's kernels are played by the CPU's.
"""

import traceback
from contextlib import ExitStack, contextmanager
from unittest import mock

import mmcv._ext
import numpy as np
import torch
from mmengine import MMLogger
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_flatten

from mmlang3d.ops import backends
from mmlang3d.ops.attention import cpu, fused

CUDA = torch.device("cuda", 0)
# These bring a value to the host, or give a result whose shape depends on values.
_WAITING = {
    *("item", "tolist", "__bool__", "__int__", "__float__", "__index__", "__format__"),
    *("__contains__", "equal", "allclose", "nonzero", "argwhere", "masked_select", "bincount"),
    *("unique", "unique_consecutive", "masked_scatter"),
}
_INDEXING = {"__getitem__", "__setitem__", "index_put", "index_put_"}
_MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}


def tensors_in(value):
    return [item for item in tree_flatten(value)[0] if isinstance(item, torch.Tensor)]


def is_on_device(tensor):
    return hasattr(tensor.untyped_storage(), "on_device")


def _marked(value):
    for tensor in tensors_in(value):
        tensor.untyped_storage().on_device = True
    return value


class SimulatedCuda(TorchFunctionMode):
    """``waits`` has the place of each call for which the host would wait to read a value, and
    ``uploads`` that of each copy to the device."""

    def __init__(self):
        super().__init__()
        self.waits, self.uploads = [], []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(function, "__name__", "")
        if name in ("to", "cuda", "cpu"):
            return self._moved(name, *args, **kwargs)
        kwargs.pop("pin_memory", None)
        given = tensors_in((args, kwargs))
        on_device = any(map(is_on_device, given))
        if self._would_upload(name, args, kwargs):
            self.uploads.append(_place_of(name))
        if kwargs.get("device") is not None:
            to_device = torch.device(kwargs["device"]).type == "cuda"
            result = function(*args, **(kwargs | {"device": "cpu"} if to_device else kwargs))
            is_given = any(result is tensor for tensor in given)
            result = result.clone() if is_given and to_device != on_device else result
            return _marked(result) if to_device else result
        if not on_device:
            return function(*args, **kwargs)

        if name == "__get__":
            answers = {"device": CUDA, "is_cuda": True, "is_cpu": False}
            if function.__self__.__name__ in answers:
                return answers[function.__self__.__name__]
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert a cuda tensor to numpy")
        self._check_devices(name, args, given)
        if self._would_wait(name, args, kwargs):
            self.waits.append(_place_of(name))
        args = ["cpu" if isinstance(item, str) and item == "triton" else item for item in args]
        result = function(*args, **kwargs)
        if name == "type_as":
            return _marked(result.clone())
        return result if name in _MAY_MIX else _marked(result)

    def _moved(self, name, tensor, *args, **kwargs):
        device, dtype = torch.device("cpu") if name == "cpu" else CUDA, None
        if name == "to":
            kwargs.pop("copy", None)
            device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
            if args and isinstance(args[0], torch.Tensor) and is_on_device(args[0]):
                device = CUDA
        was_on_device = is_on_device(tensor)
        to_device = was_on_device if device is None else device.type == "cuda"
        if was_on_device != to_device:
            (self.uploads if to_device else self.waits).append(_place_of(name))
        result = tensor.to(dtype or tensor.dtype, copy=to_device != was_on_device)
        return _marked(result) if to_device else result

    def _check_devices(self, name, args, given):
        if name in _INDEXING and is_on_device(args[0]):
            given = (
                tensors_in(args[2:]) if name != "__setitem__" else []
            )  # indices may be the host's
        # The host's tensors without axes pass for numbers.
        if name not in _MAY_MIX and any(t.ndim and not is_on_device(t) for t in given):
            raise RuntimeError(f"{name}: expected all tensors to be on the same device")

    def _would_wait(self, name, args, kwargs):
        if name in _INDEXING:
            indices = [index for index in tensors_in(args[1]) if is_on_device(index)]
            fills = name == "__setitem__" and not tensors_in(args[2]) and torch.is_tensor(args[1])
            return not fills and any(i.dtype == torch.bool or not i.ndim for i in indices)
        if name == "repeat_interleave":
            return len(tensors_in((args, kwargs))) > 1 and "output_size" not in kwargs
        return name in _WAITING or (name == "where" and len(args) == 1)

    def _would_upload(self, name, args, kwargs):
        if name in ("tensor", "as_tensor"):
            is_there = torch.is_tensor(args[0]) and is_on_device(args[0])
            return torch.device(kwargs.get("device") or "cpu").type == "cuda" and not is_there
        if not (args and torch.is_tensor(args[0]) and is_on_device(args[0])):
            return False
        if name in _INDEXING:
            indices = args[1] if isinstance(args[1], tuple) else [args[1]]
            return any(map(_is_host_array, indices))
        return name == "new_tensor" or (name == "copy_" and _is_host_array(args[1]))


def _is_host_array(value):
    if torch.is_tensor(value):
        return value.ndim and not is_on_device(value)
    return isinstance(value, list | np.ndarray)


def _place_of(name):
    frames = (frame for frame in traceback.extract_stack()[::-1] if frame.filename != __file__)
    caller = next(frame for frame in frames if "/torch/" not in frame.filename)
    return f"{name} at {caller.filename}:{caller.lineno}"


def _without_cuda(name, op):
    def checked(*args, **kwargs):
        if any(map(is_on_device, tensors_in((args, kwargs)))):
            raise RuntimeError(f"{name}: our build of mmcv has no CUDA ops")
        return op(*args, **kwargs)

    return checked


def _groups_on_device(*args, group=torch._C._group_tensors_by_device_and_dtype):
    """Optimisers ask torch's C++ for their tensors' device, which would see through the mark."""
    return {(CUDA, dtype): members for (_, dtype), members in group(*args).items()}


@contextmanager
def simulated_cuda():
    MMLogger.get_current_instance()  # made later, it would look for the GPU's number
    with ExitStack() as stack:
        grouping = "_group_tensors_by_device_and_dtype"
        stack.enter_context(mock.patch.object(torch._C, grouping, _groups_on_device))
        for name, op in vars(mmcv._ext).items():
            if callable(op) and not name.startswith("_"):
                stack.enter_context(mock.patch.object(mmcv._ext, name, _without_cuda(name, op)))
        for owner, name, answer in (
            (backends, "_missing", None),
            (backends, "_fault", None),
            (fused, "_kernels", cpu),  # also in the backward pass, which no mode sees
            (torch.cuda, "_lazy_init", None),
            (torch.cuda, "is_available", True),
            (torch.cuda, "get_device_capability", (9, 0)),
            (torch.cuda, "is_current_stream_capturing", False),
        ):
            stack.enter_context(mock.patch.object(owner, name, lambda *_, answer=answer: answer))
        yield stack.enter_context(SimulatedCuda())
