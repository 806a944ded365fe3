"""The camera: where it stands, and where in the picture each point of the world lands."""

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry import projections
from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import compose, transform_directions
from softcg.geometry.poses import ViewAxes, as_rigid, invert_affine, look_at_axes, orbit_axes
from softcg.geometry.shape import Shape
from softcg.geometry.splats import Splats
from softcg.geometry.transforms import translation
from softcg.geometry.vectors import FloatArray, Vector, add, as_direction, as_triples, as_vector, scale
from softcg.keywords import suggests_keywords
from softcg.scene import conventions
from softcg.scene.framing import Subject, fit_orthographic, fit_perspective, subject_points
from softcg.scene.lenses import CentredLens, Lens, PanoramicLens, PixelMap, Size, calibrated_lens, centred_lens
from softcg.scene.optics import Kind, Optics, opencv_optics

SizeLike = int | tuple[int, int]

PANORAMA_WIDTH = 1024


class Camera(arguments.Frozen):
    """A camera that looks down its -Z, with +Y up. It cannot be changed.

    Make one with `look_at`, `orbit`, `fit`, `panorama` or one of the `from_` methods. In all of them, `near` and `far`
    are depths outside which nothing is drawn (None fits them to the scene), and `size` is the picture size to
    use where no other is given.
    """

    world_from_camera: FloatArray
    camera_from_world: FloatArray
    orthographic: bool
    near: float | None
    far: float | None
    size: Size | None
    _lens: Lens

    _instead = "make a new camera, which is cheap"

    def __init__(self, *_: object, **__: object) -> None:
        raise ArgumentTypeError("make a camera with Camera.look_at, .orbit, .fit, .from_pose or .from_opencv")

    @classmethod
    @suggests_keywords
    def look_at(
        cls,
        eye: ArrayLike,
        target: ArrayLike,
        up: ArrayLike | str = (0, 1, 0),
        fov_y: float | None = None,
        near: float | None = None,
        far: float | None = None,
        *,
        ortho_height: float | None = None,
        size: SizeLike | None = None,
    ) -> "Camera":
        """A camera at `eye` with `target` in the middle of its picture.

        The view is `fov_y` degrees high (40 unless given), or orthographic and `ortho_height` units high.
        """
        position = as_vector("eye", eye)
        axes = look_at_axes(position, as_vector("target", target), as_direction("up", up))
        return cls._aimed(position, axes, centred_lens(fov_y, ortho_height), near, far, size)

    @classmethod
    @suggests_keywords
    def orbit(
        cls,
        target: ArrayLike,
        distance: float,
        azimuth: float = 35,
        elevation: float = 25,
        up: ArrayLike | str = "y",
        *,
        fov_y: float | None = None,
        ortho_height: float | None = None,
        near: float | None = None,
        far: float | None = None,
        size: SizeLike | None = None,
    ) -> "Camera":
        """A camera that faces `target` from `distance` away, `elevation` degrees above the horizon.

        Azimuth 0 sees a model's front: from +Z when up is "y", from -Y when it is "z". A positive azimuth
        moves the eye towards +X.
        """
        axes = _checked_orbit_axes(azimuth, elevation, up)
        eye = add(as_vector("target", target), scale(arguments.positive("distance", distance), axes.back))
        return cls._aimed(eye, axes, centred_lens(fov_y, ortho_height), near, far, size)

    @classmethod
    @suggests_keywords
    def fit(
        cls,
        subject: Subject | Mesh | Shape | Splats | ArrayLike,
        size: SizeLike | None = None,
        azimuth: float = 35,
        elevation: float = 25,
        up: ArrayLike | str | None = None,
        fov_y: float = 30,
        orthographic: bool = False,
        margin: float = 0.06,
        *,
        near: float | None = None,
        far: float | None = None,
    ) -> "Camera":
        """A camera, turned as by `orbit`, in whose picture `subject` is centred and as large as it can be.

        `subject` is a scene, a mesh, a shape, splats, (2, 3) bounds or (n, 3) points. `up` is the scene's, or else "y".
        `margin` is the fraction of the picture that stays empty on each side. Without `size` the fit is for a
        square. A picture of another shape shows more around the subject, never less of it.
        """
        if up is None:
            up = subject.up if isinstance(subject, Subject) else "y"
        axes = _checked_orbit_axes(azimuth, elevation, up)
        width, height = arguments.picture_size(1 if size is None else size)
        aspect = width / height
        filled = 1 - 2 * arguments.number("margin", margin, 0, 0.49)
        slope = projections.view_slope(fov_y)
        points = subject_points(subject)

        if arguments.flag("orthographic", orthographic):
            eye, subject_height = fit_orthographic(points, axes, aspect)
            lens = CentredLens(subject_height / 2 / filled, orthographic=True, least_aspect=aspect)
        else:
            eye = fit_perspective(points, axes, filled * slope * aspect, filled * slope)
            lens = CentredLens(slope, orthographic=False, least_aspect=aspect)
        return cls._aimed(eye, axes, lens, near, far, size)

    @classmethod
    @suggests_keywords
    def panorama(
        cls,
        eye: ArrayLike,
        target: ArrayLike,
        up: ArrayLike | str = (0, 1, 0),
        *,
        fov_x: float = 360,
        fov_y: float = 180,
        near: float | None = None,
        far: float | None = None,
        size: SizeLike | None = None,
    ) -> "Camera":
        """An equirectangular view of `fov_x` by `fov_y` degrees around `target`. Its depths are along the rays."""
        lens = PanoramicLens(arguments.positive("fov_x", fov_x, 360), arguments.positive("fov_y", fov_y, 180))
        if size is None:
            width, height = (PANORAMA_WIDTH * each / max(lens.fov_x, lens.fov_y) for each in (lens.fov_x, lens.fov_y))
            size = max(round(width), 1), max(round(height), 1)
        pinhole = cls.look_at(eye, target, up)
        return cls._made(pinhole.world_from_camera, pinhole.camera_from_world, lens, near, far, size)

    @classmethod
    @suggests_keywords
    def from_pose(
        cls,
        world_from_camera: ArrayLike,
        *,
        fov_y: float | None = None,
        ortho_height: float | None = None,
        near: float | None = None,
        far: float | None = None,
        size: SizeLike | None = None,
    ) -> "Camera":
        """A camera placed by a rigid 4x4 or 3x4 matrix, in the axes of OpenGL, glTF and Blender."""
        pose = as_rigid("world_from_camera", world_from_camera)
        return cls._made(pose, invert_affine(pose), centred_lens(fov_y, ortho_height), near, far, size)

    @classmethod
    @suggests_keywords
    def from_opencv(
        cls,
        K: ArrayLike,
        opencv_from_world: ArrayLike,
        size: SizeLike,
        distortion: ArrayLike | None = None,
        *,
        fisheye: bool = False,
        fov: float | None = None,
        near: float | None = None,
        far: float | None = None,
    ) -> "Camera":
        """A calibrated camera: the 3x3 `K` for pictures of `size`, and OpenCV's [R | t] as a 3x4 or 4x4.

        distortion: the 4, 5, 8, 12 or 14 numbers of `cv2.calibrateCamera`; with `fisheye`, the 4 of `cv2.fisheye`.
        fov: the degrees across a fisheye's circle: 180 unless given. Past that, depths are along the rays.
        """
        lens = calibrated_lens(K, size, opencv_optics(distortion, fisheye, fov))
        view = _reverse_y_and_z(as_rigid("opencv_from_world", opencv_from_world))
        return cls._made(invert_affine(view), view, lens, near, far, size)

    @classmethod
    @suggests_keywords
    def from_opengl(cls, clip_from_camera: ArrayLike, camera_from_world: ArrayLike, size: SizeLike) -> "Camera":
        """The camera of a projection matrix and a rigid view matrix, both for column vectors, in a viewport of `size`.

        Depths cannot be negative, so an orthographic camera whose near plane is behind it stands on that plane.
        """
        lens, near, far = conventions.opengl_lens(clip_from_camera, arguments.picture_size(size))
        view = as_rigid("camera_from_world", camera_from_world)
        if lens.orthographic and near < 0:
            view, near, far = compose(translation(0, 0, near), view), 0.0, far - near
        return cls._made(invert_affine(view), view, lens, near, far, size)

    @classmethod
    @suggests_keywords
    def from_blender(
        cls,
        matrix_world: ArrayLike,
        size: SizeLike,
        lens: float = 50,
        *,
        sensor_width: float = 36,
        sensor_height: float = 24,
        sensor_fit: str = "AUTO",
        shift_x: float = 0,
        shift_y: float = 0,
        pixel_aspect: tuple[float, float] = (1, 1),
        ortho_scale: float | None = None,
        near: float | None = None,
        far: float | None = None,
    ) -> "Camera":
        """A Blender camera, with Blender's names and defaults. With `ortho_scale` it is orthographic."""
        pose = conventions.blender_pose(matrix_world)
        calibrated = conventions.blender_lens(
            arguments.picture_size(size),
            lens=lens,
            sensor=(sensor_width, sensor_height),
            sensor_fit=sensor_fit,
            shift=(shift_x, shift_y),
            pixel_aspect=pixel_aspect,
            ortho_scale=ortho_scale,
        )
        return cls._made(pose, invert_affine(pose), calibrated, near, far, size)

    @classmethod
    @suggests_keywords
    def from_pytorch3d(
        cls,
        R: ArrayLike,
        T: ArrayLike,
        size: SizeLike,
        focal_length: ArrayLike | None = None,
        principal_point: ArrayLike = (0, 0),
        *,
        fov: float | None = None,
        in_ndc: bool = True,
        orthographic: bool = False,
        near: float | None = None,
        far: float | None = None,
    ) -> "Camera":
        """One of PyTorch3D's `PerspectiveCameras`, `OrthographicCameras` or, with `fov`, `FoVPerspectiveCameras`.

        `size` is (width, height), which is the reverse of PyTorch3D's `image_size`.
        """
        view = conventions.pytorch3d_view(R, T)
        lens = conventions.pytorch3d_lens(
            arguments.picture_size(size),
            focal_length=focal_length,
            principal_point=principal_point,
            fov=fov,
            in_ndc=in_ndc,
            orthographic=orthographic,
        )
        return cls._made(invert_affine(view), view, lens, near, far, size)

    def placed(self, world_from_camera: ArrayLike) -> "Camera":
        """The same lens, clip range and size, at another rigid pose."""
        pose = as_rigid("world_from_camera", world_from_camera)
        return self._made(pose, invert_affine(pose), self._lens, self.near, self.far, self.size)

    @property
    def position(self) -> FloatArray:
        """The eye, in world space."""
        return self.world_from_camera[:3, 3]

    @property
    def opencv_from_world(self) -> FloatArray:
        """The 4x4 pose in OpenCV's axes: +Z forward, +Y down."""
        return arguments.read_only(_reverse_y_and_z(self.camera_from_world))

    @property
    def optics(self) -> Optics | None:
        """What bends straight lines. None for a pinhole or an orthographic camera."""
        return self._lens.optics

    @property
    def kind(self) -> Kind:
        """One of "perspective", "orthographic", "distorted", "fisheye" and "panorama"."""
        return self.optics.kind if self.optics else "orthographic" if self.orthographic else "perspective"

    @property
    def distortion(self) -> tuple[float, ...]:
        """OpenCV's coefficients. Only "distorted" and "fisheye" cameras of OpenCV's models have any."""
        return self.optics.coefficients if self.optics else ()

    @property
    def depth_is_distance(self) -> bool:
        """Whether depths are along the rays, as in a panorama, and not along the axis."""
        return self.optics is not None and self.optics.depth_is_distance

    def require_straight_lines(self, purpose: str) -> None:
        """Refuse a camera with `optics`."""
        if self.optics:
            raise ArgumentError(
                f"{purpose} needs straight lines to stay straight, and a {self.kind} camera bends them: "
                "use a pinhole or an orthographic camera"
            )

    def pixel_map(self, size: SizeLike | None = None) -> PixelMap:
        """(fx, fy, skew, cx, cy) for a picture of `size`."""
        return self._lens.pixel_map(self._size_or_own(size))

    def intrinsics(self, size: SizeLike | None = None) -> FloatArray:
        """OpenCV's 3x3 K. For an orthographic camera it acts on (x, y, 1): fx and fy are pixels per unit."""
        fx, fy, skew, cx, cy = self.pixel_map(size)
        return np.array([[fx, skew, cx], [0, fy, cy], [0, 0, 1]])

    def projection(
        self, size: SizeLike | None = None, near: float | None = None, far: float | None = None
    ) -> FloatArray:
        """The `clip_from_camera` with which OpenGL draws this view. `near` and `far` replace the camera's."""
        self.require_straight_lines("a projection matrix")
        near, far = self.near if near is None else near, self.far if far is None else far
        if near is None or far is None:
            raise ArgumentError("projection needs near and far: this camera leaves them to each render to fit")
        width, height = self._size_or_own(size)
        fx, fy, skew, cx, cy = self.pixel_map(size)
        # The picture's edges are half a pixel beyond its outer pixel centres.
        w = 1.0 if self.orthographic else arguments.positive("near", near)
        left, right = w * (-0.5 - cx) / fx, w * (width - 0.5 - cx) / fx
        bottom, top = w * (cy + 0.5 - height) / fy, w * (cy + 0.5) / fy
        make = projections.orthographic if self.orthographic else projections.frustum
        clip_from_camera = make(left, right, bottom, top, near, far)
        clip_from_camera[0, 1] -= 2 * skew / width
        return clip_from_camera

    def project(self, points: ArrayLike, size: SizeLike | None = None) -> FloatArray:
        """World points (..., 3) as (u, v, depth), where depth is that of the `depth` output.

        Depth along the axis is negative behind the camera. Where `optics` cannot see a point, u and v are NaN.
        """
        fx, fy, skew, cx, cy = self.pixel_map(size)
        # The eye is subtracted before turning, which is exact for nearby points however far the origin is.
        local = transform_directions(self.camera_from_world, as_triples("points", points) - self.position)
        x, y, depth = local[..., 0], -local[..., 1], -local[..., 2]
        w = 1.0 if self.orthographic or self.optics else depth
        with np.errstate(all="ignore"):  # a point at depth 0 lands nowhere: infinity or NaN
            if self.optics:
                x, y, depth = self.optics.image_of(x, y, depth)
            return np.stack([(fx * x + skew * y) / w + cx, fy * y / w + cy, depth], axis=-1)

    def unproject(self, uvd: ArrayLike, size: SizeLike | None = None) -> FloatArray:
        """The world points (..., 3) that `project` takes to (u, v, depth). NaN where a pixel has no ray."""
        fx, fy, skew, cx, cy = pixels = self.pixel_map(size)
        u, v, depth = np.moveaxis(as_triples("uvd", uvd), -1, 0)
        w = 1.0 if self.orthographic else depth
        with np.errstate(all="ignore"):
            if self.optics:
                x, y, depth = (each * w for each in self.optics.ray_to(*pixels.to_plane(u, v)))
            else:
                y = (v - cy) * w / fy
                x = ((u - cx) * w - skew * y) / fx
        return transform_directions(self.world_from_camera, np.stack([x, -y, -depth], axis=-1)) + self.position

    def __repr__(self) -> str:
        at, facing = (
            ", ".join(f"{value + 0.0:.6g}" for value in vector)
            for vector in (self.position, -self.world_from_camera[:3, 2])
        )
        return f"<Camera: {self.kind}, at ({at}), facing ({facing}), size {self.size}>"

    def _size_or_own(self, size: SizeLike | None) -> Size:
        if size is not None:
            return arguments.picture_size(size)
        if self.size is None:
            raise ArgumentError("size is needed, as this camera has none of its own: give size=(width, height)")
        return self.size

    @classmethod
    def _aimed(
        cls, eye: Vector, axes: ViewAxes, lens: Lens, near: float | None, far: float | None, size: SizeLike | None
    ) -> "Camera":
        return cls._made(axes.world_from_camera(eye), axes.camera_from_world(eye), lens, near, far, size)

    @classmethod
    def _made(
        cls,
        world_from_camera: FloatArray,
        camera_from_world: FloatArray,
        lens: Lens,
        near: float | None,
        far: float | None,
        size: SizeLike | None,
    ) -> "Camera":
        if near is not None:
            near = arguments.number("near", near, 0) if lens.orthographic else arguments.positive("near", near)
        camera = cls.__new__(cls)
        camera._set(
            world_from_camera=world_from_camera,
            camera_from_world=camera_from_world,
            orthographic=lens.orthographic,
            near=near,
            far=None if far is None else projections.as_far(far, near or 0.0),
            size=None if size is None else arguments.picture_size(size),
            _lens=lens,
        )
        return camera


def camera_with_optics(K: ArrayLike, opencv_from_world: ArrayLike, size: Size, optics: Optics | None) -> Camera:
    """As `Camera.from_opencv`, for the lens models that OpenCV has no coefficients for."""
    view = _reverse_y_and_z(as_rigid("opencv_from_world", opencv_from_world))
    return Camera._made(invert_affine(view), view, calibrated_lens(K, size, optics), None, None, size)


def _checked_orbit_axes(azimuth: object, elevation: object, up: object) -> ViewAxes:
    return orbit_axes(
        arguments.number("azimuth", azimuth), arguments.number("elevation", elevation), as_direction("up", up)
    )


def _reverse_y_and_z(view: FloatArray) -> FloatArray:
    """From `camera_from_world` to `opencv_from_world`, or back: a half turn about X."""
    return np.vstack([view[0], 0.0 - view[1:3], view[3]])  # plain negation would make -0.0
