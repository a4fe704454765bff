from django import template

from dashboard.models import Role, Who, allows_anywhere

register = template.Library()


@register.filter
def is_admin(who: Who) -> bool:
    """Of at least one plant."""
    return allows_anywhere(who, Role.ADMIN)
