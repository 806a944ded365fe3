"""The time that path tracing takes to reach one error in the Cornell box, beside Mitsuba's `scalar_rgb`.

python benchmarks/paths.py
"""

import time

import mitsuba
import numpy as np
from cornell import our_box, srgb, their_box, trace

SIDE, REFERENCE_SAMPLES = 128, 4096
SAMPLE_COUNTS = (16, 64, 256)
WANTED_ERROR = 2.0  # the root mean square, in levels of 255


def seconds_to_the_error(name, render, reference):
    seconds, errors = [], []
    render(1)
    for samples in SAMPLE_COUNTS:
        start = time.perf_counter()
        levels = render(samples)
        seconds.append(time.perf_counter() - start)
        errors.append(np.sqrt(np.mean((levels - reference) ** 2)))
        print(f"| {name} | {samples} | {seconds[-1]:.2f} | {errors[-1]:.2f} |")
    return np.exp(np.polyval(np.polyfit(np.log(errors), np.log(seconds), 1), np.log(WANTED_ERROR)))


def main():
    mitsuba.set_variant("scalar_rgb")
    box = their_box(mitsuba, SIDE)
    scene, camera = our_box(box)

    def theirs(sampler):
        loaded = mitsuba.load_dict(box | {"sensor": box["sensor"] | {"sampler": {"type": sampler}}})
        return lambda samples: srgb(np.array(mitsuba.render(loaded, spp=samples, seed=samples))) * 255

    reference = theirs("multijitter")(REFERENCE_SAMPLES)
    print("| Renderer | Samples | Seconds | Error, levels |\n| --- | --- | --- | --- |")
    renderers = {f"Mitsuba, {sampler}": theirs(sampler) for sampler in ("independent", "multijitter")}
    renderers["softcg"] = lambda samples: trace(scene, camera, SIDE, samples)
    times = {name: seconds_to_the_error(name, render, reference) for name, render in renderers.items()}
    for name, seconds in times.items():
        print(f"{name}: {seconds:.2f} s to {WANTED_ERROR:g} levels, {seconds / times['softcg']:.2f}x softcg's time")


if __name__ == "__main__":
    main()
