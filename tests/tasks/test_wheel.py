import json
import re
import site as site_packages
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_an_installed_wheel_runs_from_another_folder(site, simulated_file, tmp_path_factory):
    built = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", built], cwd=ROOT, check=True
    )
    install = [
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--target",
        built / "lib",
        *built.glob("*.whl"),
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    # With -S the editable install is not set up, so only the wheel can supply the project.
    site.command = [sys.executable, "-S", built / "lib/bin/statorwatch"]
    site.env["PYTHONPATH"] = ":".join([str(built / "lib"), *site_packages.getsitepackages()])

    file = simulated_file()
    (site.folder / file.name).write_bytes(file.data)
    result = json.loads(site.run("analyze", file.name, "--json").stdout)
    site.add_sensor_and_token()
    site.serve("--workers", "1")
    number = site.upload(file)["id"]
    site.wait_for(lambda: site.count("done"))
    assert site.request(f"/api/v1/measurements/{number}")["analysis"]["qm"] == result["qm"]
    stylesheet = re.search(r'"(/static/[^"]+\.css)"', site.request("/accounts/login/").decode())[1]
    assert site.request(stylesheet)
