# The one base image. A cell's environment is mounted into it, and the driver comes from the host.
#
# Not nvidia/cuda: its compat libraries can shadow the host's driver, which is under test.
# Not newer than bookworm: glibc 2.41 refuses the executable stacks of some old wheels.
FROM debian:bookworm-slim

# libgomp1 is for old wheels and g++ for torch.compile. python3 supervises trials and checks that
# the GPU is there; a repro runs on its cell's own Python. The second line is for what repros
# bring: OpenCV's wheel needs the two libraries, and notebooks fetch their data with the rest.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates g++ libgomp1 python3 \
        libgl1 libglib2.0-0 curl git unzip wget \
    && rm -rf /var/lib/apt/lists/*
