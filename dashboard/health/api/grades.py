"""Describe the grade that generators and sensors share."""

from typing import Annotated, Literal

from ninja import Field, Schema
from pydantic import BeforeValidator

from dashboard.health.findings import Kind
from dashboard.health.models import Grade

GradeName = Annotated[
    Literal["normal", "baseline", "check", "watch", "investigate", "act"],
    BeforeValidator(lambda grade: grade if isinstance(grade, str) else Grade(grade).name.lower()),
]


class FindingOut(Schema):
    kind: Kind
    sensor: int
    summary: str
    grade: GradeName


class Graded(Schema):
    grade: GradeName = Field(description="`baseline` is too early to tell.")
    reason: str
    findings: list[FindingOut]
