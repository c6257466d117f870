# The pods from screening to promotion. Build from the project's root.
# PyPI's torch brings its own CUDA libraries, so the node supplies only the driver.
ARG BASE_IMAGE=python:3.11-slim-bookworm
FROM ${BASE_IMAGE}

# LightGBM's OpenMP, and the C compiler with which Triton builds its launchers on a GPU.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
COPY constraints.txt /src/
RUN pip install --no-cache-dir --constraint /src/constraints.txt \
    boto3 duckdb jinja2 kfp lightgbm matplotlib mlflow numba numpy onnx onnxruntime onnxscript \
    pandas pyarrow pydantic pyyaml rich safetensors scikit-learn scipy threadpoolctl torch \
    triton typer
COPY . /src
RUN pip install --no-cache-dir --no-deps /src && useradd --create-home --uid 1000 cellpipe
# numba knows its cache by each source file's time, of which a layer keeps only whole seconds.
RUN library="$(python3 -c 'import cellpipe; print(cellpipe.__path__[0])')" \
    && find "$library" -name '*.py' -exec touch --date=2020-01-01 {} + \
    && python3 -m compileall -q "$library"

USER 1000
WORKDIR /home/cellpipe
# Kernels for one kind of CPU, so that they serve on any node. On Arm, build with "generic".
ARG KERNEL_CPU=x86-64-v3
ENV NUMBA_CPU_NAME=${KERNEL_CPU} NUMBA_CPU_FEATURES="" NUMBA_CACHE_DIR=/home/cellpipe/kernels
RUN python3 -m cellpipe.search.warm_up
ENV MLFLOW_DISABLE_TELEMETRY=true NVIDIA_DRIVER_CAPABILITIES=compute,utility
# Where GKE mounts the node's driver.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
