"""The kernel's benchmark: `python -m benchmarks.geometry`.

`arms`, `cells`, `depth`, `ruler` and `cases` make the questions and their true answers, and use
nothing of Interlock's kinematics, hulls or world. Tests import them too.
"""
