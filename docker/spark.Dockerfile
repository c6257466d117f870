# The pods that prepare, score or monitor a table, and Spark's executors. Build from the project's root.
ARG BASE_IMAGE=python:3.11-slim-bookworm
FROM ${BASE_IMAGE}

RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless procps tini \
    && rm -rf /var/lib/apt/lists/*

COPY constraints.txt /src/
RUN pip install --no-cache-dir --constraint /src/constraints.txt \
    adbc-driver-postgresql boto3 chardet clevercsv deltalake duckdb filelock jinja2 kfp \
    kfp-kubernetes matplotlib mlflow-skinny numpy onnx onnxruntime pandas "psycopg[binary]" \
    pyarrow pydantic pyreadstat pyspark python-calamine pyyaml rich scipy sqlalchemy typer \
    xlsxwriter
COPY . /src
RUN pip install --no-cache-dir --no-deps /src && useradd --create-home --uid 1000 cellpipe

USER 1000
WORKDIR /home/cellpipe
ENV MLFLOW_DISABLE_TELEMETRY=true
ENTRYPOINT ["tini", "--", "bash", "/src/docker/spark-entrypoint.sh"]
