apiVersion: v1
kind: Secret
metadata:
  name: opaque
data: {a: YQ==}
stringData: {b: text}
---
apiVersion: v1
kind: Secret
metadata:
  name: frozen
type: example.com/custom
immutable: true
data: {a: YQ==}
---
apiVersion: v1
kind: Secret
metadata:
  name: token
  annotations: {kubernetes.io/service-account.name: app}
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: Secret
metadata:
  name: dockercfg
type: kubernetes.io/dockercfg
stringData: {.dockercfg: '{}'}
---
apiVersion: v1
kind: Secret
metadata:
  name: dockerconfigjson
type: kubernetes.io/dockerconfigjson
data: {.dockerconfigjson: e30=}
---
apiVersion: v1
kind: Secret
metadata:
  name: basic
type: kubernetes.io/basic-auth
stringData: {username: a, password: b}
---
apiVersion: v1
kind: Secret
metadata:
  name: ssh
type: kubernetes.io/ssh-auth
stringData: {ssh-privatekey: not a key}
---
apiVersion: v1
kind: Secret
metadata:
  name: tls
type: kubernetes.io/tls
stringData: {tls.crt: not a certificate, tls.key: not a key}
