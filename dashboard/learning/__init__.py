"""Labels, the review queue, trained models and ageing."""
