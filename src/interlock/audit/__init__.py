"""The scene auditor: did anything move that the task did not allow? See docs/audit.md."""

from interlock.audit.auditor import audit
from interlock.audit.calibration import calibrate
from interlock.audit.findings import Finding, Reason, Report
from interlock.audit.frames import Frame, Snapshot
from interlock.audit.picture import draw
from interlock.audit.thresholds import Thresholds, load_thresholds
from interlock.config.allowed import Allowed

__all__ = [
    "Allowed",
    "Finding",
    "Frame",
    "Reason",
    "Report",
    "Snapshot",
    "Thresholds",
    "audit",
    "calibrate",
    "draw",
    "load_thresholds",
]
