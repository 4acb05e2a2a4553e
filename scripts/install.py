"""Installs Memsteward into the environment that runs this: `install.py .` or `install.py .[dev]`.

uv is several times quicker than pip, but reads none of pip's settings. So it is handed the index
that pip uses, and pip does the work itself wherever uv fails.
"""

import ast
import os
import subprocess
import sys

PIP = [sys.executable, "-m", "pip"]
INSTALL = ["install", "--quiet", "--constraint", "constraints.txt"]
UV_VARIABLES = {
    "index-url": "UV_DEFAULT_INDEX",
    "no-index": "UV_OFFLINE",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "proxy": "ALL_PROXY",
}


def uv_environment() -> dict[str, str]:
    listed = subprocess.run([*PIP, "config", "list"], capture_output=True, text=True).stdout
    settings = dict(line.split("=", 1) for line in listed.splitlines() if "=" in line)
    environment = {"UV_HTTP_RETRIES": "1"}
    for section in ("global", "install", ":env:"):
        for name, variable in UV_VARIABLES.items():
            if value := settings.get(f"{section}.{name}"):
                environment[variable] = ast.literal_eval(value)
    return environment | dict(os.environ)


def main(target: str) -> int:
    uv = [sys.executable, "-m", "uv", "pip", *INSTALL, "--python", sys.executable]
    if (
        subprocess.call([*PIP, *INSTALL, "--only-binary", "uv", "uv"]) == 0
        and subprocess.call([*uv, "--editable", target], env=uv_environment()) == 0
    ):
        return 0
    print("uv could not install it, so pip does. That takes a minute or two ...", flush=True)
    return subprocess.call([*PIP, *INSTALL, "--editable", target])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
