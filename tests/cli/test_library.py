"""The shared library, by way of its C calls."""

import ctypes
import json
import locale
import os
import re
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

import numpy as np
from ctypes_session import Session

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])
EXAMPLES = Path(os.environ["GPUSIM_SOURCE_DIR"]) / "examples"
LIBRARY = str(BUILD / "libgpusim.so.0")

BACKEND, SAMPLES, SEED, RTOL, CHECKPOINT = 0, 1, 2, 5, 15


def flatten(value, path=""):
    if not isinstance(value, dict):
        return {path: value}
    return {
        key: leaf
        for name, member in value.items()
        for key, leaf in flatten(member, f"{path}.{name}").items()
    }


class LibraryTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.session = Session(LIBRARY)
        self.addCleanup(self.session.close)
        self.session.call("set", BACKEND, b"cpu")

    def test_only_the_header_is_exported(self):
        listing = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
        names = {line.split()[2].split("@")[0] for line in listing.splitlines()} - {"GPUSIM_0"}
        header = (EXAMPLES.parent / "driver/api/gpusim.h").read_text()
        self.assertIn("gpusim_bind", names)
        self.assertEqual([name for name in names if f"{name}(" not in header], [])
        self.assertFalse(hasattr(ctypes.CDLL(None), "gpusim_new"))

    def test_each_run_lists_its_warnings(self):
        model = self.folder / "m.lua"
        model.write_text("""local gs = require "gpusim"
            gs.note("warning: loading")
            return gs.model { samples = 2,
              integrand = function(i) if i > 9 then return nil + 1 end return 1 end }""")
        library = self.session.library
        library.gpusim_warning.restype = library.gpusim_json.restype = ctypes.c_char_p
        self.session.load(model)
        for _ in range(2):
            self.session.run()
            listed = json.loads(library.gpusim_json(self.session.handle))["warnings"]
            self.assertEqual(listed[0], "warning: loading")
            self.assertIn("a sample that gets here will fail", listed[1])
            indices = map(ctypes.c_size_t, range(3))
            given = [library.gpusim_warning(self.session.handle, i) for i in indices]
            self.assertEqual(given, [listed[0].encode(), listed[1].encode(), None])

    def test_results_follow_the_callers_array(self):
        absorption = np.array([0.2, 0.7])
        self.session.bind("absorption", absorption)
        self.session.load(EXAMPLES / "embed/shield.lua")
        for thickness in 0.5, 2:
            absorbed = self.session.run(thickness=thickness)["absorbed"]
            reaching = np.exp(-thickness * np.cumsum([0, *absorption]))
            np.testing.assert_array_less(
                abs(absorbed["value"] + np.diff(reaching)), 4 * absorbed["stderr"]
            )
            absorption[:] = absorption[::-1]
        with self.assertRaisesRegex(RuntimeError, "did you mean 'thickness'"):
            self.session.run(thicknes=1)

    def test_a_later_run_equals_a_new_process(self):
        for name, samples in ("02_peak", "5e4"), ("07_argmax", "1e4"), ("slit", "200"):
            with self.subTest(name):
                path = EXAMPLES / f"{name}.lua"
                self.session.call("set", SAMPLES, samples.encode())
                self.session.load(path)
                for seed in b"1", b"2":
                    self.session.call("set", SEED, seed)
                    actual = flatten(self.session.run())
                expected = flatten(
                    json.loads(
                        subprocess.check_output(
                            [
                                BUILD / "gpusim-run",
                                path,
                                "--backend=cpu",
                                "--json",
                                "--seed=2",
                                "-n",
                                samples,
                            ]
                        )
                    )["results"]
                )
                shared = [key for key in expected if not re.search(r"\.(shape|plot)\b", key)]
                self.assertTrue(shared)
                for key in shared:
                    np.testing.assert_allclose(
                        actual[key],
                        np.array(expected[key], float),
                        rtol=1e-9,
                        atol=1e-15,
                        err_msg=key,
                    )

    def test_math_random_starts_anew_in_each_run(self):
        path = self.folder / "drawn.lua"
        for at_load in "0", "math.random()", "math.randomseed(3) and math.random()":
            path.write_text(f"""local gs, x = require "gpusim", {at_load}
                return gs.model {{ drive = function() return {{ x = x + math.random() }} end }}""")
            self.session.call("set", SEED, b"1")
            self.session.load(path)
            for seed in "1", "1", "2":
                self.session.call("set", SEED, seed.encode())
                words = [BUILD / "gpusim-run", path, "--backend=cpu", "--json", "--seed", seed]
                expected = json.loads(subprocess.check_output(words))["results"]["x"]["value"]
                self.assertEqual(self.session.run()["x"]["value"], expected, at_load)

    def test_a_stopped_run_leaves_no_trace(self):
        self.session.load(EXAMPLES / "embed/shield.lua")
        expected = self.session.run()["integral"]["value"]
        self.session.call("set", SAMPLES, b"1e15")
        threading.Timer(0.2, self.session.library.gpusim_stop, [self.session.handle]).start()
        with self.assertRaisesRegex(RuntimeError, "partial"):
            self.session.run()
        self.assertEqual(self.session.result(None, b"partial"), 1)
        self.session.call("set", SAMPLES, None)
        self.assertAlmostEqual(self.session.run()["integral"]["value"], expected, 12)

    def test_a_checkpoint_does_not_answer_for_other_inputs(self):
        absorption = np.array([0.5])
        self.session.bind("absorption", absorption)
        self.session.call("set", CHECKPOINT, os.fsencode(self.folder / "saved"))
        self.session.load(EXAMPLES / "embed/shield.lua")
        first = self.session.run()["integral"]["value"]
        self.assertAlmostEqual(self.session.run()["integral"]["value"], first, 12)
        absorption[0] = 1
        self.assertRaisesRegex(RuntimeError, "cannot resume", self.session.run)
        absorption[0] = 0.5
        self.assertRaisesRegex(RuntimeError, "cannot resume", self.session.run, thickness=2)

    def test_a_decimal_comma_changes_nothing(self):
        subprocess.run(
            ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", self.folder / "de_DE"], check=True
        )
        os.environ["LOCPATH"] = str(self.folder)
        self.addCleanup(os.environ.pop, "LOCPATH")
        locale.setlocale(locale.LC_NUMERIC, "de_DE")
        self.addCleanup(locale.setlocale, locale.LC_NUMERIC, "C")
        (self.folder / "m.lua").write_text("""
          local gs = require "gpusim"
          local a, b = gs.const("a", 0.0), gs.param("b", 0)
          gs.note(tostring(a))
          return gs.model { integrand = function() return a + b() + 0.125 end }""")
        heard = []

        @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)
        def listener(_, text):
            heard.append((text, locale.localeconv()["decimal_point"]))

        self.session.library.gpusim_on_note(self.session.handle, listener, None)
        self.session.call("define", b"a=0.5")
        self.session.call("set", RTOL, b"0.5")
        self.session.load(self.folder / "m.lua")
        self.assertEqual(self.session.run(b=0.25)["integral"]["value"], 0.875)
        self.assertEqual(heard[0], (b"0.5", ","))
        self.session.library.gpusim_table.restype = ctypes.c_char_p
        self.assertIn(b"0.875", self.session.library.gpusim_table(self.session.handle))
        self.assertEqual(locale.localeconv()["decimal_point"], ",")

    def test_it_survives_dlclose(self):
        script = f"""if True:
          import _ctypes, ctypes_session, time
          for _ in 1, 2:
            session = ctypes_session.Session({LIBRARY!r})
            session.load({str(EXAMPLES / "embed/shield.lua")!r})
            session.run()
            session.close()
            _ctypes.dlclose(session.library._handle)
            time.sleep(0.05)"""
        subprocess.run(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parent,
            check=True,
            env={**os.environ, "OMP_WAIT_POLICY": "active"},
        )


if __name__ == "__main__":
    unittest.main()
