package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// The commands of Kubernetes' test image agnhost that the API server calls or proxies to.
var agnhostServers = []string{"webhook", "crd-conversion-webhook", "porter", "serve-hostname"}

// A podHost runs the pods that the API server itself calls, as plain processes at their pods' addresses. It changes the
// links and routes of the network namespace that it is in, which must be the rig's own.
type podHost struct {
	tools, gateway, directory, authority string
	client                               kubernetes.Interface
	running                              map[types.UID]context.CancelFunc
}

func (h podHost) start(ctx context.Context, pod *corev1.Pod) (err error) {
	if pod.Spec.HostNetwork || h.running[pod.UID] != nil || commandLine(pod.Spec.Containers[0]) == nil {
		return nil
	}
	ctx, h.running[pod.UID] = context.WithCancel(ctx)
	defer func() {
		if err != nil {
			h.stop(pod.UID)
		}
	}()
	box, err := newSandbox(ctx, pod.Name, pod.Status.PodIP, h.gateway)
	if err != nil {
		return err
	}
	for _, container := range pod.Spec.Containers {
		line := commandLine(container)
		if line == nil {
			continue
		}
		directory := filepath.Join(h.directory, string(pod.UID), container.Name)
		if line, err = h.furnish(ctx, pod, container, line, directory); err != nil {
			return err
		}
		variables := []string{"KUBERNETES_SERVICE_HOST=" + h.gateway, "KUBERNETES_SERVICE_PORT=6443"}
		for _, variable := range container.Env {
			variables = append(variables, variable.Name+"="+variable.Value)
		}
		go box.keepRunning(ctx, directory, line, variables)
	}
	return nil
}

func (h podHost) stop(uid types.UID) {
	if cancel := h.running[uid]; cancel != nil {
		cancel()
		delete(h.running, uid)
	}
}

// commandLine gives a program's name and its arguments, or nil for a container that stays simulated.
func commandLine(container corev1.Container) []string {
	line := slices.Concat(container.Command, container.Args)
	if len(line) > 0 && filepath.IsAbs(line[0]) {
		line = line[1:]
	}
	image, _, _ := strings.Cut(filepath.Base(container.Image), ":")
	if image == "sample-apiserver" || image == "etcd" || image == "agnhost" && len(line) > 0 && slices.Contains(agnhostServers, line[0]) {
		return slices.Insert(line, 0, image)
	}
	return nil
}

// furnish writes the files that a container would find mounted, and gives the command line that leads to them.
func (h podHost) furnish(ctx context.Context, pod *corev1.Pod, container corev1.Container, line []string, directory string) ([]string, error) {
	if err := h.writeToken(ctx, pod, directory); err != nil {
		return nil, err
	}
	for _, mount := range container.VolumeMounts {
		if err := h.writeSecret(ctx, pod, mount.Name, filepath.Join(directory, mount.MountPath)); err != nil {
			return nil, err
		}
		for i := range line {
			line[i] = strings.Replace(line[i], "="+mount.MountPath, "="+directory+mount.MountPath, 1)
		}
	}
	if line[0] == "sample-apiserver" {
		line = append(line, "--kubeconfig=kubeconfig", "--authentication-kubeconfig=kubeconfig", "--authorization-kubeconfig=kubeconfig")
	}
	// etcd is the one on PATH.
	if line[0] != "etcd" {
		line[0] = filepath.Join(h.tools, line[0])
	}
	return line, nil
}

// writeSecret writes the files of a volume, if it is a Secret.
func (h podHost) writeSecret(ctx context.Context, pod *corev1.Pod, volume, directory string) error {
	i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume && v.Secret != nil })
	if i < 0 {
		return nil
	}
	secret, err := h.client.CoreV1().Secrets(pod.Namespace).Get(ctx, pod.Spec.Volumes[i].Secret.SecretName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	err = os.MkdirAll(directory, 0o700)
	for name, content := range secret.Data {
		err = errors.Join(err, os.WriteFile(filepath.Join(directory, name), content, 0o600))
	}
	return err
}

// writeToken writes a token of the pod's account where a kubelet would mount it, and a kubeconfig that has it too.
func (h podHost) writeToken(ctx context.Context, pod *corev1.Pod, directory string) error {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	request, err := h.client.CoreV1().ServiceAccounts(pod.Namespace).CreateToken(ctx, pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	account := filepath.Join(directory, "run/secrets/kubernetes.io/serviceaccount")
	// The reference's certificate names loopback alone.
	cluster := clientcmdapi.Cluster{Server: "https://" + h.gateway + ":6443", TLSServerName: "127.0.0.1", CertificateAuthority: h.authority}
	return errors.Join(
		os.MkdirAll(account, 0o700),
		os.WriteFile(filepath.Join(account, "token"), []byte(request.Status.Token), 0o600),
		clientcmd.WriteToFile(clientcmdapi.Config{
			CurrentContext: "pod",
			Contexts:       map[string]*clientcmdapi.Context{"pod": {Cluster: "pod", AuthInfo: "pod"}},
			Clusters:       map[string]*clientcmdapi.Cluster{"pod": &cluster},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{"pod": {Token: request.Status.Token}},
		}, filepath.Join(directory, "kubeconfig")),
	)
}
