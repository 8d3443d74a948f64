"""--plot: reads known data back from the pixels, by way of the ticks and their labels."""

import json
import os
import re
import struct
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path

import numpy as np

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])

AREA, LINE, ERROR_BAR = (200, 220, 242), (31, 95, 170), (20, 40, 80)
ZERO, UNDEFINED = (214, 214, 214), (140, 140, 140)

DRIVEN = """
local gs = require "gpusim"
local function grid(shape, fill, type)
  return gs.array { shape = shape, fill = fill, type = type }
end
return gs.model { name = "m", samples = 10, drive = function(run) run() return %s end }
"""


def number(label):
    text = label.replace("−", "-").replace("×10", "e")
    if re.match("-?10[⁻⁰¹²³⁴-⁹]", text):
        text = text.replace("10", "1e", 1)
    return float(text.translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")))


class Picture:
    def __init__(self, path):
        data, chunks = path.read_bytes(), {}
        assert data[:8] == b"\x89PNG\r\n\x1a\n"
        start = 8
        while start < len(data):
            size, kind = struct.unpack_from(">I4s", data, start)
            chunks[kind] = chunks.get(kind, b"") + data[start + 8 : start + 8 + size]
            start += size + 12
        assert b"IEND" in chunks
        width, height = struct.unpack_from(">II", chunks[b"IHDR"])
        rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, -1)
        assert not rows[:, 0].any(), "rows are filtered"
        self.pixels = rows[:, 1:].reshape(height, width, 3)
        self.text = chunks[b"iTXt"].split(b"\0")[-1].decode()
        self.black = ~self.pixels.any(axis=2)
        self.boxes = self.find_boxes()

    def find_boxes(self):
        """The insides of the frames as (rows, columns), from left to right."""
        black, boxes = self.black, []
        corners = ~black[1:, 1:] & black[:-1, 1:] & black[1:, :-1] & black[:-1, :-1]
        for y, x in np.argwhere(corners) + 1:
            if black[y - 2 : y, x : x + 26].all() and black[y : y + 26, x - 2 : x].all():
                boxes.append(
                    (slice(y, y + black[y:, x].argmax()), slice(x, x + black[y, x:].argmax()))
                )
        return sorted(boxes, key=lambda box: (box[1].start, box[0].start))

    def inside(self, box):
        """Indexed by x and y from the bottom left."""
        return self.pixels[box][::-1].transpose(1, 0, 2)

    def axis(self, box, title, side="left", log=False):
        """A function from pixels along an axis to numbers, fitted to its labelled ticks."""
        rows, columns = box
        if side == "bottom":
            marks = self.black[rows.stop + 9, columns.start - 2 : columns.stop + 2]
        else:
            x = columns.start - 10 if side == "left" else columns.stop + 9
            marks = self.black[rows.start - 2 : rows.stop + 2, x][::-1]
        places = np.flatnonzero(marks)[::2] - 1
        places = np.clip(places, 0, len(marks) - 4)
        lines = self.text.split("\n")
        end = lines.index(title)
        values = np.sort([number(label) for label in lines[end - len(places) : end]])
        line = np.polynomial.Polynomial.fit(places, np.log10(values) if log else values, 1)
        return (lambda pixel: 10 ** line(pixel)) if log else line

    def cells(self, box, shape):
        """The colour at each cell's centre."""
        inside = self.inside(box)
        x, y = (
            ((np.arange(n) + 0.5) * size / n).astype(int) for n, size in zip(shape, inside.shape)
        )
        return inside[np.ix_(x, y)]

    def values(self, box, shape, title="value", log=True):
        """What the colour bar says of each cell."""
        bar = self.boxes[-1]
        colours = self.cells(box, shape)
        distances = np.abs(colours[:, :, None].astype(int) - self.inside(bar)[0]).sum(axis=3)
        matches = distances == distances.min(axis=2, keepdims=True)
        places = (matches * (np.arange(matches.shape[2]) + 0.5)).sum(axis=2) / matches.sum(axis=2)
        values = self.axis(bar, title, "right", log)(places)
        values[(colours == ZERO).all(axis=2)] = 0
        values[(colours == UNDEFINED).all(axis=2)] = np.nan
        return values

    def span(self, box, share, colour):
        """The lowest and highest edge of a colour, in the column at a share of the box's width."""
        inside = self.inside(box)
        found = np.flatnonzero((inside[int(share * len(inside))] == colour).all(axis=1))
        return np.array([found[0], found[-1] + 1]) if len(found) else None

    def steps(self, box, bins):
        """The height of each bin's line, beside its error bar."""
        return np.array([self.span(box, (i + 0.2) / bins, LINE).mean() for i in range(bins)])


class PictureTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.out = self.folder / "out"

    def run_file(self, model, *words, status=0):
        done = subprocess.run(
            [BUILD / "gpusim-run", model, "--backend", "lua", "-o", "out", "--plot", *words],
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def plot(self, results, **expected):
        (self.folder / "m.lua").write_text(DRIVEN % results, encoding="utf-8")
        return self.run_file("m.lua", **expected)

    def draw(self, result):
        self.assertEqual(self.plot("{ r = %s }" % result).stderr, "")
        return self.picture("r")

    def picture(self, stem):
        return Picture(self.out / f"{stem}.png")

    def files(self):
        return sorted(path.name for path in self.out.glob("*.png*"))


class SeriesTest(PictureTest):
    def test_a_histogram_with_errors(self):
        picture = self.draw("""{ value = { 3, -1, 2, 5 }, stderr = { 0.5, 0.25, 0/0, 1 },
          edges = { 10, 12, 14, 16, 18 }, under = 0.5, under_stderr = 0.125, over = 0 }""")
        (box,) = picture.boxes
        y = picture.axis(box, "value in each bin")
        np.testing.assert_allclose(y(picture.steps(box, 4)), [3, -1, 2, 5], atol=0.02)
        np.testing.assert_allclose(
            picture.axis(box, "x", "bottom")(np.array([0, 1000])), [10, 18], atol=0.02
        )
        for share, ends in ((1 / 8, [2.5, 3.5]), (3 / 8, [-1.25, -0.75]), (7 / 8, [4, 6])):
            np.testing.assert_allclose(y(picture.span(box, share, ERROR_BAR)), ends, atol=0.03)
        self.assertIsNone(picture.span(box, 5 / 8, ERROR_BAR))
        np.testing.assert_allclose(y(picture.span(box, 0.3, AREA)), [-1, 0], atol=0.03)
        for text in ("m: r\n", "under 0.50 ± 0.13.", "which is undefined: 1."):
            self.assertIn(text, picture.text)

    def test_a_steep_spectrum_is_logarithmic_unless_told(self):
        result = "{ value = { 1, 1e-3, 1e-6, 1e-9 }, edges = { 0, 1, 2, 3, 4 }, plot = { %s } }"
        picture = self.draw(result % "")
        y = picture.axis(picture.boxes[0], "value in each bin", log=True)
        np.testing.assert_allclose(
            y(picture.steps(picture.boxes[0], 4)), [1, 1e-3, 1e-6, 1e-9], rtol=0.06
        )
        self.assertIn("\n0.4\n", self.draw(result % 'scale = "linear"').text)

    def test_a_million_bins_are_averaged(self):
        picture = self.draw("""{ value = grid({ 1e6 }, function(i) return i % 2 * i end),
          edges = grid({ 1e6 + 1 }, function(i) return i - 1 end) }""")
        (box,) = picture.boxes
        y = picture.axis(box, "value in each bin")
        self.assertAlmostEqual(y(picture.span(box, 0.502, LINE).mean()), 251000, delta=1500)
        self.assertIn("mean of 4,000 bins", picture.text)

    def test_an_array_of_histograms_shares_its_scale(self):
        picture = self.draw(
            "{ value = { { 1, 2 }, { 4, 3 } }, edges = { 0, 1, 2 }, over = { 0, 7 } }"
        )
        y = picture.axis(picture.boxes[0], "value in each bin")
        np.testing.assert_allclose(
            [y(picture.steps(box, 2)) for box in picture.boxes], [[1, 2], [4, 3]], atol=0.02
        )
        self.assertRegex(picture.text, r"(?s)i = 1\n.*i = 2\n.*over 7\n")

    def test_estimates_in_arrays_or_in_a_list(self):
        for result in (
            "{ value = { 20, 22 }, stderr = { 1, 2 } }",
            "{ { value = 20, stderr = 1 }, { value = 22, stderr = 2 } }",
        ):
            picture = self.draw(result)
            (box,) = picture.boxes
            spans = [picture.span(box, share, ERROR_BAR) for share in (0.25, 0.75)]
            np.testing.assert_allclose(
                picture.axis(box, "value")(np.array(spans)), [[19, 21], [20, 24]], atol=0.03
            )

    def test_collected_records_are_counted(self):
        self.plot("""{ r = { count = 60, value = gs.array { fields = { { "k", "u8" } },
          shape = { 60 }, fill = function(i) return { k = i <= 30 and 1 or i <= 40 and 2 or 3 } end
        } } }""")
        picture = self.picture("r.k")
        (box,) = picture.boxes
        np.testing.assert_allclose(
            picture.axis(box, "records")(picture.steps(box, 3)), [30, 10, 20], atol=0.1
        )


class GridTest(PictureTest):
    def test_a_plane_with_empty_cells_and_errors(self):
        picture = self.draw("""{ value = { { 1, 1e-1, 0 }, { 1e-4, 0/0, 1e-2 } },
          stderr = { { 0.1, 0.02, 0 }, { 3e-5, 0, 4e-3 } } }""")
        box = picture.boxes[0]
        np.testing.assert_allclose(
            picture.values(box, (2, 3)), [[1, 1e-1, 0], [1e-4, np.nan, 1e-2]], rtol=0.05
        )
        self.assertEqual(picture.inside(box).shape[:2], (480, 720))
        errors = self.picture("r.stderr")
        np.testing.assert_allclose(
            errors.values(errors.boxes[0], (2, 3), "relative standard error", log=False),
            [[0.1, 0.2, np.nan], [0.3, np.nan, 0.4]],
            atol=0.003,
        )

    def test_signs_get_opposite_colours(self):
        picture = self.draw('grid({ 2, 2 }, { { -8, -2 }, { 4, 6 } }, "i32")')
        np.testing.assert_allclose(
            picture.values(picture.boxes[0], (2, 2), log=False), [[-8, -2], [4, 6]], atol=0.1
        )
        colours = picture.cells(picture.boxes[0], (2, 2)).astype(int)
        self.assertEqual(np.sign(colours[..., 0] - colours[..., 2]).tolist(), [[-1, -1], [1, 1]])

    def test_slices_go_through_the_centroid_at_true_aspect(self):
        picture = self.draw("""{ value = grid({ 7, 6, 5, 1 }, function(i, j, k)
            return math.exp(-(i - 3) ^ 2 / 2 - (j - 4) ^ 2 / 3 - (k - 2) ^ 2 / 1.5) end),
          plot = { label = "dose", axes = { { label = "x", unit = "cm", lo = 0, hi = 14 },
            { label = "y", unit = "cm", lo = -3, hi = 3 },
            { label = "z", unit = "cm", lo = 0, hi = 5 }, {} } } }""")
        dose = np.load(self.out / "r.npy")[..., 0]
        for box, plane in zip(picture.boxes, (dose[:, :, 1], dose[:, 3], dose[2])):
            shown = plane > 1e-5
            np.testing.assert_allclose(
                picture.values(box, plane.shape, "dose")[shown], plane[shown], rtol=0.08
            )
        self.assertEqual(
            [picture.inside(box).shape[:2] for box in picture.boxes[:3]],
            [(518, 222), (518, 185), (222, 185)],
        )
        for text in ("z = 1.5 cm", "y = 0.5 cm", "x = 5 cm", "x (cm)", "through the centroid"):
            self.assertIn(text, picture.text)

    def test_slices_do_not_miss_everything(self):
        result = """{ value = grid({ 9, 9, 9 }, function(i, j, k)
          return i + j + k == 3 and 1 or i + j + k == 27 and 2 or 0 end), plot = { %s } }"""
        self.assertRegex(self.draw(result % "").text, r"(?s)k = 9.*j = 9.*i = 9.*the largest value")
        self.assertRegex(
            self.draw(result % "axes = { { at = 2 }, { at = 3 }, { at = 4 } }").text,
            r"(?s)k = 4.*j = 3.*i = 2",
        )

    def test_a_fourth_axis_is_summed_and_shown_in_frames(self):
        picture = self.draw(
            "grid({ 2, 2, 2, 2 }, function(i, j, k, t) return i * 3 ^ j * 9 ^ t end)"
        )
        cells = np.load(self.out / "r.npy")[:, :, 0]
        frames = self.picture("r.frames")
        np.testing.assert_allclose(
            picture.values(picture.boxes[0], (2, 2), log=False), cells.sum(axis=2), rtol=0.02
        )
        self.assertIn("Summed over index l.", picture.text)
        for gate in range(2):
            np.testing.assert_allclose(
                frames.values(frames.boxes[3 * gate], (2, 2)), cells[..., gate], rtol=0.03
            )

    def test_a_huge_plane_is_averaged(self):
        picture = self.draw(
            "grid({ 1440, 200 }, function(i, j) return i % 2 * (j > 100 and 6 or 2) end)"
        )
        np.testing.assert_allclose(
            picture.values(picture.boxes[0], (3, 2), log=False), [[1, 3]] * 3, atol=0.02
        )

    def test_a_tally_from_a_real_run(self):
        (self.folder / "m.lua").write_text("""
          local gs = require "gpusim"
          return gs.model { samples = 2000, reduce = { map = gs.tally { shape = { 4, 3 } } },
            integrand = function(_, ctx)
              local i, j = ctx.rng:integer(4), ctx.rng:integer(3)
              ctx.out.map:add(i, j, 4 ^ i * j)
            end }""")
        run = json.loads(self.run_file("m.lua", "--backend", "cpu", "--json").stdout)
        picture = self.picture("map")
        np.testing.assert_allclose(
            picture.values(picture.boxes[0], (4, 3)), run["results"]["map"]["value"], rtol=0.03
        )


class FilesTest(PictureTest):
    def test_degenerate_results(self):
        self.plot("""{
          zero = { value = { 0, 0 }, stderr = { 0, 0 }, edges = { 0, 1, 2 } },
          one = { value = { 2 }, stderr = { 0/0 }, edges = { 0, 1 } },
          blank = grid({ 3, 3, 3 }, 0), undefined = { 0/0, 1/0 }, flat = grid({ 2, 2 }, 5),
          huge = { -1.7e308, 1.7e308 }, tiny = { { 5e-324, 1e-320 }, { -5e-324, 0 } },
          deep = grid({ 2, 2, 2, 2, 2, 2, 2, 2 }, 1),
          limit = { 4, math.maxinteger }, absent = { value = { 1, 0 }, present = { 1, 0 } },
        }""")
        for stem, text in (
            ("zero", "All values are 0."),
            ("one", "undefined: 1."),
            ("blank", "through the middle"),
            ("undefined", "2 of 2 values"),
            ("flat", "\n5.0\n"),
            ("huge", "×10³⁰⁷"),
            ("tiny", "\n0\n"),
            ("deep", "index l, index m, index n, index o, index p"),
            ("limit", "1 of 2 values"),
            ("absent", "1 of 2 values"),
        ):
            with self.subTest(stem):
                self.assertIn(text, self.picture(stem).text)

    def test_files_are_named_as_arrays_are(self):
        self.plot("""{ ["../θ/%s"] = { 1, 2 }, curves = { a = { 1, 2 }, b = { value = { 3 } } },
          rows = gs.array { fields = { { "x", "f32" }, { "value", "i32" } }, shape = { 3 } },
          mean = { value = { 1, 2 }, count = { 5, 5 } },
          off = { value = { 1, 2 }, plot = false } }""")
        self.assertEqual(
            self.files(),
            [
                "%2E.%2Fθ%2F%25s.png",
                "curves.a.png",
                "curves.b.png",
                "mean.png",
                "rows.value.png",
                "rows.x.png",
            ],
        )
        self.assertIn("m: ../θ/%s\n", self.picture("%2E.%2Fθ%2F%25s").text)

    def test_nothing_to_plot(self):
        self.assertIn("nothing to plot", self.plot("{ a = 1, b = grid { 0 } }").stderr)
        self.assertEqual(self.files(), [])

    def test_bad_hints_are_named_and_cost_no_picture(self):
        cases = {
            "lable = 'a'": "did you mean 'label'?",
            "label = 1": "plot.label must be a string",
            "scale = 'ln'": 'not "ln"',
            "axes = { {}, {} }": "each axis: 1, not 2",
            "axes = { 'x' }": "plot.axes[1] must be a table",
            "axes = { { lo = 1 } }": "both lo and hi",
            "axes = { { at = 9 } }": "0.5 to 2.5",
            "axes = { { unit = 'm' } }": "needs lo and hi",
        }
        done = self.plot(
            "{ %s }"
            % ", ".join(
                "r%d = { value = { 1, 2 }, plot = { %s } }" % case for case in enumerate(cases)
            )
        )
        for line, message in zip(done.stderr.splitlines(), cases.values(), strict=True):
            self.assertIn(message, line)
        self.assertEqual(len(self.files()), len(cases))

    def test_a_failed_write_publishes_nothing(self):
        self.out.mkdir()
        (self.out / "a.png").symlink_to("/dev/full")
        done = self.plot("{ a = { 1, 2 }, b = { 1, 2 } }", status=1)
        self.assertEqual(done.stderr, "cannot write out/a.png: No space left on device\n")
        self.assertIn("[1, 2]", done.stdout)
        self.assertEqual(self.files(), ["a.png"])

    def test_two_pictures_cannot_share_a_file(self):
        done = self.plot('{ a = grid({ 2, 2, 2, 2 }, 1), ["a.frames"] = { 1 } }', status=1)
        self.assertIn("out/a.frames.png holds another picture", done.stderr)


if __name__ == "__main__":
    unittest.main()
