"""Reads known data back from what matplotlib was told to draw."""

import gpusim
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import LogNorm, SymLogNorm
from numpy.testing import assert_allclose, assert_array_equal

NAN = np.nan


@pytest.fixture(autouse=True)
def drawn_and_closed():
    yield
    for number in plt.get_fignums():
        plt.figure(number).draw_without_rendering()
    plt.close("all")


def result(value, **fields):
    arrays = {key: np.array(x) if isinstance(x, tuple) else x for key, x in fields.items()}
    return gpusim.Result(
        {"value": np.array(value) if isinstance(value, tuple) else value, **arrays}, "r", "m"
    )


def notes(ax):
    return " ".join(" ".join(text.get_text() for text in ax.figure.texts).split())


def steps(ax):
    return ax.patches[0].get_data()


def bars(ax):
    return [
        segment[:, 1].tolist() for segment in ax.collections[0].get_segments() if len(segment) > 1
    ]


def cells(ax):
    return ax.images[0].get_array().T.filled(0)


def test_a_histogram_with_errors():
    ax = result(
        (3, -1, 2, 5),
        stderr=(0.5, 0.25, NAN, 1),
        edges=(10, 12, 14, 16, 18),
        under=0.5,
        under_stderr=0.13,
        over=0,
    ).plot()
    assert_array_equal(steps(ax).values, [3, -1, 2, 5])
    assert_array_equal(steps(ax).edges, [10, 12, 14, 16, 18])
    assert bars(ax) == [[2.5, 3.5], [-1.25, -0.75], [4, 6]]
    assert (ax.get_xlim(), ax.get_yscale()) == ((10, 18), "linear")
    for text in "m: r", "under 0.50 ± 0.13.", "which is undefined: 1.":
        assert text in notes(ax)


def test_a_steep_spectrum_is_logarithmic_unless_told():
    fields = {"edges": (1, 10, 100, 1e3, 1e4)}
    ax = result((1, 1e-3, 1e-6, 1e-9), **fields).plot()
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert 1e-10 < ax.get_ylim()[0] < 1e-9 and 1 < ax.get_ylim()[1] < 10
    told = result((1, 1e-3, 1e-6, 1e-9), **fields, plot={"scale": "linear"})
    assert (told.plot().get_yscale(), told.plot(scale="log").get_yscale()) == ("linear", "log")


def test_a_million_bins_are_averaged():
    bins = np.arange(1e6)
    ax = result(bins % 2 * 6, stderr=np.ones_like(bins), edges=np.arange(1e6 + 1)).plot()
    assert_allclose(steps(ax).values, [3] * 250)
    assert_allclose(np.diff(bars(ax)), 2 / np.sqrt(4000))
    assert "mean of 4,000 bins" in notes(ax)


def test_several_histograms_share_a_scale_or_the_users_axes():
    both = result(((1, 2), (4, 3)), edges=(0, 1, 2), over=(0, 7))
    axes = both.plot()
    assert [steps(ax).values.tolist() for ax in axes] == [[1, 2], [4, 3]]
    assert axes[0].get_ylim() == axes[1].get_ylim()
    assert [ax.get_title() for ax in axes] == ["i = 1", "i = 2\nover 7"]
    own = plt.figure().add_subplot()
    assert both.plot(own) is own and not own.figure.texts
    assert [text.get_text() for text in own.get_legend().texts] == ["i = 1", "i = 2"]
    with pytest.raises(gpusim.UsageError, match="give 1 or 2 axes"):
        both.plot([own] * 3)


def test_estimates_in_arrays_or_in_a_list():
    listed = [{"value": 20, "stderr": 1}, {"value": 22, "stderr": 2}]
    for each in result((20, 22), stderr=(1, 2)), result(listed):
        ax = each.plot(color="red")
        assert ax.lines[0].get_xydata().tolist() == [[1, 20], [2, 22]]
        assert (bars(ax), ax.lines[0].get_color()) == ([[19, 21], [20, 24]], "red")


def test_collected_records_are_counted():
    records = {"k": np.repeat(np.uint8([1, 2, 3]), [30, 10, 20]), "x": np.linspace(0, 0.7, 60)}
    first, second = result(records, count=60).plot()
    assert (steps(first).values.tolist(), first.get_xlabel()) == ([30, 10, 20], "k")
    assert steps(second).values.sum() == 60
    assert_array_equal(result(records).plot(field="x").lines[0].get_ydata(), records["x"])


def test_a_plane_with_empty_cells_and_errors():
    plane = result(((1, 0.1, 0), (1e-4, NAN, 0.01)), stderr=((0.1, 0.02, 0), (3e-5, 0, 4e-3)))
    ax = plane.plot()
    assert_allclose(cells(ax), [[1, 0.1, 0], [1e-4, 0, 0.01]])
    assert ax.images[1].get_array().T.tolist() == [[0, 0, 0], [0, 1, 0]]
    assert isinstance(ax.images[0].norm, LogNorm) and ax.get_box_aspect() == pytest.approx(3 / 2)
    assert_allclose(cells(plane.plot(view="stderr")), [[0.1, 0.2, 0], [0.3, 0, 0.4]])
    assert plane.plot(vmax=5, cmap="magma").images[0].norm.vmax == 5


def test_signs_get_opposite_colours():
    image = result(((-8, -2), (4, 6))).plot().images[0]
    assert (image.norm.vmin, image.norm.vmax, image.cmap.name) == (-8, 8, "RdBu_r")
    assert isinstance(result(((-8, -0.01), (0.01, 0.02))).plot().images[0].norm, SymLogNorm)


def test_slices_go_through_the_centroid_at_true_aspect():
    i, j, k, _ = np.indices((7, 6, 5, 1))
    dose = np.exp(-((i - 2) ** 2) / 2 - (j - 3) ** 2 / 3 - (k - 1) ** 2 / 1.5)
    extents = {"x": (0, 14), "y": (-3, 3), "z": (0, 5)}
    hints = [
        {"label": name, "unit": "cm", "lo": lo, "hi": hi} for name, (lo, hi) in extents.items()
    ]
    axes = result(dose, plot={"label": "$dose_$", "axes": [*hints, []]}).plot()
    for ax, plane in zip(axes, (dose[:, :, 1, 0], dose[:, 3, :, 0], dose[2, :, :, 0]), strict=True):
        assert_allclose(cells(ax), plane)
    assert [ax.get_title() for ax in axes] == ["z = 1.5 cm", "y = 0.5 cm", "x = 5 cm"]
    assert_allclose([ax.get_box_aspect() for ax in axes], [6 / 14, 5 / 14, 5 / 6])
    assert (axes[0].get_xlabel(), list(axes[0].images[0].get_extent())) == (
        "x (cm)",
        [0, 14, -3, 3],
    )


def test_slices_do_not_miss_everything():
    corners = np.zeros((9, 9, 9))
    corners[0, 0, 0], corners[8, 8, 8] = 1, 2
    axes = result(corners).plot()
    assert [ax.get_title() for ax in axes] == ["k = 9", "j = 9", "i = 9"]
    assert "the largest value" in notes(axes[0])
    axes = result(corners, plot={"axes": [{"at": 2}, {"at": 3}, {"at": 4}]}).plot()
    assert [ax.get_title() for ax in axes] == ["k = 4", "j = 3", "i = 2"]


def test_a_fourth_axis_is_summed_and_shown_in_frames():
    i, j, _, gate = np.indices((2, 2, 2, 2)) + 1
    gates = result(i * 3.0**j * 9**gate, stderr=3.0 + gate)
    assert_allclose(cells(gates.plot()[0]), gates.value[:, :, 0].sum(2))
    assert_allclose(
        cells(gates.plot(view="stderr")[0]), np.hypot(4, 5) / gates.value[:, :, 0].sum(2)
    )
    frames = gates.plot(view="frames")
    assert len(frames) == 6
    assert_allclose(cells(frames[1]), gates.value[:, :, 0, 1])


def test_a_huge_plane_is_averaged():
    i, j = np.indices((1440, 200))
    ax = result(i % 2 * np.where(j < 100, 2, 6)).plot()
    assert_allclose(cells(ax), [[1] * 100 + [3] * 100] * 720)


@pytest.mark.parametrize(
    "drawn, text",
    [
        (result((0, 0), stderr=(0, 0), edges=(0, 1, 2)), "All values are 0."),
        (result((2,), stderr=(NAN,), edges=(0, 1)), "undefined: 1."),
        (result(np.zeros((3, 3, 3))), "through the middle"),
        (result((NAN, np.inf)), "2 of 2 values"),
        (result(np.full((2, 2), 5)), "m: r"),
        (result((-1.7e308, 1.7e308)), "m: r"),
        (result(((5e-324, 1e-320), (-5e-324, 0))), "Light grey is 0."),
        (result(np.ones((2,) * 8)), "index l, index m, index n, index o, index p"),
        (result((4, 2**63 - 1)), "1 of 2 values"),
        (result((1, 0), present=(1, 0)), "1 of 2 values"),
        (result({"x": np.full(3, 0.25), "y": np.full(3, NAN)}, count=3), "3 of 3 values"),
    ],
)
def test_degenerate_results(drawn, text):
    assert text in notes(np.ravel(drawn.plot())[0])


@pytest.mark.parametrize(
    "hints, message",
    [
        ({"lable": "a"}, "did you mean 'label'?"),
        ({"label": 1}, "plot.label must be a string"),
        ({"scale": "ln"}, 'not "ln"'),
        ({"axes": [[], []]}, "each axis: 1, not 2"),
        ({"axes": ["x"]}, r"plot.axes\[1\] must be a table"),
        ({"axes": [{"lo": 1}]}, "both lo and hi"),
        ({"axes": [{"at": 9}]}, "0.5 to 2.5"),
        ({"axes": [{"unit": "m"}]}, "needs lo and hi"),
        ({"reference": [[1, 2], [3]]}, "must be a list of points"),
        ({"reference": [1, 2]}, "must be a list of points"),
    ],
)
def test_bad_hints_are_named_and_cost_no_picture(hints, message):
    with pytest.warns(gpusim.ModelWarning, match=message):
        assert result((1, 2), plot=hints).plot().lines[0].get_ydata().tolist() == [1, 2]
    plt.close()


def test_reference_points_stand_beside_a_series():
    points = np.array([[0.5, 4.0], [3.0, 1.5]])
    ax = result((1, 2), plot={"reference": points, "reference_label": "measured"}).plot()
    assert_array_equal(ax.lines[-1].get_xydata(), points)
    assert [text.get_text() for text in ax.get_legend().texts] == ["measured"]
    assert ax.get_xlim()[1] >= 3 and ax.get_ylim()[1] >= 4


def test_what_cannot_be_drawn():
    with pytest.raises(gpusim.UsageError, match="nothing to draw"):
        result(1.0).plot()
    with pytest.raises(gpusim.UsageError, match="no view 'frames'"):
        result((1, 2)).plot(view="frames")
    assert not plt.get_fignums()


def test_a_real_run_and_its_convergence(power):
    runs = [power.run(samples) for samples in (1e4, 1e2, 1e3)]
    assert_array_equal(steps(runs[0]["where"].plot()).values, runs[0]["where"].value)
    values = np.array([runs[i]["integral"].value for i in (1, 2, 0)])
    assert_array_equal(
        gpusim.plot_convergence(runs).lines[0].get_xydata().T, [[1e2, 1e3, 1e4], values]
    )
    errors, misses = gpusim.plot_convergence(runs, exact=0.5).lines
    assert_allclose(errors.get_ydata(), np.sqrt(1 / 12 / np.array([1e2, 1e3, 1e4])), rtol=0.15)
    assert_allclose(misses.get_ydata(), abs(values - 0.5))


def test_a_histogram_on_two_axes_keeps_its_edges():
    edges = {"x_edges": (1, 10, 100, 1000), "y_edges": (-1, 0, 3)}
    ax = result(((1, 2), (0, 4), (5, 6)), outside=0.5, outside_stderr=0.1, **edges).plot()
    mesh = ax.collections[0]
    assert_array_equal(mesh.get_array().reshape(2, 3).T.filled(0), [[1, 2], [0, 4], [5, 6]])
    assert_array_equal(mesh.get_coordinates()[0, :, 0], edges["x_edges"])
    assert_array_equal(mesh.get_coordinates()[:, 0, 1], edges["y_edges"])
    assert (ax.get_xscale(), ax.get_yscale(), ax.get_xlim()) == ("log", "linear", (1, 1000))
    assert "Outside the bins, in all: 0.5." in notes(ax)
