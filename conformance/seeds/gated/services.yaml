apiVersion: v1
kind: Service
metadata: {name: 1st}
spec: {type: ExternalName, externalName: example.com}
