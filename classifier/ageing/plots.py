"""A report's figures, as Plotly's JSON, for the dashboard and for the report file."""

from html import escape
from typing import Any

import numpy as np

from classifier.ageing.report import Report

Figure = dict[str, Any]
TRAINING, VALIDATION = "#0072b2", "#d55e00"
SHADES = [[0, "#f4f7fb"], [1, "#0b4f8a"]]


def figures(report: Report) -> dict[str, Figure]:
    """By title. The last is the wide one."""
    return {
        "Accuracy": _curves(report, "accuracy", {"title": {"text": "Images right"}, "tickformat": ".0%"}),
        "Loss": _curves(report, "loss", {"title": {"text": "Cross-entropy"}, "rangemode": "tozero"}),
        "Confusion matrix": _confusion(report),
        "Score array": _score_array(report),
    }


def _curves(report: Report, name: str, yaxis: Figure) -> Figure:
    lines = (("Training", name, TRAINING), ("Validation", f"validation_{name}", VALIDATION))
    traces = [
        {"type": "scatter", "name": title, "x0": 1, "line": {"color": colour}, "mode": "lines"}
        | {"y": [getattr(each, field) for each in report.curves]}
        for title, field, colour in lines
    ]
    layout = {
        "xaxis": {"title": {"text": "Epoch (the dotted one was kept)"}},
        "yaxis": yaxis,
        "shapes": [_upright_line(report.kept_epoch, {"dash": "dot", "width": 1})],
    }
    return {"data": traces, "layout": layout}


def _confusion(report: Report) -> Figure:
    classes = [escape(name) for name in report.classes]
    trace = {
        "type": "heatmap",
        "x": classes,
        "y": classes,
        "z": report.confusion,
        "colorscale": SHADES,
        "texttemplate": "%{z}",
        "showscale": False,
        "hoverinfo": "skip",
        "xgap": 2,
        "ygap": 2,
    }
    xaxis = {"title": {"text": "Predicted stage"}, "type": "category", "showgrid": False}
    return {"data": [trace], "layout": {"xaxis": xaxis, "yaxis": _downwards("True stage")}}


def _score_array(report: Report) -> Figure:
    classes = [escape(name) for name in report.classes]
    trace = {
        "type": "heatmap",
        "y": classes,
        "z": np.transpose(report.score_array).round(3).tolist(),
        "text": [[escape(name) for name in report.names]] * len(classes),
        "hovertemplate": "%{text}<br>%{y}: %{z:.0%}<extra></extra>",
        "colorbar": {"title": {"text": "Probability"}, "tickformat": ".0%"},
        "zmin": 0,
        "zmax": 1,
        "colorscale": SHADES,
    }
    stages, firsts, counts = np.unique(report.truths, return_index=True, return_counts=True)
    xaxis = {
        "title": {"text": "Test images, by true stage"},
        "tickvals": (firsts + (counts - 1) / 2).tolist(),
        "ticktext": [escape(name) for name in stages],
    }
    divides = [_upright_line(x, {"color": VALIDATION}) for x in (firsts[firsts > 0] - 0.5).tolist()]
    return {"data": [trace], "layout": {"xaxis": xaxis, "yaxis": _downwards("Stage"), "shapes": divides}}


def _upright_line(x: float, style: Figure) -> Figure:
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": style}


def _downwards(title: str) -> Figure:
    return {"title": {"text": title}, "type": "category", "autorange": "reversed", "showgrid": False}
