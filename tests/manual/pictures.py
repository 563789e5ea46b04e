"""Draw docs/demo.svg, a recording of the demo, and with rsvg-convert docs/browse.png."""

import html
import os
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from tests.support.programs import BIN

COLUMNS, ROWS, WIDTH, HEIGHT = 114, 24, 8.4, 19
COLOURS = {1: "#f47067", 2: "#57ab5a", 3: "#daaa3f"}
BROWSE = """
import asyncio, sys
from friendpack.cli.browser.app import Browser
from friendpack.crypto.keys import Keys
from friendpack.project.find import find_project
async def main():
    app = Browser(find_project(), lambda project: Keys())
    async with app.run_test(size=(110, 38)) as pilot:
        await pilot.pause(2)
        open(sys.argv[1], "w").write(app.export_screenshot())
asyncio.run(main())
"""


def demo(then):
    """What the demo prints at a terminal."""
    ours, theirs = os.openpty()
    env = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "TERM": "xterm"}
    screen = b""
    with subprocess.Popen(
        ["sh", "examples/demo.sh", then], stdout=theirs, stderr=theirs, env=env
    ) as shell:
        os.close(theirs)
        with suppress(OSError):
            while data := os.read(ours, 4096):
                screen += data
    assert shell.returncode == 0, screen
    return screen.decode().replace("\r\n", "\n")


def row(line, number):
    spans, column = [], 0
    for words, style, _ in line.render(Console()):
        colour = COLOURS.get(style and style.color and style.color.number, "#cdd9e5")
        extra = ' font-weight="bold"' * bool(style and style.bold) + ' opacity=".6"' * bool(
            style and style.dim
        )
        left = f"{16 + column * WIDTH:.1f}"
        spans.append(f'<tspan x="{left}" fill="{colour}"{extra}>{html.escape(words)}</tspan>')
        column += cell_len(words)
    return f'<text y="{28 + number * HEIGHT}">{"".join(spans)}</text>'


def recording(screen):
    """Each command appears with its output, on a screen that is cleared when it is full."""
    pages = [[]]
    for step in screen.strip().split("\n\n$ "):
        words = Text.from_ansi(f"$ {step.removeprefix('$ ')}\n")
        lines = words.wrap(Console(), COLUMNS, overflow="fold")
        if sum(map(len, pages[-1])) + len(lines) > ROWS:
            pages.append([])
        pages[-1].append(lines)
    total, now, groups = sum(2 * len(page) + 3 for page in pages), 0, []
    for page in pages:
        end, top = now + 2 * len(page) + 3, 0
        for lines in page:
            times = f"0;{now / total:.3f};{end / total:.3f}"
            animation = f'<animate attributeName="opacity" values="0;1;0" keyTimes="{times}" '
            animation += f'calcMode="discrete" dur="{total}s" repeatCount="indefinite"/>'
            rows = "\n".join(row(line, top + number) for number, line in enumerate(lines))
            groups.append(f'<g opacity="{int(page is pages[0])}">{animation}\n{rows}</g>')
            now, top = now + 2, top + len(lines)
        now = end
    size = f'width="{COLUMNS * WIDTH + 32:.0f}" height="{ROWS * HEIGHT + 24}"'
    font = 'font-family="Menlo, Consolas, monospace" font-size="14" xml:space="preserve"'
    frame = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    frame += f'<rect {size} rx="8" fill="#1c2128"/>'
    return "\n".join([frame, *groups, "</svg>\n"])


with tempfile.TemporaryDirectory() as folder:
    Path(folder, "browse.py").write_text(BROWSE)
    screen = demo(f"python {folder}/browse.py {folder}/browse.svg")
    Path("docs/demo.svg").write_text(recording(screen), "utf-8")
    drawn = Path(folder, "browse.svg").read_text("utf-8").replace("Fira Code", "DejaVu Sans Mono")
    # Each run of text is stretched to its width, which is wrong for wide characters.
    drawn = re.sub(r' textLength="[\d.]+"', "", drawn)
    drawn = drawn.replace("<text ", '<text xml:space="preserve" ')
    subprocess.run(["rsvg-convert", "-o", "docs/browse.png"], input=drawn.encode(), check=True)
