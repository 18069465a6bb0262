#!/bin/sh
# Runs the example against the tests' stand-in for the server.
exec python3 "$(dirname "$0")/../tests/http/sandbox_server.py" server "$@"
