"""Every form of score file, sound and damaged, and the metrics command."""

import json
from contextlib import suppress

import numpy as np
import pytest
from conftest import DATA, real_data, run
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from traitfuse import BadInput, metrics
from traitfuse.datasets.scores import aligned, read_scores, write_scores
from traitfuse.evaluation.comparison import compare_scores

NAN = float("nan")
FORMS = {
    "ours": "reference,probe,score\na/1,a/2,.9\nb/1,a/2,.2\na/1,b/2,.3\nb/1,b/2,.8\n",
    "spreadsheet": "\ufeffRun 3;;\r\n\r\nScore;Probe;Reference\r\n0,9;a/2;a/1\r\n0,2;a/2;b/1\r\n"
    ";;\r\n0,3;b/2;a/1\r\n0,8;b/2;b/1\r\n",
    "bob's": "probe_template_id,probe_subject_id,bio_ref_subject_id,score\n"
    "1,a/x,a/x,.9\n1,a/x,a/y,.2\n2,a/y,a/x,.3\n2,a/y,a/y,.8\n",
    "2 columns": "# label, score\n1 .9\n-1 .2\n\n-1 .3\n1 .8\n",
    "4 columns": "a a p .9\nb a p .2\na b q .3\nb b q .8\n",
    "4 with tabs": "1\t1\t7\t.9\n2\t1\t7\t.2\n1\t2\t8\t.3\n2\t2\t8\t.8\n",
    "5 columns": "a m a p .9\nb m a p .2\na m b q .3\nb m b q .8\n",
    "backslashes": "reference,probe,score\n"
    "a\\1,a\\2,.9\nb\\1,a\\2,.2\na\\1,b\\2,.3\nb\\1,b\\2,.8\n",
    "2 with a header": "Label, Score\n1, .9\n-1, .2\n-1, .3\n1, .8\n",
    "2 with semicolons": "Run 3;;\r\n1;0,9;\r\n-1;0,2;\r\n;;\r\n-1;0,3;\r\n1;0,8;\r\n",
    "4 with a title": "March 2024\n\na a p .9\nb a p .2\na b q .3\nb b q .8\n",
    "4 with commas": "A n,A n,p,.9\nb,A n,p,.2\nA n,b,q,.3\nb,b,q,.8\n",
    "matrix": ",a,b\na,.9,.2\nb,.3,.8\n",
    "titled matrix": "Faces\t\t\nprobe\ta/1\tb/1\na/2\t.9\t.2\nb/2\t.3\t.8\n",
}


def read(tmp_path, text, **options):
    (tmp_path / "s.csv").write_bytes(text.encode())
    return read_scores(tmp_path / "s.csv", **options)


def sides(own):
    return [sorted(own.scores[own.pairs.genuine == kind].tolist()) for kind in (True, False)]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_read_and_saved(tmp_path, form):
    own = read(tmp_path, FORMS[form])
    assert sides(own) == [[0.8, 0.9], [0.2, 0.3]]
    write_scores(tmp_path / "out", own)
    assert np.allclose(sides(read_scores(next((tmp_path / "out").iterdir()))), sides(own))


def test_direction_and_failure_codes_are_declared(tmp_path):
    (tmp_path / "false").write_text("7\n-1\n9\n")
    own = read(tmp_path, " 1\nnan\n", impostor=tmp_path / "false", distance=True, missing=[-1])
    assert np.array_equal(own.scores, [-1, NAN, -7, NAN, -9], equal_nan=True)
    assert metrics.rates_at(own.tally, -8) == (1 / 3, 1 / 2)
    found = compare_scores([own], threshold=8).figures()
    assert found["at_thresholds"]["given"] == {"threshold": 8, "fmr": 1 / 3, "fnmr": 1 / 2}
    wrong = compare_scores([read(tmp_path, ",a,b\na,1,8\nb,9,2\n")]).figures()
    assert wrong["eer"] == 1 and "--distance" in wrong["notes"][0]


def test_a_misspelt_name_is_pointed_out(tmp_path):
    found = compare_scores([read(tmp_path, ",a,b\na,9,1\nB,2,8\n")]).figures()
    assert "1 of its subjects, such as 'B'" in found["notes"][0]


def test_an_empty_triangle_was_not_compared_but_a_gap_is_a_failure(tmp_path):
    own = read(tmp_path, ",a/1,a/2,b/1\na/1,,,\na/2,9,,\nb/1,,1,\n")
    assert own.tally.pairs == (1, 2) and own.tally.acquired().pairs == (1, 1)
    assert own.searches() is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("reference,probe,score\na,a,1\na,b,high\n", "line 3: the score 'high'"),
        ("reference,probe,scores\na,a,1\n", "line 1: .*is 'scores' meant"),
        ("reference,probe,score\na,a,0,5\n", "line 2: 4 cells"),
        ("reference;probe;score\na;a;7\na;b;1,234\n", "line 3: .*decimals or thousands"),
        ("reference,probe,score\na,a,1\n,b,1\n", "line 3: a name is empty"),
        ("reference,probe,score\na,a,1\na,b,-inf\n", "line 3: .*--missing=-inf"),
        ("reference,probe,score\na_1,a_2,1\n", "no genuine pair; .*first /"),
        ("reference,probe,score\n", "no scores"),
        ("a/1,a/2,1\na/1,b/2,0\n", "line 2: .*no header reference,probe,score"),
        ("1 .9\n0 .2\n", "line 2: a label is 1"),
        ("a a p .9\na b .2\n", "line 2: 3 columns"),
        (".9\n.2\n", "line 1: .*--impostor"),
        (",a,b\na,1,2\nb,1\n", "line 3: 2 cells"),
        (",a,a\na,1,2\nb,1,2\n", "2 columns of the matrix are named 'a'"),
        (",a,b\na,1,2\nb,1,2\nTotal,2,4\n", "'Total' seems to sum up"),
        ("Reference,prob,scor\na,a,1\n", "is 'prob' meant"),
        ("a a p\na a p .9\na b p .2\n", "line 1: 3 columns"),
        ("", "empty"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, text, cause):
    with pytest.raises(BadInput, match=f"s.csv.*{cause}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"scores": np.zeros((2, 3))}, r"shape \(2, 2\)"),
        ({"probes": np.array(["a", "b"], object)}, "pickle"),
        ({"scores": np.array([[1, 0], [np.inf, 1]])}, "row 2: the score inf"),
    ],
)
def test_a_bad_archive_is_explained(tmp_path, change, cause):
    sound = {"probes": ["a", "b"], "references": ["a", "b"], "scores": np.eye(2)}
    np.savez(tmp_path / "s.npz", **{**sound, **change})
    with pytest.raises(BadInput, match=cause):
        read_scores(tmp_path / "s.npz")


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(list(FORMS.values())),
    st.lists(st.tuples(st.integers(0, 99), st.integers(0, 3), st.text(',;\t "\n#/ab1.-e\0'))),
)
def test_a_damaged_file_gives_scores_or_a_message(tmp_path, text, edits):
    for place, cut, new in edits[:3]:
        text = text[: place % (len(text) or 1)] + new[:3] + text[place % (len(text) or 1) + cut :]
    with suppress(BadInput):
        assert 0 <= metrics.eer(read(tmp_path, text).tally) <= 1


def test_pairs_are_aligned_by_name_or_else_by_line(tmp_path):
    first = read(tmp_path, FORMS["ours"])
    second = read(tmp_path, "reference,probe,score\nb/1,b/2,5\nc/1,a/2,6\na/1,a/2,7\n")
    pairs, scores = aligned([first, second])
    assert np.array_equal(scores[1], [7, NAN, 6, NAN, 5], equal_nan=True)
    assert scores[0, pairs.genuine].tolist() == [0.9, 0.8]
    with pytest.raises(BadInput, match="different pairs"):
        aligned([first, read(tmp_path, "1 1\n1 1\n-1 0\n-1 0\n")])
    ordered = read(tmp_path, "1 50\n" + "".join(f"-1 {k}\n" for k in range(30)))
    with pytest.raises(BadInput, match="sorted"):
        aligned([ordered, ordered])


def test_the_command_compares_systems(tmp_path):
    random, names = np.random.default_rng(0), [f"s{k}" for k in range(60)]
    noise = random.normal(size=(60, 60))
    for name, gap in (("good", 3), ("=poor", 1)):
        np.savez(tmp_path / name, probes=names, references=names, scores=noise + gap * np.eye(60))
    done = run("metrics", "good.npz", "=poor.npz", "--out", "r", "--json", cwd=tmp_path)
    figures = json.loads(done.stdout)
    assert (figures["genuine"], figures["impostor"]) == (60, 3540)
    assert figures["too_few_pairs_for"] == ["0.0001"]
    assert figures["eer"] == figures["systems"]["good"]["eer"] < 0.12
    gap = figures["differences"][0]["eer"]
    assert gap["interval"][0] < gap["difference"] < gap["interval"][1] < 0
    assert "good has the lowest" in (tmp_path / "r" / "report.html").read_text()
    assert "≥" in (tmp_path / "r" / "tables" / "error-rates.csv").read_text()
    assert run("metrics", "good.npz", "--distance-in", "other", cwd=tmp_path).returncode == 2


@real_data
def test_agreement_with_bob():
    folder, checked = DATA / "scores", 0
    for key, expected in json.loads((folder / "expected.json").read_text()).items():
        if ":" in key:
            continue
        name = key.split()[0]
        if name.startswith("pyeer"):
            own = read_scores(folder / f"{name}_true.txt", impostor=folder / f"{name}_false.txt")
        else:
            own = read_scores(folder / (f"{name}.csv" if name.startswith("bssr1") else name))
        found = compare_scores([own], threshold=0.5).figures()
        bob, checked = expected.get("bob", expected), checked + 1
        if "eer" in bob:
            rates = found["without_failures"]
            assert rates["eer"] == pytest.approx(bob["eer"], abs=1e-15)
            for target, rate in rates["fnmr_at_fmr"].items():
                assert rate == bob[f"at_fmr_{target}"]["fnmr"]
        if "dir@0.5" in bob:
            at = found["at_thresholds"]["given"]
            ours = found["open_set"]["rank_1_of_all_searches"], 1 - at["fnir"], at["fpir"]
            assert ours == pytest.approx((bob["rank1"], bob["dir@0.5"], bob["false_alarm@0.5"]))
        elif "rank1" in bob:
            assert found["cmc"][: len(bob.get("cmc", [0]))] == bob.get("cmc", [bob["rank1"]])
    assert checked == 12


@pytest.mark.parametrize(
    "text",
    [
        "score\n7\n8\n9\n",
        "a,a,7\nb,b,8\nc,c,9\n",
        "1;7\n2;8\n3;9\n",
        "7 8 9\n",
        "score,\n7,\n8,\n9,\n",
        'Run of 3 May\n\n"Scores"\n"7,0"\n"8,0"\n;;\n9\n',
        "# from run 3\n7,00\n8\n9,0\n",
        "1,7.0\n2,8.0\n3,9.0",
    ],
)
def test_bare_scores_as_people_save_them(tmp_path, text):
    (tmp_path / "genuine").write_text(text)
    assert read_scores(tmp_path / "genuine", impostor=tmp_path / "genuine").scores[:3].tolist() == [
        7,
        8,
        9,
    ]


def test_a_spreadsheets_error_is_no_comment(tmp_path):
    (tmp_path / "genuine").write_text("7\n#N/A\n9\n")
    own = read_scores(tmp_path / "genuine", impostor=tmp_path / "genuine")
    assert np.isnan(own.scores).tolist() == [False, True, False] * 2
    (tmp_path / "genuine").write_text("7\n#DIV/0!\n9\n")
    with pytest.raises(BadInput, match="line 2: the score '#DIV/0!'"):
        read_scores(tmp_path / "genuine", impostor=tmp_path / "genuine")


def test_row_numbers_before_a_comma_are_not_read_as_decimals(tmp_path):
    (tmp_path / "genuine").write_text("1,93\n2,88\n3,91\n")
    with pytest.raises(BadInput, match="row's number"):
        read_scores(tmp_path / "genuine", impostor=tmp_path / "genuine")


def test_unordered_pairs_are_matched_in_either_order(tmp_path):
    (tmp_path / "one.csv").write_text("reference,probe,score\na/1,a/2,9\na/1,b/1,1\n")
    (tmp_path / "two.csv").write_text("reference,probe,score\nb/1,a/1,2\na/2,a/1,8\n")
    pairs, scores = aligned([read_scores(tmp_path / name) for name in ("one.csv", "two.csv")])
    assert (scores[:, pairs.genuine].tolist(), scores[:, ~pairs.genuine].tolist()) == (
        [[9], [8]],
        [[1], [2]],
    )


@pytest.mark.parametrize("at", [0, 510, 511, 512, 1100])
@pytest.mark.parametrize("odd", ["", ",,", "Reference, Probe, Score,", '"x\r\ny",z,0'])
def test_an_odd_row_anywhere_in_a_long_file_moves_no_score_or_line(at, odd, tmp_path):
    rows = [f"{k % 40}/1,{k // 40}/2,{k + 1}" for k in range(1600)]
    text = "\n".join(["reference,probe,score", *rows[:at], odd, *rows[at:]])
    scores = read(tmp_path, text).scores
    assert scores[scores > 0].tolist() == list(range(1, 1601))
    for fault in ("a,b,c", '"a,b,1\na,b,1"'):
        with pytest.raises(BadInput, match=f"line {len(text.splitlines()) + 1}: "):
            read(tmp_path, f"{text}\n{fault}\n")
