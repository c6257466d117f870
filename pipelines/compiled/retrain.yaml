components:
  comp-blend:
    executorLabel: exec-blend
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        memory:
          parameterType: STRING
        step:
          parameterType: STRING
        work:
          parameterType: STRING
  comp-condition-2:
    dag:
      tasks:
        blend:
          cachingOptions: {}
          componentRef:
            name: comp-blend
          dependentTasks:
          - retrain
          - trees
          inputs:
            parameters:
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              step:
                runtimeValue:
                  constant: blend
              work:
                componentInputParameter: pipelinechannel--start-Output
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: blend
        encode:
          cachingOptions: {}
          componentRef:
            name: comp-encode
          dependentTasks:
          - profile
          inputs:
            parameters:
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              step:
                runtimeValue:
                  constant: encode
              work:
                componentInputParameter: pipelinechannel--start-Output
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: encode
        evaluate:
          cachingOptions: {}
          componentRef:
            name: comp-evaluate
          dependentTasks:
          - export
          inputs:
            parameters:
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              work:
                componentInputParameter: pipelinechannel--start-Output
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: evaluate
        export:
          cachingOptions: {}
          componentRef:
            name: comp-export
          dependentTasks:
          - blend
          - scorecard
          inputs:
            parameters:
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              step:
                runtimeValue:
                  constant: export
              work:
                componentInputParameter: pipelinechannel--start-Output
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: export
        history:
          cachingOptions: {}
          componentRef:
            name: comp-history
          dependentTasks:
          - encode
          inputs:
            parameters:
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              step:
                runtimeValue:
                  constant: history
              work:
                componentInputParameter: pipelinechannel--start-Output
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: history
        ingest:
          cachingOptions: {}
          componentRef:
            name: comp-ingest
          inputs:
            parameters:
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              step:
                runtimeValue:
                  constant: ingest
              work:
                componentInputParameter: pipelinechannel--start-Output
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: ingest
        profile:
          cachingOptions: {}
          componentRef:
            name: comp-profile
          dependentTasks:
          - ingest
          inputs:
            parameters:
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              step:
                runtimeValue:
                  constant: profile
              work:
                componentInputParameter: pipelinechannel--start-Output
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: profile
        promote:
          cachingOptions: {}
          componentRef:
            name: comp-promote
          dependentTasks:
          - register
          inputs:
            parameters:
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              tracking_uri:
                componentInputParameter: pipelinechannel--tracking_uri
              version:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: register
              work:
                componentInputParameter: pipelinechannel--start-Output
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: promote
        register:
          cachingOptions: {}
          componentRef:
            name: comp-register
          dependentTasks:
          - evaluate
          inputs:
            parameters:
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              tracking_uri:
                componentInputParameter: pipelinechannel--tracking_uri
              work:
                componentInputParameter: pipelinechannel--start-Output
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: register
        retrain:
          cachingOptions: {}
          componentRef:
            name: comp-retrain
          dependentTasks:
          - encode
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
              accelerator_type:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              gpu_count:
                componentInputParameter: pipelinechannel--gpu_count
              gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--gpu_count:
                componentInputParameter: pipelinechannel--gpu_count
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              step:
                runtimeValue:
                  constant: retrain
              work:
                componentInputParameter: pipelinechannel--start-Output
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: retrain
        scorecard:
          cachingOptions: {}
          componentRef:
            name: comp-scorecard
          dependentTasks:
          - encode
          inputs:
            parameters:
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              step:
                runtimeValue:
                  constant: scorecard
              work:
                componentInputParameter: pipelinechannel--start-Output
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: scorecard
        trees:
          cachingOptions: {}
          componentRef:
            name: comp-trees
          dependentTasks:
          - history
          inputs:
            parameters:
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              step:
                runtimeValue:
                  constant: trees
              work:
                componentInputParameter: pipelinechannel--start-Output
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: trees
    inputDefinitions:
      parameters:
        pipelinechannel--cpu:
          parameterType: STRING
        pipelinechannel--gpu_count:
          parameterType: NUMBER_INTEGER
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--start-Output:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
        pipelinechannel--tracking_uri:
          parameterType: STRING
  comp-encode:
    executorLabel: exec-encode
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        memory:
          parameterType: STRING
        step:
          parameterType: STRING
        work:
          parameterType: STRING
  comp-evaluate:
    executorLabel: exec-evaluate
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        memory:
          parameterType: STRING
        work:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
        roc:
          artifactType:
            schemaTitle: system.ClassificationMetrics
            schemaVersion: 0.0.1
  comp-exit-handler-1:
    dag:
      tasks:
        condition-2:
          componentRef:
            name: comp-condition-2
          dependentTasks:
          - start
          inputs:
            parameters:
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--gpu_count:
                componentInputParameter: pipelinechannel--gpu_count
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              pipelinechannel--secret:
                componentInputParameter: pipelinechannel--secret
              pipelinechannel--start-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: start
              pipelinechannel--tolerations:
                componentInputParameter: pipelinechannel--tolerations
              pipelinechannel--tracking_uri:
                componentInputParameter: pipelinechannel--tracking_uri
          taskInfo:
            name: new-data
          triggerPolicy:
            condition: inputs.parameter_values['pipelinechannel--start-Output'] !=
              ''
        start:
          cachingOptions: {}
          componentRef:
            name: comp-start
          inputs:
            parameters:
              data:
                componentInputParameter: pipelinechannel--data
              effort:
                componentInputParameter: pipelinechannel--effort
              force:
                componentInputParameter: pipelinechannel--force
              gpu_count:
                componentInputParameter: pipelinechannel--gpu_count
              job:
                runtimeValue:
                  constant: '{{$.pipeline_job_uuid}}'
              name:
                componentInputParameter: pipelinechannel--name
              out:
                componentInputParameter: pipelinechannel--out
              promote:
                componentInputParameter: pipelinechannel--promote
              search:
                runtimeValue:
                  constant: false
              secret:
                componentInputParameter: pipelinechannel--secret
              seed:
                componentInputParameter: pipelinechannel--seed
              settings:
                componentInputParameter: pipelinechannel--settings
              spark_master:
                componentInputParameter: pipelinechannel--spark_master
              test:
                componentInputParameter: pipelinechannel--test
              tracking_uri:
                componentInputParameter: pipelinechannel--tracking_uri
              valid:
                componentInputParameter: pipelinechannel--valid
              window:
                componentInputParameter: pipelinechannel--window
              work_root:
                componentInputParameter: pipelinechannel--work_root
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
            policy: POLICY_ALWAYS
          taskInfo:
            name: start
    inputDefinitions:
      parameters:
        pipelinechannel--cpu:
          parameterType: STRING
        pipelinechannel--data:
          parameterType: STRING
        pipelinechannel--effort:
          parameterType: STRING
        pipelinechannel--force:
          parameterType: BOOLEAN
        pipelinechannel--gpu_count:
          parameterType: NUMBER_INTEGER
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--name:
          parameterType: STRING
        pipelinechannel--out:
          parameterType: STRING
        pipelinechannel--promote:
          parameterType: STRING
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--seed:
          parameterType: STRING
        pipelinechannel--settings:
          parameterType: STRING
        pipelinechannel--spark_master:
          parameterType: STRING
        pipelinechannel--test:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
        pipelinechannel--tracking_uri:
          parameterType: STRING
        pipelinechannel--valid:
          parameterType: STRING
        pipelinechannel--window:
          parameterType: STRING
        pipelinechannel--work_root:
          parameterType: STRING
  comp-export:
    executorLabel: exec-export
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        memory:
          parameterType: STRING
        step:
          parameterType: STRING
        work:
          parameterType: STRING
  comp-finish:
    executorLabel: exec-finish
    inputDefinitions:
      parameters:
        job:
          parameterType: STRING
        status:
          isOptional: true
          parameterType: TASK_FINAL_STATUS
        tracking_uri:
          parameterType: STRING
  comp-history:
    executorLabel: exec-history
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        memory:
          parameterType: STRING
        step:
          parameterType: STRING
        work:
          parameterType: STRING
  comp-ingest:
    executorLabel: exec-ingest
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        memory:
          parameterType: STRING
        step:
          parameterType: STRING
        work:
          parameterType: STRING
  comp-profile:
    executorLabel: exec-profile
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        memory:
          parameterType: STRING
        step:
          parameterType: STRING
        work:
          parameterType: STRING
  comp-promote:
    executorLabel: exec-promote
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        memory:
          parameterType: STRING
        tracking_uri:
          parameterType: STRING
        version:
          parameterType: STRING
        work:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
        verdict:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
  comp-register:
    executorLabel: exec-register
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        memory:
          parameterType: STRING
        tracking_uri:
          parameterType: STRING
        work:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-retrain:
    executorLabel: exec-retrain
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        gpu_count:
          parameterType: NUMBER_INTEGER
        gpu_type:
          parameterType: STRING
        memory:
          parameterType: STRING
        step:
          parameterType: STRING
        work:
          parameterType: STRING
  comp-scorecard:
    executorLabel: exec-scorecard
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        memory:
          parameterType: STRING
        step:
          parameterType: STRING
        work:
          parameterType: STRING
  comp-start:
    executorLabel: exec-start
    inputDefinitions:
      parameters:
        base_rate:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        categorical:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        data:
          parameterType: STRING
        drop:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        effort:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        force:
          parameterType: BOOLEAN
        gpu_count:
          defaultValue: 0.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        job:
          parameterType: STRING
        keep:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        label:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        max_fields:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        max_pairs:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        model_name:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        monotone:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        name:
          parameterType: STRING
        objective:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        out:
          parameterType: STRING
        positive:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        preset:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        promote:
          parameterType: STRING
        search:
          parameterType: BOOLEAN
        secret:
          parameterType: STRING
        seed:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        segment:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        separator:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        settings:
          parameterType: STRING
        spark_master:
          parameterType: STRING
        test:
          parameterType: STRING
        time_column:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        tracking_uri:
          parameterType: STRING
        valid:
          parameterType: STRING
        weight:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        window:
          parameterType: STRING
        work_root:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-trees:
    executorLabel: exec-trees
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        memory:
          parameterType: STRING
        step:
          parameterType: STRING
        work:
          parameterType: STRING
deploymentSpec:
  executors:
    exec-blend:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - step
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef step(work: str, step: str, memory: str, cpu: str) -> None:\n\
          \    from cellpipe_components.steps.run import run\n    from cellpipe_components.work\
          \ import Work\n\n    run(Work(work), step)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        image: cellpipe-train:0.2.0
        resources:
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-encode:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - step
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef step(work: str, step: str, memory: str, cpu: str) -> None:\n\
          \    from cellpipe_components.steps.run import run\n    from cellpipe_components.work\
          \ import Work\n\n    run(Work(work), step)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-spark:0.2.0
        image: cellpipe-spark:0.2.0
        resources:
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-evaluate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - evaluate
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef evaluate(\n    work: str,\n    memory: str,\n    cpu: str,\n\
          \    metrics: Output[Metrics],\n    roc: Output[ClassificationMetrics],\n\
          \    report: Output[HTML],\n) -> None:\n    from cellpipe_components.kubeflow\
          \ import cluster\n    from cellpipe_components.steps import evaluating,\
          \ publishing\n    from cellpipe_components.work import Work\n\n    evaluating.evaluate(Work(work))\n\
          \    publishing.publish(Work(work))\n    cluster.show(Work(work), metrics,\
          \ roc, report)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        image: cellpipe-train:0.2.0
        resources:
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-export:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - step
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef step(work: str, step: str, memory: str, cpu: str) -> None:\n\
          \    from cellpipe_components.steps.run import run\n    from cellpipe_components.work\
          \ import Work\n\n    run(Work(work), step)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        image: cellpipe-train:0.2.0
        resources:
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-finish:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - finish
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef finish(job: str, tracking_uri: str, status: PipelineTaskFinalStatus)\
          \ -> None:\n    from cellpipe_components.registry import runs\n\n    # The\
          \ first is the word of Kubeflow's back end, and the second that of the local\
          \ runner.\n    if status.state not in (\"COMPLETE\", \"SUCCEEDED\"):\n \
          \       runs.fail(job, tracking_uri)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-spark:0.2.0
        image: cellpipe-spark:0.2.0
    exec-history:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - step
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef step(work: str, step: str, memory: str, cpu: str) -> None:\n\
          \    from cellpipe_components.steps.run import run\n    from cellpipe_components.work\
          \ import Work\n\n    run(Work(work), step)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-spark:0.2.0
        image: cellpipe-spark:0.2.0
        resources:
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-ingest:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - step
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef step(work: str, step: str, memory: str, cpu: str) -> None:\n\
          \    from cellpipe_components.steps.run import run\n    from cellpipe_components.work\
          \ import Work\n\n    run(Work(work), step)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-spark:0.2.0
        image: cellpipe-spark:0.2.0
        resources:
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-profile:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - step
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef step(work: str, step: str, memory: str, cpu: str) -> None:\n\
          \    from cellpipe_components.steps.run import run\n    from cellpipe_components.work\
          \ import Work\n\n    run(Work(work), step)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-spark:0.2.0
        image: cellpipe-spark:0.2.0
        resources:
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-promote:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - promote
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef promote(\n    work: str,\n    memory: str,\n    cpu: str,\n \
          \   version: str,\n    tracking_uri: str,\n    verdict: Output[Markdown],\n\
          \    report: Output[HTML],\n) -> None:\n    from cellpipe_components.kubeflow\
          \ import cluster\n    from cellpipe_components.promotion import gate\n \
          \   from cellpipe_components.work import Work\n\n    cluster.show_text(gate.gate(Work(work),\
          \ version, tracking_uri), verdict)\n    cluster.show_file(Work(work), \"\
          report.html\", report)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        image: cellpipe-train:0.2.0
        resources:
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-register:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - register
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef register(work: str, memory: str, cpu: str, tracking_uri: str)\
          \ -> str:\n    \"\"\"Returns the version's number.\"\"\"\n    from cellpipe_components.promotion\
          \ import registration\n    from cellpipe_components.work import Work\n\n\
          \    return registration.register(Work(work), tracking_uri)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        image: cellpipe-train:0.2.0
        resources:
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-retrain:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - gpu_step
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef gpu_step(work: str, step: str, memory: str, cpu: str, gpu_count:\
          \ int, gpu_type: str) -> None:\n    from cellpipe_components.steps import\
          \ learning\n    from cellpipe_components.steps.run import run\n    from\
          \ cellpipe_components.work import Work\n\n    learning.expect_gpus(gpu_count)\n\
          \    run(Work(work), step)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        image: cellpipe-train:0.2.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-scorecard:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - step
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef step(work: str, step: str, memory: str, cpu: str) -> None:\n\
          \    from cellpipe_components.steps.run import run\n    from cellpipe_components.work\
          \ import Work\n\n    run(Work(work), step)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        image: cellpipe-train:0.2.0
        resources:
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-start:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - start
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef start(\n    job: str,\n    search: bool,\n    data: str,\n  \
          \  valid: str,\n    test: str,\n    name: str,\n    window: str,\n    promote:\
          \ str,\n    force: bool,\n    settings: str,\n    spark_master: str,\n \
          \   work_root: str,\n    out: str,\n    tracking_uri: str,\n    secret:\
          \ str,\n    label: str = \"\",\n    positive: str = \"\",\n    drop: str\
          \ = \"\",\n    categorical: str = \"\",\n    time_column: str = \"\",\n\
          \    model_name: str = \"\",\n    objective: str = \"\",\n    keep: str\
          \ = \"\",\n    seed: str = \"\",\n    effort: str = \"\",\n    preset: str\
          \ = \"\",\n    max_fields: str = \"\",\n    max_pairs: str = \"\",\n   \
          \ separator: str = \"\",\n    gpu_count: int = 0,\n    monotone: str = \"\
          \",\n    segment: str = \"\",\n    weight: str = \"\",\n    base_rate: str\
          \ = \"\",\n) -> str:\n    \"\"\"Returns \"\" when there is nothing to do.\"\
          \"\"\n    from cellpipe_components.kubeflow import cluster\n\n    cluster.refuse_credentials(data,\
          \ valid, test, settings, work_root, out, tracking_uri)\n    overrides =\
          \ cluster.overrides(\n        settings,\n        gpu_count,\n        label=label,\n\
          \        positive=positive,\n        objective=objective,\n        drop=drop,\n\
          \        categorical=categorical,\n        time_column=time_column,\n  \
          \      keep=keep,\n        seed=seed,\n        effort=effort,\n        preset=preset,\n\
          \        max_fields=max_fields,\n        max_pairs=max_pairs,\n        separator=separator,\n\
          \        weight=weight,\n        base_rate=base_rate,\n        monotone=monotone,\n\
          \        segment=segment,\n        model_name=model_name,\n        name=name,\n\
          \        window=window,\n        promote=promote,\n        spark_master=spark_master,\n\
          \    )\n    uris = data, valid, test, out\n    return cluster.start(job,\
          \ search, force, overrides, uris, work_root, tracking_uri, secret)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-spark:0.2.0
        image: cellpipe-spark:0.2.0
    exec-trees:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - step
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef step(work: str, step: str, memory: str, cpu: str) -> None:\n\
          \    from cellpipe_components.steps.run import run\n    from cellpipe_components.work\
          \ import Work\n\n    run(Work(work), step)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        image: cellpipe-train:0.2.0
        resources:
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
pipelineInfo:
  description: The champion's settings, fields and genome on fresh data, with no search.
  name: cellpipe-retrain
root:
  dag:
    tasks:
      exit-handler-1:
        componentRef:
          name: comp-exit-handler-1
        inputs:
          parameters:
            pipelinechannel--cpu:
              componentInputParameter: cpu
            pipelinechannel--data:
              componentInputParameter: data
            pipelinechannel--effort:
              componentInputParameter: effort
            pipelinechannel--force:
              componentInputParameter: force
            pipelinechannel--gpu_count:
              componentInputParameter: gpu_count
            pipelinechannel--gpu_type:
              componentInputParameter: gpu_type
            pipelinechannel--memory:
              componentInputParameter: memory
            pipelinechannel--name:
              componentInputParameter: name
            pipelinechannel--out:
              componentInputParameter: out
            pipelinechannel--promote:
              componentInputParameter: promote
            pipelinechannel--secret:
              componentInputParameter: secret
            pipelinechannel--seed:
              componentInputParameter: seed
            pipelinechannel--settings:
              componentInputParameter: settings
            pipelinechannel--spark_master:
              componentInputParameter: spark_master
            pipelinechannel--test:
              componentInputParameter: test
            pipelinechannel--tolerations:
              componentInputParameter: tolerations
            pipelinechannel--tracking_uri:
              componentInputParameter: tracking_uri
            pipelinechannel--valid:
              componentInputParameter: valid
            pipelinechannel--window:
              componentInputParameter: window
            pipelinechannel--work_root:
              componentInputParameter: work_root
        taskInfo:
          name: exit-handler-1
      finish:
        cachingOptions: {}
        componentRef:
          name: comp-finish
        dependentTasks:
        - exit-handler-1
        inputs:
          parameters:
            job:
              runtimeValue:
                constant: '{{$.pipeline_job_uuid}}'
            status:
              taskFinalStatus:
                producerTask: exit-handler-1
            tracking_uri:
              componentInputParameter: tracking_uri
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 604800s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: finish
        triggerPolicy:
          strategy: ALL_UPSTREAM_TASKS_COMPLETED
  inputDefinitions:
    parameters:
      cpu:
        defaultValue: '2'
        description: CPU cores requested for each pod that handles the table.
        isOptional: true
        parameterType: STRING
      data:
        description: A CSV, TSV or Parquet file, folder or glob, or table:db.name.
        parameterType: STRING
      effort:
        defaultValue: ''
        description: 'Scales the time spent, from 0.1 to 10. Empty: 1.'
        isOptional: true
        parameterType: STRING
      force:
        defaultValue: false
        description: Train even if a registered version has the same data and settings.
        isOptional: true
        parameterType: BOOLEAN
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
      name:
        defaultValue: ''
        description: 'The registered model''s name. Empty: cellpipe.'
        isOptional: true
        parameterType: STRING
      out:
        defaultValue: ''
        description: 'Where the result''s folder goes. If it may be empty: inside
          the work folder.'
        isOptional: true
        parameterType: STRING
      promote:
        defaultValue: ''
        description: auto (the default) moves champion when the gate passes; manual
          waits for you.
        isOptional: true
        parameterType: STRING
      secret:
        defaultValue: cellpipe
        description: The Kubernetes secret with the S3 and MLflow variables.
        isOptional: true
        parameterType: STRING
      seed:
        defaultValue: ''
        description: 'Seeds the training, not the split. Empty: 0.'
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
      test:
        defaultValue: ''
        description: 'Test data. Empty: split off from the data, unless valid is given.'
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
      valid:
        defaultValue: ''
        description: 'Validation data. Empty: split off from the data.'
        isOptional: true
        parameterType: STRING
      window:
        defaultValue: ''
        description: Use only the latest rows by the time column, such as 90d.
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
        exec-blend:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-encode:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-evaluate:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-export:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-finish:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: secret
        exec-history:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-ingest:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-profile:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-promote:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-register:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-retrain:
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
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
          tolerations:
          - tolerationJson:
              componentInputParameter: pipelinechannel--tolerations
        exec-scorecard:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-start:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-trees:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          secretAsEnv:
          - keyToEnv:
            - envVar: AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
