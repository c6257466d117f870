components:
  comp-check-preparing:
    executorLabel: exec-check-preparing
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        data:
          parameterType: STRING
        disk:
          parameterType: STRING
        job:
          parameterType: STRING
        memory:
          parameterType: STRING
        out:
          parameterType: STRING
        related:
          parameterType: STRING
        secret:
          parameterType: STRING
        settings:
          parameterType: STRING
        spark_master:
          parameterType: STRING
        tracking_uri:
          parameterType: STRING
        work_root:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-check-training:
    executorLabel: exec-check-training
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        earlier:
          parameterType: STRING
        gpu_count:
          parameterType: NUMBER_INTEGER
        gpu_type:
          parameterType: STRING
        job:
          parameterType: STRING
        memory:
          parameterType: STRING
        related:
          parameterType: STRING
        secret:
          parameterType: STRING
        settings:
          parameterType: STRING
        spark_master:
          parameterType: STRING
        tracking_uri:
          parameterType: STRING
        work_root:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        findings:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-check-preparing:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - check_preparing
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef check_preparing(memory: str, cpu: str, disk: str, job: str, data:\
          \ str, out: str, related: str, settings: str, work_root: str, tracking_uri:\
          \ str, spark_master: str, secret: str) -> str:\n    from cellpipe_components.kubeflow\
          \ import cluster, pods\n    cluster.open_secret()\n    return pods.check_preparing(job=job,\
          \ data=data, out=out, related=related, settings=settings, work_root=work_root,\
          \ tracking_uri=tracking_uri, spark_master=spark_master, secret=secret)\n\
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
    exec-check-training:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - check_training
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef check_training(memory: str, cpu: str, gpu_count: int, gpu_type:\
          \ str, job: str, earlier: str, related: str, settings: str, work_root: str,\
          \ tracking_uri: str, spark_master: str, secret: str, findings: Output[Markdown])\
          \ -> None:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.check_training(gpu_count=gpu_count,\
          \ job=job, earlier=earlier, related=related, settings=settings, work_root=work_root,\
          \ tracking_uri=tracking_uri, spark_master=spark_master, secret=secret, findings=findings)\n\
          \n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-train:0.2.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
          resourceCpuLimit: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
pipelineInfo:
  description: Checks storage, MLflow, Spark and the GPU from the pods that will use
    them.
  name: cellpipe-doctor
root:
  dag:
    tasks:
      check-preparing:
        cachingOptions: {}
        componentRef:
          name: comp-check-preparing
        inputs:
          parameters:
            accelerator_count:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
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
            job:
              runtimeValue:
                constant: '{{$.pipeline_job_uuid}}'
            memory:
              componentInputParameter: memory
            memory_limit:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
            memory_request:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
            out:
              componentInputParameter: out
            pipelinechannel--cpu:
              componentInputParameter: cpu
            pipelinechannel--disk:
              componentInputParameter: disk
            pipelinechannel--memory:
              componentInputParameter: memory
            related:
              componentInputParameter: related
            secret:
              componentInputParameter: secret
            settings:
              componentInputParameter: settings
            spark_master:
              componentInputParameter: spark_master
            tracking_uri:
              componentInputParameter: tracking_uri
            work_root:
              componentInputParameter: work_root
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 604800s
          maxRetryCount: 2
        taskInfo:
          name: check-preparing
      check-training:
        cachingOptions: {}
        componentRef:
          name: comp-check-training
        dependentTasks:
        - check-preparing
        inputs:
          parameters:
            accelerator_count:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
            accelerator_type:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
            cpu:
              componentInputParameter: cpu
            cpu_limit:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
            cpu_request:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
            earlier:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: check-preparing
            gpu_count:
              componentInputParameter: gpu_count
            gpu_type:
              componentInputParameter: gpu_type
            job:
              runtimeValue:
                constant: '{{$.pipeline_job_uuid}}'
            memory:
              componentInputParameter: memory
            memory_limit:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
            memory_request:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
            pipelinechannel--cpu:
              componentInputParameter: cpu
            pipelinechannel--gpu_count:
              componentInputParameter: gpu_count
            pipelinechannel--gpu_type:
              componentInputParameter: gpu_type
            pipelinechannel--memory:
              componentInputParameter: memory
            related:
              componentInputParameter: related
            secret:
              componentInputParameter: secret
            settings:
              componentInputParameter: settings
            spark_master:
              componentInputParameter: spark_master
            tracking_uri:
              componentInputParameter: tracking_uri
            work_root:
              componentInputParameter: work_root
        retryPolicy:
          backoffDuration: 0s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
        taskInfo:
          name: check-training
  inputDefinitions:
    parameters:
      cpu:
        defaultValue: '2'
        description: CPU cores for each pod that handles the table.
        isOptional: true
        parameterType: STRING
      data:
        defaultValue: ''
        description: A CSV, TSV or Parquet file, folder or glob, or table:db.name.
        isOptional: true
        parameterType: STRING
      disk:
        defaultValue: 10Gi
        description: Scratch disk for each pod that handles the table without a GPU.
        isOptional: true
        parameterType: STRING
      gpu_count:
        defaultValue: 1.0
        description: GPUs for each training step, which uses them all; 0 trains on
          the CPU.
        isOptional: true
        parameterType: NUMBER_INTEGER
      gpu_type:
        defaultValue: nvidia.com/gpu
        description: The GPU's resource name in Kubernetes.
        isOptional: true
        parameterType: STRING
      memory:
        defaultValue: 8Gi
        description: Memory for each pod that handles the table.
        isOptional: true
        parameterType: STRING
      out:
        defaultValue: ''
        description: A run's folder to check too.
        isOptional: true
        parameterType: STRING
      related:
        defaultValue: ''
        description: Related tables, as NAME=DATA with commas between them.
        isOptional: true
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
      tolerations:
        defaultValue:
        - effect: NoSchedule
          key: nvidia.com/gpu
          operator: Exists
        description: Tolerations of the training pods.
        isOptional: true
        parameterType: LIST
      tracking_uri:
        defaultValue: ''
        description: 'The MLflow server. Empty: the secret''s MLFLOW_TRACKING_URI.'
        isOptional: true
        parameterType: STRING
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
        exec-check-preparing:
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
        exec-check-training:
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            volumeName: shared-memory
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
          tolerations:
          - tolerationJson:
              componentInputParameter: tolerations
