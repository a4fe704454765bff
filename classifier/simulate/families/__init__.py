"""Five independent ways to form a cloud, so that a recogniser can be scored on one that it never met."""

from classifier.simulate.families import mixture, outline, shells, sites, void
from classifier.simulate.families.shape import Family

OUTLINE = Family("outline", outline.standing, outline.floating)
VOID = Family("void", void.standing, void.floating)
SHELLS = Family("shells", shells.standing, shells.floating)
MIXTURE = Family("mixture", mixture.standing, mixture.floating)
SITES = Family("sites", sites.standing, sites.floating)

ALL_FAMILIES = (OUTLINE, VOID, SHELLS, MIXTURE, SITES)
# The model that is scored trains on the first three, is tuned on the fourth and meets the last only then.
TRAINING_FAMILIES, TUNING_FAMILY, REPORT_FAMILY = ALL_FAMILIES[:3], MIXTURE, SITES
