"""The demo's chapters, in order. Each checks its claims against what the server really did."""

from doorward.tools.demo.chapters import (
    approval,
    audit,
    budget,
    denial,
    discovery,
    flow,
    inspection,
    pins,
    poison,
    progress,
    rate,
    replay,
    scope,
    validation,
)

CHAPTERS = (
    scope.play,
    poison.play,
    pins.play,
    validation.play,
    rate.play,
    budget.play,
    progress.play,
    inspection.play,
    approval.play,
    denial.play,
    replay.play,
    discovery.play,
    flow.play,
    audit.play,
)
