"""Bare processes and watched ones take turns on one core.

A program reads the name of a workload from its standard input, runs it once, and prints its time.
Processes differ from each other by more than the shim costs, so each side has several."""

import os
import statistics
import subprocess


def take_turns(command, wrapper, workloads, pairs, rounds):
    """For each workload: the bare time, what the shim adds, and the standard error of that."""
    processes = [
        subprocess.Popen(
            [*(wrapper * (number % 2)), *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
            env=os.environ | {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1"},
        )
        for number in range(2 * pairs)
    ]
    cores = set(sorted(os.sched_getaffinity(0))[-1:])
    for process in processes:
        pid = int(process.stdout.readline())
        for thread in os.listdir(f"/proc/{pid}/task"):
            os.sched_setaffinity(int(thread), cores)

    def turn(process, workload):
        print(workload, file=process.stdin)
        return float(process.stdout.readline())

    results = {}
    for workload in workloads:
        table = [[turn(process, workload) for process in processes] for _ in range(rounds)]
        # Dividing by its round's median takes out the machine's drift.
        level = statistics.median(statistics.median(row) for row in table)
        times = [
            level * statistics.median(row[i] / statistics.median(row) for row in table)
            for i in range(len(processes))
        ]
        bare, watched = times[::2], times[1::2]
        error = ((statistics.variance(bare) + statistics.variance(watched)) / pairs) ** 0.5
        base = statistics.mean(bare)
        results[workload] = base, statistics.mean(watched) - base, error
    for process in processes:
        process.stdin.close()
    for process in processes:
        process.wait()
    return results
