"""Helper processes give what this one would, and their loss costs nothing but time."""

import io
import os
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy as np
import psutil
import pytest
from conftest import HAND, image
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from serving import failure, finger, pngs, serving

from traitfuse import BadImage, BadInput, Dataset, Gallery, Part, Recognizer, export_minutiae
from traitfuse.core.frames import Frame
from traitfuse.core.progress import silent
from traitfuse.fusion.scale import Scale
from traitfuse.recognizer import acquisition, crew
from traitfuse.recognizer.remote import Remote, portable
from traitfuse.recognizer.taking import take
from traitfuse.service import verification

MODEL = Recognizer.of()


def png(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "png")
    return buffer.getvalue()


def part(key, seed=1, sample=0):
    return Part.of(key, png(image(seed, key.partition(".")[0], sample)))


def facts(taken):
    def of(region):
        minutiae = region.minutiae is not None and region.minutiae.tolist()
        plain = region.pixels.tolist(), region.quality, region.reversible, region.trait, minutiae
        return *plain, list(map(of, region.parts))

    return [
        ([(s.slot, s.template.tolist(), of(s.region)) for s in samples], sources, repr(errors))
        for samples, sources, errors in taken
    ]


@pytest.fixture(scope="module")
def remote():
    helper = Remote()
    helper.wait()
    yield helper
    helper.stop()


@pytest.fixture
def answered(monkeypatch):
    """On two cores, whatever the machine has. Lists the helper of each answer."""
    helpers, ask = [], Remote.take

    def noted(self, *question):
        reply = ask(self, *question)
        helpers.append(self)
        return reply

    monkeypatch.setattr(Remote, "take", noted)
    for module in (crew, acquisition):
        monkeypatch.setattr(module, "cores", lambda: 2)
    return helpers


def until(condition, step=lambda: None):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        step()
        time.sleep(0.01)


def started(own):
    until(lambda: min(own._hands.queue).helper)
    return min(own._hands.queue).helper


@given(st.lists(arrays(np.uint8, array_shapes(min_side=0)), max_size=3), st.text(), st.data())
def test_a_frame_is_read_whole_or_not_at_all(own, text, data):
    sent = Frame([text], own).to_bytes()
    head, found = Frame.read(stream := io.BytesIO(sent + b"next"))
    assert head == [text] and stream.read() == b"next"
    assert all(np.array_equal(a, b) for a, b in zip(own, found, strict=True))
    with pytest.raises(EOFError):
        Frame.read(io.BytesIO(sent[: data.draw(st.integers(0, len(sent) - 1))]))


def test_a_helper_gives_the_same_samples_and_errors(remote, tmp_path, monkeypatch):
    (tmp_path / "é.png").write_bytes(part("palm_vein").source)
    monkeypatch.chdir(tmp_path)
    captures = [
        [part("palmprint"), Part.of("palm_vein", "é.png"), part("finger_vein.left")],
        [Part.of("palmprint", b"no image"), Part.of("fingerprint", png(np.zeros((99, 99), "u1")))],
        [Part.of("fingerprint", export_minutiae(part("fingerprint"))), part("fingerprint.a")],
    ]
    for model in (MODEL, None, MODEL):
        assert facts(remote.take(model, captures)) == facts(take(model, captures))


def test_a_helper_follows_the_model_and_its_measured_scale(remote, monkeypatch):
    twice = [[part("finger_vein.a"), part("finger_vein.b", sample=1)]]
    strict = MODEL.capped({"finger_vein": Scale(((0, 0), (100, 1)))})
    counts = [len(set(remote.take(m, twice)[0].sources.values())) for m in (MODEL, strict, MODEL)]
    assert counts == [1, 2, 1]

    stored = Path(__file__).with_name("fixtures") / "format-1"
    monkeypatch.setenv("TRAITFUSE_KEY_FILE", str(stored / "key"))
    joining = Recognizer.open(stored / "gabor-fisher.model")
    captures = [[part("fingerprint"), part("finger_vein")]]
    ((samples, _, _),) = taken = remote.take(joining, captures)
    assert facts(taken) == facts(take(joining, captures))
    assert set(map(id, samples[2].region.parts)) == {id(each.region) for each in samples[:2]}
    assert remote.take(joining, [[part("palmprint")]]) is None  # it has no such channel
    assert facts(remote.take(MODEL, twice)) == facts(take(MODEL, twice))


def test_arrays_and_pipes_stay_here(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert portable(MODEL, [[part("palmprint"), Part.of("face", __file__)]])
    for source in (image(1, "palmprint"), tmp_path / "pipe", "/dev/stdin", "no\0file"):
        assert not portable(MODEL, [[Part.of("palmprint", source)]])


def test_a_killed_helper_loses_nothing_and_is_replaced(answered):
    captures = [[part("finger_vein")]]
    expected = facts(take(MODEL, captures))
    with closing(crew.Crew(1)) as own:

        def step():
            assert facts(own.take(MODEL, captures)) == expected

        until(lambda: answered, step)
        answered[0]._process.kill()
        until(lambda: len(set(answered)) == 2, step)
        with pytest.raises(BadInput, match="no channel"):
            own.take(replace(MODEL, channels={"face": MODEL.channel("face")}), captures)
    assert all(helper._process.returncode is not None for helper in answered)


@pytest.mark.parametrize("python", ["/no/python", "/bin/false"])
def test_the_work_goes_on_where_no_helper_can_start(python, answered, monkeypatch):
    monkeypatch.setattr(sys, "executable", python)
    monkeypatch.setattr(crew.Crew, "_hire", crew.Crew._start)  # it has failed before the work
    with closing(crew.Crew(1)) as own:
        assert all(own.take(MODEL, [[part("finger_vein")]])[0].samples for _ in range(3))
    assert not answered


def test_a_forked_process_leaves_the_helpers_to_its_parent(answered, monkeypatch):
    with closing(crew.Crew(1)) as own:
        started(own)
        monkeypatch.setattr(os, "getpid", lambda: 0)
        assert all(own.take(MODEL, [[part("finger_vein")]])[0].samples for _ in range(3))
    assert not answered


def test_a_helper_ends_with_its_parent():
    code = (
        "from traitfuse.recognizer.remote import Remote; import time;"
        "own = Remote(); own.wait(); print(own._process.pid, flush=True); time.sleep(200)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        helper = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    with suppress(psutil.NoSuchProcess):
        until(lambda: helper.status() == psutil.STATUS_ZOMBIE)


def test_a_large_data_set_is_shared_out_and_stays_in_order(manifest, answered, monkeypatch):
    values = attrgetter("samples", "sources", "failures")
    captures = Dataset.open(manifest).captures * 2
    monkeypatch.setattr(acquisition, "CAPTURES_A_TASK", 2)
    alone = list(acquisition.acquire_all(MODEL, captures[:24], silent))
    assert not answered
    monkeypatch.setattr(acquisition, "IMAGES_A_HELPER", len(captures))
    start = crew.Crew._start  # in place of a thread, so that the helper is there from the first
    monkeypatch.setattr(crew.Crew, "_hire", start)
    shared = list(acquisition.acquire_all(MODEL, captures, silent))
    assert answered and facts(map(values, shared)) == facts(map(values, alone * 2))


def test_a_gallery_with_helpers_decides_alike(tmp_path, answered):
    probe = [
        *(part(trait, sample=1) for trait in HAND),
        Part.of("fingerprint", part("palmprint").source),
    ]
    with Gallery.open(tmp_path / "g.db", create=True) as gallery:
        gallery.enrol("ada", list(map(part, HAND)))
        expected = gallery.verify("ada", probe), gallery.identify(probe)
    with Gallery.open(tmp_path / "g.db", helpers=1) as gallery:
        started(gallery.crew)
        for _ in range(2):
            assert (gallery.verify("ada", probe), gallery.identify(probe)) == expected
            with pytest.raises(BadImage, match="palmprint: the file is empty"):
                gallery.verify("ada", {"palmprint": b""})
    assert len(answered) == 6 and isinstance(expected[0].parts["fingerprint"], str)
    with pytest.raises(BadInput, match="helpers"):
        Gallery.open(tmp_path / "g.db", helpers=-1)


@pytest.fixture
def here(monkeypatch):
    """Lists the verifications that the serving process did itself."""
    done, verify = [], verification._verify
    monkeypatch.setattr(verification, "_verify", lambda *given: done.append(1) or verify(*given))
    return done


def conversation(replica):
    """Every kind of answer to a verification, and what the audit trail keeps of them."""
    admin, door = replica.holder("admin"), replica.holder("match")
    replica.gallery.enrol("ada", pngs(1))
    answers = [
        client.upload("/verify", images, **{"subject": "ada", **fields})
        for client in (admin, door)
        for images, fields in (
            (pngs(2, 1), {}),
            (pngs(1, 1), {}),
            (pngs(1, 1), {"fmr": "1e-300"}),
            (pngs(1, 1), {"subject": "nobody"}),
            ({"palm_vein": b"no image"}, {}),
            ({"fingerprint": png(np.zeros((99, 99), "u1"))}, {}),
            ({"palm_vien": b""}, {}),
        )
    ]
    replica.gallery.rekey()
    answers.append(door.upload("/verify", pngs(1, 1), subject="ada"))
    replica.gallery.delete("ada")
    answers += [door.upload("/verify", finger(1), subject="ada") for _ in range(6)]
    assert min(a.elapsed.total_seconds() for a in answers[-6:-1]) >= verification.REJECTION_SECONDS
    assert failure(answers[-1]) == (429, "throttled")
    assert 20 < int(answers.pop().headers["retry-after"]) <= 30
    trail = [(event.action, event.outcome, event.actor) for event in replica.gallery.audit()]
    return [(answer.status_code, answer.json()) for answer in answers], trail


def test_a_helper_answers_as_the_service_does(location, tmp_path, here):
    with serving(location, tmp_path / "key", helpers=1, fmr=1e-5) as replica:
        started(replica.gallery.crew)
        answers, trail = conversation(replica)
    assert not here and {status for status, _ in answers} == {200, 403, 404, 422}
    assert not list(tmp_path.glob("*-wal"))
    with serving(tmp_path / "alone.db", tmp_path / "key", fmr=1e-5) as replica:
        assert conversation(replica) == (answers, trail)


def test_the_service_verifies_itself_where_a_helper_cannot(tmp_path, here):
    key = tmp_path / "key"
    with serving(tmp_path / "g.db", key, helpers=1) as replica:
        replica.gallery.enrol("ada", finger(1))
        helper, door = started(replica.gallery.crew), replica.holder("match")
        for mishap in (key.unlink, helper._process.kill):
            mishap()
            assert door.upload("/verify", finger(1, 1), subject="ada").json() == {"accepted": True}
    assert len(here) == 2
