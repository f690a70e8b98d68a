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

    def __init__(self, file: ModelFile, layout: Layout) -> None:
        super().__init__()
        members = [f"member{i}" for i in range(file.network["members"])]
        self.networks = nn.ModuleList(
            Network(file, group, layout) for group in groups(members, layout)
        )

    def start(self, lanes: int) -> list[Tensor]:
        return [state for network in self.networks for state in network.start(lanes)]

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
    """A whole step, from [lanes, age and sensors] to [lanes, rul lower upper], and its states."""

    def __init__(self, file: ModelFile, layout: Layout) -> None:
        super().__init__()
        self.ensemble = Ensemble(file, layout)
        self.settings = file.network
        profiles = file.tensors["regimes.profiles"]
        by_regime = profiles[:, :-2].unflatten(1, (-1, MOST_REGIMES)).permute(1, 2, 0)
        tables = by_regime[:, : self.settings["regimes"]].contiguous()
        self.mean, self.scale, self.sharpness, self.log_sharpness = tables[:4]
        self.low, self.high, self.healthy = tables[4:]
        self.middle, self.range_scale = profiles[:, -2:].T.contiguous()
        self.log_prior = file.tensors["regimes.log_prior"]
        sides = [-file.tensors["calibration.below"], file.tensors["calibration.above"]]
        self.reaches = BOUND * torch.stack(sides, 1)
        self.nodes = torch.arange(len(self.reaches)).float()
        self.deciles = torch.linspace(0.05, 0.95, 10).logit()

    def start(self, lanes: int) -> list[Tensor]:
        regimes, sensors = self.mean.shape
        memory = [] if self.settings["plain"] else [1, sensors, sensors + regimes]
        return self.ensemble.start(lanes) + [torch.zeros(lanes, width) for width in memory]

    def features(
        self, values: Tensor, age: Tensor, logits: Tensor, memory: tuple[Tensor, ...]
    ) -> tuple[Tensor, ...]:
        """The default preset's network input, then the memory after this step."""
        posterior = logits.softmax(1)
        distance = (
            values[:, None].maximum(self.low).minimum(self.high) - self.healthy
        ) * self.scale
        standard = (posterior[:, None] @ distance).squeeze(1).clamp(-50, 50)
        now = standard / (1 + standard * standard / 25).sqrt().sqrt()

        watched, recent, lifelong = memory
        ticks = watched + 1
        rate = ticks.reciprocal().clamp(min=1 / 4096)
        recent = recent + rate.clamp(min=0.1) * (now - recent)
        lifelong = lifelong + rate * (torch.cat([now, posterior], 1) - lifelong)

        oldest, unit = self.settings["oldest"], self.settings["typical"] / 2
        known = (age <= 1.5 * oldest).float()
        age = known * age.clamp(max=oldest) / unit
        watched = watched.clamp(max=self.settings["longest"]) / unit
        clock = [
            known,
            age.clamp(max=10) - known,
            (age - watched).clamp(0, 10),
            watched.clamp(max=10) - 1,
            2 * rate.sqrt(),
        ]
        lanes, sensors = map(int, values.shape)
        means, mix = lifelong.split(sensors, 1)
        missing, gap_and_blind = torch.zeros(lanes, sensors), torch.zeros(lanes, 2)
        x = torch.cat([now, recent, means, missing, mix, *clock, gap_and_blind], 1)
        return x, ticks, recent, lifelong

    def law(self, outputs: Tensor) -> tuple[Tensor, Tensor | float]:
        """The location and spread of log(RUL + SHIFT) that the members agree on."""
        if self.settings["plain"]:
            return (outputs.relu() + SHIFT).log(), 0.05
        locations, spreads = outputs.split(1, -1)
        location = locations.mean(0)
        apart = locations - location
        variances = (2 * log_spread(spreads)).exp() + apart * apart / 3.29
        return location, variances.mean(0).sqrt()

    def predict(self, outputs: Tensor, strange: Tensor) -> Tensor:
        def rul(position: Tensor) -> Tensor:
            steps = self.settings["scale"] * (position.exp() - SHIFT)
            return steps.clamp(0, self.settings["cap"])

        location, spread = self.law(outputs)
        place = ((location + 1.2) / 0.4).clamp(0, len(self.nodes) - 1)
        reach = spread * ((1 - (place - self.nodes).abs()).relu() @ self.reaches)
        reach = reach.abs().maximum(strange * (0.4 * BOUND)) * torch.tensor([-1.0, 1.0])
        bounds = rul(location + reach)
        if self.settings["plain"]:
            middle = rul(location)
        else:
            middle = rul(location + spread * self.deciles).mean(1, keepdim=True)
        lower, upper = bounds.split(1, 1)
        return torch.cat([middle.maximum(lower).minimum(upper), bounds], 1)

    def forward(self, reading: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        age, values = reading.split([1, self.mean.shape[1]], 1)
        distance = (values[:, None] - self.mean) * self.sharpness
        evidence = (self.log_sharpness - distance * distance * 0.5).clamp(min=-32)
        logits = self.log_prior + evidence.sum(2)
        regime = logits.argmax(1)
        inside = values.maximum(self.low[regime]).minimum(self.high[regime])
        strange = (inside - values).abs().amax(1, keepdim=True) > 0
        strange = (strange | (age > 1.5 * self.settings["oldest"])).float()
        if self.settings["plain"]:
            x, memory = (inside - self.middle) * self.range_scale, []
        else:
            x, *memory = self.features(values, age, logits, states[-3:])
        outputs, *after = self.ensemble(x, *states)
        return self.predict(outputs, strange), *after, *memory
