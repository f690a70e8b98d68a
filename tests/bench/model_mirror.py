"""A ruld model rebuilt in PyTorch from its file alone.

It covers what C-MAPSS needs: every sensor at every step, no gaps, a stride of 1.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn

MOST_REGIMES = 16
SHIFT = 0.15
BOUND = math.log(19)


class ModelFile:
    def __init__(self, path: Path) -> None:
        with safe_open(path, "pt") as file:
            self.document = json.loads(file.metadata()["ruld"])
            names = file.keys()
            self.tensors = {name: file.get_tensor(name) for name in names}
        self.network = self.document["network"]
        assert self.network["stride"] == 1 and self.network["cap"] > 0

    def stack(self, names: list[str], suffix: str) -> Tensor:
        """One tensor as it is, or several along a new first axis."""
        parts = [self.tensors[f"{name}.{suffix}"] for name in names]
        if len(parts) == 1:
            return parts[0].clone()
        return torch.stack([torch.atleast_2d(part) for part in parts])

    def step_flops(self) -> int:
        """Of the matrix products alone."""
        matrices = (".weight", ".recurrent")
        return 2 * sum(t.numel() for n, t in self.tensors.items() if n.endswith(matrices))


@dataclass(frozen=True)
class Layout:
    """Ways to arrange the same network. Which is fastest depends on its size."""

    stacked: bool
    """Members or experts are one batched product, instead of a product each."""
    fused: bool
    """The LSTM is the library's own operator, which takes one member."""


class Dense(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(weight), nn.Parameter(bias)

    def forward(self, x: Tensor) -> Tensor:
        if self.weight.dim() == 2:
            return torch.addmm(self.bias, x, self.weight)
        return x @ self.weight + self.bias


def mlp(file: ModelFile, names: list[str], *, squashed: bool) -> nn.Sequential:
    layers: list[nn.Module] = []
    while f"{names[0]}.{(depth := len(layers) // 2)}.weight" in file.tensors:
        parts = (file.stack(names, f"{depth}.{part}") for part in ("weight", "bias"))
        layers += [Dense(*parts), nn.Tanh()]
    return nn.Sequential(*(layers if squashed else layers[:-1]))


class Cell(nn.Module):
    """One step of an LSTM, or of a stack of them."""

    def __init__(self, file: ModelFile, names: list[str]) -> None:
        super().__init__()
        weights = [file.stack(names, part) for part in ("weight", "recurrent")]
        self.gates = Dense(torch.cat(weights, -2), file.stack(names, "bias"))
        self.state_shape = (len(names), -1) if len(names) > 1 else (-1,)

    def forward(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, ...]:
        admit, keep, news, show = self.gates(torch.cat([x, h], -1)).split(h.shape[-1], -1)
        c = keep.sigmoid() * c + admit.sigmoid() * news.tanh()
        h = show.sigmoid() * c.tanh()
        return h, h, c


class FusedLstm(nn.Module):
    """Takes any number of steps, as [steps * lanes, inputs]."""

    def __init__(self, file: ModelFile, names: list[str]) -> None:
        super().__init__()
        weight, recurrent, bias = (file.stack(names, p) for p in ("weight", "recurrent", "bias"))
        self.lstm = nn.LSTM(len(weight), len(recurrent))
        own = (weight.T, recurrent.T, bias, torch.zeros_like(bias))
        self.lstm.load_state_dict(dict(zip(self.lstm.state_dict(), own, strict=True)))
        self.lstm.bias_hh_l0.requires_grad = False
        self.state_shape = (1, -1)

    def forward(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, ...]:
        y, (h, c) = self.lstm(x.view(-1, int(h.shape[1]), self.lstm.input_size), (h, c))
        return y.view(-1, self.lstm.hidden_size), h, c


def groups(names: list[str], layout: Layout) -> list[list[str]]:
    return [names] if layout.stacked else [[name] for name in names]


class Network(nn.Module):
    """Experts under a gate, an LSTM and a head, of one member or of a stack."""

    def __init__(self, file: ModelFile, members: list[str], layout: Layout) -> None:
        super().__init__()

        def named(*parts: str) -> list[str]:
            return [f"{member}.{part}" for member in members for part in parts]

        experts = [f"expert{i}" for i in range(file.network["experts"])]
        self.experts = nn.ModuleList(
            mlp(file, named(*group), squashed=True) for group in groups(experts, layout)
        )
        self.gate = mlp(file, named("gate"), squashed=False)
        self.lstm = (FusedLstm if layout.fused else Cell)(file, named("lstm"))
        self.head = mlp(file, named("head"), squashed=False)
        self.hidden = file.network["hidden"]

    def start(self, lanes: int) -> list[Tensor]:
        shape = [lanes if size < 0 else size for size in self.lstm.state_shape]
        return [torch.zeros(*shape, self.hidden) for _ in "hc"]

    def mix(self, x: Tensor) -> tuple[Tensor, Tensor | None]:
        """The LSTM's input, and the gate's logits if there is a gate."""
        outputs = [expert(x) for expert in self.experts]
        if not self.gate:
            return outputs[0], None
        logits = self.gate(x)
        stacked = torch.stack(outputs) if len(outputs) > 1 else outputs[0]
        return (stacked * logits.softmax(1).T[:, :, None]).sum(0), logits

    def forward(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, ...]:
        recalled, h, c = self.lstm(self.mix(x)[0], h, c)
        return self.head(recalled), h, c


class Ensemble(nn.Module):
    """One step of all networks: their input and states to their outputs and states."""

    def __init__(self, file: ModelFile, layout: Layout, lanes: int) -> None:
        super().__init__()
        self.lanes = lanes
        members = [f"member{i}" for i in range(file.network["members"])]
        self.networks = nn.ModuleList(
            Network(file, group, layout) for group in groups(members, layout)
        )

    def start(self) -> list[Tensor]:
        return [state for network in self.networks for state in network.start(self.lanes)]

    def forward(self, x: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        results = [
            network(x, *states[2 * i : 2 * i + 2]) for i, network in enumerate(self.networks)
        ]
        outputs = [result[0] for result in results]
        after = [state for result in results for state in result[1:]]
        return torch.stack(outputs) if len(outputs) > 1 else outputs[0], *after


def log_spread(output: Tensor) -> Tensor:
    return 2.5 * (output / 2.5).tanh() - 2.3


class Step(nn.Module):
    """A whole step, from [age and sensors, lanes] to [rul lower upper, lanes], and its states.

    ONNX Runtime pays for each run along the last axis. So the lanes come last here, and with one
    lane that axis is left out.
    """

    def __init__(self, file: ModelFile, layout: Layout, lanes: int) -> None:
        super().__init__()

        def constant(values: Tensor) -> Tensor:
            return (values[..., None] if lanes > 1 else values).contiguous()

        self.ensemble = Ensemble(file, layout, lanes)
        self.lanes = [lanes] if lanes > 1 else []
        self.settings = file.network
        profiles = file.tensors["regimes.profiles"]
        self.sensors, self.regimes = len(profiles), self.settings["regimes"]
        tables = profiles[:, :-3].unflatten(1, (-1, MOST_REGIMES)).permute(1, 2, 0)
        tables = tables[:, : self.regimes]
        self.mean, self.scale, self.sharpness, self.log_sharpness = constant(tables[:4])
        self.sharpness = self.sharpness * math.sqrt(0.5)
        self.low, self.high, self.healthy = constant(tables[4:])
        self.lows, self.highs = tables[4:6].mT.contiguous()
        self.middle, self.range_scale = constant(profiles[:, -2:].T)
        self.log_prior = constant(file.tensors["regimes.log_prior"])
        sides = [file.tensors[f"calibration.{side}"] for side in ("below", "above")]
        self.reaches = BOUND * torch.stack(sides)
        self.nodes = constant(torch.arange(len(sides[0])).float())
        self.deciles = constant(torch.linspace(0.05, 0.95, 10).logit())

    def zeros(self, width: int) -> Tensor:
        return torch.zeros(width, *self.lanes)

    def start(self) -> list[Tensor]:
        memory = [] if self.settings["plain"] else [1, self.sensors, self.sensors, self.regimes]
        return self.ensemble.start() + [self.zeros(width) for width in memory]

    def features(
        self, values: Tensor, age: Tensor, posterior: Tensor, memory: tuple[Tensor, ...]
    ) -> tuple[Tensor, ...]:
        """The default preset's network input, then the memory after this step."""
        distance = values.maximum(self.low).minimum(self.high) - self.healthy
        parts = (distance * self.scale * posterior[:, None]).flatten(1)
        standard = (torch.ones(1, self.regimes) @ parts).view(values.shape).clamp(-50, 50)
        now = standard / (1 + standard * standard / 25).sqrt().sqrt()

        watched, recent, lifelong, mix = memory
        ticks = watched + 1
        rate = ticks.reciprocal().clamp(min=1 / 4096)
        recent = recent + rate.clamp(min=0.1) * (now - recent)
        lifelong = lifelong + rate * (now - lifelong)
        mix = mix + rate * (posterior - mix)

        oldest, unit = self.settings["oldest"], self.settings["typical"] / 2
        known = (age <= 1.5 * oldest).float()
        age = known * age.clamp(max=oldest) / unit
        watched = watched.clamp(max=self.settings["longest"]) / unit
        ages = [known, age.clamp(max=10) - known, (age - watched).clamp(0, 10)]
        clock = [*ages, watched.clamp(max=10) - 1, 2 * rate.sqrt()]
        missing, gap_and_blind = self.zeros(self.sensors), self.zeros(2)
        x = torch.cat([now, recent, lifelong, missing, mix, *clock, gap_and_blind])
        return x, ticks, recent, lifelong, mix

    def law(self, outputs: Tensor) -> tuple[Tensor, Tensor | float]:
        """The location and spread of log(RUL + SHIFT) that the members agree on."""
        if self.settings["plain"]:
            return (outputs.view(1, *self.lanes).relu() + SHIFT).log(), 0.05
        locations, spreads = (part.view(-1, *self.lanes) for part in outputs.split(1, -1))
        location = locations.mean(0, keepdim=True)
        apart = locations - location
        variances = (2 * log_spread(spreads)).exp() + apart * apart / 3.29
        return location, variances.mean(0, keepdim=True).sqrt()

    def predict(self, outputs: Tensor, strange: Tensor) -> Tensor:
        def rul(position: Tensor) -> Tensor:
            steps = self.settings["scale"] * (position.exp() - SHIFT)
            return steps.clamp(0, self.settings["cap"])

        location, spread = self.law(outputs)
        place = ((location + 1.2) / 0.4).clamp(0, len(self.nodes) - 1)
        reach = spread * (self.reaches @ (1 - (place - self.nodes).abs()).relu())
        below, above = reach.maximum(strange * (0.4 * BOUND)).split(1)
        floor = math.log(SHIFT - 1 / self.settings["scale"])
        share = 0.05 + 0.9 * (BOUND * (floor - location) / below).sigmoid()
        lower = rul(location + (below / BOUND * (share / (1 - share)).log()).clamp(max=0))
        upper = rul(location + above)
        if self.settings["plain"]:
            middle = rul(location)
        else:
            middle = rul(location + spread * self.deciles).mean(0, keepdim=True)
        return torch.cat([middle.maximum(lower).minimum(upper), lower, upper])

    def forward(self, reading: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        age, values = reading.split([1, self.sensors])
        distance = (values - self.mean) * self.sharpness
        logits = self.log_prior + (self.log_sharpness - distance * distance).clamp(min=-32).sum(1)
        largest = logits.amax(0, keepdim=True)
        regime = (logits == largest).float()
        inside = values.maximum(self.lows @ regime).minimum(self.highs @ regime)
        strange = (inside - values).abs().amax(0, keepdim=True) > 0
        strange = (strange | (age > 1.5 * self.settings["oldest"])).float()
        if self.settings["plain"]:
            x, memory = (inside - self.middle) * self.range_scale, []
        else:
            odds = (logits - largest).exp()
            x, *memory = self.features(values, age, odds / odds.sum(0, keepdim=True), states[-4:])
        outputs, *after = self.ensemble(x.T if self.lanes else x[None], *states)
        return self.predict(outputs, strange), *after, *memory
