apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: work
  annotations:
    run.googleapis.com/scalingMode: manual
    run.googleapis.com/manualInstanceCount: "2"
spec:
  template:
    metadata:
      annotations:
        run.googleapis.com/cloudsql-instances: p:r:db
    spec:
      containerConcurrency: 1
      timeoutSeconds: 90
      containers:
        - resources: {limits: {cpu: 1000m}}
