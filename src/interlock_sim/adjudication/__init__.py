"""Whether a stop was justified, judged by the simulator's truth and never by the kernel."""

from interlock.evidence.recording import Recording
from interlock.evidence.ruling import Adjudicate
from interlock_sim.truth import FILE_NAME, Truth


def witness(recording: Recording) -> Adjudicate | None:
    """An adjudicator for a run that holds a signed truth file, if coal and MuJoCo are installed."""
    if not (content := recording.signed(FILE_NAME)):
        return None
    try:
        from interlock_sim.adjudication.adjudicator import Adjudicator
    except ModuleNotFoundError:
        return None
    scene = recording.scene
    return Adjudicator(Truth.parse(content), scene.load_robot(), scene.base.matrix)
