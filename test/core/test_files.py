import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from msn_core import InputError
from msn_core.data.sampler import Sampler, Source
from msn_core.data.sets import MASK, LabelledSet
from msn_core.model.checkpoint import Checkpoint
from msn_core.sensors.files import decode_picture, read_map, read_mask, read_picture, write_png
from support import scenes

INSIDE = scenes.disc()
RGB, DEPTH = (scenes.picture(name, INSIDE) for name in ("rgb", "depth"))
CORNER = scenes.disc(centre=(0.17, 0.25), radius=0.2)


def saved(path, picture, orientation=None, **options):
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    if orientation:
        options["exif"] = exif = Image.Exif()
        exif[274] = orientation
    image.save(path, **options)
    return path


def with_palette(indices, *colours):
    image = Image.frombytes("P", indices.shape[::-1], indices.astype(np.uint8).tobytes())
    image.putpalette(np.ravel(colours).tolist())
    return image


@pytest.mark.parametrize("suffix", ["png", "webp", "tif"])
def test_colour_under_transparent_pixels_is_not_seen(predictor, tmp_path, suffix):
    rgba = np.dstack([np.where(CORNER[..., None], (20, 30, 250), RGB), 255 * ~CORNER]).astype(np.uint8)
    for picture in (rgba, read_picture(saved(tmp_path / f"a.{suffix}", rgba, lossless=True, exact=True))):
        assert scenes.iou(predictor(rgb=picture), INSIDE) > 0.9


@pytest.mark.parametrize("colour", [(210, 40, 30), (250, 250, 250), (5, 5, 5)])
def test_a_cut_out_is_the_object_whatever_lies_under_its_surround(predictor, tmp_path, colour):
    rgba = np.dstack([np.where((INSIDE | CORNER)[..., None], colour, RGB), 255 * INSIDE]).astype(np.uint8)
    assert scenes.iou(predictor(rgb=read_picture(saved(tmp_path / "a.png", rgba))), INSIDE) > 0.9


def test_a_fourth_channel_of_zeros_from_a_driver_is_padding(predictor):
    assert np.array_equal(predictor(rgb=np.dstack([RGB, 0 * RGB[..., 0]])), predictor(rgb=RGB))


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("dtype", ["u1", "u2", ">u2", "f2", "f4", "f8"])
def test_a_planar_tiff_is_read(tmp_path, dtype, compression):
    planes = np.moveaxis(RGB, 2, 0).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate", compression=compression)
    assert np.array_equal(read_picture(tmp_path / "a.tif"), RGB)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i2", "i4", "u4"])
def test_a_tiff_of_any_number_type_is_read(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", DEPTH.astype(dtype))
    assert np.array_equal(read_picture(tmp_path / "a.tif"), DEPTH.astype(dtype))
    with pytest.raises(InputError, match="cut short"):
        decode_picture((tmp_path / "a.tif").read_bytes()[:9000])


def test_a_float_tiff_as_opencv_compresses_it_is_read(tmp_path):
    cv2.imwrite(str(tmp_path / "a.tif"), DEPTH.astype(np.float32), (cv2.IMWRITE_TIFF_COMPRESSION, 5))
    assert np.array_equal(read_picture(tmp_path / "a.tif"), DEPTH)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_file_is_turned_as_a_viewer_turns_it_and_a_message_is_not(tmp_path, orientation, suffix):
    path = saved(tmp_path / f"a.{suffix}", 255 * CORNER.astype(np.uint8), orientation)
    assert np.array_equal(read_picture(path) > 127, np.array(ImageOps.exif_transpose(Image.open(path))) > 127)
    assert np.array_equal(decode_picture(path.read_bytes()) > 127, CORNER)


@pytest.mark.parametrize(("orientation", "turns"), [(6, -1), (8, 1)])
@pytest.mark.parametrize("upright", [False, True], ids=["depth as the sensor gave it", "depth already turned"])
def test_depth_lines_up_with_a_photo_that_exif_turns(tmp_path, orientation, turns, upright):
    depth = scenes.picture("depth", CORNER)
    files = {
        "rgb": saved(tmp_path / "a.jpg", scenes.picture("rgb", CORNER), orientation),
        "depth": saved(tmp_path / "a.png", np.ascontiguousarray(np.rot90(depth, turns * upright))),
    }
    rgb, depth = (read_picture(path, files.values()) for path in files.values())
    assert scenes.iou(1.0 * (rgb[..., 1] < 100), depth < 2000) > 0.97


@pytest.mark.parametrize(("orientation", "mask_turns"), [(6, 0), (6, -1), (8, 0), (8, 1)])
def test_a_sets_depth_and_mask_line_up_with_a_photo_that_exif_turns(tmp_path, orientation, mask_turns):
    files = {
        "rgb": saved(tmp_path / "a.jpg", scenes.picture("rgb", CORNER), orientation),
        "depth": saved(tmp_path / "a.png", scenes.picture("depth", CORNER)),
        MASK: saved(tmp_path / "mask.png", np.rot90(CORNER, mask_turns) * np.uint8(255)),
    }
    data = LabelledSet(tmp_path, "GT", ("rgb", "depth"), {"a": files})
    rgb, depth, mask = (data.read(role, files) for role in files)
    assert min(scenes.iou(mask, rgb[..., 1] < 100), scenes.iou(mask, depth < 2000)) > 0.97

    config = Checkpoint.open("fast").config
    for views, mask in Sampler([Source(data, 1, 0)], [data.modalities], config, seed=0, plain=True).batch(0):
        rgb, depth = (cv2.resize(views[name].pixels, mask.shape) for name in data.modalities)
        assert min(scenes.iou(mask, rgb[..., 1] < 100), scenes.iou(mask, depth[..., 0] > 128)) > 0.9


def test_a_mask_is_taken_as_drawn_on_the_upright_photo_where_its_shape_does_not_tell(tmp_path):
    mask = saved(tmp_path / "a.png", CORNER * np.uint8(255))
    assert np.array_equal(read_mask(mask, [saved(tmp_path / "a.jpg", RGB, 3)]) > 0, CORNER)


def test_a_half_turn_that_only_one_file_has_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"EXIF turns .*a\.jpg but not .*a\.png"):
        read_picture(saved(tmp_path / "a.png", DEPTH), [saved(tmp_path / "a.jpg", RGB, 3)])


CLASSES = (INSIDE * np.where(np.arange(320) < 160, 1, 2)).astype(np.uint8)
OUTLINE = scenes.disc(radius=0.21) & ~INSIDE


@pytest.mark.parametrize(
    "mask",
    [
        *(INSIDE * np.uint8(value) for value in (1, 2, 38, 128, 200, 255)),
        *(INSIDE * np.uint16(value) for value in (2, 256, 1000, 65535)),
        INSIDE,
        CLASSES,
        CLASSES + np.uint8(255) * OUTLINE,
        np.dstack([CLASSES] * 3),
        with_palette(INSIDE, (0, 0, 0), (128, 0, 0)),
        with_palette(INSIDE, (0, 0, 0), (0, 0, 64)),
        with_palette(CLASSES, (0, 0, 0), (128, 0, 0), (0, 128, 0)),
        with_palette(CLASSES, (0, 0, 0), (1, 1, 1), (2, 2, 2)),
        with_palette(CLASSES, (68, 1, 84), (33, 145, 140), (253, 231, 37)),
        with_palette(CLASSES + np.uint8(3) * OUTLINE, (0, 0, 0), (128, 0, 0), (0, 128, 0), (224, 224, 192)),
        with_palette(~INSIDE, (255, 255, 255), (0, 0, 0)),
        np.dstack([0 * RGB, INSIDE * np.uint8(255)]),
    ],
)
def test_a_mask_is_read_however_it_was_stored(tmp_path, mask):
    assert np.array_equal(read_mask(saved(tmp_path / "a.png", mask)), INSIDE * 255)


@pytest.mark.parametrize("colour", [(255, 255, 255), (100, 100, 100), (200, 0, 0)])
def test_a_jpeg_mask_is_read_without_its_ringing(tmp_path, colour):
    mask = read_mask(saved(tmp_path / "a.jpg", INSIDE[..., None] * np.uint8(colour)))
    assert scenes.iou(mask, INSIDE) > 0.95


@pytest.mark.parametrize("top", [40, 255])
def test_soft_labels_and_faint_maps_keep_their_values(tmp_path, top):
    soft = cv2.GaussianBlur(INSIDE * np.uint8(top), (0, 0), 20)
    assert np.array_equal(read_mask(saved(tmp_path / "a.png", soft)), soft)
    assert np.array_equal(read_map(saved(tmp_path / "a.png", INSIDE * np.uint8(top))), INSIDE * top)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(1, 1), (5, 7), (5, 7, 3)])
def test_a_written_png_reads_back_the_same(tmp_path, dtype, shape):
    picture = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)[:, ::-1]
    write_png(tmp_path / "out.png", picture)
    np.testing.assert_array_equal(read_picture(tmp_path / "out.png"), picture)
    Image.open(tmp_path / "out.png").verify()
