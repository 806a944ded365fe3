"""Draws docs/images/speed.svg from the first table of docs/performance.md."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
LEFT, PER_TIME, ROW = 300, 70, 26

section = (DOCS / "performance.md").read_text().split("\n## ")[1]
rows = [(name, float(ratio)) for name, ratio in re.findall(r"^\| ([^|]+) \|.*\| ([\d.]+)x \|$", section, re.MULTILINE)]
width, height, even = LEFT + PER_TIME * max(ratio for _, ratio in rows) + 50, ROW * (len(rows) + 1), LEFT + PER_TIME
shapes = [f'<rect width="{width:g}" height="{height}" fill="white"/>']
for index, (name, ratio) in enumerate(rows):
    y, color = ROW * (index + 1), "#e4572e" if index == len(rows) - 1 else "#2e86ab"
    shapes.append(f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{name}</text>')
    shapes.append(f'<rect x="{LEFT}" y="{y}" width="{ratio * PER_TIME:g}" height="19" fill="{color}"/>')
    shapes.append(f'<text x="{LEFT + ratio * PER_TIME + 6:g}" y="{y + 14}">{ratio}x</text>')
shapes.append(f'<path d="M{even} 20V{height}" stroke="#222" stroke-dasharray="3"/>')
shapes.append(f'<text x="{even}" y="14" text-anchor="middle">llvmpipe</text>')
size = f'width="{width:g}" height="{height}"'
head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
(DOCS / "images" / "speed.svg").write_text("\n".join([head, *shapes, "</svg>\n"]))
