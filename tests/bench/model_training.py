"""An epoch in PyTorch, from the first weights and the batches that model_speed.c wrote down."""

import time

import torch
from torch import Tensor
from torch.nn.functional import softplus

from model_mirror import SHIFT, Layout, ModelFile, Network, log_spread


class Batch:
    """All that does not depend on the weights is worked out here, before the clock starts."""

    def __init__(self, lesson: ModelFile, index: int) -> None:
        table = lesson.tensors[f"batch{index}"]
        rul, censored, weights, fresh = table[:, -4:].T.contiguous()
        cap = lesson.network["cap"] / lesson.network["scale"]
        self.input = table[:, :-4].contiguous()
        self.weights = weights / weights.sum()
        self.counted = (weights > 0) / (weights > 0).sum()
        self.kept = 1 - fresh.view(-1, lesson.document["recipe"]["lanes"], 1)
        self.target = rul.clamp(max=cap)
        if lesson.network["plain"]:
            self.weights *= (censored == 0) | (rul >= cap)
        else:
            self.target = (self.target + SHIFT).log()
            self.exact = ((censored == 0) & (rul < cap)).float()


def prediction_loss(outputs: Tensor, batch: Batch) -> Tensor:
    if outputs.shape[1] == 1:
        return (outputs.squeeze(1) - batch.target).square() @ batch.weights
    location, spread = outputs.unbind(1)
    spread = log_spread(spread)
    error = (batch.target - location) / spread.exp()
    beyond = softplus(error)
    return (beyond + batch.exact * (beyond - error + spread)) @ batch.weights


def recall(network: Network, x: Tensor, state: list[Tensor], kept: Tensor) -> tuple[Tensor, ...]:
    """Runs the LSTM over len(kept) parts of a window, clearing new lives' states before each."""
    parts = []
    for part, keep in zip(x.chunk(len(kept)) if len(kept) > 1 else [x], kept, strict=True):
        recalled, *state = network.lstm(part, *(value * keep for value in state))
        parts.append(recalled)
    return torch.cat(parts) if len(parts) > 1 else parts[0], *state


def epoch(lesson: ModelFile, *, stacked: bool, exact: bool = False) -> tuple[float, float]:
    """Returns the CPU seconds and the mean loss.

    nn.LSTM cannot clear a state inside a window, where a lane goes on to another life. So it is
    timed on whole windows without that, and only with `exact` called a step at a time.
    """
    recipe = lesson.document["recipe"]
    batches = [Batch(lesson, index) for index in range(recipe["updates"])]
    network = Network(lesson, ["member0"], Layout(stacked, fused=True))
    parameters = [value for value in network.parameters() if value.requires_grad]
    optimiser = torch.optim.AdamW(parameters, weight_decay=recipe["decay"], fused=True)
    state, total = network.start(recipe["lanes"]), 0.0
    start = time.process_time()
    for index, batch in enumerate(batches):
        mixed, logits = network.mix(batch.input)
        state = [value.detach() for value in state]
        recalled, *state = recall(network, mixed, state, batch.kept if exact else batch.kept[:1])
        loss = prediction_loss(network.head(recalled), batch)
        if logits is not None:
            usage = batch.counted @ (logits / recipe["temperature"]).softmax(1)
            loss = loss + recipe["constraint"] * (usage - 1 / len(usage)).square().mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1, foreach=True)
        warmed = index / (len(batches) * recipe["epochs"]) / 0.15
        optimiser.param_groups[0]["lr"] = recipe["rate"] * (0.04 + 0.96 * warmed)
        optimiser.step()
        optimiser.zero_grad()
        total += loss.item()
    return time.process_time() - start, total / len(batches)
