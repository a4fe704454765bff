"""Learn from people: labels, the review queue, trained models and ageing."""
