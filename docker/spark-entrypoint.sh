#!/usr/bin/env bash
# Spark on Kubernetes starts an executor's pod with the one argument "executor".
set -euo pipefail
[[ ${1:-} == executor ]] || exec "$@"

SPARK_HOME=$(find_spark_home.py)
export SPARK_HOME
options=()
for name in $(compgen -e | grep '^SPARK_JAVA_OPT_' | sort --version-sort); do
  options+=("${!name}")
done
exec java "${options[@]}" "-Xmx$SPARK_EXECUTOR_MEMORY" \
  -cp "${SPARK_CONF_DIR:-$SPARK_HOME/conf}:$SPARK_HOME/jars/*:${SPARK_CLASSPATH:-}" \
  org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend \
  --driver-url "$SPARK_DRIVER_URL" --app-id "$SPARK_APPLICATION_ID" \
  --executor-id "$SPARK_EXECUTOR_ID" --cores "$SPARK_EXECUTOR_CORES" \
  --hostname "$SPARK_EXECUTOR_POD_IP" --podName "$SPARK_EXECUTOR_POD_NAME" \
  --resourceProfileId "$SPARK_RESOURCE_PROFILE_ID"
