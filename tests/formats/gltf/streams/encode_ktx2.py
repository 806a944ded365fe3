"""Writes the KTX2 files in this folder, with Binomial's encoder: pip install alktx2; python encode_ktx2.py

The image is `PIXELS` of documents.py, stretched to 16x8. test_ktx2.py makes the same one.
"""

import io
from pathlib import Path

import alktx2
import numpy as np
from PIL import Image

corners = np.uint8([[[255, 0, 0, 255], [0, 255, 0, 255]], [[0, 0, 255, 255], [255, 255, 0, 0]]])
png = io.BytesIO()
Image.fromarray(corners.repeat(4, axis=0).repeat(8, axis=1)).save(png, "PNG")
for name, options in {
    "etc1s": {"codec": "etc1s", "mipmaps": True},
    "uastc": {"codec": "uastc", "zstd_supercompression_level": 6},
}.items():
    data = alktx2.encode_bytes_to_ktx2(png.getvalue(), mime="png", quality=100, **options)
    Path(__file__).with_name(f"{name}.ktx2").write_bytes(data)
