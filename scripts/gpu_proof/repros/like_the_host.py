"""The limits, calls and libraries that NCCL needs. Usage: like_the_host.py DEVICE HOST_LIMITS"""

import ctypes
import errno
import os
import resource
import sys
import tempfile

import torch
import torch.distributed as distributed

GET_MEMPOLICY = 239
device, on_host = sys.argv[1:]

names = (resource.RLIMIT_NOFILE, resource.RLIMIT_STACK, resource.RLIMIT_MEMLOCK)
limits = str([resource.getrlimit(name) for name in names])
assert limits == on_host, f"The limits are {limits}, and the host's are {on_host}."

libc = ctypes.CDLL(None, use_errno=True)
failed = libc.syscall(*map(ctypes.c_long, (GET_MEMPOLICY, 0, 0, 0, 0, 0)))
assert not failed or ctypes.get_errno() != errno.EPERM, "get_mempolicy is forbidden."

if device == "cuda":
    ctypes.CDLL("libcuda.so")
os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = "lo"
meeting_place = f"file://{tempfile.mkdtemp()}/group"
distributed.init_process_group(
    "nccl" if device == "cuda" else "gloo", meeting_place, rank=0, world_size=1
)
total = torch.ones(1024, pin_memory=device == "cuda").to(device)
distributed.all_reduce(total)
assert total.sum().item() == 1024
distributed.destroy_process_group()
