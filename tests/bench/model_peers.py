"""Checks a model against ONNX Runtime and PyTorch, and times all three in turns. Prints JSON.

Times are the best of several, in CPU seconds on one thread. The files are those of C-MAPSS.
"""

import argparse
import csv
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from model_mirror import Ensemble, Layout, ModelFile, Step
from model_onnx import Player
from model_training import epoch

STEPS = 64
TRIAL_SECONDS = 0.05


def output_of(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def read_lives(path: Path) -> list[Tensor]:
    """Each engine's [cycles, age and sensors]."""
    table = torch.from_numpy(np.loadtxt(path, dtype=np.float32))
    lengths = table[:, 0].unique_consecutive(return_counts=True)[1]
    return list(torch.cat([table[:, 1:2], table[:, 5:]], 1).split(lengths.tolist()))


def trial_seconds(run: Callable[[], None]) -> float:
    """As in model_speed.c."""
    run()
    start, runs = time.process_time(), 0
    while (spent := time.process_time() - start) < TRIAL_SECONDS:
        run()
        runs += 1
    return spent / runs


def in_turns(trials: dict[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    times = [{name: trial() for name, trial in trials.items()} for _ in range(rounds)]
    return {name: min(one[name] for one in times) for name in trials}


class Contest:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.file = ModelFile(options.model)
        alone = self.file.network["members"] == 1
        self.layouts = [
            Layout(stacked, fused)
            for stacked in (True, False)
            for fused in (False, True)
            if alone or not (stacked and fused)
        ]

    def ours(self, work: str, *arguments: object) -> dict[str, float]:
        options = self.options
        return json.loads(output_of(options.speed, work, options.model, options.train, *arguments))

    def difference(self) -> float:
        """The largest difference from `ruld predict` in rul, lower or upper, in any layout."""
        options, lives = self.options, read_lives(self.options.test)
        rows = csv.DictReader(
            output_of(options.ruld, "predict", options.model, options.test).splitlines()
        )
        cap = self.file.network["cap"]
        ours = torch.tensor(
            [[float(row["rul"]), float(row["lower"]), float(row["upper"] or cap)] for row in rows]
        )
        differences = []
        for layout in self.layouts:
            player = Player(Step(self.file, layout, len(lives)), pad_sequence(lives).mT)
            player()
            theirs = [player.outputs[: len(life), :, i] for i, life in enumerate(lives)]
            differences.append(torch.cat(theirs) - ours)
        return torch.stack(differences).abs().max().item()

    def fastest(
        self, kind: type[Ensemble | Step], lanes: int, inputs: Tensor
    ) -> Callable[[], float]:
        trials = {
            str(layout): partial(trial_seconds, Player(kind(self.file, layout, lanes), inputs))
            for layout in self.layouts
        }
        times = in_turns(trials, 2)
        return trials[min(times, key=times.__getitem__)]

    def steps(self, lives: list[Tensor]) -> dict[str, float]:
        """Steps a second. `network` is the peer on the networks alone, with any input."""
        readings = torch.stack([life[:STEPS] for life in lives], 2).squeeze(2)
        features = torch.rand(STEPS, len(lives), len(self.file.tensors["member0.expert0.0.weight"]))
        trials = {
            "ours": lambda: self.ours("step", len(lives), STEPS)["seconds"],
            "peer": self.fastest(Step, len(lives), readings),
            "network": self.fastest(Ensemble, len(lives), features),
        }
        times = in_turns(trials, self.options.rounds)
        return {name: STEPS * len(lives) / seconds for name, seconds in times.items()}

    def epoch(self) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as folder:
            loss = self.ours("epoch", path := Path(folder, "lesson"))["loss"]
            lesson = ModelFile(path)
        trials = {
            "ours": lambda: self.ours("epoch")["seconds"],
            "apart": lambda: epoch(lesson, stacked=False)[0],
        }
        if lesson.network["experts"] > 1:
            trials["stacked"] = lambda: epoch(lesson, stacked=True)[0]
        times = in_turns(trials, self.options.rounds)
        _, peer_loss = epoch(lesson, stacked=False, exact=not lesson.network["plain"])
        return {
            "ours": times.pop("ours"),
            "peer": min(times.values()),
            "loss": loss,
            "peerLoss": peer_loss,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("ruld", "speed", "model", "train", "test"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    contest, lives = Contest(options), read_lives(options.train)
    result = {
        "onnxruntime": onnxruntime.__version__,
        "torch": torch.__version__,
        "stepFlops": contest.file.step_flops(),
        "difference": contest.difference(),
        "singly": contest.steps(lives[:1]),
        "batched": contest.steps(lives[:256]),
        "epoch": contest.epoch(),
    }
    print(json.dumps(result, allow_nan=False))


if __name__ == "__main__":
    main()
