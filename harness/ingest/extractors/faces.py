"""Crop a clip's frames to the largest face."""

import functools

import numpy as np
from PIL import Image
from skimage import data
from skimage.feature import Cascade

SEARCH_SIDE = 256  # pixels
MARGIN = 0.75  # half the crop's side, in face widths

Box = tuple[float, float, float, float]


@functools.cache
def _detector() -> Cascade:
    return Cascade(data.lbp_frontal_face_cascade_filename())


def find_face(picture: Image.Image) -> Box | None:
    small = picture.convert("L")
    small.thumbnail((SEARCH_SIDE, SEARCH_SIDE))
    sizes = {"min_size": (24, 24), "max_size": (min(small.size),) * 2}
    if min(small.size) <= 24 or not (found := _detector().detect_multi_scale(np.asarray(small), 1.2, 1, **sizes)):
        return None
    face, scale = max(found, key=lambda each: each["width"]), picture.width / small.width
    x, y = scale * (face["c"] + face["width"] / 2), scale * (face["r"] + face["height"] / 2)
    reach = scale * MARGIN * face["width"]
    return max(0, x - reach), max(0, y - reach), min(picture.width, x + reach), min(picture.height, y + reach)


def crop_to_faces(frames: list[Image.Image]) -> list[Image.Image]:
    """A frame with no frontal face takes the box of the nearest one that has; with none at all, it stays whole."""
    boxes = {index: box for index, frame in enumerate(frames) if (box := find_face(frame))}
    if not boxes:
        return frames
    return [frame.crop(boxes[min(boxes, key=lambda k: abs(k - index))]) for index, frame in enumerate(frames)]
