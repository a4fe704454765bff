"""Tell a generator's frame which tabs have something to say: `{% load visits %}`."""

from django import template

from dashboard.fleet.models import Generator
from dashboard.site.models import Role, Who, allows
from dashboard.visits import loading
from dashboard.visits.catalogue import IS_OFFLINE_TEST

register = template.Library()


@register.filter
def has_offline_tab(generator: Generator, who: Who) -> bool:
    """Look in the stored values, since no index finds the off-line rows among a monitor's measurements."""
    if allows(who, Role.TECHNICIAN, generator.plant) or generator.offline_results.exists():
        return True
    pages = loading.stored_pages(generator.sensors.all(), ["point", "sound"])
    return any(len(page.filter(IS_OFFLINE_TEST)) for _, page in list(pages))
