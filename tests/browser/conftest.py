"""A real Chromium on a live server. A test fails on any console error, or any request to another host."""

import re
import shutil

import pytest
from django.db import connections

PATIENCE_MS = 30_000


@pytest.fixture(scope="module")
def browser(require):
    """For one module only: Playwright keeps an event loop running, under which Django refuses queries."""
    path = require(shutil.which("chromium") or shutil.which("chromium-browser"), "needs Chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield playwright.chromium.launch(executable_path=path)
        connections.close_all()


@pytest.fixture
def page(browser, live_server):
    """`page.goto("/upload/")` opens that path of the live server. No worker runs: call `run_jobs()`."""
    problems = []

    def refuse(route):
        problems.append(f"request to {route.request.url}")
        route.abort()

    context = browser.new_context(base_url=live_server.url)
    context.set_default_timeout(PATIENCE_MS)
    context.route(re.compile(f"^(?!{re.escape(live_server.url)}/)"), refuse)
    page = context.new_page()
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    yield page
    context.close()
    assert not problems


@pytest.fixture
def sign_in(page):
    """`sign_in(user)`, through the form."""

    def through_the_form(user):
        page.goto("/")
        page.get_by_label("Username").fill(user.username)
        page.get_by_label("Password").fill("password")
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("heading", name="Fleet").wait_for()

    return through_the_form


@pytest.fixture
def charts_drawn(page):
    """`charts_drawn()` waits for every chart of the page, and counts them."""

    def wait():
        page.wait_for_load_state()
        page.locator("[data-fetch], [data-frames], .chart:not([data-drawn])").first.wait_for(state="detached")
        return page.locator(".chart[data-drawn]").count()

    return wait
