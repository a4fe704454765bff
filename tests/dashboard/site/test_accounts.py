"""Users, tokens, passwords and sign-in, through their pages."""

import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client
from django.urls import reverse

from dashboard.fleet.models import Plant
from dashboard.site.models import AuditEntry, Role, Token

STRONG = "mica-tape-4711"


@pytest.fixture
def plant_admin(client, make_user, plant):
    """Signed in, in `client`."""
    user = make_user(Role.ADMIN, plant)
    client.force_login(user)
    return user


def sign_in(username, password):
    return Client().post(reverse("login"), {"username": username, "password": password}).status_code


def edit(client, user, **fields):
    form = {"username": user.username, "is_active": "on"} | fields
    return client.post(reverse("access_user_edit", args=[user.pk]), form)


def roles(user):
    return set(user.grants.values_list("plant", "role"))


def test_a_new_user_signs_in_with_roles_at_the_admins_plants_only(client, plant_admin, plant, other_sensor):
    wanted = {f"role_{key}": Role.ANALYST for key in (plant.pk, other_sensor.plant.pk, "all")}
    client.post(
        reverse("access_user_add"), {"username": "new", "new_password": STRONG, "is_active": "on"} | wanted
    )
    assert roles(User.objects.get(username="new")) == {(plant.pk, Role.ANALYST)}
    assert sign_in("new", STRONG) == 302


@pytest.mark.parametrize(
    ("password", "role", "cause"), [("password", 1, "too common"), (STRONG, "", "a role")]
)
def test_a_user_needs_a_sound_password_and_a_role(admin_client, password, role, cause):
    form = {"username": "new", "new_password": password, "role_all": role}
    assert cause in admin_client.post(reverse("access_user_add"), form).text
    assert not User.objects.filter(username="new").exists()


@pytest.mark.parametrize("beyond", ["another plant", "every plant", "superuser"])
def test_an_admin_cannot_take_over_an_account_that_reaches_further(
    client, plant_admin, viewer, other_sensor, beyond
):
    if beyond == "superuser":
        User.objects.filter(pk=viewer.pk).update(is_superuser=True)
    else:
        viewer.grants.create(plant=other_sensor.plant if beyond == "another plant" else None, role=Role.ADMIN)
    edit(client, viewer, new_password=STRONG, is_active="")
    assert (sign_in(viewer.username, STRONG), sign_in(viewer.username, "password")) == (200, 302)
    assert viewer.grants.count() == 1  # The role at the admin's own plant is gone, and no other.


def test_a_user_who_may_not_sign_in_loses_the_session_too(client, plant_admin, viewer):
    theirs = Client()
    theirs.force_login(viewer)
    edit(client, viewer, is_active="")
    assert theirs.get("/").status_code == 302


def test_nobody_edits_their_own_access(client, plant_admin, plant):
    edit(client, plant_admin)
    assert roles(plant_admin) == {(plant.pk, Role.ADMIN)}


def test_a_token_is_shown_once_and_works_until_revoked(client, plant_admin, plant):
    page = client.post(reverse("access_tokens"), {"name": "gw", "role": Role.VIEWER, "plants": plant.pk})
    secret = re.search(r"sw_[-\w]{43}", page.text)[0]
    assert "no-store" in page["Cache-Control"]
    assert secret not in client.get(reverse("access_tokens")).text + str(AuditEntry.objects.values())
    api = Client(headers={"Authorization": f"Bearer {secret}"})
    assert api.get("/api/v1/plants").json()["count"] == 1
    assert Token.objects.get().last_used_at
    client.post(reverse("access_token_revoke", args=[Token.objects.get().pk]))
    assert api.get("/api/v1/plants").status_code == 401


def test_an_admin_neither_makes_nor_revokes_a_token_that_reaches_further(client, plant_admin, other_sensor):
    for scope in ("all", other_sensor.plant.pk):
        client.post(reverse("access_tokens"), {"name": "gw", "role": Role.VIEWER, "plants": scope})
    assert not Token.objects.exists()
    for plants in (None, Plant.objects.all()):
        token = Token.find(Token.issue("wide", plants))
        assert client.post(reverse("access_token_revoke", args=[token.pk])).status_code == 404


def test_changing_ones_password_ends_ones_other_sessions(client, viewer):
    elsewhere = Client()
    for each in (client, elsewhere):
        each.force_login(viewer)
    form = {"old_password": "password", "new_password1": STRONG, "new_password2": STRONG}
    client.post(reverse("password_change"), form)
    assert (client.get("/").status_code, elsewhere.get("/").status_code) == (200, 302)
    assert sign_in(viewer.username, STRONG) == 302


def lock_out(user):
    assert [sign_in(user.username, "wrong") for _ in range(5)] == [200] * 4 + [429]
    assert sign_in(user.username, "password") == 429


def test_five_wrong_passwords_lock_out_that_user_for_a_while(viewer, technician):
    lock_out(viewer)
    assert sign_in(technician.username, "password") == 302
    assert AuditEntry.objects.get().summary == f"Was locked out of user {viewer}"
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert sign_in(viewer.username, "password") == 302


def test_a_new_password_ends_a_lockout(client, plant_admin, viewer):
    lock_out(viewer)
    edit(client, viewer, new_password=STRONG)
    assert sign_in(viewer.username, STRONG) == 302


@pytest.mark.parametrize("name", ["a" * 1000, "a\0b", ""])
def test_an_impossible_name_just_fails_to_sign_in(db, name):
    assert sign_in(name, "wrong") == 200
