"""Reads what NumPy writes, and has NumPy read what gpusim writes."""

import io
import os
import subprocess
import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np

RUN_LUA = Path(os.environ["GPUSIM_BUILD_DIR"], "tests", "run_lua")
WIDENED = {"b1": "u1", "i1": "i4", "i2": "i4", "u8": "i8", "f2": "f4"}


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # NumPy remarks on versions above 1
        np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def with_header(header, data=b""):
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + data


class NpyTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def lua(self, content, body):
        """Runs `body` beside a file in.npy that holds `content`, and returns what it prints."""
        (self.folder / "in.npy").write_bytes(content)
        script = self.folder / "script.lua"
        script.write_text(
            'local gs = require "gpusim"\n'
            f'require("harness").test("script", function()\n{body}\nend)\n'
        )
        done = subprocess.run(
            [RUN_LUA, script],
            cwd=self.folder,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout.removesuffix("0 of 1 tests failed\n")

    def round_trip(self, content, layout="nil"):
        self.lua(content, f'gs.load("in.npy", {{layout = {layout}}}):save("out.npy")')
        return np.load(self.folder / "out.npy", max_header_size=1 << 20)

    def assert_refused(self, content, *parts):
        message = self.lua(content, 'print(select(2, pcall(gs.load, "in.npy")))')
        for part in ("in.npy", *parts):
            self.assertIn(part, message)

    def test_every_type_in_both_byte_orders(self):
        for code in "b1 u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8".split():
            values = [0, 1, 100]
            if code[0] in "iu":
                values += [np.iinfo(code).min, min(np.iinfo(code).max, 2**63 - 1)]
            elif code[0] == "f":
                values += [-0.1, np.finfo(code).max, np.finfo(code).tiny / 4, -np.inf, np.nan]
            for order in "<>":
                with self.subTest(order + code):
                    array = np.array(values, order + code)
                    back = self.round_trip(npy_bytes(array))
                    self.assertEqual(back.dtype, np.dtype(WIDENED.get(code, code)))
                    np.testing.assert_array_equal(back, array.astype(back.dtype))

    def test_every_half_float(self):
        array = np.arange(65536, dtype="u2").view("f2")
        np.testing.assert_array_equal(self.round_trip(npy_bytes(array)), array.astype("f4"))

    def test_versions_orders_and_layouts_give_numpys_own_bytes(self):
        array = np.arange(5 * 3 * 7, dtype="f4").reshape(5, 3, 7)
        layouts = ['"aos"', '"soa"', "gs.aosoa(4)", "gs.tiled{2, 2, 4}"]
        for version in (1, 2, 3):
            for stored in (array, np.asfortranarray(array)):
                for layout in layouts:
                    self.round_trip(npy_bytes(stored, (version, 0)), layout)
                    self.assertEqual((self.folder / "out.npy").read_bytes(), npy_bytes(array))

    def test_indices_are_in_numpys_order(self):
        array = np.asfortranarray(np.arange(24).reshape(2, 3, 4))
        printed = self.lua(npy_bytes(array), 'print(gs.load("in.npy"):get(2, 1, 3))')
        self.assertEqual(printed.split()[0], str(array[1, 0, 2]))

    def test_records(self):
        fields = [("flag", "?"), ("x", ">f8"), ("n", "i2")]
        for dtype in (
            np.dtype(fields),
            np.dtype(fields, align=True),
            np.dtype([("a", "u1"), ("b", "f8"), ("c", "u2")], align=True),
            np.dtype([("größe", "f4"), ('it\'s "a\\b"\n', "i4")]),
            np.dtype([("θ", "f4"), ("\u200b", "u1")]),
            np.dtype([(("A title", "x"), "f4")]),
            np.dtype([(f"field_number_{i}", "u1") for i in range(3000)]),
        ):
            array = np.zeros((2, 3), dtype, order="F")
            for i, name in enumerate(dtype.names):
                array[name] = np.arange(6).reshape(2, 3) + i % 100
            for stored in (array, np.ascontiguousarray(array)):
                back = self.round_trip(npy_bytes(stored), '"soa"')
                self.assertEqual(back.dtype.names, dtype.names)
                self.assertEqual(back.tolist(), array.tolist())

    def test_scalars_and_empty_arrays(self):
        self.assertEqual(self.round_trip(npy_bytes(np.array(2.5))).tolist(), [2.5])
        for shape in ((0,), (3, 0), (0, 4)):
            self.assertEqual(self.round_trip(npy_bytes(np.zeros(shape, ">i4"))).shape, shape)

    def test_a_header_from_python_2(self):
        header = "{'descr': [(u'n', '|u1')], 'fortran_order': False, 'shape': (2L,), }\n"
        self.assert_refused(with_header(header, b"\7\11"), "from Python 2", "numpy.save")

    def test_unsupported_contents(self):
        for array, *parts in (
            (np.array([{}]), "pickled", "astype"),
            (np.zeros(2, complex), "complex", "a.real"),
            (np.array(["a"]), "strings"),
            (np.zeros(2, [("when", "M8[s]")]), "field 'when'", "dates"),
            (np.zeros(2, [("p", "f4", (3,))]), "field 'p' is a sub-array"),
            (np.zeros(2, [("p", [("x", "f4")])]), "field 'p' is a nested record"),
            (np.zeros(2, []), "no fields"),
            (np.array([2**63], "u8"), "9223372036854775808 does not fit"),
            (np.zeros((1,) * 9), "more than 8 axes"),
        ):
            with self.subTest(parts[0]):
                self.assert_refused(npy_bytes(array), *parts)

    def test_files_that_are_not_one_whole_array(self):
        whole = npy_bytes(np.arange(10.0))
        archive = io.BytesIO()
        np.savez(archive, a=np.arange(3))
        self.assert_refused(archive.getvalue(), ".npz archive", "unzip")
        self.assert_refused(b"1,2,3\n4,5,6\n", "not a .npy file", "numpy.save")
        self.assert_refused(b"", "empty")
        self.assert_refused(whole[:-1], "truncated", "needs 80 bytes of data, but it has 79")
        for length in (3, 7, 9, 40):
            self.assert_refused(whole[:length], "truncated")
        self.assert_refused(whole + whole, "more data follow")
        self.assert_refused(whole[:6] + b"\4" + whole[7:], "version 4.0")

    def test_damaged_headers(self):
        good = "{'descr': '<f8', 'fortran_order': False, 'shape': (0,), }"
        for old, new, cause in (
            ("(0,)", "(-1,)", "damaged"),
            ("(0,)", "(99999999999999999999,)", "truncated"),
            ("(0,)", "(0, 9999999999999, 9999999999999)", "too large"),
            ("'shape': (0,), ", "", "damaged"),
            ("'shape': (0,)", "'descr': '<f8'", "damaged"),
            ("'<f8'", "''", "a type that gpusim lacks"),
            ("'<f8'", "[('a', '<f8'), ('a', '<f8')]", "two fields are named 'a'"),
            ("'<f8'", "[('', '|V99999999999')]", "damaged"),
            ("}", "'\\", "damaged"),
            ("}", "} x", "damaged"),
        ):
            with self.subTest(new):
                self.assert_refused(with_header(good.replace(old, new)), cause)

    def test_a_failed_write_is_reported_and_leaves_nothing(self):
        (self.folder / "full.npy").symlink_to("/dev/full")
        body = 'local a = gs.load("in.npy"); print(pcall(a.save, a, "full.npy")); a:save("ok.npy")'
        self.assertIn("cannot write full.npy: No space left", self.lua(npy_bytes(np.ones(3)), body))
        self.assertEqual(list(self.folder.glob("*.tmp")), [])


if __name__ == "__main__":
    unittest.main()
