apiVersion: v1
kind: PersistentVolume
metadata:
  name: csi
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  csi:
    driver: csi.example.com
    volumeHandle: disk-1
    fsType: ext4
    readOnly: true
    volumeAttributes: {tier: gold}
    controllerPublishSecretRef: {name: creds, namespace: default}
    nodeStageSecretRef: {name: creds, namespace: default}
    nodePublishSecretRef: {name: creds, namespace: default}
    controllerExpandSecretRef: {name: creds, namespace: default}
    nodeExpandSecretRef: {name: creds, namespace: default}
  volumeAttributesClassName: gold
status: {phase: Failed, reason: Broken, message: the disk is gone, lastPhaseTransitionTime: '2025-01-01T00:00:00Z'}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: local
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /mnt/disk, fsType: ext4}
  volumeMode: Block
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions:
        - key: topology.kubernetes.io/zone
          operator: In
          values: [a]
        matchFields:
        - key: metadata.name
          operator: In
          values: [node-1]
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: host-path
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /data, type: DirectoryOrCreate}
  persistentVolumeReclaimPolicy: Recycle
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: nfs
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  nfs: {server: nfs.example.com, path: /export, readOnly: true}
  mountOptions: [hard]
  storageClassName: slow
  persistentVolumeReclaimPolicy: Delete
  claimRef: {apiVersion: v1, kind: PersistentVolumeClaim, namespace: default, name: web, uid: 6d1f3c1e-0000-4000-8000-000000000002,
    resourceVersion: '1', fieldPath: spec}
status: {phase: Failed, reason: Broken, message: the disk is gone, lastPhaseTransitionTime: '2025-01-01T00:00:00Z'}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: gce
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  gcePersistentDisk: {pdName: disk, partition: 1, fsType: ext4, readOnly: true}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: aws
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  awsElasticBlockStore: {volumeID: vol-1, partition: 1, fsType: ext4, readOnly: true}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: glusterfs
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  glusterfs: {endpoints: gluster, path: volume, readOnly: true, endpointsNamespace: default}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: rbd
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  rbd:
    monitors: ['192.0.2.1:6789']
    image: disk
    pool: main
    user: app
    keyring: /etc/keyring
    secretRef: {name: creds, namespace: default}
    fsType: ext4
    readOnly: true
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: iscsi
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  iscsi:
    targetPortal: 192.0.2.1:3260
    iqn: iqn.2001-04.com.example:disk
    lun: 1
    iscsiInterface: tcp
    portals: ['192.0.2.2:3260']
    chapAuthDiscovery: true
    chapAuthSession: true
    initiatorName: iqn.2001-04.com.example:node
    secretRef: {name: creds, namespace: default}
    fsType: ext4
    readOnly: true
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: cinder
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  cinder:
    volumeID: vol-1
    secretRef: {name: creds, namespace: default}
    fsType: ext4
    readOnly: true
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: cephfs
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  cephfs:
    monitors: ['192.0.2.1:6789']
    path: /data
    user: app
    secretFile: /etc/secret
    secretRef: {name: creds, namespace: default}
    readOnly: true
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: fc-target
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  fc:
    targetWWNs: [500a0982991b8dc5]
    lun: 1
    fsType: ext4
    readOnly: true
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: fc-id
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  fc:
    wwids: [3600508b400105e21]
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: flocker-name
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  flocker: {datasetName: data}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: flocker-id
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  flocker: {datasetUUID: 6d1f3c1e}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: flex
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  flexVolume:
    driver: example.com/flex
    options: {size: large}
    secretRef: {name: creds, namespace: default}
    fsType: ext4
    readOnly: true
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: azure-file
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  azureFile: {secretName: creds, shareName: share, readOnly: true, secretNamespace: default}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: azure-disk
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  azureDisk: {diskName: disk, diskURI: /subscriptions/a/disks/disk, kind: Managed, cachingMode: None, fsType: ext4,
    readOnly: true}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: vsphere
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  vsphereVolume: {volumePath: disk.vmdk, fsType: ext4, storagePolicyName: gold, storagePolicyID: '1'}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: quobyte
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  quobyte: {registry: 'registry.example.com:7861', volume: data, readOnly: true, user: app, group: app, tenant: main}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: photon
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  photonPersistentDisk: {pdID: disk, fsType: ext4}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: portworx
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  portworxVolume: {volumeID: vol-1, fsType: ext4, readOnly: true}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: scaleio
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  scaleIO:
    gateway: https://gateway.example.com
    system: main
    sslEnabled: true
    protectionDomain: a
    storagePool: b
    storageMode: ThickProvisioned
    volumeName: data
    secretRef: {name: creds, namespace: default}
    fsType: ext4
    readOnly: true
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: storageos
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  storageos:
    volumeName: data
    volumeNamespace: default
    secretRef: {apiVersion: v1, kind: Secret, namespace: default, name: web, uid: 6d1f3c1e-0000-4000-8000-000000000002,
      resourceVersion: '1', fieldPath: spec}
    fsType: ext4
    readOnly: true
