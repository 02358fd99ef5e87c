cases:
- name: says which version is served, as text or as an object
  since: "1.36"
  steps:
  - {do: GET /version, as: version}
  - {do: GET /statusz, accept: "*/*", wantHeaders: {content-type: text/plain...}}
  - for: [application/json, application/yaml]
    do: GET /statusz
    accept: <it>;as=Statusz;g=config.k8s.io;v=v1beta1
    want: {kind: Statusz, apiVersion: config.k8s.io/v1beta1, startTime: ...Z, emulationVersion: 1.<version.emulationMinor>, paths: {$has: [/livez]}}
  - {do: GET /statusz, accept: json, fails: 406 NotAcceptable}

- name: is not served without its gate
  until: "1.35"
  steps:
  - {do: GET /statusz, accept: "*/*", code: 404}
