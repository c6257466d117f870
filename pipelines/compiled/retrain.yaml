components:
  comp-blend:
    executorLabel: exec-blend
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        disk:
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
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              disk:
                componentInputParameter: pipelinechannel--disk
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
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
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
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              disk:
                componentInputParameter: pipelinechannel--disk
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
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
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
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              disk:
                componentInputParameter: pipelinechannel--disk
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
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              work:
                componentInputParameter: pipelinechannel--start-Output
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
          taskInfo:
            name: evaluate
        export:
          cachingOptions: {}
          componentRef:
            name: comp-export
          dependentTasks:
          - refit
          - scorecard
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              disk:
                componentInputParameter: pipelinechannel--disk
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
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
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
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              disk:
                componentInputParameter: pipelinechannel--disk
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
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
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
          taskInfo:
            name: history
        ingest:
          cachingOptions: {}
          componentRef:
            name: comp-ingest
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              disk:
                componentInputParameter: pipelinechannel--disk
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
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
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
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              disk:
                componentInputParameter: pipelinechannel--disk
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
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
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
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              disk:
                componentInputParameter: pipelinechannel--disk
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
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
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
          taskInfo:
            name: promote
        refit:
          cachingOptions: {}
          componentRef:
            name: comp-refit
          dependentTasks:
          - blend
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
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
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
                  constant: refit
              work:
                componentInputParameter: pipelinechannel--start-Output
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
          taskInfo:
            name: refit
        register:
          cachingOptions: {}
          componentRef:
            name: comp-register
          dependentTasks:
          - evaluate
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              disk:
                componentInputParameter: pipelinechannel--disk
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
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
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
          taskInfo:
            name: register
        retrain:
          cachingOptions: {}
          componentRef:
            name: comp-retrain
          dependentTasks:
          - trees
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
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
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
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              disk:
                componentInputParameter: pipelinechannel--disk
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
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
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
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              disk:
                componentInputParameter: pipelinechannel--disk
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
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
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
          taskInfo:
            name: trees
    inputDefinitions:
      parameters:
        pipelinechannel--cpu:
          parameterType: STRING
        pipelinechannel--disk:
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
        disk:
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
        disk:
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
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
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
              horizon:
                componentInputParameter: pipelinechannel--horizon
              job:
                runtimeValue:
                  constant: '{{$.pipeline_job_uuid}}'
              name:
                componentInputParameter: pipelinechannel--name
              out:
                componentInputParameter: pipelinechannel--out
              promote:
                componentInputParameter: pipelinechannel--promote
              related:
                componentInputParameter: pipelinechannel--related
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
              time_limit:
                componentInputParameter: pipelinechannel--time_limit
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
          taskInfo:
            name: start
    inputDefinitions:
      parameters:
        pipelinechannel--cpu:
          parameterType: STRING
        pipelinechannel--data:
          parameterType: STRING
        pipelinechannel--disk:
          parameterType: STRING
        pipelinechannel--effort:
          parameterType: STRING
        pipelinechannel--force:
          parameterType: BOOLEAN
        pipelinechannel--gpu_count:
          parameterType: NUMBER_INTEGER
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--horizon:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--name:
          parameterType: STRING
        pipelinechannel--out:
          parameterType: STRING
        pipelinechannel--promote:
          parameterType: STRING
        pipelinechannel--related:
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
        pipelinechannel--time_limit:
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
        disk:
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
        disk:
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
        disk:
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
        disk:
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
        disk:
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
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
        verdict:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
  comp-refit:
    executorLabel: exec-refit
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
  comp-register:
    executorLabel: exec-register
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        disk:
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
        disk:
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
        data:
          parameterType: STRING
        effort:
          parameterType: STRING
        force:
          parameterType: BOOLEAN
        gpu_count:
          parameterType: NUMBER_INTEGER
        horizon:
          parameterType: STRING
        job:
          parameterType: STRING
        name:
          parameterType: STRING
        out:
          parameterType: STRING
        promote:
          parameterType: STRING
        related:
          parameterType: STRING
        search:
          parameterType: BOOLEAN
        secret:
          parameterType: STRING
        seed:
          parameterType: STRING
        settings:
          parameterType: STRING
        spark_master:
          parameterType: STRING
        test:
          parameterType: STRING
        time_limit:
          parameterType: STRING
        tracking_uri:
          parameterType: STRING
        valid:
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
        disk:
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
          \ *\n\ndef step(memory: str, cpu: str, disk: str, work: str, step: str)\
          \ -> None:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.step(work=work, step=step)\n\
          \n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-train:0.2.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
            resourceType: ephemeral-storage
            type: ephemeral-storage
          resourceCpuLimit: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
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
          \ *\n\ndef step(memory: str, cpu: str, disk: str, work: str, step: str)\
          \ -> None:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.step(work=work, step=step)\n\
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
          \ *\n\ndef evaluate(memory: str, cpu: str, disk: str, work: str, metrics:\
          \ Output[Metrics], roc: Output[ClassificationMetrics], report: Output[HTML])\
          \ -> None:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.evaluate(work=work, metrics=metrics,\
          \ roc=roc, report=report)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-train:0.2.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
            resourceType: ephemeral-storage
            type: ephemeral-storage
          resourceCpuLimit: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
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
          \ *\n\ndef step(memory: str, cpu: str, disk: str, work: str, step: str)\
          \ -> None:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.step(work=work, step=step)\n\
          \n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-train:0.2.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
            resourceType: ephemeral-storage
            type: ephemeral-storage
          resourceCpuLimit: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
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
          \ -> None:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.finish(job=job, tracking_uri=tracking_uri,\
          \ status=status)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-spark:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-spark:0.2.0
        resources:
          cpuLimit: 1.0
          cpuRequest: 0.5
          memoryLimit: 4.294967296
          memoryRequest: 1.073741824
          resourceCpuLimit: '1'
          resourceCpuRequest: 500m
          resourceMemoryLimit: 4Gi
          resourceMemoryRequest: 1Gi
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
          \ *\n\ndef step(memory: str, cpu: str, disk: str, work: str, step: str)\
          \ -> None:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.step(work=work, step=step)\n\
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
          \ *\n\ndef step(memory: str, cpu: str, disk: str, work: str, step: str)\
          \ -> None:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.step(work=work, step=step)\n\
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
          \ *\n\ndef step(memory: str, cpu: str, disk: str, work: str, step: str)\
          \ -> None:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.step(work=work, step=step)\n\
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
          \ *\n\ndef promote(memory: str, cpu: str, disk: str, work: str, version:\
          \ str, tracking_uri: str, metrics: Output[Metrics], verdict: Output[Markdown],\
          \ report: Output[HTML]) -> None:\n    from cellpipe_components.kubeflow\
          \ import cluster, pods\n    cluster.open_secret()\n    return pods.promote(work=work,\
          \ version=version, tracking_uri=tracking_uri, metrics=metrics, verdict=verdict,\
          \ report=report)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-train:0.2.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
            resourceType: ephemeral-storage
            type: ephemeral-storage
          resourceCpuLimit: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-refit:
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
          \ *\n\ndef gpu_step(memory: str, cpu: str, gpu_count: int, gpu_type: str,\
          \ work: str, step: str) -> None:\n    from cellpipe_components.kubeflow\
          \ import cluster, pods\n    cluster.open_secret()\n    return pods.gpu_step(gpu_count=gpu_count,\
          \ work=work, step=step)\n\n"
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
          \ *\n\ndef register(memory: str, cpu: str, disk: str, work: str, tracking_uri:\
          \ str) -> str:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.register(work=work, tracking_uri=tracking_uri)\n\
          \n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-train:0.2.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
            resourceType: ephemeral-storage
            type: ephemeral-storage
          resourceCpuLimit: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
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
          \ *\n\ndef gpu_step(memory: str, cpu: str, gpu_count: int, gpu_type: str,\
          \ work: str, step: str) -> None:\n    from cellpipe_components.kubeflow\
          \ import cluster, pods\n    cluster.open_secret()\n    return pods.gpu_step(gpu_count=gpu_count,\
          \ work=work, step=step)\n\n"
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
          \ *\n\ndef step(memory: str, cpu: str, disk: str, work: str, step: str)\
          \ -> None:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.step(work=work, step=step)\n\
          \n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-train:0.2.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
            resourceType: ephemeral-storage
            type: ephemeral-storage
          resourceCpuLimit: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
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
          \ *\n\ndef start(job: str, search: bool, data: str, related: str, settings:\
          \ str, work_root: str, tracking_uri: str, spark_master: str, secret: str,\
          \ gpu_count: int, valid: str, test: str, out: str, seed: str, horizon: str,\
          \ effort: str, name: str, window: str, promote: str, time_limit: str, force:\
          \ bool) -> str:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.start(job=job, search=search,\
          \ data=data, related=related, settings=settings, work_root=work_root, tracking_uri=tracking_uri,\
          \ spark_master=spark_master, secret=secret, gpu_count=gpu_count, valid=valid,\
          \ test=test, out=out, seed=seed, horizon=horizon, effort=effort, name=name,\
          \ window=window, promote=promote, time_limit=time_limit, force=force)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-spark:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-spark:0.2.0
        resources:
          cpuLimit: 1.0
          cpuRequest: 0.5
          memoryLimit: 4.294967296
          memoryRequest: 1.073741824
          resourceCpuLimit: '1'
          resourceCpuRequest: 500m
          resourceMemoryLimit: 4Gi
          resourceMemoryRequest: 1Gi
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
          \ *\n\ndef step(memory: str, cpu: str, disk: str, work: str, step: str)\
          \ -> None:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.step(work=work, step=step)\n\
          \n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-train:0.2.0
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
            pipelinechannel--disk:
              componentInputParameter: disk
            pipelinechannel--effort:
              componentInputParameter: effort
            pipelinechannel--force:
              componentInputParameter: force
            pipelinechannel--gpu_count:
              componentInputParameter: gpu_count
            pipelinechannel--gpu_type:
              componentInputParameter: gpu_type
            pipelinechannel--horizon:
              componentInputParameter: horizon
            pipelinechannel--memory:
              componentInputParameter: memory
            pipelinechannel--name:
              componentInputParameter: name
            pipelinechannel--out:
              componentInputParameter: out
            pipelinechannel--promote:
              componentInputParameter: promote
            pipelinechannel--related:
              componentInputParameter: related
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
            pipelinechannel--time_limit:
              componentInputParameter: time_limit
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
        taskInfo:
          name: finish
        triggerPolicy:
          strategy: ALL_UPSTREAM_TASKS_COMPLETED
  inputDefinitions:
    parameters:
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
      horizon:
        defaultValue: ''
        description: How long a label takes to be known, such as 365d. Younger rows
          are left out.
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
      time_limit:
        defaultValue: ''
        description: 'How long the run may take, such as 10m or 2h. Empty: no limit.'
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
              componentInputParameter: pipelinechannel--secret
        exec-encode:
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
              componentInputParameter: pipelinechannel--secret
        exec-evaluate:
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
              componentInputParameter: pipelinechannel--secret
        exec-export:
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
              componentInputParameter: pipelinechannel--secret
        exec-finish:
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
        exec-history:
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
              componentInputParameter: pipelinechannel--secret
        exec-ingest:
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
              componentInputParameter: pipelinechannel--secret
        exec-profile:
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
              componentInputParameter: pipelinechannel--secret
        exec-promote:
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
              componentInputParameter: pipelinechannel--secret
        exec-refit:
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
              componentInputParameter: pipelinechannel--secret
          tolerations:
          - tolerationJson:
              componentInputParameter: pipelinechannel--tolerations
        exec-register:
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
              componentInputParameter: pipelinechannel--secret
        exec-start:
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
              componentInputParameter: pipelinechannel--secret
        exec-trees:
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
              componentInputParameter: pipelinechannel--secret
