"""The pixels that a vision model gets, against Pillow."""

import ctypes
import io
import random

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from llama import capi

SIZE = (40, 24)


def picture():
    """No turn or mirror of it is like another. Its opacity takes every value."""
    rows, columns = np.indices(SIZE[::-1])
    channels = [6 * columns, 10 * rows, 255 - 4 * rows - 3 * columns, (rows * 40 + columns) % 256]
    return Image.fromarray(np.dstack(channels).astype(np.uint8))


def saved(image, kind, orientation=None, byte_order="<", **options):
    if orientation is not None:
        exif = Image.Exif()
        exif.endian = byte_order
        exif[ExifTags.Base.Make], exif[ExifTags.Base.Orientation] = "a camera", orientation
        options["exif"] = exif.tobytes()
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def as_shown(file):
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGBA")
    white = Image.new("RGBA", upright.size, "white")
    return np.array(Image.alpha_composite(white, upright).convert("RGB"), int)


def decoded(file):
    """The server and the tools decode every image through this call."""
    data, options = (ctypes.c_uint8 * len(file))(*file), capi.mtmd_helper_init_opt_default()
    bitmap = capi.mtmd_helper_bitmap_init_from_buf(None, data, len(file), False, options).bitmap
    shape = capi.mtmd_bitmap_get_ny(bitmap), capi.mtmd_bitmap_get_nx(bitmap), 3
    pixels = np.ctypeslib.as_array(capi.mtmd_bitmap_get_data(bitmap), shape).astype(int)
    capi.mtmd_bitmap_free(bitmap)
    meta = capi.mtmd_helper_media_meta()
    assert capi.mtmd_helper_get_media_meta(data, len(file), options, meta) == 0
    assert (meta.height, meta.width) == shape[:2]
    return pixels


def assert_as_shown(file, tolerance=1):
    found, expected = decoded(file), as_shown(file)
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() <= tolerance


@pytest.mark.parametrize("orientation", [None, *range(10)])
def test_an_image_is_turned_upright(orientation):
    for byte_order in "<>":
        assert_as_shown(saved(picture(), "PNG", orientation, byte_order))
        for mode in ("RGB", "L", "CMYK"):
            # Two decoders of JPEG round differently.
            assert_as_shown(saved(picture().convert(mode), "JPEG", orientation, byte_order), 4)


def test_the_orientation_is_found_behind_other_segments():
    file = saved(picture().convert("RGB"), "JPEG", 6)
    other = b"\xff\xe1\x00\x0ahttp://\x00" + b"\xff\xfe\x00\x06\xff\xda\xff\xd9" + b"\xff\xff"
    assert_as_shown(file[:2] + other + file[2:], 4)


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("PNG", "RGBA", {}),
        ("PNG", "LA", {}),
        ("PNG", "P", {}),
        ("PNG", "RGB", {"transparency": (0, 0, 255)}),
        ("PNG", "L", {"transparency": 29}),
        ("GIF", "L", {"transparency": 29}),
        ("TGA", "RGBA", {}),
    ],
)
def test_what_is_transparent_lies_on_white(kind, mode, options):
    file = saved(picture().convert(mode), kind, **options)
    assert Image.open(io.BytesIO(file)).convert("RGBA").getchannel("A").getextrema()[0] < 128
    assert_as_shown(file)


def test_damaged_exif_never_costs_the_picture():
    file, chance = saved(picture().convert("RGB"), "JPEG", 6), random.Random(0)
    start, total = file.index(b"Exif\0\0") + 6, decoded(file).sum()
    for _ in range(300):
        damaged = bytearray(file)
        for at in chance.sample(range(start, start + 40), 3):
            damaged[at] = chance.choice([0, 255, chance.randrange(256)])
        assert decoded(damaged).sum() == total
