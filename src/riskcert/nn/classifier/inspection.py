"""Looking over a user's module before training, so that nothing in it goes unpaid."""

import copy
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from riskcert.codec.matrices import nearest_step
from riskcert.errors import InputError, quoted
from riskcert.nn.classifier.custom import MOST_LISTED, Custom, Feed, Start, tensors_of, trained_in

Builder = Callable[[], nn.Module]
_NAMES_SHOWN = 4
_DECLARE = "pass pretrained=True to declare that they never saw this data"


def build(builder: Builder, seed: int = 0) -> nn.Module:
    """A module in float32 on the CPU, in evaluation mode. The caller's random state is kept."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        try:
            module: object = builder()
        except TypeError as error:
            raise InputError(
                f"model must build a module from no arguments, but calling it gave: {error}"
            ) from error
    if not isinstance(module, nn.Module):
        raise InputError(f"model returned {quoted(type(module).__name__)}, not a torch.nn.Module")
    # A copy, since the function may hand out the caller's own module.
    return copy.deepcopy(module).cpu().float().eval()


def inspect(
    builder: Builder, x: NDArray[Any], pretrained: bool, more: Callable[[nn.Module, int], list[str]]
) -> tuple[Custom, int]:
    """The module's part of a message, and its number of classes.

    Every problem goes into one error, with those that `more` finds from the same two.
    """
    one, other = build(builder, 1), build(builder, 2)
    problems = list(_structure_problems(one))
    starts: dict[str, Start] = {}
    if not any(nn.parameter.is_lazy(tensor) for tensor in tensors_of(one).values()):
        starts = _starts(one, other, pretrained, problems)
    design = Custom(_feed(one, x), tuple(starts.values()))
    inputs = design.inputs(x[np.arange(8) % len(x)], torch.float32)
    classes, stage = 0, ""
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # training would repeat them
            classes = _classes(one, inputs, problems)
            stage = " in float64, which checks its rounding"
            one.double()(design.inputs(x[[0, -1]], torch.float64))
    except Exception as error:  # the user's code can raise anything
        problems.append(
            f"it fails on a batch of shape {tuple(inputs.shape)} and type {inputs.dtype}{stage}: "
            f"{quoted(error, most=300)}"
        )
    problems += more(one, classes)
    if problems:
        # One line, since messages pass through `printable`.
        listed = " ".join(f"({number}) {each}." for number, each in enumerate(problems, start=1))
        raise InputError(f"the module cannot be certified. {listed}")
    return design, classes


def behaviour_problems(forward: Callable[[Tensor], Tensor], inputs: Tensor) -> Iterator[str]:
    """A certificate is about a function of one input, so the answer may depend on nothing else."""
    logits = forward(inputs.clone())
    if not _agree(forward(inputs.clone()), logits):
        yield (
            "it gives different answers to the same input in evaluation mode; pass "
            "training=self.training to functional dropout, and remove other noise or memory"
        )
    elif not _agree(forward(inputs[:1].repeat_interleave(2, dim=0))[:1], logits[:1]) or not _agree(
        forward(inputs.flip(0)).flip(0), logits
    ):
        yield (
            "its answer depends on the other examples in the batch; give batch norm running "
            "statistics, and check batch_first"
        )


def _agree(one: Tensor, other: Tensor) -> bool:
    size = float(other.nan_to_num(0, 0, 0).abs().max())
    return torch.allclose(one, other, rtol=0, atol=2e-5 * (1 + size), equal_nan=True)


def _classes(module: nn.Module, inputs: Tensor, problems: list[str]) -> int:
    before = {name: tensor.clone() for name, tensor in module.named_buffers()}
    logits = module(inputs.clone())
    count = len(inputs)
    if not (isinstance(logits, Tensor) and logits.dim() in (1, 2) and len(logits) == count):
        found = f"shape {tuple(logits.shape)}" if isinstance(logits, Tensor) else type(logits)
        problems.append(f"it must return a row of logits for each of {count} inputs, not {found}")
        return 0
    logits = logits.reshape(count, -1).float()
    if not logits.isfinite().all():
        problems.append("its logits are not finite; check the scale of the inputs")
    elif logits.min() >= 0 and _agree(logits.sum(dim=1), torch.ones(count)):
        problems.append("it returns probabilities; remove the last softmax")
    problems += behaviour_problems(module, inputs)
    if changed := [
        name
        for name, tensor in module.named_buffers()
        if name in before and not _is_same(tensor, before[name])
    ]:
        problems.append(f"it changes {_listed(changed)} in evaluation mode; keep them still")
    return max(2, logits.shape[1])  # one logit stands for the second of two classes


def _structure_problems(module: nn.Module) -> Iterator[str]:
    tensors = tensors_of(module)
    if not trained_in(module):
        yield "it has no parameter to train"
    if lazy := [name for name, tensor in tensors.items() if nn.parameter.is_lazy(tensor)]:
        yield f"{_listed(lazy)} have no shape yet; give lazy layers their sizes"
    if odd := [name for name, each in tensors.items() if each.is_complex() or each.is_sparse]:
        yield f"{_listed(odd)} are complex or sparse; use dense real tensors"
    registered = {id(each) for each in (*tensors.values(), *module.modules())}
    hidden = [
        f"{path}.{name}".lstrip(".")
        for path, part in module.named_modules()
        for name, value in vars(part).items()
        if any(id(each) not in registered for each in _holders(value))
    ]
    if hidden:
        yield (
            f"{_listed(hidden)} hold values that are not registered, so nothing would pay for "
            "them; use register_buffer, nn.Parameter or nn.ModuleList"
        )


def _holders(value: object, depth: int = 3) -> Iterator[object]:
    """The arrays and modules in an attribute. A tensor computed from parameters holds nothing."""
    if isinstance(value, nn.Module | np.ndarray) or (isinstance(value, Tensor) and value.is_leaf):
        yield value
    elif depth and isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _holders(each, depth - 1)


def _starts(
    one: nn.Module, other: nn.Module, pretrained: bool, problems: list[str]
) -> dict[str, Start]:
    """Two builds under different seeds tell random tensors from those that were given values."""
    first, second = tensors_of(one), tensors_of(other)
    if [(name, each.shape) for name, each in first.items()] != [
        (name, each.shape) for name, each in second.items()
    ]:
        problems.append("two calls build different layers; make the function build one design")
        return {}
    parameters = dict(one.named_parameters())
    starts: dict[str, Start] = {}
    trained, large, drawn = list[str](), list[str](), list[str]()
    for name, tensor in first.items():
        if tensor.is_complex() or tensor.is_sparse:
            continue
        values, is_fixed = tensor.detach().flatten().float(), _is_same(tensor, second[name])
        is_short = len(values) <= MOST_LISTED and _is_same(
            values.to(tensor.dtype), tensor.flatten()
        )
        if not is_fixed and tensor.is_floating_point():
            starts[name] = _seeded(torch.cat([values, second[name].detach().flatten()]))
        elif is_fixed and (values == values[:1]).all() and set(values[:1].tolist()) <= {0.0, 1.0}:
            starts[name] = Start(tuple(values[:1].tolist()) or (0.0,))
        elif is_fixed and pretrained:
            starts[name] = Start(())
        elif is_fixed and (values == values[0]).all():
            starts[name] = Start((float(values[0]),))
        elif name in parameters:
            trained.append(name)
        elif is_short:
            starts[name] = Start(tuple(values.tolist()))
        else:
            (large if is_fixed else drawn).append(name)
    if trained:
        problems.append(
            f"{_listed(trained)} are the same under every seed, so they may be trained already; "
            f"build a fresh module without setting a seed, or {_DECLARE}"
        )
    if large:
        problems.append(f"the buffers {_listed(large)} are too large to pay for; {_DECLARE}")
    if drawn:
        problems.append(f"the buffers {_listed(drawn)} are random integers; make them fixed")
    return starts


def _seeded(values: Tensor) -> Start:
    """Only the size of the user's random start is kept, since torch's draws do not replay."""
    values = values.nan_to_num(0, 0, 0).double()
    centre, spread = float(values.mean()), float(values.std())
    if abs(centre) < spread or len(values) < 8:
        centre, spread = 0.0, float(values.square().mean().sqrt())
    return Start((float(np.float32(f"{centre:.1g}")),), nearest_step(max(spread, 1e-30)))


def _feed(module: nn.Module, x: NDArray[Any]) -> Feed:
    looks_up = any(isinstance(each, nn.Embedding | nn.EmbeddingBag) for each in module.modules())
    if x.dtype == np.uint8:
        return "bytes"
    return "integers" if looks_up and x.dtype == np.int64 else "floats"


def _is_same(one: Tensor, other: Tensor) -> bool:
    return one.shape == other.shape and torch.equal(one, other)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(quoted, names[:_NAMES_SHOWN])) + more
