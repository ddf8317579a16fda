import json
import os
import re
import shutil
import subprocess

import pytest

import sheaf
from bodies import CLAMP, STEEL, box

BROWSER = shutil.which("chromium")
# Acts as a reader would, and notes what the picture holds after each step.
READER = """<script>
const view = document.querySelector(".body-view"), stage = view.querySelector(".stage");
const look = () => {
  const gl = stage.firstChild.getContext("webgl2"), pixels = new Uint8Array(4 * gl.canvas.width * gl.canvas.height);
  gl.readPixels(0, 0, gl.canvas.width, gl.canvas.height, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
  let [covered, beyond, sum] = [0, 0, 0];
  for (let k = 0; k < pixels.length; k += 4) {
    covered += pixels[k + 3] > 0;
    beyond += pixels[k] > 3 * pixels[k + 1] && pixels[k] > pixels[k + 2];
    sum += pixels[k + 1];
  }
  return {covered, beyond, sum};
};
const seen = {fields: [...view.querySelectorAll("option")].map((option) => option.textContent), meshed: look()};
const set = (name, element, change) => {
  Object.assign(element, change).dispatchEvent(new Event("input", {bubbles: true}));
  seen[name] = look();
};
// Chromium's software renderer draws lines a little differently each time.
set("first", view.querySelector("[type=checkbox]"), {checked: false});
const {x, y, width, height} = stage.getBoundingClientRect();
stage.dispatchEvent(new WheelEvent("wheel", {deltaY: 100, clientX: x + width / 2, clientY: y + height / 2}));
seen.zoomed = look();
stage.dispatchEvent(new PointerEvent("pointermove", {buttons: 1, movementX: 80}));
seen.turned = look();
view.querySelector("button").click();
seen.reset = look();
set("full", view.querySelectorAll("[type=checkbox]")[2], {checked: true});
set("second", view.querySelector("select"), {selectedIndex: 1});
document.title = JSON.stringify(seen);
</script>"""


def page_of(mesh, **keys):
    given = {"problem": "fem", "mesh": mesh, "physics": "elasticity", "materials": [STEEL], **keys}
    return sheaf.run(given, report=True).report


@pytest.mark.skipif(BROWSER is None, reason="there is no chromium")
def test_the_body_can_be_turned_and_zoomed_in_a_browser(tmp_path):
    name = "</script><b>'\""
    cases = [{"name": name, "boundary": [{"at": [2, 0, 1], "force": [0, 0, -1]}]}]
    page = page_of(box([2, 1, 1], [12, 6, 6], "hex20"), boundary=[CLAMP], load_cases=cases)
    (tmp_path / "page.html").write_text(page.replace("</body>", READER + "</body>"))
    flags = [
        "--headless",
        "--no-sandbox",
        "--enable-unsafe-swiftshader",
        "--disable-background-networking",
        "--dump-dom",
    ]
    command = [
        BROWSER,
        *flags,
        f"--user-data-dir={tmp_path}",
        "--window-size=1200,900",
        (tmp_path / "page.html").as_uri(),
    ]
    environment = {**os.environ, "LD_PRELOAD": ""}  # Chromium hangs with the address sanitizer
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True, env=environment).stdout
    seen = json.loads(re.search("<title>(.*?)</title>", shown)[1].replace("&lt;", "<").replace("&gt;", ">"))
    assert seen["fields"] == [f"Von Mises stress in {name}", f"Displacement magnitude in {name}"]
    assert seen["first"]["covered"] > 50000 and seen["reset"] == seen["first"]
    assert seen["meshed"]["sum"] < seen["first"]["sum"]
    # The wheel scales lengths by exp(-1 / 4), and so the area by exp(-1 / 2).
    assert seen["zoomed"]["covered"] == pytest.approx(0.6065 * seen["first"]["covered"], rel=0.02)
    assert seen["turned"]["covered"] != seen["zoomed"]["covered"]
    # The point load's peak has a colour of its own, until the whole range is asked for.
    assert seen["first"]["beyond"] > 0 == seen["full"]["beyond"] and seen["full"]["sum"] < seen["first"]["sum"]
    assert seen["second"]["sum"] != seen["full"]["sum"]
    assert page.index("highest von Mises stress") < page.index('body-view" data') < page.index("Relative residual")


def test_the_page_of_a_large_mesh_stays_small():
    page = page_of(
        box([1, 1], [500, 500], "quad4"),
        physics="poisson",
        materials=None,
        source=1,
        boundary=[{"exterior": True, "value": 0}],
    )
    assert len(page) < 2.5e6 and "of the surface's 251001 nodes" in page
