"""As session.cpp, through the Python package. The arguments are the words before `sh -c`."""

import subprocess
import sys

import sandsync


class Box:
    limits = sandsync.RunnerLimits(max_concurrent_calls=16)  # As the command assumes of a prefix.

    def exec(self, request: sandsync.ExecRequest) -> sandsync.ExecResult:
        words = [*sys.argv[1:], "sh", "-c", request.command]
        done = subprocess.run(words, input=request.input, capture_output=True)
        return sandsync.ExecResult(done.returncode, done.stdout, done.stderr)


print("ready", flush=True)
for line in sys.stdin:
    verb, host, box, state = line.split()
    with sandsync.Workspace(
        Box(), host_dir=host, sandbox_dir=box, sandbox_id=box, state_dir=state
    ) as workspace:
        report = workspace.stage() if verb == "stage" else workspace.restore()
    print(report.calls, report.bytes_sent, report.bytes_received, flush=True)
