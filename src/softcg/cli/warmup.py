"""`softcg warmup`: compile now, so that no later render waits."""

import click

from softcg.cli import messages
from softcg.errors import SaveError
from softcg.geometry.mesh import Mesh
from softcg.rendering.outputs import OUTPUTS
from softcg.rendering.render import render

EXAMPLES = """\b
Examples:
  softcg warmup
  SOFTCG_CACHE_DIR=/opt/softcg-cache softcg warmup
"""


@click.command(short_help="Compile the kernels ahead of the first render.", epilog=EXAMPLES)
def warmup() -> None:
    """Compile every kernel for this CPU, and keep them on disk, so that no later render waits."""
    from softcg.kernel import cache  # imports Numba

    # The mesh has an attribute and lacks normals, because each of those has a kernel of its own.
    triangle = Mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)], attributes={"heat": (0, 1, 2)})
    render(triangle, size=16, outputs=(*OUTPUTS, "heat"))

    folder = cache.folder()
    if not any(folder.glob("*")):
        raise SaveError(f"no kernels were kept in {folder}")
    messages.say(f"the kernels are ready in {folder}")
