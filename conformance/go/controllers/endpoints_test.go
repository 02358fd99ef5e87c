package controllers

import (
	"fmt"
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"
)

// service is headless, so that it has no cluster IP that differs between the sides.
func service(app string) string {
	return `spec: {clusterIP: None, selector: {app: ` + app + `}, ports: [{name: http, port: 80, targetPort: 8080}]}`
}

func slicesOf(service string) string { return discoveryv1.LabelServiceName + "=" + service }

func endpoint(pod string, ready, serving, terminating bool) string {
	return fmt.Sprintf(`{targetRef: {kind: Pod, name: %s}, conditions: {ready: %t, serving: %t, terminating: %t}}`, pod, ready, serving, terminating)
}

// triggerTimes are there or not depending on which change a controller has handled last.
const triggerTimes = `last-change-trigger-time`

func TestEndpointsFollowTheReadinessOfPods(t *testing.T) {
	scenario(t, func(s *scene) {
		s.ignore(triggerTimes)
		for name, state := range map[string]string{"ready": "one", "unready": "unready", "leaving": "one", "pending": "pending", "done": "exit-0"} {
			s.create("Pod/"+name, barePod("web", state), lingers)
		}
		s.create("Pod/other", barePod("other", "one"))
		s.await("Pod/leaving", running("one"))
		s.delete("Pod/leaving")
		s.create("Service/web", service("web"), `spec: {clusterIP: ""}, metadata: {labels: {team: blue}}`)
		s.awaitAll("EndpointSlice", slicesOf("web"), `addressType: IPv4, ports: [{name: http, port: 8080, protocol: TCP}],
			metadata: {labels: {team: blue, endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io}}, `+
			fmt.Sprintf(`endpoints: [%s, %s, %s]`, endpoint("ready", true, true, false), endpoint("unready", false, false, false), endpoint("leaving", false, true, true)))
		s.awaitAll("EndpointSlice", "", controlledBy("Service", "web")+`, endpoints: [{nodeName: node-a, zone: a}, ...]`)
		s.await("Endpoints/web", `metadata: {labels: {team: blue}}, subsets: [{ports: [{name: http, port: 8080}],
			addresses: [{targetRef: {name: ready}, nodeName: node-a}], notReadyAddresses: [{targetRef: {name: unready}}]}]`)

		s.release("Pod/leaving")
		s.patch("Pod/unready", inState("ready"))
		s.patch("Pod/ready", `metadata: {labels: {app: other}}`)
		s.awaitAll("EndpointSlice", "", `endpoints: [`+endpoint("unready", true, true, false)+`]`)
		s.await("Endpoints/web", `subsets: [{addresses: [{targetRef: {name: unready}}], notReadyAddresses: []}]`)
	})
}

func TestEndpointsOfAHeadlessServiceHaveHostnames(t *testing.T) {
	scenario(t, func(s *scene) {
		s.ignore(triggerTimes)
		s.create("Service/peers", service("db"), `spec: {publishNotReadyAddresses: true, ports: []}`)
		s.create("Pod/member", barePod("db", "unready"), `spec: {hostname: first, subdomain: peers}`)
		s.create("Pod/stranger", barePod("db", "unready"), `spec: {hostname: second, subdomain: elsewhere}`)
		s.awaitAll("EndpointSlice", "service.kubernetes.io/headless", `ports: [], endpoints: [
			{hostname: first, conditions: {ready: true, serving: false}}, {hostname: null, targetRef: {name: stranger}}]`)
		s.await("Endpoints/peers", `metadata: {labels: {service.kubernetes.io/headless: ""}}, subsets: [{addresses: [{hostname: first}, {hostname: null}]}]`)
	})
}

func TestEndpointsAreGroupedByNamedPorts(t *testing.T) {
	scenario(t, func(s *scene) {
		s.ignore(triggerTimes)
		s.create("Service/web", service("web"), `spec: {ports: [{name: http, port: 80, targetPort: main, appProtocol: http}]}`)
		for name, port := range map[string]int{"old": 8080, "new": 9090} {
			s.create("Pod/"+name, barePod("web", "one"), fmt.Sprintf(`spec: {containers: [{name: main, image: one, ports: [{name: main, containerPort: %d}]}]}`, port))
		}
		s.awaitAll("EndpointSlice", "", `ports: [{port: 8080, appProtocol: http}], endpoints: [{targetRef: {name: old}}]`, `ports: [{port: 9090}], endpoints: [{targetRef: {name: new}}]`)
		s.await("Endpoints/web", `subsets: [{ports: [{port: 8080}], addresses: [{}]}, {ports: [{port: 9090}], addresses: [{}]}]`)
	})
}

func TestEndpointSlicesAreBoundedRepairedAndRemoved(t *testing.T) {
	scenario(t, func(s *scene) {
		s.ignore(triggerTimes)
		s.create("Service/empty", service("none"))
		placeholder := s.awaitAll("EndpointSlice", "", `endpoints: [], ports: []`)[0]
		s.delete(referenceTo(placeholder))
		s.awaitAll("EndpointSlice", "", `endpoints: []`)

		s.create("ReplicaSet/web", workload("web", "one"), replicas(4))
		s.await("ReplicaSet/web", `status: {readyReplicas: 4}`)
		s.create("Service/web", service("web"))
		s.awaitAll("EndpointSlice", slicesOf("web"), `endpoints: [{}, {}, {}]`, `endpoints: [{}]`)
		s.await("Endpoints/web", `subsets: [{addresses: [{}, {}, {}, {}]}]`)
		s.delete("Endpoints/web")
		s.await("Endpoints/web")
		s.delete("Service/web")
		s.awaitAll("EndpointSlice", slicesOf("web"))
		s.awaitGone("Endpoints/web")
	})
}

func TestEndpointSlicesHaveHints(t *testing.T) {
	scenario(t, func(s *scene) {
		s.ignore(triggerTimes)
		for _, zone := range []string{"a", "b"} {
			s.create("Pod/"+zone, barePod("web", "one"), `spec: {nodeName: node-`+zone+`}`)
			s.await("Pod/"+zone, running("one"))
		}
		s.create("Service/zone", service("web"), `spec: {clusterIP: "", trafficDistribution: PreferSameZone}`)
		s.create("Service/node", service("web"), `spec: {clusterIP: "", trafficDistribution: PreferSameNode}`)
		s.create("Service/auto", service("web"), `spec: {clusterIP: ""}, metadata: {annotations: {service.kubernetes.io/topology-mode: Auto}}`)
		byZone := `endpoints: [{zone: a, hints: {forZones: [{name: a}], forNodes: []}}, {zone: b, hints: {forZones: [{name: b}]}}]`
		s.awaitAll("EndpointSlice", slicesOf("zone"), byZone)
		s.awaitAll("EndpointSlice", slicesOf("auto"), byZone)
		s.awaitAll("EndpointSlice", slicesOf("node"), `endpoints: [{hints: {forNodes: [{name: node-a}]}}, {hints: {forNodes: [{name: node-b}]}}]`)
		s.patch("Service/zone", `spec: {trafficDistribution: null}`)
		s.awaitAll("EndpointSlice", slicesOf("zone"), `endpoints: [{hints: {forZones: []}}, {hints: {forZones: []}}]`)
	})
}

func TestHandMadeEndpointsAreMirrored(t *testing.T) {
	scenario(t, func(s *scene) {
		const subsets = `subsets: [{ports: [{name: db, port: 5432}], addresses: [{ip: 192.0.2.1, hostname: first}, {ip: "2001:db8::1"}], notReadyAddresses: [{ip: 192.0.2.2}]}]`
		for _, name := range []string{"kept", "skipped", "removed"} {
			s.create("Service/"+name, `spec: {clusterIP: None, ports: [{name: db, port: 5432}]}`)
		}
		s.create("Endpoints/kept", subsets, `metadata: {labels: {team: blue}, annotations: {note: kept}}`)
		s.create("Endpoints/skipped", subsets, `metadata: {labels: {endpointslice.kubernetes.io/skip-mirror: "true"}}`)
		s.create("Endpoints/removed", subsets)
		s.create("Endpoints/unserved", subsets)
		s.awaitAll("EndpointSlice", slicesOf("kept")+",team=blue,endpointslice.kubernetes.io/managed-by=endpointslicemirroring-controller.k8s.io",
			controlledBy("Endpoints", "kept")+`, addressType: IPv6, endpoints: [{addresses: ["2001:db8::1"]}]`,
			`addressType: IPv4, endpoints: [{addresses: [192.0.2.1], hostname: first, conditions: {ready: true}}, {addresses: [192.0.2.2], conditions: {ready: false}}]`)
		s.awaitAll("EndpointSlice", slicesOf("removed"), ``, ``)
		s.delete("Service/removed")
		s.patch("Endpoints/kept", `subsets: [{ports: [{name: db, port: 5433}], addresses: [{ip: 192.0.2.3}]}]`)
		s.awaitAll("EndpointSlice", "", `ports: [{port: 5433}], endpoints: [{addresses: [192.0.2.3]}]`)
	})
}

func TestEndpointsWhenAServiceLosesItsSelector(t *testing.T) {
	scenario(t, func(s *scene) {
		s.ignore(triggerTimes)
		s.create("Pod/web", barePod("web", "one"))
		s.create("Service/alias", `spec: {type: ExternalName, externalName: example.com, selector: {app: web}}`)
		s.create("Service/web", service("web"))
		s.awaitAll("EndpointSlice", "", `endpoints: [{targetRef: {name: web}}]`)
		s.awaitAll("Endpoints", "", `subsets: [{addresses: [{}]}]`)
		s.patch("Service/web", `spec: {selector: null}`)
		s.awaitAll("EndpointSlice", "endpointslice.kubernetes.io/managed-by=endpointslicemirroring-controller.k8s.io", `endpoints: [{}]`)
	})
}
