apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata:
  name: named
spec:
  attacher: csi.example.com
  nodeName: node-1
  source: {persistentVolumeName: disk}
status:
  attached: true
  attachmentMetadata: {devicePath: /dev/sdb}
  attachError: {time: '2025-01-01T00:00:00Z', message: the disk is busy, errorCode: 8}
  detachError: {time: '2025-01-01T00:00:00Z', message: the disk is busy, errorCode: 8}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata:
  name: inline
spec:
  attacher: csi.example.com
  nodeName: node-1
  source:
    inlineVolumeSpec:
      accessModes: [ReadWriteOnce]
      csi: {driver: csi.example.com, volumeHandle: disk-1}
      mountOptions: [noatime]
      persistentVolumeReclaimPolicy: Retain
      volumeMode: Filesystem
