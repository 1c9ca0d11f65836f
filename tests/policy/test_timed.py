import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline

from interlock.policy.timed import resample


@pytest.mark.parametrize("seconds", [1.0, 60.0])
def test_a_plan_is_cubic_with_velocities_and_straight_without(seconds):
    times, points, speeds = seconds * np.array([0.25, 1.0]), [[1.0], [3.0]], [[2.0], [0.0]]
    rows, dt = resample(times, np.array(points), np.array(speeds), np.array([0.5]))
    at = dt * np.arange(1, len(rows) + 1)
    assert at[-1] == pytest.approx(seconds) and len(rows) <= 2000
    assert rows == pytest.approx(
        CubicHermiteSpline([0, *times], [[0.5], *points], [[0], *speeds])(at)
    )
    rows, _ = resample(times, np.array(points), None, np.array([0.5]))
    assert rows[len(rows) // 2 - 1, 0] == pytest.approx(1 + 2 / 3)
