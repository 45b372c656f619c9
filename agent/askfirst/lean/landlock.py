"""A launcher that confines itself with Landlock and seccomp, and then executes a command.

Usage: `python -I -S landlock.py POLICY COMMAND...`, where POLICY is a JSON object with these fields:

    library     the directory that contains the `landlockpy` package
    readable    paths that can be read and executed
    writable    directories that can also be written
    temporary   a directory to create in one of those for `TMPDIR`, or null
    variables   environment variables for the command

It runs before every Lean process, so it imports nothing from askfirst.
"""

import ctypes
import errno
import json
import os
import signal
import struct
import sys
from pathlib import Path

_MIN_ABI = 3
"""Earlier versions of Landlock let a process truncate any file."""
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")

# For each architecture: its AUDIT_ARCH value, and the numbers of the system calls that Landlock does not cover.
_ARCHITECTURES = {
    "x86_64": (0xC000003E, {"socket": (41, 425), "chmod": (90, 91, 268, 452), "group": (109, 112)}),
    "aarch64": (0xC00000B7, {"socket": (198, 425), "chmod": (52, 53, 452), "group": (154, 157)}),
}
_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET = 0, 4
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_X32_BIT = 0x40000000
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2
_CAPABILITY_VERSION_3 = 0x20080522


def restrict_access(readable: list[str], writable: list[str]) -> None:
    """Deny this process all files but `readable` and `writable`, and every other access that Landlock can deny."""
    from landlockpy import AccessFS, Ruleset, Scope, abi_version

    if (version := abi_version()) < _MIN_ABI:
        raise OSError(f"it needs ABI version {_MIN_ABI} (Linux 6.2), and this kernel provides {version or 'none'}")
    read_file = AccessFS.READ_FILE | AccessFS.EXECUTE
    with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as ruleset:
        for path in filter(Path.exists, map(Path, readable)):
            ruleset.allow_path(path, (read_file | AccessFS.READ_DIR) if path.is_dir() else read_file)
        for path in filter(Path.exists, map(Path, _DEVICES)):
            ruleset.allow_path(path, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
        for directory in writable:
            ruleset.allow_path(directory, ruleset.handled_fs & ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK))
        ruleset.restrict()


def build_filter(can_write: bool) -> bytes:
    """Return a seccomp program for what Landlock leaves open. `can_write` is whether the process can write files.

    - `socket` and `io_uring_setup` fail, since most kernels let Landlock block neither UDP nor UNIX sockets.
    - The `chmod` calls do nothing and report success, since Lake makes them on its own outputs.
    - `setpgid` and `setsid` fail if `can_write`, so that killing the process group ends all that a build started.
    """
    if (machine := os.uname().machine) not in _ARCHITECTURES:
        raise OSError(f"askfirst has no system call filter for {machine}")
    architecture, numbers = _ARCHITECTURES[machine]
    error_codes = {"socket": errno.EACCES, "chmod": 0} | ({"group": errno.EPERM} if can_write else {})
    instructions = [
        (_LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (_JUMP_IF_EQUAL, 1, 0, architecture),
        (_RETURN, 0, 0, _ERRNO | errno.ENOSYS),
        (_LOAD, 0, 0, _NUMBER_OFFSET),
        (_JUMP_IF_AT_LEAST, 0, 1, _X32_BIT),
        (_RETURN, 0, 0, _ERRNO | errno.ENOSYS),
    ]
    for kind, error_code in error_codes.items():
        for number in numbers[kind]:
            instructions += [(_JUMP_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _ERRNO | error_code)]
    instructions.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("HBBI", *instruction) for instruction in instructions)


def restrict_system_calls(can_write: bool) -> None:
    """Drop all capabilities, and install the filter that `build_filter` returns for `can_write`."""
    libc, code = ctypes.CDLL(None, use_errno=True), build_filter(can_write)
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0))
    if libc.capset(header, bytes(24)) or libc.prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_SECCOMP_MODE_FILTER), program):
        raise OSError(f"the system call filter cannot be installed: {os.strerror(ctypes.get_errno())}")


def main() -> None:
    policy, command = json.loads(sys.argv[1]), sys.argv[2:]
    sys.path.append(policy["library"])
    env = os.environ | policy["variables"]
    try:
        restrict_access(policy["readable"], policy["writable"])
        restrict_system_calls(can_write=bool(policy["writable"]))
        if policy["temporary"]:
            Path(policy["temporary"]).mkdir(exist_ok=True)
            env["TMPDIR"] = policy["temporary"]
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the command would inherit that.
            signal.signal(number, signal.SIG_DFL)
        os.execve(command[0], command, env)
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
