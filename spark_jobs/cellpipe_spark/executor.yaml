# What Spark starts each executor's pod from. It has no setting for the disk that a shuffle fills.
apiVersion: v1
kind: Pod
spec:
  containers:
    - name: executor
      resources:
        requests: {ephemeral-storage: 10Gi}
