"""Lays the manual's pictures side by side, each over its label."""

from PIL import Image, ImageDraw, ImageFont

LABEL_HEIGHT = 28


def save_strip(path, frames, columns=None):
    """`frames` maps labels to rendered frames of one size."""
    columns = columns or len(frames)
    tiles = [Image.fromarray(frame.color) for frame in frames.values()]
    width, height = tiles[0].width, tiles[0].height + LABEL_HEIGHT
    sheet = Image.new("RGB", (columns * width, -(-len(tiles) // columns) * height), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for index, (label, tile) in enumerate(zip(frames, tiles, strict=True)):
        left, top = index % columns * width, index // columns * height
        sheet.paste(tile, (left, top), tile)
        pen.text((left + width / 2, top + height - LABEL_HEIGHT / 2), label, "#333333", font, anchor="mm")
    sheet.save(path, quality=85)
