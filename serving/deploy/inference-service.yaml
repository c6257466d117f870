# For KServe, in place of deployment.yaml. Put your registry before the image's name.
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: cellpipe
spec:
  predictor:
    minReplicas: 1
    containers:
      - name: kserve-container
        image: cellpipe-serve:0.2.0
        imagePullPolicy: Always
        args: ["models:/cellpipe@champion", "--name", "cellpipe"]
        env:
          - {name: PROTOCOL, value: v2}
        envFrom:
          - secretRef: {name: cellpipe}
        ports:
          - {containerPort: 8080, protocol: TCP}
        resources:
          requests: {cpu: "1", memory: 1Gi, ephemeral-storage: 1Gi}
          limits: {cpu: "2", memory: 4Gi}
        readinessProbe:
          httpGet: {path: /v2/health/ready, port: 8080}
        securityContext:
          runAsNonRoot: true
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
