from django import template

from dashboard.site.models import Role, Who, allows_anywhere, allows_everywhere

register = template.Library()


@register.filter
def is_admin(who: Who) -> bool:
    """Return whether `who` is an admin of at least one plant."""
    return allows_anywhere(who, Role.ADMIN)


@register.filter
def is_fleet_admin(who: Who) -> bool:
    return allows_everywhere(who, Role.ADMIN)


@register.filter
def is_analyst(who: Who) -> bool:
    """Return whether `who` is an analyst of at least one plant."""
    return allows_anywhere(who, Role.ANALYST)
