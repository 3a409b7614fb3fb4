"""The training loop."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import nn

from traitfuse.core.errors import BadInput
from traitfuse.core.files import read_bytes, write_bytes
from traitfuse.core.progress import Progress, silent
from traitfuse.training.network.checkpoints import MAX_CHECKPOINT_BYTES, Run
from traitfuse.training.network.lessons import Lesson
from traitfuse.training.network.machine import Machine

WARM_UP = 0.15  # of the steps, over which the learning rate rises
DECAY = 0.01
CHECKPOINT_SECONDS = 30.0  # the most work that a kill loses, where epochs are longer


@contextmanager
def seeded(*seeds: int) -> Iterator[None]:
    """PyTorch's random numbers, and the caller's own as they were afterwards."""
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(int(np.random.SeedSequence(seeds).generate_state(1)[0]))
        yield


def teach(
    lesson: Lesson,
    epochs: int,
    seed: int = 0,
    *,
    checkpoint: Path | None = None,
    validate: Callable[[Machine], list[float]] | None = None,
    title: str = "Training the network",
    progress: Progress = silent,
) -> Run:
    """Under torchrun each process takes its own batches, so an epoch has fewer steps."""
    machine = Machine.of(lesson)
    machine.take(lesson)
    rank, processes = machine.team()
    run = Run(lesson, torch.optim.AdamW(lesson.parameters(), weight_decay=DECAY, fused=True))
    saved = b""
    if checkpoint:
        checkpoint = checkpoint.with_stem(f"{checkpoint.stem}-{processes}")
        if rank == 0 and checkpoint.exists():
            saved = read_bytes(checkpoint, MAX_CHECKPOINT_BYTES)
    if saved := machine.from_first(saved) if processes > 1 else saved:
        run.restore(saved, checkpoint)
        title += f", resumed after step {len(run.log)}"
    network = nn.parallel.DistributedDataParallel(lesson) if processes > 1 else lesson
    steps, last_saved = math.ceil(lesson.batches / processes), time.monotonic()
    progress(title, len(run.log), epochs * steps)
    lesson.train()
    for step in range(len(run.log), epochs * steps):
        start, number = time.monotonic(), step * processes + rank
        run.optimiser.param_groups[0]["lr"] = lesson.rate * _share((step + 0.5) / (epochs * steps))
        with seeded(seed, number), machine.threads():
            with machine.precision():
                loss, accuracy = network(*map(machine.moved, lesson.batch(seed, number)))
            run.optimiser.zero_grad()
            loss.backward()
            run.optimiser.step()
        run.log.append([loss.item(), accuracy.item(), time.monotonic() - start])
        if not math.isfinite(run.log[-1][0]):
            raise BadInput(f"the loss is no longer finite at step {step + 1}; try another seed")
        if (ended := (step + 1) % steps == 0) and validate:
            lesson.eval()
            run.checks.append(validate(machine))
            lesson.train()
        if checkpoint and rank == 0 and (ended or start > last_saved + CHECKPOINT_SECONDS):
            write_bytes(checkpoint, run.to_bytes(), private=True)
            last_saved = time.monotonic()
        progress(title, step + 1, epochs * steps)
    lesson.eval()
    return run


def _share(done: float) -> float:
    """Of the highest learning rate: a straight rise, and then half a cosine."""
    return min(done / WARM_UP, (1 + math.cos(math.pi * max(done - WARM_UP, 0) / (1 - WARM_UP))) / 2)
