"""Print what a container has of its host. Usage: surroundings.py PORT [PATH]..."""

import json
import os
import resource
import socket
import sys


def answers(port: int) -> bool:
    with socket.socket() as connection:
        connection.settimeout(2)
        return connection.connect_ex(("127.0.0.1", port)) == 0


if __name__ == "__main__":
    names = [name for name in dir(resource) if name.startswith("RLIMIT_")]
    found = {
        "limits": {name[7:].lower(): resource.getrlimit(getattr(resource, name)) for name in names},
        "has_loopback": answers(int(sys.argv[1])),
        "exists": [os.path.lexists(path) for path in sys.argv[2:]],
    }
    print(json.dumps(found))
