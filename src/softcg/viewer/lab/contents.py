"""The chapters, in the order of the pipeline."""

from softcg.viewer.lab.lesson import Chapter
from softcg.viewer.lab.lessons import cameras, light, modelling, shaders, textures, transforms, visibility

CHAPTERS = (
    Chapter(
        "transforms",
        "Vectors and transforms",
        "A scene is a list of points, and drawing it is arithmetic on them. Two products and one kind of matrix do "
        "nearly all of the work.",
        (transforms.PRODUCTS, transforms.ORDER, transforms.ARM),
    ),
    Chapter(
        "modelling",
        "Modelling",
        "The pipeline draws only triangles, and nobody wants to type those in. Here are better ways to say what a "
        "shape is.",
        (modelling.KINDS, modelling.CURVES, modelling.SUBDIVISION, modelling.BOOLEANS),
    ),
    Chapter(
        "camera",
        "The camera",
        "A camera is two matrices. One says where it stands, and the other how it flattens what it sees.",
        (cameras.VOLUME, cameras.PROJECTIONS, cameras.VERTEX),
    ),
    Chapter(
        "visibility",
        "Hidden surfaces",
        "Many triangles land on each pixel, and only the nearest should show. Finding it is most of what a renderer "
        "does.",
        (visibility.CULLING, visibility.METHODS, visibility.PRECISION, visibility.STAGES),
    ),
    Chapter(
        "light",
        "Light and texture",
        "Each pixel now knows which point of which triangle it shows. It remains to give that point a colour.",
        (light.TERMS, light.SHADINGS, light.SHADOWS, textures.MAPPING, textures.FILTERING, shaders.SHADERS),
    ),
)

LESSONS = {lesson.name: lesson for chapter in CHAPTERS for lesson in chapter.lessons}
