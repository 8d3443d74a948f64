"""A loaded model."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

from ._errors import Error, Interrupted, UsageError
from ._progress import Bar, Progress
from ._results import Results

if TYPE_CHECKING:
    from ._inputs import Input
    from ._session import Session

Path = str | os.PathLike[str]
_TextKind = Literal["cuda", "kernel", "c", "ir", "ptx"]

# Seconds. With the time to collect partial results, Ctrl-C then takes under half a second.
_LONGEST_SLICE = 0.3
_STOPPED = 3
_LOAD_OPTIONS = (
    "threads",
    "block",
    "reproducible",
    "unchecked",
    "trap_nan",
    "untuned",
    "line_info",
    "mpi",
    "longest_slice",
)


def load(
    path: Path,
    *,
    defines: Mapping[str, Any] | None = None,
    inputs: Mapping[str, Any] | None = None,
    backend: str | None = None,
    devices: int | str | Iterable[int] | None = None,
    **options: Any,
) -> Model:
    """Runs a model's Lua file. Its kernel is compiled when it is first needed.

    Args:
        path: the file, which must end with `return gs.model { ... }`.
        defines: values for the model's `gs.const`s and `gs.param`s.
        inputs: arrays for its `gs.input`s. Each is copied, unless it is a tensor on a GPU.
        backend: "cuda", "cpu", "lua" or "auto". By default `$GPUSIM_BACKEND`, or else "auto".
        devices: the GPUs to use, by number, or "all".
        **options: `threads`, `block`, `reproducible`, `unchecked`, `trap_nan`, `untuned`,
            `line_info` and `mpi`, as `gpusim-run` has them, and `longest_slice` in seconds.
    """
    whole_path = os.path.join(os.getcwd(), os.fsdecode(path))
    return Model(_recipe(whole_path, None, defines, inputs, backend, devices, options))


def loads(
    text: str,
    *,
    defines: Mapping[str, Any] | None = None,
    inputs: Mapping[str, Any] | None = None,
    backend: str | None = None,
    devices: int | str | Iterable[int] | None = None,
    **options: Any,
) -> Model:
    """As `load`, from Lua text. Its modules and data files are found in the current folder."""
    if not isinstance(text, str):
        raise TypeError(f"loads takes Lua text as a str, not {type(text).__name__}; see load")
    path = os.path.join(os.getcwd(), "<model>")
    return Model(_recipe(path, text + "\n", defines, inputs, backend, devices, options))


class _Recipe(NamedTuple):
    """All that it takes to load a model again, in this process or another."""

    path: str
    settings: dict[str, Any]
    defines: dict[str, Any]
    inputs: dict[str, Input]


def _recipe(
    path: str,
    text: str | None,
    defines: Mapping[str, Any] | None,
    inputs: Mapping[str, Any] | None,
    backend: str | None,
    devices: int | str | Iterable[int] | None,
    options: dict[str, Any],
) -> _Recipe:
    for name in options.keys() - _LOAD_OPTIONS:
        raise TypeError(f"load has no option {name!r}")
    settings: dict[str, Any] = {"longest_slice": _LONGEST_SLICE, **options, "source": text}
    settings["backend"] = os.environ.get("GPUSIM_BACKEND") or None if backend is None else backend
    if isinstance(devices, Iterable) and not isinstance(devices, str):
        devices = ",".join(map(str, devices))
    if devices is not None:
        settings["devices"] = devices
    return _Recipe(path, settings, dict(_mapping("defines", defines)), _inputs(inputs, True))


def _mapping(name: str, given: Mapping[str, Any] | None) -> Mapping[str, Any]:
    if given is None:
        return {}
    if type(given) is dict or isinstance(given, Mapping):
        return given
    raise TypeError(f"{name} must be a mapping by name, not {type(given).__name__}")


def _inputs(given: Mapping[str, Any] | None, is_kept: bool) -> dict[str, Input]:
    from ._inputs import Input

    return {
        name: Input(name, value, is_kept=is_kept)
        for name, value in _mapping("inputs", given).items()
    }


def _names_text(names: str | Iterable[str]) -> str:
    """As `--derivatives` takes them."""
    if not isinstance(names, Iterable):
        raise TypeError(f"derivatives must be names of params, not {type(names).__name__}")
    listed = names.split(",") if isinstance(names, str) else list(names)
    for name in listed:
        if not isinstance(name, str) or "," in name:
            raise UsageError(f"derivatives takes names of params without commas, not {name!r}")
    return ",".join(listed)


def _unpacking(progress: Callable[[Progress], object]) -> Callable[..., object]:
    return lambda *facts: progress(Progress(*facts))


class Model:
    """What `load` and `loads` return. It runs any number of times.

    Threads may share a model, and then take turns. Separate models run side by side. A model can be
    pickled, and is then loaded anew.
    """

    __module__ = "gpusim"

    def __init__(self, recipe: _Recipe) -> None:
        self._recipe = recipe
        self._has_used_gpu = False
        self._open()

    def _open(self) -> None:
        # Reading and drawing results need no library, so it is loaded only here.
        from ._session import Session

        session = Session()
        for name, value in self._recipe.settings.items():
            session.set(name, value)
        for name, value in self._recipe.defines.items():
            session.define(name, value)
        session.set_inputs(self._recipe.inputs)
        session.check(session.native.load(self._recipe.path))
        options = session.native.options()
        session.kinds = {name: kind for name, kind, _ in options}
        self._params = {name: value for name, kind, value in options if kind == "param"}
        self._session: Session | None = session
        self._lock, self._process = threading.RLock(), os.getpid()

    def _adopt(self) -> None:
        """Makes the model usable in a forked child."""
        if self._has_used_gpu:
            raise Error(
                "this model has run on the GPU in the parent process, and CUDA does not survive a "
                'fork: use multiprocessing.get_context("spawn")'
            )
        if self._lock.acquire(blocking=False):
            self._lock.release()
            self._process = os.getpid()
        else:
            self._open()  # the thread that was using it does not exist here

    def _prepared(self, params: Mapping[str, Any], inputs: Mapping[str, Input]) -> Session:
        session = self._session
        if session is None:
            raise UsageError("the model is closed")
        session.set_params(params, self._recipe.defines)
        session.set_inputs(inputs)
        return session

    def _for_code(self, kind: str | None, arch: str | None) -> Session:
        session = self._prepared({}, self._recipe.inputs)
        session.set_for_run(())
        session.set("emit", kind)
        session.set("arch", arch)
        return session

    @property
    def params(self) -> dict[str, float]:
        """Each `gs.param`, with the value that it has unless a run is given another."""
        return dict(self._params)

    def run(
        self,
        samples: float | None = None,
        *,
        seed: int | None = None,
        params: Mapping[str, Any] | None = None,
        inputs: Mapping[str, Any] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        time: float | None = None,
        checkpoint: Path | None = None,
        checkpoint_every: float | None = None,
        trust_checkpoint: bool = False,
        output: Path | None = None,
        derivatives: str | Iterable[str] | None = None,
        progress: bool | Callable[[Progress], object] | None = None,
        on_device: bool = False,
    ) -> Results:
        """Runs the model, as `gpusim-run` would. The arguments hold for this run alone.

        Args:
            samples: how many, or the cap under `rtol`, `atol` or `time`. By default the model's.
            seed: by default the model's, so runs repeat their random numbers.
            params: values for `gs.param`s. They cause no compilation.
            inputs: arrays in place of those that the model was loaded with.
            rtol, atol: run until `integral` has this relative or absolute error.
            time: run for so many seconds.
            checkpoint: a file to save the run to every `checkpoint_every` seconds, and resume from.
            trust_checkpoint: resume although the model seems to have changed.
            output: a folder to write the results to as well, for `read`.
            derivatives: names of params, in place of the model's `derivatives`. Estimates then
                have `derivatives[name].value` and `.stderr`, from the same samples.
            progress: True for a bar, or a function that is called a few times a second.
            on_device: leave array results on the GPU, as `DeviceArray`s.

        Raises:
            Error: the model or the run has failed.
            Interrupted: Ctrl-C was pressed. Its `results` are the partial ones.
        """
        names = None if derivatives is None else _names_text(derivatives)
        settings = (samples, seed, rtol, atol, time, checkpoint, checkpoint_every, output)
        arrays = self._recipe.inputs
        if inputs is not None:
            arrays = {**arrays, **_inputs(inputs, False)}
        if self._process != os.getpid():
            self._adopt()
        with self._lock:
            session = self._prepared(_mapping("params", params), arrays)
            session.set_for_run((*settings, trust_checkpoint or None, on_device or None, names))
            if not progress:
                return self._run(session, None)
            if callable(progress):
                return self._run(session, progress)
            bar, samples_done = Bar(), None
            try:
                results = self._run(session, bar)
                samples_done = None if results.info.partial else results.info.get("samples")
                return results
            finally:
                bar.close(samples_done)

    def _run(self, session: Session, progress: Callable[[Progress], object] | None) -> Results:
        listener = None if progress is None else _unpacking(progress)
        try:
            status = session.native.run(listener)
        except KeyboardInterrupt:
            raise Interrupted(self._take_results(session)) from None
        results = self._take_results(session)
        if status and status != _STOPPED:
            try:
                session.check(status)
            except Error as error:
                error.results = results
                raise
        # MPI ranks other than 0 get nothing.
        return Results({"results": {}, "partial": bool(status)}) if results is None else results

    def _take_results(self, session: Session) -> Results | None:
        run = session.native.take_results()
        if run is None:
            return None
        self._has_used_gpu = run["backend"] == "cuda"
        return Results(run)

    def stop(self) -> None:
        """Ends the current run soon, which then returns partial results.

        It is for another thread, or a `progress` function. Between runs it does nothing.
        """
        session = self._session
        if session is not None:
            session.native.stop()

    @overload
    def source(self, kind: Literal["cubin"], *, arch: str | None = None) -> bytes: ...
    @overload
    def source(self, kind: _TextKind = "cuda", *, arch: str | None = None) -> str: ...
    def source(self, kind: str = "cuda", *, arch: str | None = None) -> str | bytes:
        """What `gpusimc --emit KIND` prints, such as "cuda", "c", "ir" or "ptx"."""
        if self._process != os.getpid():
            self._adopt()
        with self._lock:
            session = self._for_code(kind, arch)
            session.check(session.native.emit(self._recipe.path))
            code = session.native.code()
        return code if kind == "cubin" else code.decode(errors="replace")

    def report(self, *, arch: str | None = None) -> dict[str, Any]:
        """What `gpusimc --report --json` prints: each kernel's registers, loops and occupancy."""
        import json

        if self._process != os.getpid():
            self._adopt()
        with self._lock:
            session = self._for_code(None, arch)
            session.check(session.native.report(self._recipe.path))
            report: dict[str, Any] = json.loads(session.native.json())
        return report

    def close(self) -> None:
        """Frees the model's memory now, and not when it is collected. Its results stay valid."""
        self._session = None

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._recipe,)

    def __repr__(self) -> str:
        parts = [os.path.basename(self._recipe.path).strip("<>")]
        parts += [f"{name}={value!r}" for name, value in self._params.items()]
        return f"<gpusim.Model {', '.join(parts)}{' (closed)' * (self._session is None)}>"
