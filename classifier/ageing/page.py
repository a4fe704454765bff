"""A report as text, and as one HTML file that needs no network."""

from collections.abc import Iterator
from html import escape

from plotly.io import to_html

from classifier.ageing.plots import figures
from classifier.ageing.report import Report

STYLE = (
    "body{font-family:system-ui,sans-serif;max-width:60rem;margin:2rem auto;color:#17212f}"
    "td,th{padding:.2rem 1.5rem .2rem 0;text-align:left}img{display:block;max-width:100%}"
)


def summary(report: Report) -> list[str]:
    return [
        f"{report.topology}: {report.weights:,} weights. "
        f"Epoch {report.kept_epoch} of {len(report.curves)} kept.",
        *(f"{part.name}: {part.images} images of {len(part.specimens)} specimens." for part in report.parts),
        f"Test accuracy {report.accuracy}, mean F1 {report.f1:.1%}.",
        *report.cautions,
    ]


def html(report: Report) -> str:
    head = '<!doctype html><html lang="en"><meta charset="utf-8"><title>Ageing network</title>'
    return "\n".join([head, f"<style>{STYLE}</style>", *_body(report), "</html>"])


def _body(report: Report) -> Iterator[str]:
    yield "<h1>Ageing network</h1>"
    yield from (f"<p>{escape(line)}</p>" for line in summary(report))
    yield "<table><tr><th>Stage<th>Test images<th>Recall<th>Precision<th>F1"
    for name, each in report.scores.items():
        yield f"<tr><td>{escape(name)}<td>{each.recall.total}"
        yield f"<td>{each.recall}<td>{each.precision}<td>{each.f1}"
    yield "</table><p>The 95% intervals treat images as independent: too narrow for few specimens.</p>"
    config = {"showSendToCloud": False, "displaylogo": False}
    for index, (title, figure) in enumerate(figures(report).items()):
        yield f"<h2>{title}</h2>"
        figure["layout"] |= {"height": 340, "margin": {"t": 10}}
        yield to_html(figure, config, include_plotlyjs=not index, full_html=False, validate=False)
    for maps in report.feature_maps:
        yield f'<h2>Feature maps: {escape(maps.stage)}</h2><img alt="The test image" src="{maps.image}">'
        for number, layer in enumerate(maps.layers, 1):
            yield f'<p>Convolution {number}</p><img alt="A tile for each filter" src="{layer}">'
