"""Chromium, logged in to an Airflow, and reaching nothing else."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, Route, expect, sync_playwright

from sandbox.airflow import Airflow

_PATIENCE_MS = int(os.environ.get("CHROMIUM_PATIENCE_MS", 120_000))
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def logged_in(airflow: Airflow, user: str | None = None) -> Iterator[Page]:
    """Fails if one of bucketload's pages has a script error, or breaks its Content-Security-Policy."""
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    assert chromium, "Install Chromium, or set CHROMIUM to its path."
    problems: list[str] = []

    def refuse(route: Route) -> None:
        if "/bucketload/" in route.request.frame.url:
            problems.append(f"asked for {route.request.url}")
        route.abort()

    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[*_QUIET, "--no-proxy-server"])
        page = browser.new_page(base_url=airflow.url, viewport={"width": 1360, "height": 860})
        page.set_default_timeout(_PATIENCE_MS)
        page.route(lambda url: not url.startswith(f"{airflow.url}/"), refuse)
        page.on("console", lambda it: problems.append(it.text) if "Security Policy" in it.text else None)
        page.on(
            "pageerror",
            lambda it: problems.append(it.message) if "/bucketload/" in (it.stack or "") else None,
        )
        page.goto("/auth/login")
        page.locator("[name=username]").fill(user or airflow.user)
        page.locator("[name=password]").fill(airflow.password)
        page.locator("[name=password]").press("Enter")
        page.get_by_test_id("nav-sidebar").wait_for()
        yield page
    assert not problems
