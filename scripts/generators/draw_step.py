"""Draws where a decode step's estimated time goes, by part of a layer and kernel.

Usage: draw_step.py PROFILE.json TITLE OUT.svg
"""

import json
import sys
from collections import Counter
from html import escape
from pathlib import Path

WIDTH, ROW, LABELS, BARS = 820, 20, 290, 400
FLOOR, REST = "#2b6cb0", "#b7d0ea"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def bar(y: float, width: float, colour: str) -> str:
    return f'<rect x="{LABELS}" y="{y:.0f}" width="{width:.1f}" height="14" fill="{colour}"/>'


def draw(profile_file: str, title: str) -> str:
    profile = json.loads(Path(profile_file).read_text())
    totals: dict[str, Counter[str]] = {
        key: Counter() for key in ("estimated_us", "floor_us", "launches")
    }
    for group in profile["groups"]:
        part = (group["label"] or "").rpartition("/")[2]
        kernel = (group["variant"] or group["kernel"]).partition("[")[0]
        name = kernel if part.startswith("layer") or not part else f"{part}: {kernel}"
        for key, total in totals.items():
            total[name] += group[key]

    rows = totals["estimated_us"].most_common()
    scale = BARS / rows[0][1]
    heading = f"{title}: {profile['estimated_us']:.0f} µs, estimated for an {profile['soc']}"
    shapes = [text(10, 20, heading), text(10, 38, "The dark part is the time that the bytes need.")]
    for index, (name, time) in enumerate(rows):
        y = 52 + index * ROW
        shapes += [
            text(LABELS - 8, y + 12, name, "end"),
            bar(y, time * scale, REST),
            bar(y, totals["floor_us"][name] * scale, FLOOR),
            text(LABELS + time * scale + 6, y + 12, f"{time:.0f} µs in {totals['launches'][name]}"),
        ]
    size = f'width="{WIDTH}" height="{60 + len(rows) * ROW}"'
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([start, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


Path(sys.argv[3]).write_text(draw(sys.argv[1], sys.argv[2]), encoding="utf-8")
