# The pods from screening to promotion. Build from the project's root.
# PyPI's torch brings its own CUDA libraries, so the node supplies only the driver.
ARG BASE_IMAGE=python:3.11-slim-bookworm
FROM ${BASE_IMAGE}

# LightGBM's OpenMP.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
COPY constraints.txt /src/
RUN pip install --no-cache-dir --constraint /src/constraints.txt \
    duckdb jinja2 kfp lightgbm matplotlib mlflow numba numpy onnx onnxruntime onnxscript pandas \
    pyarrow pydantic pyyaml rich safetensors scikit-learn scipy torch typer
COPY . /src
RUN pip install --no-cache-dir --no-deps /src && useradd --create-home --uid 1000 cellpipe

USER 1000
WORKDIR /home/cellpipe
ENV MLFLOW_DISABLE_TELEMETRY=true NVIDIA_DRIVER_CAPABILITIES=compute,utility
