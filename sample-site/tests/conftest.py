import os
import shutil
from pathlib import Path

import pytest
from shop.checkout import Shop

from pytest_sitegen import story

SHOTS = Path(__file__).parent.parent / "results/media"
SIZES = {"desktop": {"width": 720, "height": 380}, "phone": {"width": 360, "height": 420}}


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture(scope="session")
def browser():
    """Only when refreshing. Otherwise the stories point at the pictures that the last refresh took."""
    if not os.environ.get("TAKE_SCREENSHOTS"):
        yield None
        return
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))


@pytest.fixture
def show(browser):
    def take(html, name, alt, viewport="desktop"):
        if browser:
            page = browser.new_page(viewport=SIZES[viewport])
            page.set_content(html)
            page.screenshot(path=SHOTS / f"{name}.png")
            page.close()
        story.screenshot(f"results/media/{name}.png", alt=alt)

    return take


# The browser's own recorder, so that no video encoder has to be installed.
RECORD = """async (pictures) => {
  const canvas = Object.assign(document.createElement("canvas"), { width: 720, height: 380 });
  const recorder = new MediaRecorder(canvas.captureStream(), { mimeType: "video/webm" });
  const recorded = new Promise((resolve) => (recorder.ondataavailable = (event) => resolve(event.data)));
  recorder.start();
  for (const picture of pictures) {
    const image = await createImageBitmap(new Blob([new Uint8Array(picture)]));
    for (let frame = 0; frame < 4; frame++) {
      canvas.getContext("2d").drawImage(image, 0, 0);
      await new Promise((resolve) => setTimeout(resolve, 200));
    }
  }
  recorder.stop();
  return [...new Uint8Array(await (await recorded).arrayBuffer())];
}"""


@pytest.fixture
def film(browser):
    def record(name, caption, *shots):
        if browser:
            pictures = [list((SHOTS / f"{shot}.png").read_bytes()) for shot in shots]
            (SHOTS / f"{name}.webm").write_bytes(bytes(browser.new_page().evaluate(RECORD, pictures)))
        story.video(f"results/media/{name}.webm", caption=caption, poster=f"results/media/{shots[0]}.png")

    return record


@pytest.fixture
def run_in_browser(browser):
    """Return a function that calls `drive_page` with a traced page. Without a browser, it replays the last outcome."""

    def run_traced(name, drive_page):
        trace_path, error_path = SHOTS / f"{name}-trace.zip", SHOTS / f"{name}-error.txt"
        story.attach("trace", "application/zip", path=trace_path)
        if browser:
            context = browser.new_context(viewport=SIZES["desktop"])
            context.tracing.start(screenshots=True, snapshots=True)
            try:
                drive_page(context.new_page())
                error_path.write_text("")
            except AssertionError as error:
                error_path.write_text(str(error))
            context.tracing.stop(path=trace_path)
        if message := error_path.read_text():
            raise AssertionError(message)

    return run_traced
