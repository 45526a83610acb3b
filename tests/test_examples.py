"""The examples, on their samples and on the files that users have."""

import re
import runpy
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
import torch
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


@pytest.mark.parametrize("name", ["clean_page", "register_mri", "pool_boxes", "demo"])
def test_every_option_has_a_help_text_with_its_default(example, capsys, name):
    with pytest.raises(SystemExit):
        example(name, "--help")
    entries = re.split(r"\n  (?=\S)", capsys.readouterr().out)[1:]
    assert all("(default:" in entry for entry in entries if not entry.startswith("-h")) and entries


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


def white_is_zero(pixels):
    return lambda path: tifffile.imwrite(path, pixels, photometric="miniswhite")


PAGE_FILES = {
    "16-bit.png": Image.fromarray(PAGE.astype(np.uint16) * 257).save,
    "12-bit.tif": Image.fromarray(PAGE.astype(">u2") * np.array(16, ">u2")).save,
    "float.tif": Image.fromarray(PAGE / np.float32(255)).save,
    "ink.png": Image.fromarray(np.dstack([0 * PAGE] * 3 + [255 - PAGE])).save,
    "grey ink.png": Image.fromarray(np.dstack([0 * PAGE, 255 - PAGE])).save,
    "palette.png": Image.fromarray(PAGE).convert("P").save,
    "cmyk.tif": Image.fromarray(PAGE).convert("CMYK").save,
    "16-bit white-is-zero.tif": white_is_zero((255 - PAGE).astype(np.uint16) * 257),
    "float white-is-zero.tif": white_is_zero((255 - PAGE) / np.float32(255)),
    "8-bit white-is-zero.tif": white_is_zero(255 - PAGE),
    "photo.png": save_on_its_side,
    "photo.tif": save_on_its_side,
}


@pytest.mark.parametrize("file", PAGE_FILES)
def test_a_page_in_another_form(example, file):
    PAGE_FILES[file](file)
    assert_array_equal(cleaned(example, file), cleaned(example))


def save_noisy(shades, noise=3):
    noisy = shades + np.random.default_rng(0).normal(0, noise, shades.shape)
    Image.fromarray(noisy.round().clip(0, 255).astype(np.uint8)).save("scan.png")


@pytest.mark.parametrize("noise", [0, 0.5, 3, 9])
def test_a_blank_page_is_white_but_for_a_speck(example, noise):
    paper = np.full((400, 300), 235.0) - np.linspace(0, 40, 300)
    save_noisy(paper, noise)
    assert cleaned(example, "scan.png").min() == 255
    paper[50, 60:62] = 40
    save_noisy(paper, noise)
    assert np.argwhere(cleaned(example, "scan.png") == 0).tolist() == [[50, 60], [50, 61]]


@pytest.mark.parametrize("margin", [3, 20, 70])
@pytest.mark.parametrize(("paper", "shade"), [(155, 70), (230, 200)])
def test_a_sheet_inside_a_white_margin(example, margin, paper, shade):
    ink = np.zeros((300, 240), bool)
    ink[30:270:20, 20:220] = ink[31:270:20, 20:220] = True
    save_noisy(np.pad(np.where(ink, shade, paper), margin, constant_values=255), noise=2)
    assert_array_equal(cleaned(example, "scan.png") == 0, np.pad(ink, margin))


@pytest.mark.parametrize("steps", [(7, 1), (3, 3)], ids=["lines", "dots"])
def test_a_one_bit_page_keeps_its_ink_when_turned(example, steps):
    white = np.ones((300, 400), bool)
    white[:: steps[0], :: steps[1]] = False
    Image.fromarray(white).save("scan.tif")
    assert (cleaned(example, "scan.tif", "--turn=0.5") == 0).sum() == pytest.approx(
        (~white).sum(), 0.02
    )


@pytest.mark.parametrize(("turn", "dpi"), [(0, (204, 98)), (90, (98, 204)), (30, (204, 98))])
def test_a_fax_keeps_its_dpi_and_its_shapes(example, turn, dpi):
    y, x = np.indices((98, 204))
    ring = np.hypot(x / 204 - 0.5, y / 98 - 0.5)
    Image.fromarray(abs(ring - 0.35) > 0.02).save("fax.tif", dpi=(204, 98), compression="group4")
    rows, columns = np.nonzero(cleaned(example, "fax.tif", f"--turn={turn}") == 0)
    assert Image.open("output/clean_page_full_size.png").info["dpi"] == pytest.approx(dpi, abs=0.1)
    assert_allclose([np.ptp(columns) / dpi[0], np.ptp(rows) / dpi[1]], 0.74, atol=0.02)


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


def in_units(unit, per_millimetre):
    def convert(scan):
        image = nibabel.Nifti1Image(
            scan.get_fdata(), np.diag([*[per_millimetre] * 3, 1]) @ scan.affine
        )
        image.header.set_xyzt_units(unit)
        return image

    return convert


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


@pytest.mark.parametrize(("unit", "per_millimetre"), [("micron", 1000), ("meter", 0.001)])
@pytest.mark.parametrize("codes", [(4, 1), (0, 1), (3, 0)])
def test_other_units_register_and_the_result_keeps_the_header(
    example, head, unit, per_millimetre, codes
):
    other = in_units(unit, per_millimetre)(head)
    other.set_qform(other.affine, codes[1])
    other.set_sform(other.affine, codes[0])
    nibabel.save(other, "other.nii")
    nibabel.save(head, "plain.nii")
    assert errors(example("register_mri", "other.nii", "plain.nii", "--steps=1"))[0] == 0
    assert errors(example("register_mri", "plain.nii", "other.nii", "--steps=1"))[0] == 0
    result = nibabel.load("output/register_mri.nii.gz")
    assert (result.header["sform_code"], result.header["qform_code"]) == codes
    assert result.header.get_xyzt_units()[0] == unit
    assert_allclose(result.affine / per_millimetre, other.affine / per_millimetre, atol=1e-3)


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
    "excel.csv": lambda path: np.savetxt(
        path, POINTS, "%s", ",", "\r\n", header="x,y,z", comments="", encoding="utf-8-sig"
    ),
    "spaces.csv": csv_of("x y z", POINTS, " "),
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


@pytest.mark.parametrize("count", [3, 5, 6])
def test_a_bin_file_of_other_columns(example, count):
    expected = pooled(example)
    with_columns(count).tofile("a.bin")
    with refused("a.bin: read as KITTI's 4 columns, the fourth is no intensity.* --columns"):
        pooled(example, "a.bin")
    lines = example("pool_boxes", "a.bin", "boxes.npy", f"--columns={count}").splitlines()
    assert lines[0] == expected and f"as {count} columns" in lines[1]


def test_points_that_are_left_out_are_counted(example):
    pooled(example)
    Path("a.csv").write_text("x,y,z\n0,0,0\n1,,1\nnan,0,0\n,,\n\n1,2\n")
    assert "Left out 4 of 5 points" in example("pool_boxes", "a.csv", "boxes.npy")


def test_boxes_with_a_velocity(example):
    assert pooled(example, boxes=np.hstack([BOXES, np.full((2, 2), np.nan)])) == pooled(example)


def test_a_cloud_is_drawn_from_above_with_its_boxes(example):
    from samples import top_view

    points = torch.tensor([[-10.0, -10, 0], [10, 10, 0]] * 9 + [[5, 0, 99]])
    picture = top_view(
        points, torch.zeros(19, 3), torch.tensor([[0, 5, 0, 8, 2, 1, np.pi / 2]]), 200
    )
    assert picture[100, 147].tolist() == [0, 0, 0]  # 9.5 pixels a metre
    rows, columns = np.nonzero((picture.numpy() == [255, 0, 0]).all(2))
    assert_allclose(
        [rows.min(), rows.max(), columns.min(), columns.max()], [14, 90, 90, 109], atol=1
    )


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
        ("a.csv", csv_of("x;y;z", [["1,5", "2", "3"]], ";"), "in row 2, x is '1,5'.* decimal"),
        ("a.csv", csv_of("x,y,z", [["1,5", "2,5", "3,5"]]), "row 2 has 6 cells.* decimal commas"),
        ("a.csv", csv_of("x,y,z\n1,2,3\n", [["1", "two", "3"]]), "in row 4, y is 'two'"),
        ("a.csv", csv_of("sep=;\nx;y;z", POINTS, ";"), "row 1 is 'sep=;'"),
        ("a.csv", lambda path: Path(path).write_text("x,y,z\n1,2,3", "utf-16"), "row 1 is not in"),
        ("a.csv", lambda path: Path(path).write_text("x,y,z,n\n1,2,3,é", "cp1252"), "row 2 is not"),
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
