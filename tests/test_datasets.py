"""Manifests and folders, as people really make them."""

import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from traitfuse import BadInput, Dataset

CLEAN = """subject,trait,position,session,sample,cropped,dpi,path
007,palm_vein,right,1,1,yes,,a/1.png
007,finger_vein,right_index,1,1,,500,a/2.png
7,palm_vein,right,2,1,,,b/é.png
"""


@pytest.fixture
def opened(tmp_path):
    def open_text(text, **options):
        (tmp_path / "set.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return Dataset.open(tmp_path / "set.csv", **options)

    return open_text


def files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def outline(dataset):
    return {c.name: [f"{p.slot}={p.source.name}" for p in c.parts] for c in dataset.captures}


def test_rows_form_captures(opened, tmp_path):
    dataset = opened(CLEAN)
    assert outline(dataset) == {
        "007/1/1": ["finger_vein.right_index=2.png", "palm_vein.right=1.png"],
        "7/2/1": ["palm_vein.right=é.png"],
    }
    finger, palm = dataset.captures[0].parts
    assert (palm.source, palm.cropped, finger.cropped) == (tmp_path / "a/1.png", True, False)
    assert (finger.dpi, palm.dpi) == (500, None)


HEADER, BODY = CLEAN.split("\n", 1)
VARIANTS = {
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";").replace("500", "500,0"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "header case": f"{HEADER.title()}\n{BODY}",
    "title": f"Hands, March; final\n\n{CLEAN}",
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n", "\n,,,,,,,\n\n"),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "backslashes": CLEAN.replace("/", "\\"),
    "typed names": CLEAN.replace("palm_vein", "Palm Vein").replace("right_index", "Right-Index"),
    "booleans": CLEAN.replace("yes", "TRUE").replace(",,,", ",False,,"),
    "quoted": "\n".join('"' + row.replace(",", '","') + '"' for row in CLEAN.splitlines()),
    "row repeated": CLEAN + BODY,
    "numbers spelt two ways": CLEAN.replace("right_index,1,1", "right_index,1.0,01"),
    "full-width digits": CLEAN.replace("right_index,1,1", "right_index,１,１"),
    "whole numbers as floats": CLEAN.replace(",1,1,", ",1.0,1.0,").replace("500", "5.00E+02"),
    "gaps as R writes them": CLEAN.replace(",,,", ",NA,NA,").replace(",,", ",NA,"),
    "header repeated": CLEAN + HEADER,
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_saved_variant_reads_as_the_clean_file(opened, variant):
    assert opened(VARIANTS[variant]) == opened(CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (HEADER, "no images"),
        (CLEAN.replace("subject", "subjet"), "no column 'subject'; is 'subjet'"),
        (CLEAN.replace("session", "sesion"), "did you mean 'session'"),
        (CLEAN.replace("dpi", "dip"), "did you mean 'dpi'"),
        (CLEAN.replace("cropped", "Crop"), "did you mean 'cropped'"),
        (CLEAN.replace("finger_vein", "FINGER VIEN"), "did you mean 'finger_vein'"),
        (CLEAN.replace("dpi", "path"), "twice"),
        (CLEAN.replace("finger_vein", "finger_vain"), "line 3: .*did you mean 'finger_vein'"),
        (CLEAN.replace("yes", "maybe"), "line 2: cropped"),
        (CLEAN.replace("500", "1.000"), "line 3: dpi"),
        (CLEAN.replace("500", "5"), "line 3: a dpi of 5"),
        (CLEAN.replace("\n7,", "\n,"), "line 4: the subject is empty"),
        (CLEAN.replace("a/1", "a,1"), "line 2: 9 cells"),
        (CLEAN.replace("a/1", '"a/1'), "line 2: a quote"),
        (CLEAN.encode("cp1252"), "line 4: not UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) and "," not in value else "",
)
def test_a_faulty_manifest_is_explained(opened, text, cause):
    with pytest.raises(BadInput, match=cause):
        opened(text)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.text(',;"\n\r\t\0 ./²x1', max_size=3))))
def test_a_mangled_manifest_reads_or_is_explained(opened, edits):
    text = CLEAN
    for at, piece in edits:
        text = text[:at] + piece + text[at + 1 :]
    with suppress(BadInput):
        assert all(capture.subject and capture.parts for capture in opened(text).captures)


def test_an_accent_is_found_in_either_unicode_form(opened, tmp_path):
    files(tmp_path, "b/e\u0301.png")
    assert opened(CLEAN).captures[1].parts[0].source.exists()


def test_unnumbered_images_pair_up_in_natural_order(opened):
    rows = [
        f"a/b%,{trait},{trait[0]}{n}.png" for n in (10, 2) for trait in ("palmprint", "finger_vein")
    ]
    assert outline(opened("\n".join(["subject,trait,path", *rows]))) == {
        "a%2Fb%25/1/1": ["finger_vein=f2.png", "palmprint=p2.png"],
        "a%2Fb%25/1/2": ["finger_vein=f10.png", "palmprint=p10.png"],
    }


def test_a_plain_folder_needs_no_options_and_may_hold_clutter(tmp_path):
    files(tmp_path, "ada/Palm Vein/1.PNG", "ada/Palm Vein/Thumbs.db", "ada/Palm Vein/._1.PNG")
    files(tmp_path, "README.txt", ".DS_Store", "bo/palmprint/x.jpeg")
    (tmp_path / "bo/palmprint/loop").symlink_to(tmp_path)
    assert outline(Dataset.open(tmp_path)) == {
        "ada/1/1": ["palm_vein=1.PNG"],
        "bo/1/1": ["palmprint=x.jpeg"],
    }


def test_an_image_is_known_by_its_content_and_a_trait_picks_its_folders(tmp_path):
    files(tmp_path, "ada/face/1.png", "ada/palmprint/notes")
    Image.new("L", (30, 30)).save(tmp_path / "ada/palmprint/scan", "JPEG")
    assert outline(Dataset.open(tmp_path, trait="palmprint")) == {"ada/1/1": ["palmprint=scan"]}


def test_a_name_that_splits_in_two_ways_is_refused(tmp_path):
    files(tmp_path, "s1_left_index_1.png")
    with pytest.raises(BadInput, match="'s1_left' or 's1'"):
        Dataset.open(tmp_path, pattern="{subject}_{position}_{sample}.png", trait="face")
    pieces = "{subject}_{position.1}_{position.2}_{sample}.png"
    assert Dataset.open(tmp_path, pattern=pieces, trait="face").subjects == ["s1"]


def test_a_pattern_names_the_fields(tmp_path):
    files(tmp_path, "ada/left_index_3.BMP", "ada/notes.bmp")
    dataset = Dataset.open(
        tmp_path, pattern="{subject}/{position}_{sample}.bmp", trait="finger_vein"
    )
    assert outline(dataset) == {"ada/1/3": ["finger_vein.left_index=left_index_3.BMP"]}
    fixed = Dataset.open(tmp_path, pattern="{subject:2}*/n*.bmp", trait="palmprint", cropped=True)
    assert outline(fixed) == {"ad/1/1": ["palmprint=notes.bmp"]}
    assert fixed.captures[0].parts[0].cropped


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (None, "describe the folder by a pattern"),
        ("{subjet}/{trait}.png", "did you mean 'subject'"),
        ("{subject}/*.png", "--trait"),
        ("{subject/{trait}", "fields like"),
        ("{subject}/{trait}.bmp", "no images that fit"),
    ],
)
def test_a_folder_that_does_not_fit_is_explained(tmp_path, pattern, cause):
    with pytest.raises(BadInput, match=cause):
        Dataset.open(files(tmp_path, "ada/1.png"), pattern=pattern)


LAYOUTS = {
    "FVC": ("101_1.tif", "101/1/1", "fingerprint"),
    "SDUMLA-HMT": ("001/left/index_6.bmp", "001/1/6", "finger_vein.left_index"),
    "PolyU multispectral": ("007/2_03_s.bmp", "007/2/03", "palmprint"),
    "CASIA palmprint": ("0076/0076_f_l_07.jpg", "0076/1/07", "palmprint.l"),
    "CASIA multispectral": ("001_r_850_04.jpg", "001/1/04", "palm_vein.r"),
    "ORL": ("s12/10.pgm", "12/1/10", "face"),
    "Tongji regions": ("session2/00020.bmp", "2/2/10", "palmprint"),
    "Tongji hands": ("session1/00021.tiff", "3/1/1", "palmprint"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_manual_has_a_pattern_for_each_public_set(tmp_path, name):
    path, capture, slot = LAYOUTS[name]
    manual = (Path(__file__).parents[1] / "docs" / "formats.md").read_text()
    row = rf"\| {name} \| `{path}` \| `--pattern '(\S+)' --trait (\w+)"
    pattern, trait = re.search(row, manual).groups()
    dataset = Dataset.open(files(tmp_path, path, "Thumbs.db"), pattern=pattern, trait=trait)
    assert outline(dataset) == {capture: [f"{slot}={Path(path).name}"]}


def test_running_numbers_start_at_one(tmp_path):
    with pytest.raises(BadInput, match="start at 1"):
        Dataset.open(files(tmp_path, "000.bmp"), pattern="{subject/10}.bmp", trait="face")
