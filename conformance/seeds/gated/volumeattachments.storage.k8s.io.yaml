apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: failed}
spec: {attacher: disk.example.com, nodeName: node-1, source: {persistentVolumeName: data}}
status:
  attached: false
  attachError: {message: full, errorCode: 8}
  detachError: {message: busy}
