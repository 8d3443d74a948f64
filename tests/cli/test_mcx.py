"""gpusim-mcx: its flags, and its files as other readers see them. Kernels are interpreted."""

import base64
import gzip
import importlib.util
import json
import lzma
import os
import re
import struct
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

BUILD = Path(os.environ["GPUSIM_BUILD_DIR"])
UNPACK = {"zlib": zlib.decompress, "gzip": gzip.decompress, "lzma": lzma.decompress}
UNPACK["base64"] = bytes

# A ray along z through the voxels [1, 2, :]. It crosses each in half a gate.
GATE = 2 * 0.5 / 299.792458e9
RAY = {
    "Session": {"ID": "ray", "Photons": 3, "RNGSeed": 1, "DoMismatch": 0, "OutputType": "e"},
    "Forward": {"T0": 0, "T1": 3 * GATE, "Dt": GATE},
    "Domain": {"LengthUnit": 0.5, "OriginType": 1, "Media": [[0, 0, 1, 1], [0.2, 0, 1, 1]]},
    "Optode": {
        "Source": {"Pos": [1.5, 2.5, 0], "Dir": [0, 0, 1]},
        "Detector": [{"Pos": [1.5, 2.5, 4], "R": 0.1}],
    },
    "Shapes": [{"Grid": {"Tag": 1, "Size": [2, 3, 4]}}],
}
ENERGY = np.zeros((2, 3, 4, 3, 1))
ENERGY[1, 2, range(4), [0, 0, 1, 1], 0] = -np.diff(np.exp(-0.1 * np.arange(5)))
INP = f"""3  # photons
99 seed
2.5 3.5 1
0 0 1 0#no focus

0.e+00 {3 * GATE} {GATE}
labels.bin  # x fastest
0.5 2 1 2
0.5 3 1 3
0.5 4 1 4
2 media
0 1 0.2 1
0 1 9 1
1\t5.0
2.5 3.5 5 0.1
pencil
0 0 0 0
0 0 0 0
"""


def needs(module):
    return unittest.skipUnless(importlib.util.find_spec(module), f"{module} is not installed")


def decoded(array):
    data = UNPACK[array["_ArrayZipType_"]](base64.b64decode(array["_ArrayZipData_"]))
    order = "F" if array.get("_ArrayOrder_") == "c" else "C"
    return np.frombuffer(data, array["_ArrayType_"]).reshape(array["_ArraySize_"], order=order)


def close(found, expected):
    assert_allclose(found, expected, 1e-5, 1e-7)


class McxTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "in.json").write_text(json.dumps(RAY))

    def mcx(self, *words, status=0, **options):
        command = [BUILD / "gpusim-mcx", *map(str, words), "--backend", "lua"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def ray(self, *words, **options):
        return self.mcx("-f", "in.json", *words, **options)

    def loaded(self, name):
        return json.loads((self.folder / name).read_text())

    def volume(self, name="ray.jnii"):
        return decoded(self.loaded(name)["NIFTIData"])

    def test_the_log_has_mcx_s_phrases(self):
        log = self.ray("-r", 2)
        self.assertIn("simulated 6 photons", log)
        self.assertIn("detected 6 photons", log)
        self.assertRegex(log, r"absorbed: 32\.968\d*%")
        self.assertEqual(self.ray("-l"), "")
        self.assertIn("absorbed: 32.968", (self.folder / "ray.log").read_text())

    def test_jnii_in_each_compression(self):
        for method in "zlib", "gzip", "base64", 4:
            self.ray("-Z", method, "-s", 'a "é"', "--stderr")
            close(self.volume('a "é".jnii'), ENERGY)
        header = self.loaded('a "é".jnii')["NIFTIHeader"]
        self.assertEqual((header["Dim"], header["Name"]), ([2, 3, 4, 3, 1], 'a "é"'))
        close(header["VoxelSize"], [0.5, 0.5, 0.5, GATE, 1])
        self.assertEqual(self.volume('a "é"_stderr.jnii').shape, ENERGY.shape)

    def test_bare_formats(self):
        for given, ending, offset in ("mc2", "mc2", 0), ("nii", "nii", 352), ("hdr", "img", 0):
            self.ray("-F", given)
            cells = np.fromfile(self.folder / f"ray.{ending}", "f4", offset=offset)
            close(cells, ENERGY.ravel("F"))
        header = (self.folder / "ray.hdr").read_bytes()
        self.assertEqual(struct.unpack_from("5h", header, 40), (4, 2, 3, 4, 3))
        self.assertEqual(header[344:], b"ni1\0")

    def test_detected_photons(self):
        self.ray("-w", "dspw", "-x", "-q", 1)
        content = self.loaded("ray_detp.jdat")["MCXData"]
        arrays = {name: decoded(array) for name, array in content["PhotonData"].items()}
        self.assertEqual(list(arrays), ["detid", "nscat", "ppath", "p", "v", "w0", "seed"])
        row = [1, 0, 4, 1.5, 2.5, 4, 0, 0, 1, 1]
        close(np.hstack(list(arrays.values())[:-1]), [row] * 3)
        self.assertEqual(content["Info"]["Media"][1], {"mua": 0.2, "mus": 0, "g": 1, "n": 1})

        self.ray("-w", 1 + 2 + 4 + 64, "-x", "-q", 1, "-F", "mc2")
        data = (self.folder / "ray.mch").read_bytes()
        header = struct.unpack_from("<4s7IfIf5I", data)
        self.assertEqual(header[:10], (b"MCXH", 1, 1, 1, 10, 3, 3, 3, 0.5, 16))
        self.assertEqual(header[11:], (1, 1, 119, 1, 0))
        close(np.frombuffer(data, "f4", 30, 64), row * 3)
        self.assertEqual(data[64 + 120 :], arrays["seed"].tobytes())

    def test_a_replay_from_either_file_leaves_it_as_it_was(self):
        for given, name in ("jnii", "ray_detp.jdat"), ("mc2", "ray.mch"):
            self.ray("-q", "-F", given)
            before = (self.folder / name).read_bytes()
            self.assertIn("simulated 3 photons", self.ray("-E", name, "-O", "J", "-F", given))
            self.assertEqual((self.folder / name).read_bytes(), before)
        close(self.volume().sum(axis=(3, 4)), 0.5 * ENERGY.any(axis=(3, 4)))
        for flag in "-d", "-H":
            self.assertIn("simulated 3", self.ray("-E", name, "-O", "J", "-s", "other", flag, 0))
        (self.folder / "cut.mch").write_bytes(before[:-1])
        self.assertIn("cut short", self.ray("-E", "cut.mch", status=1))
        self.ray()
        self.assertIn("has no seeds", self.ray("-E", "ray_detp.jdat", status=1))

    def test_dref_is_negated_in_the_volume(self):
        self.ray("-X", 1, "-P", '{"Shapes": [{"ZLayers": [4, 4, 0]}]}')
        expected = ENERGY.copy()
        expected[1, 2, 3, 1] = -np.exp(-0.3)
        close(self.volume(), expected)

    def test_trajectories_and_labels(self):
        self.assertIn("saved trajectory positions: 6", self.ray("-D", "T", "-M", 2))
        points = self.loaded("ray_traj.jdat")["MCXData"]["Trajectory"]
        assert_array_equal(decoded(points["photonid"]).ravel(), [0, 0, 1, 1, 2, 2])
        close(decoded(points["w0"]).ravel(), [1, np.exp(-0.4)] * 3)
        assert_array_equal(self.volume("ray_vol.jnii"), np.ones((2, 3, 4)))
        self.assertFalse((self.folder / "ray.jnii").exists())

    def test_an_inp_file_however_it_is_saved(self):
        labels = np.full((2, 3, 4), 2, np.uint8)
        labels[1, 2] = 1
        for text, order in (INP, "F"), ("\ufeff" + INP.replace("\n", " \r\n"), "C"):
            (self.folder / "labels.bin").write_bytes(labels.tobytes(order))
            (self.folder / "old.inp").write_bytes(text.encode())
            log = self.mcx("-f", "old.inp", "-O", "E", "-a", int(order == "C"))
            self.assertIn("detected 3 photons", log)
            close(self.volume("old.inp.jnii"), ENERGY)
        for old, new, message in (
            ("0 1 0.2 1", "0 1 0,2 1", r"old\.inp:12: expected 4 numbers .* medium 1.* '0,2'"),
            ("5 0.1", "5 0,1", r"old\.inp:15: .* '0,1'"),
            ("0 0 0 0\n0 0 0 0\n", "", "ends where .* Param1"),
        ):
            (self.folder / "old.inp").write_text(INP.replace(old, new))
            self.assertRegex(self.mcx("-f", "old.inp", status=1), message)

    def test_a_dump_needs_no_other_file_and_means_the_same(self):
        np.float32([0, 0, 0, 0, 0, 2]).tofile(self.folder / "pattern.bin")
        source = {"Type": "pattern", "Pos": [0, 0, 0], "Pattern": {"Data": "pattern.bin"}}
        source |= {"Param1": [2, 0, 0, 2], "Param2": [0, 3, 0, 3]}
        changes = {"optode": {"source": source}, "Shapes": [{"XLayers": [1, 1, 0]}]}
        dumped = self.ray("-j", json.dumps(changes), "-n", 5, "--dumpjson", "-Z", "lzma")
        assert_array_equal(decoded(json.loads(dumped)["Shapes"])[:, 0, 0], [0, 1])
        (self.folder / "pattern.bin").unlink()
        self.assertIn("energy: 10.00", self.mcx("-f", "-", input=dumped))
        close(self.volume(), ENERGY)

    def test_each_benchmark_is_an_input(self):
        names = self.mcx("-Q").split()[2:]
        self.assertEqual(len(names), 9)
        for name in names:
            self.assertEqual(json.loads(self.mcx("-Q", name, "--dumpjson"))["Session"]["ID"], name)

    def test_mistakes(self):
        for words, status, message in (
            (["-f", "in.json", "--photons", "5"], 2, "did you mean '--photon'"),
            (["-f", "in.json", "-n", "many"], 2, "-n takes a number"),
            (["in.json"], 2, "needs -f before it"),
            (["-n", "5"], 2, "an input with -f"),
            (["-f", "in.json", "-G", "011"], 2, "no device 2"),
            (["-f", "in.json", "--root", "absent"], 1, "no folder absent/"),
            (["-f", "in.json", "-F", "png"], 1, "OutputFormat cannot be 'png'"),
            (["-f", json.dumps({"Shapes": RAY["Shapes"]})], 1, "only Shapes"),
            (["-Q", "cube6"], 1, "did you mean 'cube60'"),
        ):
            self.assertIn(message, self.mcx(*words, status=status))
        self.assertEqual([path.name for path in self.folder.iterdir()], ["in.json"])

    @unittest.skipUnless((BUILD / "tests/mocks/libcuda.so.1").exists(), "built without CUDA")
    def test_the_list_of_gpus(self):
        variables = {**os.environ, "LD_LIBRARY_PATH": str(BUILD / "tests/mocks"), "MOCK_GPUS": "2"}
        sizes = re.findall(r"Global Memory:\s+(\d+) B", self.mcx("-L", env=variables))
        self.assertEqual(sizes, [str(1 << 30), str(2 << 30)])

    @needs("jdata")
    @needs("bjdata")
    def test_jdata_reads_the_files(self):
        import jdata

        for given, ending, load in ("jnii", "jdat", jdata.loadt), ("bnii", "jdb", jdata.loadb):
            self.ray("-F", given)
            cells = load(str(self.folder / f"ray.{given}"))["NIFTIData"]
            self.assertEqual(cells.shape, ENERGY.shape)
            close(cells.ravel("K"), ENERGY.ravel("F"))  # old releases ignore _ArrayOrder_
            photons = load(str(self.folder / f"ray_detp.{ending}"))["MCXData"]["PhotonData"]
            close(photons["ppath"], [[4]] * 3)

    @needs("pmcx")
    def test_pmcx_reads_the_files(self):
        import pmcx

        self.ray("-F", "mc2", "-q", 1, "-r", 2)
        close(pmcx.loadmc2(self.folder / "ray.mc2", ENERGY.shape).ravel("K"), ENERGY.ravel("F"))
        rows, header, seeds = pmcx.loadmch(self.folder / "ray.mch")
        self.assertEqual((rows.shape, header["totalphoton"], seeds.shape), ((6, 2), 6, (6, 16)))


if __name__ == "__main__":
    unittest.main()
