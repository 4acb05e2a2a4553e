"""Every page in Chromium. With CONSOLE_SCREENSHOTS set to a folder, pictures go there."""

import os
from pathlib import Path

import pytest

from tests.console.sample import LISTS, pages

SIZES = {"desktop": {"width": 1200, "height": 760}, "phone": {"width": 360, "height": 740}}
UNLABELLED = """[...document.querySelectorAll('input:not([type=hidden]), select, textarea')]
    .filter(field => !field.labels.length && !field.ariaLabel).map(field => field.name)"""


@pytest.mark.parametrize(
    ("size", "scheme"),
    [
        ("phone", "dark"),
        pytest.param("desktop", "light", marks=pytest.mark.slow),
        pytest.param("phone", "light", marks=pytest.mark.slow),
        pytest.param("desktop", "dark", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("state", ["full", pytest.param("empty", marks=pytest.mark.slow)])
def test_every_page_fits_labels_its_fields_and_loads_nothing_from_elsewhere(
    request, team, tab, size, scheme, state
):
    console, paths, requested = team.console, pages(team.it), []
    if state == "empty":
        console, paths = request.getfixturevalue("console"), LISTS
    with tab(console.link, viewport=SIZES[size], color_scheme=scheme) as page:
        page.on("request", lambda request: requested.append(request.url))
        for name, path in paths.items():
            assert page.goto(console.base + path).status == 200, name
            if folder := os.environ.get("CONSOLE_SCREENSHOTS"):
                picture = Path(folder, f"{state}-{size}-{scheme}-{name}.png")
                page.screenshot(path=picture, full_page=True)
            width = page.evaluate("document.documentElement.scrollWidth")
            assert width <= SIZES[size]["width"], name
            assert page.evaluate(UNLABELLED) == [], name
    origin = console.link.partition("/sign-in")[0]
    assert all(url.startswith((f"{origin}/", "data:")) for url in requested)
