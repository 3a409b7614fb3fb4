"""The console, in headless Chromium."""

import os
import shutil

import numpy as np
import pytest
from conftest import image
from playwright.sync_api import expect, sync_playwright
from serving import AWKWARD_NAMES, encoded, finger, pngs, serving

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PHONE = {"width": 340, "height": 700}

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its camera films the first person's finger."""
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")
    film, grey = tmp_path_factory.mktemp("camera") / "finger.y4m", image(1, "finger_vein", 2)
    head = f"YUV4MPEG2 W{grey.shape[1]} H{len(grey)} F5:1 Ip A1:1 C420jpeg\nFRAME\n"
    frame = (16 + grey * (219 / 255)).astype(np.uint8).tobytes() + b"\x80" * (grey.size // 2)
    film.write_bytes(head.encode() + frame)
    camera = "--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={film}"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*QUIET, *camera])


@pytest.fixture
def replica(tmp_path):
    with serving(tmp_path / "staff.db") as replica:
        yield replica


@pytest.fixture
def page(browser, replica):
    """It must load nothing from elsewhere, keep to its security policy, and throw nothing."""
    with browser.new_context(permissions=["camera"]) as context:
        page, addresses, faults = context.new_page(), [], []
        page.on("request", lambda request: addresses.append(request.url))
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "status of 4" in m.text or faults.append(m.text))
        yield page
    assert addresses and all(url.startswith((f"{replica.url}/", "data:")) for url in addresses)
    assert not faults


def enter(page, replica, role="admin"):
    page.goto(f"{replica.url}/#token={replica.holder(role).token}")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def go(page, name):
    page.get_by_role("link", name=name).click()
    expect(view := page.locator(f"#{name.lower()}")).to_be_visible()
    return view


def add(view, images):
    for trait, data in images.items():
        view.get_by_label("Trait").select_option(trait)
        file = {"name": f"{trait}.png", "mimeType": "image/png", "buffer": data}
        view.locator("input[type=file]").set_input_files(file)


def outcome(view, button):
    view.get_by_role("button", name=button, exact=True).click()
    return view.locator(".banner")


def test_an_operator_enrols_verifies_and_identifies(page, replica):
    replica.gallery.enrol("bo", pngs(2))
    enter(page, replica)
    assert "token" not in page.url
    view = go(page, "Enrol")
    view.get_by_label("Subject").fill("ada")
    add(view, {"palmprint": encoded(np.full((99, 99), 128, np.uint8)), **pngs(1)})
    expect(view.locator(".refused")).to_contain_text("Refused: ")
    expect(view.get_by_alt_text("The region")).to_have_count(2)
    expect(outcome(view, "Enrol")).to_contain_text("Image refused")
    view.get_by_role("button", name="Remove palmprint.png").click()
    expect(outcome(view, "Enrol")).to_contain_text("Enrolled ada")
    expect(view.locator(".images li")).to_have_count(0)

    view.get_by_label("Subject").fill("bo again")
    add(view, finger(2, 1))
    add(view, pngs(2, 1, ["palm_vein"]))
    expect(outcome(view, "Enrol")).to_contain_text("already enrolled as 'bo'")
    expect(outcome(view, "Enrol all the same")).to_contain_text("Enrolled bo again")

    view = go(page, "Verify")
    view.get_by_label("Subject").fill("ada")
    add(view, pngs(1, 1))
    expect(outcome(view, "Verify").locator("h2")).to_have_text("Match")
    view.get_by_label("Subject").fill("bo")
    expect(view.locator(".banner")).to_have_count(0)  # that match was not about this name
    expect(outcome(view, "Verify").locator("h2")).to_have_text("No match")

    view = go(page, "Identify")
    add(view, pngs(1, 1))
    expect(outcome(view, "Identify")).to_contain_text("This is ada")
    scores = replica.gallery.identify(pngs(1, 1)).parts
    for trait, title in [("palm_vein", "Palm vein"), ("finger_vein", "Finger vein")]:
        bar = view.locator(".bar", has_text=title)
        assert float(bar.locator(".score").inner_text()) == pytest.approx(scores[trait], abs=0.051)
        assert bar.locator(".fill").bounding_box()["width"] > 20

    view = go(page, "Subjects")
    view.get_by_role("button", name="Find duplicates").click()
    expect(view.get_by_role("status")).to_contain_text("bo again")


def test_a_match_token_verifies_from_the_camera_and_is_signed_out_when_revoked(page, replica):
    replica.gallery.enrol("ada", finger(1))
    enter(page, replica, "match")
    expect(page.get_by_role("link")).to_have_text(["Verify", "Identify"])
    view = go(page, "Verify")
    view.get_by_label("Subject").fill("ada")
    view.get_by_label("Trait").select_option("finger_vein")
    view.get_by_role("button", name="Use camera").click()
    page.get_by_role("button", name="Take picture").click()
    expect(view.get_by_alt_text("The region")).to_be_visible()
    assert page.locator("video").evaluate("video => video.srcObject") is None
    expect(outcome(view, "Verify")).to_have_text("Match")
    expect(view.locator(".bar")).to_have_count(0)
    replica.tokens.revoke("match0")
    outcome(view, "Verify")
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    assert not page.locator("main img").count() and not page.evaluate("sessionStorage.length")


def test_names_stay_text_and_fit_a_phone(page, replica):
    names = [*AWKWARD_NAMES, "W" * 200]
    for name in names:
        replica.gallery.enrol(name, finger(1), allow_duplicate=True)
    page.set_viewport_size(PHONE)
    enter(page, replica)
    for title in ("Subjects", "Audit", "Identify"):
        view = go(page, title)
        if title == "Identify":
            add(view, finger(1, 1))
            expect(outcome(view, "Identify")).to_contain_text("This is")
            assert {*view.locator(".outcome bdi").all_inner_texts()} <= {*names}
        else:
            expect(view.locator("tbody bdi")).to_have_count(len(names))
            assert sorted(view.locator("tbody bdi").all_inner_texts()) == sorted(names)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.title() == "traitfuse console" and not page.locator("img[src=x]").count()
    view = go(page, "Subjects")
    for name in AWKWARD_NAMES[:5]:
        view.get_by_role("button", name=f"Delete {name}", exact=True).click()
        page.get_by_role("dialog").get_by_role("button", name="Delete").click()
        expect(view.get_by_role("status")).to_have_text(f"Deleted {name}.")
    assert set(replica.gallery.subjects()) == set(names[5:])


def test_the_keyboard_is_enough(page, replica):
    def reach(text):
        for _ in range(25):
            if (
                page.evaluate("""() => { const e = document.activeElement;
                return (e.labels?.[0] ?? e).firstChild?.textContent.trim() }""")
                == text
            ):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {text}")

    def press(text, shown):
        reach(text)
        page.keyboard.press("Enter")
        expect(shown).to_be_visible()

    replica.gallery.enrol("bo", finger(2))
    file = {"name": "finger.png", "mimeType": "image/png", "buffer": finger(1)["finger_vein"]}
    page.on("filechooser", lambda chooser: chooser.set_files(file))
    page.goto(replica.url)
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type("wrong ü\n")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    page.keyboard.insert_text(replica.holder("admin").token)
    press("Token", page.locator("#enrol"))
    reach("Subject")
    page.keyboard.type("ada")
    reach("Trait")
    page.keyboard.type("Finger")
    press("Choose files", page.get_by_alt_text("The region"))
    press("Enrol", page.get_by_text("Enrolled ada"))
    press("Subjects", page.get_by_text("2 enrolled"))
    reach("Name contains")
    page.keyboard.type("AD")
    expect(page.locator("#subjects tbody th")).to_have_text(["ada"])
    press("Delete", page.get_by_role("dialog"))
    press("Cancel", page.get_by_text("2 enrolled"))
    press("Delete", page.get_by_role("dialog"))
    press("Delete", page.get_by_text("1 enrolled"))
    press("Audit", page.get_by_role("cell", name="Delete", exact=True))
    press("Sign out", page.get_by_label("Token"))
    assert list(replica.gallery.subjects()) == ["bo"]


def test_the_reference_shows_every_route(page, replica):
    page.set_viewport_size(PHONE)
    page.goto(f"{replica.url}/docs")
    for path, methods in replica.app.openapi()["paths"].items():
        for method in methods:
            expect(page.get_by_text(f"{method.upper()}{path}", exact=True)).to_be_visible()
    expect(page.get_by_text("palm_vein:cropped").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
