"""From a result to rows."""

from dataclasses import asdict
from typing import Any

from classifier import result as science
from dashboard.models import Analysis, Measurement, SourceLevel


def store(job: Measurement, result: science.Result) -> dict[str, Any]:
    """Insert the analysis and its levels, and return the measurement's columns that copy them."""
    analysis = Analysis(
        measurement=job,
        model=result.model,
        pipeline=result.pipeline,
        phase_offset_deg=job.sensor.phase_offset_deg,
        result=asdict(result),
    )
    Analysis.objects.bulk_create(
        [analysis],
        update_conflicts=True,
        unique_fields=["measurement", "model", "pipeline"],
        update_fields=["phase_offset_deg", "result", "analysed_at"],
    )
    if job.has_result:
        job.levels.all().delete()
    SourceLevel.objects.bulk_create(
        SourceLevel(
            measurement=job,
            source=level.source,
            probability=level.probability,
            magnitude_p95=level.magnitude_p95,
            **_quantities(level),
        )
        for level in result.by_source
    )
    return {"analysis": analysis, "has_result": True} | _summary(result) | _quantities(result)


def _summary(result: science.Result) -> dict[str, Any]:
    copied = (
        "verdict",
        "confidence",
        "needs_review",
        "unit",
        "qm_method",
        "noise_rejection",
        "model",
        "pipeline",
    )
    raw_qms = [qm for qm in (result.qm_raw.positive, result.qm_raw.negative) if qm is not None]
    return {name: getattr(result, name) for name in copied} | {
        "disputed": len({opinion.sources for opinion in result.opinions.values()}) > 1,
        "larger_raw_qm": max(raw_qms, default=None),
        "noise_pulses_per_s": result.pulses_per_s_raw and result.pulses_per_s_raw * result.noise_rejection,
        "sources": "+".join(result.sources),
        "flags": "+".join(result.flags),
        "qm_positive_state": result.qm_state.positive,
        "qm_negative_state": result.qm_state.negative,
    }


def _quantities(of: science.Result | science.SourceLevel) -> dict[str, float | None]:
    return {
        "qm_positive": of.qm.positive,
        "qm_negative": of.qm.negative,
        "nqn_positive": of.nqn.positive,
        "nqn_negative": of.nqn.negative,
        "pulses_per_s": of.pulses_per_s,
    }
