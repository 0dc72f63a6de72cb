"""Two parts of ``torch.compiler`` in a form that suits every torch from 2.1 to 2.13.

``is_compiling`` came only in 2.3. ``assume_constant_result`` imports all of Dynamo, which takes
seconds, merely to set an attribute.
"""

from collections.abc import Callable
from typing import TypeVar

import torch

Function = TypeVar("Function", bound=Callable[..., object])

is_compiling = getattr(torch.compiler, "is_compiling", None) or torch._utils.is_compiling


def assume_constant_result(function: Function) -> Function:
    """``torch.compile`` calls ``function`` once while tracing, and keeps the result."""
    function.__dict__["_dynamo_marked_constant"] = True
    return function
