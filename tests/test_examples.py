"""The examples, on their samples and on the files that users have."""

import re
import runpy
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import data

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(monkeypatch, capsys, tmp_path):
    """Runs one and returns what it printed. Drawing is slow, so only `draw` has it done."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    Path("output").mkdir()

    def run(name, *arguments, draw=False):
        with monkeypatch.context() as context:
            context.setattr(sys, "argv", [name, *arguments])
            if not draw:
                context.setattr("samples.save_panels", lambda *_: None)
            runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        if draw:
            assert np.array(Image.open(f"output/{name}.png")).std() > 0
        return capsys.readouterr().out

    return run


def refused(message):
    """The run ends with one line, and no traceback."""
    return pytest.raises(SystemExit, match=rf"\ACannot use {message}.*\Z")


def test_demo(example):
    output = example("demo", draw=True)
    differences = dict(re.findall(r"^(\w+).*? (\S+) +\S+\.\d{3} +\S+\.\d{3}  ", output, re.M))
    assert len(differences) == 5
    assert float(differences["grid_sample"]) < 1e-4 and float(differences["rotate"]) == 0


@pytest.mark.parametrize(
    ("name", "count"), [("clean_page", 1), ("register_mri", 1), ("pool_boxes", 2)]
)
@pytest.mark.parametrize(
    "file", ["missing.npy", "missing.nii", "notes.txt", "bad.png", "bad.nii.gz", "bad.npy"]
)
def test_a_missing_or_unknown_file(example, name, count, file):
    if not file.startswith("missing"):
        Path(file).write_text("Dear reader,\nthis is a letter.\n")
    with refused(f"{file}: "):
        example(name, *[file] * count)


# clean_page

PAGE = data.page()


def cleaned(example, *arguments):
    example("clean_page", *arguments)
    return np.array(Image.open("output/clean_page_full_size.png"))


def test_clean_page(example):
    assert "Otsu's level: " in example("clean_page", draw=True)
    assert np.array(Image.open("output/clean_page_full_size.png")).shape == PAGE.shape
    scan = np.full((40, 60, 3), 200, np.uint8)
    scan[1, 2] = 30
    Image.fromarray(scan).save("scan.png")
    assert np.argwhere(cleaned(example, "scan.png", "--turn=180") == 0).tolist() == [[38, 57]]
    assert np.argwhere(cleaned(example, "scan.png", "--turn=-90") == 0).tolist() == [[57, 1]]


def test_a_page_is_straightened_by_any_angle(example):
    page = np.full((120, 200), 220, np.uint8)
    page[30:34, 20:180] = 20
    crooked = Image.fromarray(page).rotate(12.5, Image.BICUBIC, expand=True, fillcolor=220)
    crooked.save("scan.png")
    straight = cleaned(example, "scan.png", "--turn=12.5")
    rows, columns = np.nonzero(straight == 0)
    assert np.ptp(rows) <= 4 and abs(np.ptp(columns) - 159) <= 1
    assert abs(rows.mean() - (len(straight) - 1) / 2 + 28) < 1


def save_on_its_side(path):
    exif = Image.Exif()
    exif[0x0112] = 6  # Orientation: to be turned clockwise
    Image.fromarray(np.rot90(PAGE)).save(path, exif=exif)


PAGE_FILES = {
    "16-bit.png": Image.fromarray(PAGE.astype(np.uint16) * 257).save,
    "12-bit.tif": Image.fromarray(PAGE.astype(">u2") * np.array(16, ">u2")).save,
    "float.tif": Image.fromarray(PAGE / np.float32(255)).save,
    "ink.png": Image.fromarray(np.dstack([0 * PAGE] * 3 + [255 - PAGE])).save,
    "grey ink.png": Image.fromarray(np.dstack([0 * PAGE, 255 - PAGE])).save,
    "palette.png": Image.fromarray(PAGE).convert("P").save,
    "cmyk.tif": Image.fromarray(PAGE).convert("CMYK").save,
    "photo.png": save_on_its_side,
    "photo.tif": save_on_its_side,
}


@pytest.mark.parametrize("file", PAGE_FILES)
def test_a_page_in_another_form(example, file):
    PAGE_FILES[file](file)
    assert_array_equal(cleaned(example, file), cleaned(example))


def test_a_file_of_two_pages(example):
    first, second = Image.fromarray(PAGE[:50]), Image.fromarray(PAGE)
    first.save("book.tif", save_all=True, append_images=[second])
    assert "book.tif has 2 pages" in example("clean_page", "book.tif")
    assert_array_equal(cleaned(example, "book.tif", "--page=2"), cleaned(example))
    with refused("book.tif: --page must be from 1 to 2"):
        example("clean_page", "book.tif", "--page=3")


# register_mri


@pytest.fixture(scope="module")
def head():
    scan = nibabel.load(Path(nibabel.__file__).parent / "tests" / "data" / "example4d.nii.gz")
    return scan.slicer[::3, ::3, ::2, 0]


def with_voxels(scan, change):
    return nibabel.Nifti1Image(change(scan.get_fdata(dtype=np.float32).copy()), scan.affine)


def with_one_voxel(value):
    def change(voxels):
        voxels[21, 16, 6] = value
        return voxels

    return lambda scan: with_voxels(scan, change)


def padded(scan):
    affine = scan.affine @ nibabel.affines.from_matvec(np.eye(3), [-9, -2, 0])
    return nibabel.Nifti1Image(np.pad(scan.get_fdata(), [(9, 4), (2, 11), (0, 3)]), affine)


SCANS = {
    "axis order": lambda scan: scan.as_reoriented(np.array([[2, -1], [0, 1], [1, -1]])),
    "padded": padded,
    "infinite voxel": with_one_voxel(np.inf),
    "bright voxel": with_one_voxel(1e7),
    "z-scored with NaN": lambda scan: with_voxels(
        scan, lambda x: np.where(x > 0, (x - x.mean()) / x.std(), np.nan)
    ),
}


def errors(output):
    return [float(x) for x in re.search(r"(\S+) before, (\S+) after", output).groups()]


def test_register_mri(example):
    output = example("register_mri", "--steps=15", draw=True)
    before, after = errors(output)
    assert after < before / 2 and "Time per step" in output


@pytest.mark.parametrize("form", SCANS)
def test_the_same_scan_in_another_form_starts_aligned(example, head, form):
    nibabel.save(head, "plain.nii")
    nibabel.save(SCANS[form](head), "other.nii.gz")
    for files in (("other.nii.gz", "plain.nii"), ("plain.nii", "other.nii.gz")):
        before, _ = errors(example("register_mri", *files, "--steps=1"))
        assert before <= ("voxel" in form) / np.prod(head.shape)


def test_the_registered_volume_lies_on_the_fixed_scans_grid(example, head):
    fixed = SCANS["axis order"](head)
    nibabel.save(fixed, "fixed.nii")
    nibabel.save(padded(with_voxels(head, lambda x: np.roll(x, 1, 0))), "moving.nii")
    example("register_mri", "moving.nii", "fixed.nii", "--steps=25")
    registered = nibabel.load("output/register_mri.nii.gz")
    assert_allclose(registered.affine, fixed.affine, atol=1e-4)
    error_before = np.square(np.roll(head.get_fdata(), 1, 0) - head.get_fdata()).mean()
    assert np.square(registered.get_fdata() - fixed.get_fdata()).mean() < error_before / 10


@pytest.mark.parametrize(
    ("voxels", "shift", "message"),
    [
        (np.ones((8, 9), np.float32), 0, "a 3-D volume is needed"),
        (np.ones((8, 9, 7), [(band, "u1") for band in "RGB"]), 0, ".* RGB"),
        (np.ones((8, 9, 7), np.float32), 0, "it is blank"),
        (np.ones((8, 9, 7), np.float32), 900, "by the affines, no finite voxel"),
    ],
)
def test_a_scan_that_cannot_be_registered(example, head, voxels, shift, message):
    affine = nibabel.affines.from_matvec(9 * np.eye(3), [shift, 0, 0])
    nibabel.save(nibabel.Nifti1Image(voxels, affine), "odd.nii")
    nibabel.save(head, "plain.nii")
    with refused(f"odd.nii: {message}"):
        example("register_mri", "odd.nii", "plain.nii")


# pool_boxes

# On a lattice of 1/64, which a shift to map coordinates keeps in float64 and ruins in float32.
POINTS = np.random.default_rng(0).integers(-160, 160, (600, 3)) / 64
BOXES = np.array([[0, 0, -1, 4.1, 2.1, 2.1, 0.3], [1, 1, 0, 1.1, 3.1, 1.1, -1]])


def csv_of(header, rows, delimiter=","):
    return lambda path: np.savetxt(path, rows, "%s", delimiter, header=header, comments="")


def with_columns(count):
    return np.column_stack([POINTS, np.ones((len(POINTS), count - 3))]).astype(np.float32)


POINT_FILES = {
    "organised.npy": lambda path: np.save(
        path, np.vstack([POINTS, np.full((30, 3), np.nan)]).reshape(21, 30, 3)
    ),
    "fields.npy": lambda path: np.save(path, np.rec.fromarrays(POINTS.T[::-1], names="z,y,x")),
    "big-endian.npy": lambda path: np.save(path, POINTS.astype(">f4")),
    "kitti.bin": with_columns(4).tofile,
    "nuscenes.pcd.bin": with_columns(5).tofile,
    "plain.csv": csv_of("x,y,z,intensity", with_columns(4)),
    "reordered.csv": csv_of("Intensity;Z;Y;X", with_columns(4)[:, ::-1], ";"),
}


def pooled(example, points=POINTS, boxes=BOXES, **options):
    """Each is an array, or the name of a file."""
    files = []
    for name, given in (("points.npy", points), ("boxes.npy", boxes)):
        if not isinstance(given, str):
            np.save(name, given)
        files.append(given if isinstance(given, str) else name)
    return example("pool_boxes", *files, **options).splitlines()[0]


def test_pool_boxes(example):
    assert "of 3 boxes" in example("pool_boxes", draw=True)
    points, boxes = [[0, 0, 1, 7], [1, 0, 1.5, 7], [9, 9, 9, 7]], [[0, 0, 0, 4, 2, 2, 0]]
    assert pooled(example, points, boxes) == "3 points fill 2 voxels of 1 boxes"


@pytest.mark.parametrize("file", POINT_FILES)
def test_points_in_another_form(example, file):
    POINT_FILES[file](file)
    assert pooled(example, file) == pooled(example)


def test_boxes_as_csv(example):
    csv_of("yaw,dz,dy,dx,z,y,x", BOXES[:, ::-1])("boxes.csv")
    assert pooled(example, boxes="boxes.csv") == pooled(example)


def test_map_coordinates(example):
    shift = np.array([450_000, 5_400_000, 100, 0, 0, 0, 0])
    assert pooled(example, POINTS + shift[:3], BOXES + shift) == pooled(example)


def test_no_points_or_no_boxes(example):
    assert pooled(example, [], draw=True) == "0 points fill 0 voxels of 2 boxes"
    assert pooled(example, boxes=BOXES[:0], draw=True) == "600 points fill 0 voxels of 0 boxes"


@pytest.mark.parametrize(
    ("file", "save", "message"),
    [
        ("a.npy", lambda path: np.save(path, POINTS.T), r".* last dim.* \(3, 600\)"),
        ("a.bin", with_columns(5)[1:].tofile, "its size does not fit KITTI's 4"),
        ("a.csv", csv_of("", POINTS), "the first line must name the columns x, y, z"),
        ("a.csv", csv_of("x;y;z", [["1,5", "2", "3"]], ";"), ".*'1,5'"),
        ("a.csv", csv_of("x,y,z", [["1,5", "2,5", "3,5"]]), "Length of header"),
    ],
)
def test_ambiguous_points(example, file, save, message):
    save(file)
    with refused(f"{file}: {message}"):
        pooled(example, file)


def test_ambiguous_boxes(example):
    with refused(r"boxes.npy: boxes must be \(N, 7\)"):
        pooled(example, boxes=np.ones((2, 8)))
    with refused("boxes.npy: box 1 lacks a number"):
        pooled(example, boxes=BOXES * [[1], [np.nan]])
