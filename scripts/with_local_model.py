"""Run a command while a small real language model is served on loopback.

    python scripts/with_local_model.py COMMAND [ARGUMENT ...]

The command finds the server's address in GASBFO_TEST_LLM_URL. The first run installs llama.cpp (unless llama-server
is on the PATH) and downloads the model, both into .llm/. The server stops when the command ends.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
NAME = REPOSITORY.partition("/")[2]
HOME = Path(__file__).resolve().parent.parent / ".llm"
START_SECONDS = 120
THREADS = min(max((os.cpu_count() or 1) // 2, 1), 4)  # llama.cpp crawls when its threads must share cores


def install_server() -> str:
    prefix = HOME / "llama"
    if found := shutil.which("llama-server", path=prefix / "bin") or shutil.which("llama-server"):
        return found
    if not shutil.which("micromamba"):
        sys.exit(
            "The local model needs llama-server, and neither it nor micromamba is on the PATH. Install llama.cpp "
            "(such as with `brew install llama.cpp`), or micromamba, with which this script installs llama.cpp itself."
        )
    print(f"Installing llama.cpp into {prefix}", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted install left
    if subprocess.call(
        ["micromamba", "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", "llama.cpp"]
    ):
        sys.exit("micromamba could not install llama.cpp from conda-forge.")
    return str(prefix / "bin" / "llama-server")


def install_model() -> Path:
    model = HOME / f"{NAME}.gguf"
    if not model.exists():
        from smollm_gguf import build

        print(f"Downloading {REPOSITORY} (270 MB) into {model}", file=sys.stderr)
        build(REPOSITORY, model)
    return model


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def healthy(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=2)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


def main(command: list[str]) -> int:
    if not command or command[0] in ("-h", "--help"):
        sys.exit(__doc__)
    if not shutil.which(command[0]):
        sys.exit(f"There is no command {command[0]!r}.")
    HOME.mkdir(exist_ok=True)
    program, model, port, log = install_server(), install_model(), free_port(), HOME / "server.log"
    options = ["--alias", NAME, "--host", "127.0.0.1", "--port", str(port), "--no-webui"]
    options += ["--ctx-size", "8192", "--threads", str(THREADS), "--parallel", "1"]
    options += ["--temp", "0"]  # for requests that name no temperature, so that runs repeat
    options += ["--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32"]  # twice as fast on a CPU
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the server is stopped below
    with log.open("w") as output:
        server = subprocess.Popen([program, "--model", model, *options], stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not healthy(port):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"llama-server did not start. Its output is in {log}.")
            time.sleep(0.2)
        return subprocess.call(command, env=os.environ | {"GASBFO_TEST_LLM_URL": f"http://127.0.0.1:{port}/v1"})
    finally:
        server.kill()  # it keeps nothing, and a gentler signal would wait for a reply under way
        server.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
