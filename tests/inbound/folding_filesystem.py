#!/usr/bin/python3
"""usage: folding_filesystem.py case|unicode BACKING MOUNT

Shows BACKING at MOUNT as a filesystem that keeps the spelling of a name, but finds it under any
letter case (as NTFS does) or under any Unicode form (as case-sensitive APFS does). It unmounts and
ends when its standard input closes, so it never outlives the test that started it.
"""

import os
import subprocess
import sys
import threading
import unicodedata

import fusepy

FOLDS = {"case": str.casefold, "unicode": lambda name: unicodedata.normalize("NFD", name)}


class Folding(fusepy.Operations):
    use_ns = True

    def __init__(self, fold, backing):
        self.fold = fold
        self.backing = backing

    def stored(self, path):
        """The backing path, with each name that exists spelt as it was created."""
        exact = self.backing + path
        if path == "/" or os.access(exact, os.F_OK, follow_symlinks=False):
            return exact
        parent, name = os.path.split(path)
        parent = self.stored(parent)
        same = (other for other in os.listdir(parent) if self.fold(other) == self.fold(name))
        return os.path.join(parent, next(same, name))

    def getattr(self, path, fh=None):
        status = os.lstat(self.stored(path)) if fh is None else os.fstat(fh)
        plain = ("st_ino", "st_mode", "st_nlink", "st_uid", "st_gid", "st_size")
        times = ("st_atime", "st_mtime", "st_ctime")
        return {key: getattr(status, key) for key in plain} | {
            key: getattr(status, key + "_ns") for key in times
        }

    def readdir(self, path, fh):
        names = [".", "..", *os.listdir(self.stored(path))]
        return [(name, self.getattr(os.path.join(path, name)), 0) for name in names]

    def readlink(self, path):
        return os.readlink(self.stored(path))

    def mkdir(self, path, mode):
        os.mkdir(self.stored(path), mode)

    def symlink(self, path, target):
        os.symlink(target, self.stored(path))

    def link(self, path, existing):
        os.link(self.stored(existing), self.stored(path), follow_symlinks=False)

    def rename(self, old, new):
        os.rename(self.stored(old), self.stored(new))

    def unlink(self, path):
        os.unlink(self.stored(path))

    def rmdir(self, path):
        os.rmdir(self.stored(path))

    def chmod(self, path, mode):
        os.chmod(self.stored(path), mode)

    def utimens(self, path, times=None):
        os.utime(self.stored(path), ns=times, follow_symlinks=False)

    def truncate(self, path, length, fh=None):
        os.truncate(self.stored(path), length)

    def create(self, path, mode, fi=None):
        return os.open(self.stored(path), os.O_RDWR | os.O_CREAT, mode)

    def open(self, path, flags):
        return os.open(self.stored(path), flags & os.O_ACCMODE)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def release(self, path, fh):
        os.close(fh)


def unmount_at_end_of_input(mount):
    sys.stdin.read()
    subprocess.run(["umount", "--lazy", "--no-canonicalize", mount], check=False)
    os._exit(0)


def main(fold, backing, mount):
    os.umask(0)
    threading.Thread(target=unmount_at_end_of_input, args=[mount], daemon=True).start()
    # The kernel would cache each spelling as a file of its own.
    uncached = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0}
    operations = Folding(FOLDS[fold], backing)
    fusepy.FUSE(operations, mount, foreground=True, nothreads=True, use_ino=True, **uncached)


if __name__ == "__main__":
    main(*sys.argv[1:])
