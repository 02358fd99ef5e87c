apiVersion: certificates.k8s.io/v1
kind: PodCertificateRequest
metadata:
  name: pending
spec:
  signerName: example.com/signer
  podName: web
  podUID: '1'
  serviceAccountName: app
  serviceAccountUID: '2'
  nodeName: node-1
  nodeUID: '3'
  maxExpirationSeconds: 7200
  stubPKCS10Request: MH8wMwIBADAAMCowBQYDK2VwAyEAnJ/pSHObQlzfFpniLkb6eWnsRt1jWQbi31KHT+I/iNigADAFBgMrZXADQQDjWrf6kYTnjeiAoc6w0FrOdFNAoMGnuFGb0UpbrFSGni8Uu1e5k0Ps8DN6cS/BbJn3a/x6IEo40yRgyHfz2/oP
  unverifiedUserAnnotations: {example.com/purpose: serving}
---
apiVersion: certificates.k8s.io/v1
kind: PodCertificateRequest
metadata:
  name: denied
spec:
  signerName: kubernetes.io/kube-apiserver-client-pod
  podName: web
  podUID: '1'
  serviceAccountName: app
  serviceAccountUID: '2'
  nodeName: node-1
  nodeUID: '3'
  stubPKCS10Request: MH8wMwIBADAAMCowBQYDK2VwAyEAnJ/pSHObQlzfFpniLkb6eWnsRt1jWQbi31KHT+I/iNigADAFBgMrZXADQQDjWrf6kYTnjeiAoc6w0FrOdFNAoMGnuFGb0UpbrFSGni8Uu1e5k0Ps8DN6cS/BbJn3a/x6IEo40yRgyHfz2/oP
status:
  conditions:
  - {type: Denied, status: 'True', reason: Checked, message: fine, lastTransitionTime: '2025-01-01T00:00:00Z'}
