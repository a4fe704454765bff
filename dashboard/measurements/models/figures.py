from django.db import models


class Figures(models.Model):
    """A copy of the current analysis, or a summary-only reading's own figures, for lists and trends."""

    has_result = models.BooleanField(default=False, editable=False)
    verdict = models.CharField(max_length=16, editable=False)
    sources = models.CharField(max_length=40, editable=False)  # As in "InV+Gap".
    flags = models.CharField(max_length=255, editable=False)  # Joined likewise.
    confidence = models.FloatField(null=True, editable=False)
    needs_review = models.BooleanField(default=False, editable=False)
    disputed = models.BooleanField(default=False, editable=False)  # The two recognisers disagree.
    unit = models.CharField(max_length=16, editable=False)
    qm_positive = models.FloatField(null=True, editable=False)
    qm_negative = models.FloatField(null=True, editable=False)
    qm_positive_state = models.CharField(max_length=16, editable=False)
    qm_negative_state = models.CharField(max_length=16, editable=False)
    qm_method = models.CharField(max_length=100, editable=False)
    nqn_positive = models.FloatField(null=True, editable=False)
    nqn_negative = models.FloatField(null=True, editable=False)
    pulses_per_s = models.FloatField(null=True, editable=False)
    noise_rejection = models.FloatField(null=True, editable=False)
    # Noise rejection is 100% on any quiet machine, so it takes these two to show a sensor that turns noisy.
    noise_pulses_per_s = models.FloatField(null=True, editable=False)
    larger_raw_qm = models.FloatField(null=True, editable=False)
    model = models.CharField(max_length=100, editable=False)
    pipeline = models.PositiveSmallIntegerField(null=True, editable=False)

    class Meta:
        abstract = True
