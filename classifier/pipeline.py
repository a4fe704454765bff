"""From a pattern to its result. The command line, the pages, the API and the feeds all come through here."""

from dataclasses import dataclass

import numpy as np

from classifier import attribution as attributions
from classifier.arrays import Floats
from classifier.attribution import Attribution
from classifier.canonical import HALF_CYCLE, Canonical, canonicalise
from classifier.cascade import Answer, source_masks
from classifier.decomposition import Decomposition, decompose
from classifier.features import extract
from classifier.findings import likeliest_sources, probabilities, source_probabilities
from classifier.flags import has_phase_structure, main_cloud_phase_deg, raise_flags
from classifier.fusion import Recognizer, cascade_logits
from classifier.model import Model, starter_model
from classifier.pattern import Pattern
from classifier.quantities import QM_METHOD, default_nqn_span, spectrum
from classifier.result import Flag, Opinion, Result, SourceLevel, Verdict
from classifier.sources import SOURCES, UNRECOGNISED, Source
from classifier.verdict import Decision, decide, review_reasons

# Raise this when a change here or in a stage can change a result.
PIPELINE_VERSION = 1


@dataclass(frozen=True)
class Settings:
    recognizer: str = Recognizer.BOTH  # Whose sources the verdict takes. Both always give their opinion.
    phase_offset_deg: float = 0.0  # Added to every measured phase.
    nqn_span: float | None = None  # A sensor fixes its own, so that its NQNs compare.


DEFAULT_SETTINGS = Settings()


@dataclass(frozen=True, eq=False)
class Explanation:
    """A result, with what each stage made on the way to it."""

    result: Result
    canonical: Canonical
    decomposition: Decomposition
    answer: Answer
    attribution: Attribution

    def layer_counts(self) -> Floats:
        """The pulses [layer, row, column] of each of `sources.LAYERS`."""
        return self.attribution.layer_counts(self.canonical)


def analyse(pattern: Pattern, model: Model | None = None, settings: Settings = DEFAULT_SETTINGS) -> Result:
    return explain(pattern, model, settings).result


def explain(
    pattern: Pattern, model: Model | None = None, settings: Settings = DEFAULT_SETTINGS
) -> Explanation:
    model = model or starter_model()
    canonical = canonicalise(pattern, settings.phase_offset_deg)

    # The 2022 paper: denoise and separate (3.2–3.4), extract features (3.6, 3.7), classify (3.1, 3.5).
    decomposition = decompose(canonical)
    answer = model.cascade.classify(extract(decomposition))

    separation = model.network.separate(canonical.counts)
    network_chances = probabilities(separation.logits)
    opinions = {
        "cascade": Opinion(answer.sources, answer.probabilities),
        "network": Opinion(likeliest_sources(network_chances), source_probabilities(network_chances)),
    }

    chances = model.fusion.chances(separation.logits, cascade_logits(answer.probabilities))
    sources = (
        opinions[settings.recognizer].sources
        if settings.recognizer in opinions
        else likeliest_sources(chances)
    )
    decision = decide(chances, sources, has_phase_structure(canonical))

    if settings.recognizer == Recognizer.CASCADE and decision.sources:
        attribution = attributions.from_cascade(canonical, source_masks(decomposition, answer))
    else:
        unrecognised = decision.verdict == Verdict.UNRECOGNISED
        attribution = attributions.from_network(separation.shares, decision.sources, unrecognised)
    result = _result(pattern, canonical, attribution, decision, chances, opinions, model, settings.nqn_span)
    return Explanation(result, canonical, decomposition, answer, attribution)


def _result(
    pattern: Pattern,
    canonical: Canonical,
    attribution: Attribution,
    decision: Decision,
    chances: Floats,
    opinions: dict[str, Opinion],
    model: Model,
    nqn_span: float | None,
) -> Result:
    span = nqn_span or default_nqn_span(canonical)
    raw = spectrum(pattern, canonical)
    layers: tuple[str, ...] = (
        (UNRECOGNISED,) if decision.verdict == Verdict.UNRECOGNISED else decision.sources
    )
    parts = {layer: spectrum(pattern, canonical, attribution.of_cells(canonical, layer)) for layer in layers}
    kept = raw.only(parts.values())
    if decision.main_sources:
        main_pulses = sum(parts[source].pulses for source in decision.main_sources)
        flags = raise_flags(chances, raw, main_pulses, main_cloud_phase_deg(canonical, attribution))
    else:
        flags = raise_flags(chances, raw, None, None)
    reasons = review_reasons(decision, flags)
    by_source = tuple(
        SourceLevel(
            source,
            decision.probabilities[source],
            part.qm,
            part.nqn(span),
            part.pulses_per_s,
            part.magnitude_p95,
        )
        for source, part in zip(decision.sources, parts.values(), strict=False)
    )
    return Result(
        verdict=decision.verdict,
        sources=decision.sources,
        confidence=decision.confidence,
        needs_review=bool(reasons),
        review_reasons=reasons,
        voids_or_delamination=decision.voids_or_delamination,
        sources_at_180=_sources_at_180(decision.sources, canonical, model),
        flags=flags,
        pulses=pattern.pulses,
        noise_rejection=max(1 - kept.pulses / raw.pulses, 0.0) if raw.pulses else 0.0,
        unit=pattern.unit,
        qm=kept.qm,
        qm_state=kept.qm_state(Flag.CLIPPING in flags),
        qm_raw=raw.qm,
        qm_method=QM_METHOD,
        nqn=kept.nqn(span),
        nqn_raw=raw.nqn(span),
        nqn_span=span,
        pulses_per_s=kept.pulses_per_s,
        pulses_per_s_raw=raw.pulses_per_s,
        by_source=by_source,
        opinions=opinions,
        model=model.name,
        pipeline=PIPELINE_VERSION,
    )


def _sources_at_180(
    sources: tuple[Source, ...], canonical: Canonical, model: Model
) -> tuple[Source, ...] | None:
    """What the sources would be with the polarities swapped, where that changes them."""
    swaps = {Source.SLOT: Source.DCI, Source.CORONA: Source.DCI}
    if Source.DCI in sources:
        # Nothing has looked at the taller cloud's outline yet.
        turned = model.network.separate(np.roll(canonical.counts, HALF_CYCLE, axis=1), look_again=False)
        chance_of = source_probabilities(probabilities(turned.logits))
        swaps[Source.DCI] = max(swaps, key=chance_of.__getitem__)
    swapped = {swaps.get(source, source) for source in sources}
    return None if swapped == set(sources) else tuple(source for source in SOURCES if source in swapped)
