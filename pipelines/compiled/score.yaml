components:
  comp-score:
    executorLabel: exec-score
    inputDefinitions:
      parameters:
        adverse:
          parameterType: BOOLEAN
        cpu:
          parameterType: STRING
        data:
          parameterType: STRING
        disk:
          parameterType: STRING
        explain:
          parameterType: NUMBER_INTEGER
        keys:
          parameterType: STRING
        log:
          parameterType: STRING
        log_days:
          parameterType: NUMBER_INTEGER
        memory:
          parameterType: STRING
        model:
          parameterType: STRING
        reason_codes:
          parameterType: STRING
        related:
          parameterType: STRING
        scores:
          parameterType: STRING
        secret:
          parameterType: STRING
        settings:
          parameterType: STRING
        spark_master:
          parameterType: STRING
        tracking_uri:
          parameterType: STRING
        with_version:
          parameterType: BOOLEAN
        work_root:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: NUMBER_INTEGER
deploymentSpec:
  executors:
    exec-score:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - score
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef score(memory: str, cpu: str, disk: str, data: str, scores: str,\
          \ related: str, settings: str, work_root: str, tracking_uri: str, spark_master:\
          \ str, secret: str, model: str, keys: str, explain: int, adverse: bool,\
          \ reason_codes: str, with_version: bool, log: str, log_days: int) -> int:\n\
          \    from cellpipe_components.kubeflow import cluster, pods\n    cluster.open_secret()\n\
          \    return pods.score(data=data, scores=scores, related=related, settings=settings,\
          \ work_root=work_root, tracking_uri=tracking_uri, spark_master=spark_master,\
          \ secret=secret, model=model, keys=keys, explain=explain, adverse=adverse,\
          \ reason_codes=reason_codes, with_version=with_version, log=log, log_days=log_days)\n\
          \n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-spark:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-spark:0.2.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
            resourceType: ephemeral-storage
            type: ephemeral-storage
          resourceCpuLimit: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
pipelineInfo:
  description: One score a row, in the table's order.
  name: cellpipe-score
root:
  dag:
    tasks:
      score:
        cachingOptions: {}
        componentRef:
          name: comp-score
        inputs:
          parameters:
            accelerator_count:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
            adverse:
              componentInputParameter: adverse
            cpu:
              componentInputParameter: cpu
            cpu_limit:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
            cpu_request:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
            data:
              componentInputParameter: data
            disk:
              componentInputParameter: disk
            explain:
              componentInputParameter: explain
            keys:
              componentInputParameter: keys
            log:
              componentInputParameter: log
            log_days:
              componentInputParameter: log_days
            memory:
              componentInputParameter: memory
            memory_limit:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
            memory_request:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
            model:
              componentInputParameter: model
            pipelinechannel--cpu:
              componentInputParameter: cpu
            pipelinechannel--disk:
              componentInputParameter: disk
            pipelinechannel--memory:
              componentInputParameter: memory
            reason_codes:
              componentInputParameter: reason_codes
            related:
              componentInputParameter: related
            scores:
              componentInputParameter: scores
            secret:
              componentInputParameter: secret
            settings:
              componentInputParameter: settings
            spark_master:
              componentInputParameter: spark_master
            tracking_uri:
              componentInputParameter: tracking_uri
            with_version:
              componentInputParameter: with_version
            work_root:
              componentInputParameter: work_root
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 604800s
          maxRetryCount: 2
        taskInfo:
          name: score
  inputDefinitions:
    parameters:
      adverse:
        defaultValue: false
        description: Give only the reasons that count against the client.
        isOptional: true
        parameterType: BOOLEAN
      cpu:
        defaultValue: '2'
        description: CPU cores for each pod that handles the table.
        isOptional: true
        parameterType: STRING
      data:
        description: A CSV, TSV or Parquet file, folder or glob, or table:db.name.
        parameterType: STRING
      disk:
        defaultValue: 10Gi
        description: Scratch disk for each pod that handles the table without a GPU.
        isOptional: true
        parameterType: STRING
      explain:
        defaultValue: 0.0
        description: Add this many fields that moved each score most.
        isOptional: true
        parameterType: NUMBER_INTEGER
      keys:
        defaultValue: ''
        description: Columns to copy beside the scores, or to join labels by, with
          commas between them.
        isOptional: true
        parameterType: STRING
      log:
        defaultValue: ''
        description: Also keep each row's inputs and score in this folder, by day.
        isOptional: true
        parameterType: STRING
      log_days:
        defaultValue: 0.0
        description: Remove the log's older days. 0 keeps them all.
        isOptional: true
        parameterType: NUMBER_INTEGER
      memory:
        defaultValue: 8Gi
        description: Memory for each pod that handles the table.
        isOptional: true
        parameterType: STRING
      model:
        defaultValue: models:/cellpipe@champion
        description: A registered model, such as models:/cellpipe@champion, or a run's
          folder.
        isOptional: true
        parameterType: STRING
      reason_codes:
        defaultValue: ''
        description: 'The URI of your wording of reasons: CSV with field,code,text.'
        isOptional: true
        parameterType: STRING
      related:
        defaultValue: ''
        description: Related tables, as NAME=DATA with commas between them.
        isOptional: true
        parameterType: STRING
      scores:
        description: The .csv or .parquet file to write.
        parameterType: STRING
      secret:
        defaultValue: cellpipe
        description: The Kubernetes secret with the S3 and MLflow variables.
        isOptional: true
        parameterType: STRING
      settings:
        defaultValue: ''
        description: 'Any other settings: a YAML file''s URI, or YAML text such as
          {dna: {steps: 500}}.'
        isOptional: true
        parameterType: STRING
      spark_master:
        defaultValue: ''
        description: 'spark://host:7077 or k8s://https://kubernetes.default.svc. Empty:
          the pod.'
        isOptional: true
        parameterType: STRING
      tracking_uri:
        defaultValue: ''
        description: 'The MLflow server. Empty: the secret''s MLFLOW_TRACKING_URI.'
        isOptional: true
        parameterType: STRING
      with_version:
        defaultValue: false
        description: Add the model's version to each row.
        isOptional: true
        parameterType: BOOLEAN
      work_root:
        defaultValue: ''
        description: 'A folder that all pods reach, such as s3://bucket/work. Empty:
          the secret''s.'
        isOptional: true
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
---
platforms:
  kubernetes:
    deploymentSpec:
      executors:
        exec-score:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          imagePullPolicy: IfNotPresent
          secretAsEnv:
          - keyToEnv:
            - envVar: CELLPIPE_SECRET_AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: CELLPIPE_SECRET_AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: CELLPIPE_SECRET_AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: CELLPIPE_SECRET_AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: CELLPIPE_SECRET_AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_SECRET_CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: CELLPIPE_SECRET_PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: secret
