"""The hand-fusion network's speed against plain PyTorch, and a model's decisions in a gallery.

python benchmarks/hand_network.py
python benchmarks/hand_network.py MODEL MANIFEST, with unseen subjects in two sessions
"""

import sys
import time
from collections import Counter
from itertools import combinations

import numpy as np
from common import new_gallery, one_thread

from traitfuse import Dataset
from traitfuse.core.compute import cores

ROUNDS, STEPS = 5, 6
STRANGERS = 8  # who try each stolen trait of each subject


def best_rates(count, *works):
    """The works take turns, so that a busy moment slows them alike."""
    seconds = np.zeros((ROUNDS + 1, len(works)))
    for own in seconds:
        for number, work in enumerate(works):
            start = time.perf_counter()
            work()
            own[number] = time.perf_counter() - start
    return count / seconds[1:].min(axis=0)


def speed(loss):
    import torch

    from traitfuse.matchers.hand_network import HandNetwork
    from traitfuse.training.network.embedder import Embedder
    from traitfuse.training.network.export import exported
    from traitfuse.training.network.lessons import IMAGES, Margin, Softmax
    from traitfuse.training.network.loop import teach

    settings, rng = HandNetwork({"loss": loss}, {}).settings, np.random.default_rng(0)
    count, channels = STEPS * IMAGES, 3 if loss == "softmax" else 1
    planes = rng.normal(size=(count, channels, 128, 128)).astype(np.float16)
    labels = np.arange(count) // 2

    def lesson():
        network = Embedder(settings, channels)
        if loss == "softmax":
            return Softmax(network, network.width, planes, labels)
        thirds = zip(np.split(planes, 3), np.split(labels, 3), strict=True)
        return Margin(network, [(*third, ["palmprint"]) for third in thirds])

    ours, plain = lesson(), lesson()
    plain.network.body.fuse = False
    optimiser = torch.optim.AdamW(plain.parameters())

    def eager():
        for number in range(plain.batches):
            optimiser.zero_grad()
            plain(*plain.batch(0, number))[0].backward()
            optimiser.step()

    fast, slow = best_rates(count, lambda: teach(ours, 1), eager)
    print(f"{loss}, training on {cores()} cores: {fast:.0f} images/s, eager {slow:.0f}", end=", ")
    print(f"{fast / slow:.2f}×")

    matcher = HandNetwork(settings.model_dump(), exported(ours.network))
    one, network, threads = planes[:1].astype(np.float32), plain.network, torch.get_num_threads()
    network.eval()
    torch.set_num_threads(1)
    with torch.inference_mode():
        fast, slow = best_rates(
            50,
            lambda: [matcher.embed(one[0]) for _ in range(50)],
            lambda: [network(torch.from_numpy(one)) for _ in range(50)],
        )
    torch.set_num_threads(threads)
    print(
        f"  one image on one core: {1e3 / fast:.2f} ms, eager {1e3 / slow:.2f}, {fast / slow:.2f}×"
    )
    templates = np.zeros((300, 2, *matcher.state()["shape"]), np.int8)
    templates[:, 0] = rng.integers(-40, 40, templates[:, 0].shape)
    templates = templates.reshape(300, -1).view(np.uint8)
    (rate,) = best_rates(48 * 300, lambda: matcher.compare(templates[:48], templates))
    print(f"  {rate:,.0f} comparisons/s on one core, of {templates.shape[1]:,} bytes")


def decisions(model, manifest):
    """Each subject is enrolled with the first capture, and tried with the later session's."""
    dataset, counts = Dataset.open(manifest), Counter()
    traits, subjects = dataset.traits, dataset.subjects
    own = {subject: [] for subject in subjects}
    for capture in dataset.captures:
        if not own[capture.subject] or capture.session != dataset.sessions[0]:
            own[capture.subject].append({part.slot.trait: part for part in capture.parts})

    with new_gallery(model) as gallery:

        def attempt(kind, subject, parts):
            counts[kind, bool(gallery.verify(subject, list(parts)))] += 1

        for subject in subjects:
            gallery.enrol(subject, list(own[subject][0].values()))
        for number, subject in enumerate(subjects):
            for capture in own[subject][1:]:
                for some in (traits, *combinations(traits, len(traits) - 1)):
                    attempt(f"genuine, {' + '.join(some)}", subject, map(capture.get, some))
            for step in range(1, STRANGERS + 1):
                stranger = own[subjects[(number + step) % len(subjects)]][-1]
                attempt("stranger", subject, stranger.values())
                for trait in traits:
                    copy = {trait: own[subject][0][trait]}
                    attempt(f"stranger with a stolen {trait}", subject, (stranger | copy).values())
    for kind in dict.fromkeys(kind for kind, _ in counts):
        print(
            f"{kind}: {counts[kind, True]} of {counts[kind, True] + counts[kind, False]} accepted"
        )


if __name__ == "__main__":
    one_thread()
    if len(sys.argv) > 1:
        decisions(*sys.argv[1:])
    else:
        speed("softmax")
        speed("margin")
