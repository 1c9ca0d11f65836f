"""Simulated plants, scripted policies, ground truth and batteries."""

import os

# MuJoCo picks its OpenGL platform on import. EGL needs no display and, with Mesa, no GPU.
os.environ.setdefault("MUJOCO_GL", "egl")
