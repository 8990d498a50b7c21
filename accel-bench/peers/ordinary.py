"""Times the peers of `accel-bench ordinary`, in full f32 and with data on the device.

Prints `framework name milliseconds checksum` for each kernel. What fails goes to standard error.
Compiling is slow, so several processes share it. They time their kernels once all have compiled, and
one process at a time.
"""

import argparse
import fcntl
import importlib
import importlib.util
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FRAMEWORKS = ["jax", "torch"]
WARM_UP_SECONDS, ROUNDS, ROUND_SECONDS = 0.05, 5, 0.01
ENVIRONMENT = {
    "NVIDIA_TF32_OVERRIDE": "0",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    # The processes already fill the cores.
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="by default, all")
    parser.add_argument("--quick", action="store_true", help="use tiny sizes")
    parser.add_argument("--only", choices=FRAMEWORKS, help="leave out the other framework")
    parser.add_argument("--device", help="leave out a framework whose device has another name")
    parser.add_argument("--patience", type=int, default=900, help="seconds that compiling may take")
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    return parser.parse_args()


def complain(text):
    sys.stderr.write(f"{text}\n")


def seconds_a_run(run, wait):
    def timed(repeats):
        start = time.perf_counter()
        for _ in range(repeats):
            output = run()
        wait(output)
        return (time.perf_counter() - start) / repeats

    warm, repeats = time.perf_counter() + WARM_UP_SECONDS, 1
    while time.perf_counter() < warm:
        repeats = int(ROUND_SECONDS / timed(repeats)) + 1
    return statistics.median(timed(repeats) for _ in range(ROUNDS))


def claim(path):
    """Whether this process is the first to ask for `path`."""
    try:
        path.mkdir()
    except FileExistsError:
        return False
    return True


def work(framework, folder, options):
    lock = open(folder / "lock", "a")
    fcntl.flock(lock, fcntl.LOCK_SH)
    # The default action ends even a process that is stuck in a compiler, and so frees the lock.
    signal.alarm(options.patience)
    inputs = importlib.import_module("ordinary_inputs")
    peers = importlib.import_module(f"ordinary_{framework}")
    device = importlib.import_module(f"ordinary_{framework}_device")
    if options.device not in (None, device.name()):
        if claim(folder / framework):
            complain(f"{framework} runs on {device.name()}, so that peer is left out")
        return

    def bind(name):
        arguments = inputs.KERNELS[name](inputs.Maker(device, options.quick))
        kernel = getattr(peers, name)
        return lambda: kernel(*arguments)

    checksums = {}
    for name in options.kernels or inputs.KERNELS:
        if claim(folder / f"{framework}-{name}"):
            try:
                checksums[name] = device.checksum(bind(name)())
            except Exception as error:
                complain(f"{framework} failed at {name}: {error!r:.600}")
            device.release_memory()
    signal.alarm(0)

    fcntl.flock(lock, fcntl.LOCK_EX)
    for name, checksum in checksums.items():
        seconds = seconds_a_run(bind(name), device.wait)
        print(f"{framework} {name} {seconds * 1e3:.4f} {checksum:.6e}", flush=True)
    # Freeing the device must not overlap the next process's timing, and an orderly exit is slow.
    os._exit(0)


def start_workers(options):
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = min(cores, 16)
    # PyTorch takes the longer to compile.
    shares = {"jax": cores // 3, "torch": cores - cores // 3}
    with tempfile.TemporaryDirectory() as folder:
        workers = []
        for framework in [options.only] if options.only else FRAMEWORKS:
            if not importlib.util.find_spec(framework):
                complain(f"python3 has no {framework}, so that peer is left out")
                continue
            command = [sys.executable, *sys.argv, "--worker", framework, folder]
            for _ in range(max(1, min(shares[framework], len(options.kernels) or cores))):
                workers.append((framework, subprocess.Popen(command, env=os.environ | ENVIRONMENT)))
        for framework, worker in workers:
            if worker.wait():
                complain(f"a process of {framework} ended with status {worker.returncode}")


if __name__ == "__main__":
    options = parse_options()
    if options.worker:
        work(options.worker[0], Path(options.worker[1]), options)
    else:
        start_workers(options)
