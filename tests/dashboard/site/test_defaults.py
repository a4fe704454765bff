import os
import stat

import pytest

from dashboard import home


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("STATORWATCH_HOME", str(tmp_path))
    return tmp_path


def test_only_the_health_check_and_sign_in_are_open(client, db):
    assert client.get("/healthz").json() == {"status": "ok"}
    assert client.get("/accounts/login/").status_code == 200
    assert client.get("/").url == "/accounts/login/?next=/"


def test_pages_may_run_no_inline_or_foreign_script(client, db):
    policy = client.get("/accounts/login/").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'self';")
    assert "script-src" not in policy


def test_a_secret_is_private_lasting_and_the_folders_own(tmp_path):
    secret = home.secret(tmp_path / "one")
    assert secret == home.secret(tmp_path / "one") != home.secret(tmp_path / "two")
    assert stat.S_IMODE((tmp_path / "one").stat().st_mode) == 0o600


@pytest.mark.parametrize("sign", [home.DATABASE, home.FLEET_MARKER])
def test_the_demo_refuses_a_real_folder(folder, sign):
    (folder / sign).touch()
    with pytest.raises(home.HomeError, match="holds real data"):
        home.choose(demo=True)
    assert not home.is_demo(folder)


def test_a_real_server_refuses_the_demos_folder(folder):
    home.choose(demo=True)
    with pytest.raises(home.HomeError, match="holds the simulated demo"):
        home.choose(demo=False)


def test_the_demo_has_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("STATORWATCH_HOME", "")
    real = home.path()
    home.choose(demo=True)
    assert os.environ["STATORWATCH_HOME"] == f"{real}-demo"
