"""The time that path tracing takes to reach one error in the Cornell box, beside Mitsuba's `scalar_rgb`.

python benchmarks/paths.py

Each is timed plain and denoised. Mitsuba's picture goes through the same denoiser, with its own albedo and normals.
"""

import time

import mitsuba
import numpy as np
from cornell import cached, our_box, srgb, their_box, trace

from softcg.kernel.pool import usable_cpus
from softcg.raytrace.denoiser import filtered

SIDE, REFERENCE_SAMPLES = 128, 4096
PLAIN_SAMPLES, DENOISED_SAMPLES = (64, 256), (9, 16, 36, 64)  # squares, as `multijitter` needs
WANTED_ERROR = 2.0  # the root mean square, in levels of 255


def time_to_the_error(name, render, counts, reference):
    """Seconds by the clock, and of all CPUs."""
    times, errors = [], []
    render(1)
    for samples in counts:
        start = np.array([time.perf_counter(), time.process_time()])
        levels = render(samples)
        times.append([time.perf_counter(), time.process_time()] - start)
        errors.append(np.sqrt(np.mean((levels - reference) ** 2)))
        print(f"| {name} | {samples} | {times[-1][0]:.2f} | {times[-1][1]:.2f} | {errors[-1]:.2f} |", flush=True)
    slope, intercept = np.polyfit(np.log(errors), np.log(times), 1)
    return np.exp(slope * np.log(WANTED_ERROR) + intercept)


def main():
    mitsuba.set_variant("scalar_rgb")
    box = their_box(mitsuba, SIDE)
    scene, camera = our_box(box)

    def theirs(sampler, denoise=False):
        guided = {"type": "aov", "aovs": "albedo:albedo,normal:sh_normal", "paths": box["integrator"]}
        changes = {"sensor": box["sensor"] | {"sampler": {"type": sampler}}} | (
            {"integrator": guided} if denoise else {}
        )
        loaded = mitsuba.load_dict(box | changes)

        def render(samples):
            image = np.array(mitsuba.render(loaded, spp=samples, seed=samples))
            if denoise:
                image = filtered(image[..., :3], image[..., -6:-3], image[..., -3:], usable_cpus(), True)
            return srgb(image) * 255

        return render

    def ours(denoise):
        return lambda samples: trace(scene, camera, SIDE, samples, denoise=denoise)

    reference = cached(f"Mitsuba {SIDE} {REFERENCE_SAMPLES}", theirs("multijitter"), REFERENCE_SAMPLES)
    renderers = {
        "Mitsuba, independent": (theirs("independent"), PLAIN_SAMPLES),
        "Mitsuba, multijitter": (theirs("multijitter"), PLAIN_SAMPLES),
        "Mitsuba, multijitter, denoised": (theirs("multijitter", denoise=True), DENOISED_SAMPLES),
        "softcg": (ours(denoise=False), PLAIN_SAMPLES),
        "softcg, denoised": (ours(denoise=True), DENOISED_SAMPLES),
    }
    print("| Renderer | Samples | Seconds | CPU seconds | Error, levels |\n| --- | --- | --- | --- | --- |")
    times = {name: time_to_the_error(name, *each, reference) for name, each in renderers.items()}
    for name, (seconds, cpu) in times.items():
        ratio, cpu_ratio = times[name] / times["softcg, denoised"]
        print(
            f"{name}: {seconds:.2f} s to {WANTED_ERROR:g} levels, {ratio:.2f}x denoised softcg's time "
            f"(CPU: {cpu:.2f} s, {cpu_ratio:.2f}x)"
        )


if __name__ == "__main__":
    main()
