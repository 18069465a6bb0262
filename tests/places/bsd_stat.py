#!/usr/bin/python3 -IS
"""BSD's stat, as its manual page describes it, for the formats that sandsync could use."""

import getopt
import os
import re
import stat
import sys


def refuse(text):
    sys.exit(f"stat: {text}")


def field(code, path, status):
    def fraction(nanoseconds):
        return f"{nanoseconds // 10**9}.{nanoseconds % 10**9:09}"

    known = {
        "Sp": stat.filemode(status.st_mode),
        "Lp": f"{status.st_mode & 0o777:o}",
        "z": status.st_size,
        "m": status.st_mtime_ns // 10**9,
        "Fm": fraction(status.st_mtime_ns),
        "Fc": fraction(status.st_ctime_ns),
        "i": status.st_ino,
        "d": status.st_dev,
        "u": status.st_uid,
        "g": status.st_gid,
        "N": path,
    }
    return str(known[code]) if code in known else refuse(f"%{code}: bad format")


def run_stat(arguments):
    try:
        flags, paths = getopt.getopt(arguments, "Lf:")
    except getopt.GetoptError as error:
        refuse(f"illegal option -- {error.opt}")
    flags, failed = dict(flags), False
    for path in paths:
        try:
            status = os.stat(path, follow_symlinks="-L" in flags)
        except OSError as error:
            print(f"stat: {path!r}: stat: {error.strerror}", file=sys.stderr)
            failed = True
            continue
        parts = re.split(r"%([SLF]?\w)", flags["-f"])
        parts[1::2] = [field(code, path, status) for code in parts[1::2]]
        sys.stdout.buffer.write(os.fsencode("".join(parts)) + b"\n")
    sys.exit(failed)


run_stat(sys.argv[1:])
