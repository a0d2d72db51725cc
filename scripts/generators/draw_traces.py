"""Draws the start of each of some profiler traces, one above the other on one time scale.

Usage: draw_traces.py OUT.svg WINDOW_US TITLE TRACE.json [TITLE TRACE.json]...
"""

import json
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

CORE = "vector core 0"
# The trace's name for each pipe, and its caption and colour in the picture.
PIPES = {
    "scalar": ("scalar", "#8c959f"),
    "mte2": ("load (MTE2)", "#0969da"),
    "vector": ("vector", "#1a7f37"),
    "mte3": ("store (MTE3)", "#d4760a"),
}
LEFT, PLOT_WIDTH, MARGIN, LANE, HEADING = 104, 700, 16, 20, 40
TICKS = 4


@dataclass
class Timeline:
    total_us: float
    # For each pipe of CORE, when its slices start and end.
    slices: dict[str, list[tuple[float, float]]]


def read(path: Path) -> Timeline:
    events = json.loads(path.read_text())["traceEvents"]

    def names(kind: str, key: str) -> dict[int, str]:
        return {e[key]: e["args"]["name"] for e in events if e["ph"] == "M" and e["name"] == kind}

    cores, pipes = names("process_name", "pid"), names("thread_name", "tid")
    timeline = Timeline(0.0, {pipe: [] for pipe in PIPES})
    for event in events:
        if event["ph"] == "X":
            start, end = event["ts"], event["ts"] + event["dur"]
            timeline.total_us = max(timeline.total_us, end)
            if cores[event["pid"]] == CORE and pipes[event["tid"]] in PIPES:
                timeline.slices[pipes[event["tid"]]].append((start, end))
    return timeline


def bars(slices: list[tuple[float, float]], window_us: float) -> list[tuple[float, float]]:
    """The slices in pixels, with those that nearly touch joined to keep the file small."""
    joined: list[tuple[float, float]] = []
    for start, end in sorted(slices):
        left, right = (LEFT + PLOT_WIDTH * min(us / window_us, 1) for us in (start, end))
        if joined and left - joined[-1][1] < 0.2:
            left = joined.pop()[0]
        if right > left:
            joined.append((left, right))
    return joined


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{escape(content)}</text>'


def panel(top: int, title: str, timeline: Timeline, window_us: float) -> list[str]:
    heading = f"{title}: {timeline.total_us:.0f} µs in all"
    parts = [text(MARGIN, top + HEADING - 12, heading, 'font-size="14" font-weight="bold"')]
    for lane, (pipe, (caption, colour)) in enumerate(PIPES.items()):
        y, height = top + HEADING + lane * LANE, LANE - 4
        outline = "".join(
            f"M{left:.1f} {y}H{right:.1f}v{height}H{left:.1f}z"
            for left, right in bars(timeline.slices[pipe], window_us)
        )
        parts += [
            text(LEFT - 8, y + 12, caption, 'text-anchor="end"'),
            f'<rect x="{LEFT}" y="{y}" width="{PLOT_WIDTH}" height="{height}" fill="#f0f2f4"/>',
            f'<path fill="{colour}" d="{outline}"/>',
        ]
    return parts


def draw(timelines: list[tuple[str, Timeline]], window_us: float) -> str:
    parts, top = [], 0
    for title, timeline in timelines:
        parts += panel(top, title, timeline, window_us)
        top += HEADING + len(PIPES) * LANE
    for tick in range(TICKS + 1):
        x, label = LEFT + PLOT_WIDTH * tick / TICKS, f"{window_us * tick / TICKS:g} µs"
        parts.append(f'<path stroke="#57606a" d="M{x:g} {top}v5"/>')
        parts.append(text(x, top + 18, label, 'text-anchor="middle"'))
    note = f"The first {window_us:g} µs on one core. Estimated by the profiler, not measured."
    parts.append(text(MARGIN, top + 42, note, 'fill="#57606a"'))
    width, height = LEFT + PLOT_WIDTH + 2 * MARGIN, top + 56
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" '
            'fill="#1f2328">',
            f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )


def main() -> None:
    if len(sys.argv) < 5 or len(sys.argv) % 2 == 0:
        sys.exit(__doc__)
    out, window_us, *pairs = sys.argv[1:]
    titled = zip(pairs[::2], pairs[1::2], strict=True)
    timelines = [(title, read(Path(trace))) for title, trace in titled]
    Path(out).write_text(draw(timelines, float(window_us)), encoding="utf-8")


if __name__ == "__main__":
    main()
