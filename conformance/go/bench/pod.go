// The pods. All of a pod follows from its number, and the numbers are in the order of a list.

package main

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

const (
	podsPerNamespace = 100
	podsPerNode      = 50
	maxPods          = 1_000_000
	// No other name in a pod begins like its own, so a search for this finds each pod of a list once.
	podPrefix = "shop-"
	allPods   = "/api/v1/pods"
)

func podName(pod int) string { return fmt.Sprintf("%s%06d", podPrefix, pod) }

func namespaceName(namespace int) string { return fmt.Sprintf("team-%04d", namespace) }

// ownerName is that of the ReplicaSet that owns all pods of the namespace.
func ownerName(namespace int) string { return "storefront-" + digest("template", namespace)[:10] }

func nodeName(node int) string { return fmt.Sprintf("node-%05d", node) }

func podsIn(namespace int) string { return "/api/v1/namespaces/" + namespaceName(namespace) + "/pods" }

func podsOn(node int) string { return allPods + "?fieldSelector=spec.nodeName%3D" + nodeName(node) }

func podPath(pod int) string { return podsIn(pod/podsPerNamespace) + "/" + podName(pod) }

// nodeOf deals each batch of -pods pods out to nodes of its own. A node's pods so lie in many namespaces, and nodes
// keep their size as the cluster grows.
func (s sizes) nodeOf(pod int) int {
	nodes := s.Pods / podsPerNode
	return pod/s.Pods*nodes + pod%nodes
}

// fingerprint is a value that only this pod has. It is in the last container.
func fingerprint(pod int) string { return digest("pod", pod)[:32] }

func digest(of string, number int) string {
	sum := sha256.Sum256([]byte(of + strconv.Itoa(number)))
	return hex.EncodeToString(sum[:])
}

func (s sizes) newPod(pod int) *core.Pod {
	team := pod / podsPerNamespace
	return &core.Pod{
		TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: meta.ObjectMeta{
			Name:      podName(pod),
			Namespace: namespaceName(team),
			Labels: map[string]string{
				"app.kubernetes.io/name":    "storefront",
				"app.kubernetes.io/version": fmt.Sprintf("2.%d.0", team),
				"pod-template-hash":         digest("template", team)[:10],
				"tier":                      "web",
			},
			Annotations: map[string]string{"checksum/config": digest("config", team), "prometheus.io/port": "9102"},
			// The owner's UID is the server's to choose.
			OwnerReferences: []meta.OwnerReference{{
				APIVersion: "apps/v1", Kind: "ReplicaSet", Name: ownerName(team), Controller: ptr.To(true), BlockOwnerDeletion: ptr.To(true),
			}},
		},
		Spec: core.PodSpec{
			NodeName:        nodeName(s.nodeOf(pod)),
			SecurityContext: &core.PodSecurityContext{RunAsNonRoot: ptr.To(true), RunAsUser: ptr.To[int64](10001)},
			Containers: []core.Container{{
				Name:  "server",
				Image: fmt.Sprintf("registry.example.com/retail/storefront:2.%d.0", team),
				Args:  []string{"--listen=:8080", "--config=/etc/storefront/config.yaml"},
				Ports: []core.ContainerPort{{Name: "http", ContainerPort: 8080}},
				Env: []core.EnvVar{
					{Name: "LOG_LEVEL", Value: "info"},
					{Name: "CACHE_ADDRESS", Value: "redis." + namespaceName(team) + ".svc:6379"},
					{Name: "DATABASE_PASSWORD", ValueFrom: &core.EnvVarSource{SecretKeyRef: &core.SecretKeySelector{
						LocalObjectReference: core.LocalObjectReference{Name: "orders"}, Key: "password",
					}}},
					{Name: "DATABASE_URL", Value: "postgres://orders." + namespaceName(team) + ".svc:5432/orders"},
					{Name: "POD_IP", ValueFrom: &core.EnvVarSource{FieldRef: &core.ObjectFieldSelector{FieldPath: "status.podIP"}}},
				},
				Resources:      resources("250m", "256Mi"),
				VolumeMounts:   []core.VolumeMount{{Name: "config", MountPath: "/etc/storefront", ReadOnly: true}},
				LivenessProbe:  probe("/healthz"),
				ReadinessProbe: probe("/ready"),
				SecurityContext: &core.SecurityContext{
					AllowPrivilegeEscalation: ptr.To(false),
					ReadOnlyRootFilesystem:   ptr.To(true),
					Capabilities:             &core.Capabilities{Drop: []core.Capability{"ALL"}},
				},
			}, {
				Name:      "metrics",
				Image:     "registry.example.com/platform/exporter:0.28.0",
				Ports:     []core.ContainerPort{{Name: "metrics", ContainerPort: 9102}},
				Env:       []core.EnvVar{{Name: "INSTANCE", Value: fingerprint(pod)}},
				Resources: resources("20m", "32Mi"),
			}},
			Volumes: []core.Volume{{Name: "config", VolumeSource: core.VolumeSource{
				ConfigMap: &core.ConfigMapVolumeSource{LocalObjectReference: core.LocalObjectReference{Name: "storefront"}},
			}}},
		},
	}
}

// newTemplate gives the pod as its controller would hold it.
func (s sizes) newTemplate(pod int) core.PodTemplateSpec {
	object := s.newPod(pod)
	object.Spec.NodeName = ""
	return core.PodTemplateSpec{ObjectMeta: meta.ObjectMeta{Labels: object.Labels, Annotations: object.Annotations}, Spec: object.Spec}
}

func resources(cpu, memory string) core.ResourceRequirements {
	return core.ResourceRequirements{
		Requests: core.ResourceList{core.ResourceCPU: resource.MustParse(cpu), core.ResourceMemory: resource.MustParse(memory)},
		Limits:   core.ResourceList{core.ResourceMemory: resource.MustParse(memory)},
	}
}

func probe(path string) *core.Probe {
	return &core.Probe{
		ProbeHandler:   core.ProbeHandler{HTTPGet: &core.HTTPGetAction{Path: path, Port: intstr.FromString("http")}},
		TimeoutSeconds: 2, PeriodSeconds: 10, SuccessThreshold: 1, FailureThreshold: 3,
	}
}
