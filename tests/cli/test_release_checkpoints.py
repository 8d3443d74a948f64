"""Checkpoints that gpusim 0.1.0 wrote, in format 2, open with the results that it printed.

In checkpoints_0_1, expected.json has each run's command line and results, and NAME.ckpt is the
checkpoint that it left. The others are of the same run, stopped by stop.lua. Those of later formats
come from stop_today.lua.
"""

import json
import shutil
import unittest
from pathlib import Path

from long_runs import LongTest

DATA = Path(__file__).with_name("checkpoints_0_1")
EXPECTED = json.loads((DATA / "expected.json").read_text())
UNSURE = "a small change would go unseen"


class ReleaseTest(LongTest):
    def setUp(self) -> None:
        super().setUp()
        self.saved = self.folder / "saved"
        self.restore_models()

    def restore_models(self) -> None:
        for model in DATA.glob("*.lua"):
            shutil.copy(model, self.folder)

    def edit(self, name: str, old: str, new: str) -> None:
        self.restore_models()
        model = self.folder / EXPECTED[name]["words"][0]
        self.assertIn(old, model.read_text())
        model.write_text(model.read_text().replace(old, new))

    def again(self, name: str, *words: str, status: int = 0) -> tuple[dict, str]:
        words = (*EXPECTED[name]["words"], "--checkpoint", "saved", "--threads", "1", *words)
        return self.finish(self.start(self.words(*words)), status)

    def open(self, name: str, stage: str = "", *words: str, status: int = 0) -> tuple[dict, str]:
        """Also checks that the release's bytes are still there afterwards."""
        original = (DATA / f"{name}{stage and '_'}{stage}.ckpt").read_bytes()
        copy = self.folder / "saved.old"
        copy.unlink(missing_ok=True)
        self.saved.write_bytes(original)
        run, messages = self.again(name, *words, status=status)
        is_rewritten = bool(stage) and status == 0
        self.assertEqual(copy.exists(), is_rewritten)
        self.assertEqual((copy if is_rewritten else self.saved).read_bytes(), original)
        return run, messages

    def assert_stored(self, run: dict, name: str, tolerance: float = 1e-9) -> None:
        self.assertEqual(run["samples"], EXPECTED[name]["samples"])
        self.assert_close(run["results"], EXPECTED[name]["results"], tolerance)

    def assert_resumes(self, name: str, stage: str = "stopped") -> tuple[dict, str]:
        """The file that the resumed run leaves must then give the same results."""
        run, messages = self.open(name, stage)
        self.assertEqual(self.again(name)[0]["results"], run["results"])
        return run, messages

    def assert_agree(self, estimate: dict, value: float, stderr: float) -> None:
        self.assertLess(abs(estimate["value"] - value), 4 * estimate["stderr"])
        self.assertAlmostEqual(estimate["stderr"] / stderr, 1, delta=0.3)

    def assert_refused(self, name: str, stage: str, reason: str, *words: str) -> None:
        messages = self.open(name, stage, *words, status=1)[1]
        self.assertIn("cannot resume from saved", messages)
        self.assertIn(reason, messages)


class FinishedTest(ReleaseTest):
    def test_the_stored_results_come_back(self) -> None:
        for name in EXPECTED.keys() - {"tissue", "slow", "slow_f32"}:
            with self.subTest(name):
                self.assert_stored(self.open(name)[0], name)

    def test_a_short_run_is_proved_to_be_the_same(self) -> None:
        self.assertNotIn("warning", self.open("walk")[1])

    def test_a_long_run_is_not_run_again(self) -> None:
        for name in ("slow", "slow_f32"):
            run, messages = self.open(name)
            self.assert_stored(run, name)
            self.assertIn(UNSURE, messages)

    def test_photons(self) -> None:
        run, messages = self.open("tissue")
        self.assertIn("corrected since", messages)
        results, expected = run["results"], dict(EXPECTED["tissue"]["results"])
        self.assert_close(results.pop("records"), expected.pop("records"), 1e-6)  # were all f32
        for name in ("launched", "specular"):  # all photons are alike, so the error is rounding
            self.assert_close(results[name]["value"], expected.pop(name)["value"])
            self.assertLess(results.pop(name)["stderr"], 1e-8)
        self.assert_close(results, expected)


class UnfinishedTest(ReleaseTest):
    def test_the_same_samples_give_the_uninterrupted_result(self) -> None:
        names = ("plain", "interpreted", "segments", "lanes", "rounds", "walk", "crystal", "muons")
        for name in names:
            with self.subTest(name):
                run, messages = self.assert_resumes(name)
                self.assertIn("resuming from saved", messages)
                self.assertNotIn("again", messages)
                self.assert_stored(run, name, 1e-7)

    def test_f32_draws_and_sobol_points_have_more_bits(self) -> None:
        self.assert_stored(self.assert_resumes("f32")[0], "f32", 1e-3)
        results = self.assert_resumes("sobol")[0]["results"]
        for name in ("integral", "tally", "spread"):  # the order of the points has changed too
            found, expected = results[name], EXPECTED["sobol"]["results"][name]
            self.assert_close(found["value"], expected["value"], 1e-8)
            self.assert_close(found.get("raw_stderr", found["stderr"]), expected["stderr"], 1e-5)

    def test_a_drive(self) -> None:
        results, expected = self.assert_resumes("drive")[0]["results"], EXPECTED["drive"]["results"]
        # Launches may carry state in `marks`, so the error of these now comes from 32 batches.
        self.assert_close(results["means"]["stderr"], expected["means"]["stderr"], 0.3)
        results["means"]["stderr"] = expected["means"]["stderr"]
        self.assert_close(results, expected)

    def test_vegas_starts_again(self) -> None:
        self.edit("vegas", "samples = samples,", 'samples = samples, rng = "philox",')
        whole = self.result(*EXPECTED["vegas"]["words"], "--threads", "1")
        self.restore_models()
        for stage in ("training", "stopped"):
            run, messages = self.assert_resumes("vegas", stage)
            self.assertIn("starts again", messages)
            self.assert_close(run["results"], whole["results"])

    def test_finished_runs_of_vegas_stay_and_are_not_added_to(self) -> None:
        run, messages = self.assert_resumes("vegas_drive")
        results, expected = run["results"], EXPECTED["vegas_drive"]["results"]
        self.assertIn("makes them again", messages)
        self.assert_close(results["first"], expected["first"])
        self.assertEqual((results["calls"]["value"], results["added"]["value"]), (6144, 3072))
        self.assertLess(abs(results["integral"]["value"] - 0.25), 4 * results["integral"]["stderr"])

    def test_a_mean_of_many_adds_starts_again(self) -> None:
        run, messages = self.assert_resumes("walk_mean")
        self.assertIn("starts again", messages)
        self.assert_agree(run["results"]["flights"], 1, (4 * 3000) ** -0.5)
        self.assert_agree(run["results"]["integral"], 4, 4 * 3000**-0.5)

    def test_corrected_libraries_start_again(self) -> None:
        for name in ("tissue", "spectrum"):
            run, messages = self.assert_resumes(name)
            self.assertIn("starts again", messages)
            whole = self.result(*EXPECTED[name]["words"], "--threads", "1")
            self.assert_close(run["results"], whole["results"], 1e-6)

    def test_no_file_is_overwritten_and_the_copy_is_as_private(self) -> None:
        shutil.copy(DATA / "walk_stopped.ckpt", self.saved)
        self.saved.chmod(0o600)
        (self.folder / "saved.old").write_text("mine")
        self.assertIn("kept as it was in saved.old2", self.again("walk")[1])
        self.assertEqual((self.folder / "saved.old").read_text(), "mine")
        self.assertEqual((self.folder / "saved.old2").stat().st_mode & 0o777, 0o600)


class LaterFormatTest(ReleaseTest):
    def test_a_stopped_run_resumes_and_starts_nothing_again(self) -> None:
        paths = sorted(DATA.glob("*_format_*.ckpt"))
        self.assertGreaterEqual(len(paths), 5)
        for path in paths:
            with self.subTest(path.name):
                name = path.name.split("_format_")[0]
                shutil.copy(path, self.saved)
                run, messages = self.again(name)
                self.assertIn("resuming from saved", messages)
                self.assertNotIn("again", messages)
                whole = self.result(*EXPECTED[name]["words"], "--threads", "1")
                self.assert_close(run["results"], whole["results"], 1e-7)


class ChangedTest(ReleaseTest):
    def test_another_model_is_refused(self) -> None:
        for name, stage, old, new, reason in (
            ("plain", "", '"scale", 1', '"scale", 1.0001', "does not give its"),
            ("plain", "stopped", "tally:add(x[1])", "tally:add(x[2])", "its 'tally'"),
            ("plain", "stopped", "bins = 2", "bins = 3", "from 'spread' on"),
            ("plain", "", "unused = gs.min(),", "", "reducers"),
            ("plain", "", '"rows", 3072', '"rows", 3073', "3072 samples in it, not 3073"),
            ("walk", "", "samples = 3000,", "samples = 3000, seed = 1,", "its 'integral'"),
            ("f32", "", '"scale", 1', '"scale", 1.5', "does not give its"),
            ("rounds", "", '"scale", 1', '"scale", 1.0001', "its 'integral'"),
            ("vegas", "", '"scale", 1', '"scale", 1.0001', "does not give its"),
            ("vegas", "stopped", '"scale", 1', '"scale", 1.0001', "does not give its"),
            ("drive", "", "run { params = params, accumulate = true }", "first", "more launches"),
            ("tissue", "", "mua = 0.1", "mua = 0.2", "does not give its"),
            ("slow_f32", "", "return y\n", "return y * y\n", "its 'integral'"),
            ("slow_f32", "", "y < 0.25", "y < 0.5", "its 'low'"),
            ("slow", "", "return y\n", "return y * 1.000001\n", "its 'integral'"),
        ):
            with self.subTest(name=name, new=new):
                self.edit(name, old, new)
                self.assert_refused(name, stage, reason)

    def test_other_options_are_refused(self) -> None:
        self.assert_refused("walk", "stopped", "not --seed 1 -D offset", "--seed", "1")
        self.assert_refused("segments", "", "not written on the `lua` back end", "--backend", "lua")

    def test_the_user_may_vouch_for_the_model(self) -> None:
        self.edit("walk", "samples = 3000,", "samples = 3000, seed = 1,")
        self.assert_stored(self.open("walk", "", "--trust-checkpoint")[0], "walk")


if __name__ == "__main__":
    unittest.main()
