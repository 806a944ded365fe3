"""How opaque an effect is, on which exporters disagree."""

from softcg.formats.collada.effect import Effect

_LUMINANCE = (0.212671, 0.715160, 0.072169)  # the specification's weights


def counts_backwards(effects: list[Effect]) -> bool:
    """Whether <transparency> 0 means opaque, as it does to the FBX converter and old SketchUps.

    They give themselves away by an effect that has no `opaque` mode and would be invisible.
    """
    return any(_mode(effect) is None and effect.number("transparency") == 0 for effect in effects)


def opacity(effect: Effect, backwards: bool) -> float:
    factor = effect.number("transparency")
    *rgb, alpha = effect.color("transparent") or (1, 1, 1, 1)
    mode = _mode(effect) or ("A_ZERO" if backwards and factor is not None else "A_ONE")
    weight = sum(w * channel for w, channel in zip(_LUMINANCE, rgb, strict=True)) if "RGB" in mode else alpha
    amount = weight * (1 if factor is None else factor)
    result = 1 - amount if mode.endswith("ZERO") else amount
    return min(result, 1) if result > 1e-3 else 1  # nobody exports an invisible surface


def _mode(effect: Effect) -> str | None:
    transparent = effect.slot("transparent")
    return None if transparent is None else transparent.get("opaque")
