# A template: fill in a copy, and keep that out of git. Every key is optional.
apiVersion: v1
kind: Secret
metadata:
  name: cellpipe
stringData:
  CELLPIPE_WORK_ROOT: s3://BUCKET/cellpipe
  AWS_ACCESS_KEY_ID: FILL_IN
  AWS_SECRET_ACCESS_KEY: FILL_IN
  AWS_DEFAULT_REGION: us-east-1
  # AWS_ENDPOINT_URL: http://s3.example.org:9000
  # AWS_SESSION_TOKEN:
  MLFLOW_TRACKING_URI: http://mlflow.mlflow.svc:5000
  # MLFLOW_TRACKING_USERNAME:
  # MLFLOW_TRACKING_PASSWORD:
  # MLFLOW_TRACKING_TOKEN:
  # The password of a postgresql:// source.
  # PGPASSWORD:
  # What callers of cellpipe serve must send as a bearer token.
  # CELLPIPE_TOKEN:
