"""Runs a step of the mirror in ONNX Runtime, on one thread and with nothing copied."""

import io
import warnings

import onnxruntime as ort
import torch
from torch import Tensor

from model_mirror import Ensemble, Step


def session_of(step: Ensemble | Step, example: list[Tensor]) -> ort.InferenceSession:
    """Shapes are fixed, so that the optimiser can fold whatever depends on them."""
    graph = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # that the shapes are fixed, and the exporter old
        torch.onnx.export(step.eval(), tuple(example), graph, dynamo=False)
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return ort.InferenceSession(graph.getvalue(), options, ["CPUExecutionProvider"])


class Player:
    """Plays inputs [steps, ...] from empty states, and leaves the results in `outputs`.

    Each step's buffers are bound beforehand, so Python does no more than make one call for it.
    """

    def __init__(self, step: Ensemble | Step, inputs: Tensor) -> None:
        self.inputs = inputs.contiguous()
        self.empty = step.start()
        self.states = [step.start() for _ in range(2)]
        example = [self.inputs[0], *self.empty]
        self.session = session_of(step, example)
        self.outputs = torch.zeros(len(inputs), *step(*example)[0].shape)
        self.bindings = [self.bind(t) for t in range(len(inputs))]

    def bind(self, t: int) -> ort.IOBinding:
        binding = self.session.io_binding()
        given = [self.inputs[t], *(self.states[t % 2] if t else self.empty)]
        taken = [self.outputs[t], *self.states[1 - t % 2]]
        for bind, places, tensors in (
            (binding.bind_ortvalue_input, self.session.get_inputs(), given),
            (binding.bind_ortvalue_output, self.session.get_outputs(), taken),
        ):
            for place, tensor in zip(places, tensors, strict=True):
                bind(place.name, ort.OrtValue.ortvalue_from_numpy(tensor.numpy()))
        return binding

    def __call__(self) -> None:
        run = self.session.run_with_iobinding
        for binding in self.bindings:
            run(binding)
