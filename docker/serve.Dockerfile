# cellpipe serve, without torch. Build from the project's root; RUNTIME is cpu or cuda.
ARG BASE_IMAGE=python:3.11-slim-bookworm
FROM ${BASE_IMAGE}

COPY constraints.txt /src/
RUN pip install --no-cache-dir --constraint /src/constraints.txt \
    boto3 chardet clevercsv duckdb fastapi httptools mlflow-skinny numpy onnx pandas \
    prometheus-client pyarrow pydantic pyyaml rich scipy sqlalchemy typer uvicorn uvloop
# The two packages overwrite each other. The extras bring CUDA's libraries.
ARG RUNTIME=cpu
RUN pip install --no-cache-dir --constraint /src/constraints.txt \
    "$([ "$RUNTIME" = cuda ] && echo 'onnxruntime-gpu[cuda,cudnn]' || echo onnxruntime)"
COPY . /src
RUN pip install --no-cache-dir --no-deps /src && useradd --create-home --uid 1000 cellpipe

USER 1000
WORKDIR /home/cellpipe
ENV MLFLOW_DISABLE_TELEMETRY=true NVIDIA_DRIVER_CAPABILITIES=compute,utility
# Where GKE mounts the node's driver.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
EXPOSE 8080
ENTRYPOINT ["cellpipe", "serve", "--host", "0.0.0.0"]
