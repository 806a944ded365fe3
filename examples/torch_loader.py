"""A PyTorch DataLoader that renders its own training pictures, in its workers. It needs `pip install torch`."""

from pathlib import Path

import numpy as np

import softcg as cg

CLASSES = ("box", "ball", "knot")


class RenderedScenes:
    """A map-style dataset. Each index seeds its own scene, so any worker gives the same sample."""

    def __init__(self, length, size=128):
        self.length, self.size = length, size
        knot = cg.load(Path(__file__).with_name("knot.obj"))["knot"].mesh
        knot = knot.with_vertices(knot.vertices / np.abs(knot.vertices).max() * 0.7)
        # Meshes are prepared for drawing once in each worker, however many scenes use them.
        self.meshes = {"box": cg.modeling.box(0.8), "ball": cg.modeling.sphere(0.5), "knot": knot}

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        rng, scene = np.random.default_rng(index), cg.Scene()
        for label in rng.choice(CLASSES, 6).tolist():
            pose = cg.translation(rng.uniform(-1, 1, 3)) @ cg.rotation(rng.uniform(0, 360), rng.normal(size=3))
            scene.add(self.meshes[label], cg.Material(color=rng.random(3)), pose, label=label)
        camera = cg.Camera.orbit((0, 0, 0), 5, rng.uniform(0, 360), rng.uniform(0, 60), size=self.size)

        # The workers fill the CPUs between them, so each keeps to one thread.
        frame = cg.render(scene, camera, outputs=("color", "depth"), background=rng.random(3), threads=1)
        labels = cg.vision.annotate(scene, camera, classes=CLASSES, threads=1)
        return {
            "image": frame.color[..., :3].transpose(2, 0, 1).astype(np.float32) / 255,
            "depth": frame.depth,
            "classes": labels.semantic.astype(np.int64),
        }


if __name__ == "__main__":
    from torch.utils.data import DataLoader

    dataset = RenderedScenes(256)
    dataset[0]  # on the very first run this compiles the kernels, which all workers would otherwise wait for
    for batch in DataLoader(dataset, batch_size=32, num_workers=2):
        print({name: tuple(values.shape) for name, values in batch.items()})
