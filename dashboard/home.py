"""Find the data folder. It holds either a real installation or the demo, never both."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

DEMO_MARKER = "demo"
FLEET_MARKER = "fleet"  # The real data is in a database elsewhere.
SECRET_KEY = "secret-key"
DATABASE = "statorwatch.sqlite3"


class HomeError(Exception):
    pass


def path(default: str = "~/.statorwatch") -> Path:
    home = Path(os.environ.get("STATORWATCH_HOME") or default).expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def is_demo(home: Path) -> bool:
    return (home / DEMO_MARKER).is_file()


def choose(demo: bool) -> None:
    """Settle the folder of this process and its children, refusing one of the other kind."""
    try:
        home = path("~/.statorwatch-demo") if demo else path()
    except OSError as error:
        raise HomeError(f"The data folder cannot be made: {error}. Set STATORWATCH_HOME.") from error
    if demo and not is_demo(home):
        if (home / FLEET_MARKER).exists() or (home / DATABASE).exists():
            raise HomeError(
                f"{home} holds real data, so the demo will not use it. "
                "Unset STATORWATCH_HOME, or set it to an empty folder."
            )
        (home / DEMO_MARKER).write_text("This folder holds StatorWatch's simulated demo.\n")
    if not demo and is_demo(home):
        raise HomeError(
            f"{home} holds the simulated demo. Add --demo, or set STATORWATCH_HOME to another folder."
        )
    os.environ["STATORWATCH_HOME"] = str(home)


def secret(file: Path, size_bytes: int = 48) -> str:
    """Return a random secret, made on first use, that only the folder's owner can read."""
    if not file.exists():
        # A link appears whole or not at all, so processes that start together agree on one secret.
        # NamedTemporaryFile would not do: on Windows, nobody else can read it while it is open.
        descriptor, draft = tempfile.mkstemp(dir=file.parent)
        try:
            with os.fdopen(descriptor, "w") as stream:
                stream.write(secrets.token_urlsafe(size_bytes))
                stream.flush()
                os.fsync(descriptor)
            with suppress(FileExistsError):
                os.link(draft, file)
        finally:
            with suppress(PermissionError):  # On Windows, another process may be reading it.
                Path(draft).unlink()
    return file.read_text()
