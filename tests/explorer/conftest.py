import os
import shutil

import pytest

_FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--no-proxy-server"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)  # WebGL runs in software here
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=[*_FLAGS, "--disable-quic"])


@pytest.fixture
def open_tab(browser):
    """Opens an address. The test fails if a page has an error, or asks for anything elsewhere."""
    context, faults = browser.new_context(viewport={"width": 900, "height": 560}), []
    context.set_default_timeout(120_000)

    def opened(address):
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.route(
            lambda url: not url.startswith((address.partition("?")[0], "file:")),
            lambda route: faults.append(route.request.url) or route.abort(),
        )
        tab.goto(address)
        return tab

    yield opened
    context.close()
    assert not faults
