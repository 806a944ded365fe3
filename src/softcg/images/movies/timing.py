"""Frame rates in formats that count whole ticks."""


def ticks_of_frame(index: int, fps: float, ticks_per_second: int) -> int:
    """Start times are rounded, not durations, so errors do not add up: 30 fps in hundredths is 3, 4, 3, ..."""
    return round((index + 1) * ticks_per_second / fps) - round(index * ticks_per_second / fps)
