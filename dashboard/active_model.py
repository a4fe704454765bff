from classifier.model import Model, starter_model


def active_model() -> Model:
    """The model that analyses new measurements. Workers ask before every job."""
    return starter_model()
