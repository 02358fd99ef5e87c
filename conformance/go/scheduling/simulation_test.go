// --simulated-nodes.

package scheduling

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// template takes the annotations, and more fields of the spec.
func template(app, annotations, spec string) string {
	return fmt.Sprintf("template: {metadata: {labels: {app: %s}, annotations: {%s}}, spec: {containers: [{name: main, image: none}], %s}}",
		app, annotations, spec)
}

func workload(app, more string) string {
	return fmt.Sprintf("spec: {selector: {matchLabels: {app: %s}}, %s, %s}", app, template(app, "", ""), more)
}

func (c *cluster) expectNodes(names string) {
	c.Helper()
	c.eventually("["+names+"]", func() string {
		var all []string
		for _, node := range must(c.client.CoreV1().Nodes().List(c.Context(), metav1.ListOptions{})).Items {
			all = append(all, node.Name)
		}
		return fmt.Sprint(all)
	})
}

func TestWorkloadsRunOnSimulatedNodes(t *testing.T) {
	c := newCluster(t, "--simulated-nodes=3")
	c.create("Deployment", "web", workload("web", "replicas: 30"))
	c.create("DaemonSet", "agent", workload("agent", ""))
	c.create("StatefulSet", "db", workload("db", `replicas: 2, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete},
		volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`))
	c.create("Job", "good", "spec: {completions: 3, "+template("good", "", "restartPolicy: Never")+"}")
	failing := `coracle.dev/simulated-exit-code: "7"`
	c.create("Job", "bad", "spec: {backoffLimit: 0, "+template("bad", failing, "restartPolicy: Never")+"}")
	c.create("Job", "crashing", "spec: {"+template("crashing", failing, "restartPolicy: OnFailure")+"}")
	c.expectField("Deployment", "web", "status.availableReplicas", "30")
	c.expectField("DaemonSet", "agent", "status.numberReady", "3")
	c.expectField("StatefulSet", "db", "status.readyReplicas", "2")
	c.expectField("Job", "good", "status.conditions", "type:Complete")
	c.expectField("Job", "bad", "status.conditions", "type:Failed")
	c.expectField("Job", "crashing", "status.conditions", "type:Failed")
	c.expectField("Pod", c.pods("app=bad")[0].Name, "status.containerStatuses", "exitCode:7")
	addresses, nodes := map[string]bool{}, map[string]bool{}
	for _, pod := range c.pods("app=web") {
		addresses[pod.Status.PodIP], nodes[pod.Spec.NodeName] = true, true
	}
	if len(addresses) != 30 || len(nodes) != 3 {
		t.Errorf("30 pods have the addresses %v on %v", addresses, nodes)
	}

	c.patch("Deployment", "web", "spec: {replicas: 4, template: {metadata: {labels: {version: two}}}}")
	c.eventually("4 4.", func() string { return fmt.Sprint(len(c.pods("app=web")), len(c.pods("version=two")), ".") })
	volume := c.field("PersistentVolumeClaim", "data-db-0", "spec.volumeName")
	c.expectField("PersistentVolume", volume, "status.phase", "Bound")
	c.remove("StatefulSet", "db")
	c.expectField("PersistentVolume", volume, "status.phase", "not found")
	c.expectQuiet()
}

func TestAnnotationsAndGatesSteerASimulatedPod(t *testing.T) {
	c := newCluster(t, "--simulated-nodes=1")
	c.expectField("ServiceAccount", "default", "kind", "ServiceAccount")
	c.create("StorageClass", "late", "provisioner: disks.test, volumeBindingMode: WaitForFirstConsumer")
	c.claim("data", "late", "ReadWriteOnce")
	c.pod("pod", "1", mounting("data")+`, readinessGates: [{conditionType: test.io/open}],
		initContainers: [{name: init, image: none}, {name: sidecar, image: none, restartPolicy: Always}]`)
	c.expectField("Pod", "pod", "status.conditions", "reason:ReadinessGatesNotReady status:False type:Ready")
	c.patch("Pod", "pod", `status: {conditions: [{type: test.io/open, status: "True"}]}`, "status")
	c.expectField("Pod", "pod", "status.conditions", "status:True type:Ready")
	c.patch("Pod", "pod", `metadata: {annotations: {coracle.dev/simulated-ready: "false"}}`)
	c.expectField("Pod", "pod", "status.conditions", "reason:ContainersNotReady status:False type:Ready")
	c.patch("Pod", "pod", `metadata: {annotations: {coracle.dev/simulated-exit-code: "1"}}`)
	c.expectField("Pod", "pod", "status.containerStatuses", "restartCount:10 started:false state:map[waiting:map[reason:CrashLoopBackOff]]")
	c.pod("late", "0", "activeDeadlineSeconds: 1")
	c.expectField("Pod", "late", "status.reason", "DeadlineExceeded")
	c.expectQuiet()
	c.check(c.client.CoreV1().Pods("default").Delete(c.Context(), "pod", metav1.DeleteOptions{}))
	c.expectField("Pod", "pod", "kind", "not found")
}

func TestSimulatedNodesFollowTheFlagAndYieldToARealOne(t *testing.T) {
	c := newCluster(t, "--simulated-nodes=2")
	c.create("Deployment", "web", workload("web", "replicas: 4"))
	c.expectField("Deployment", "web", "status.availableReplicas", "4")
	c.remove("Node", "simulated-node-1")
	c.expectNodes("simulated-node-1 simulated-node-2")

	c.server.Stop()
	c.start("--simulated-nodes=1")
	c.expectNodes("simulated-node-1")
	c.eventually("1111.", func() (all string) {
		for _, pod := range c.pods("app=web") {
			if pod.Status.Phase == "Running" {
				all += pod.Spec.NodeName[len("simulated-node-"):]
			}
		}
		return all + "."
	})

	c.expectField("StorageClass", "simulated", "provisioner", "simulated.coracle.dev")
	c.node("a1")
	c.expectField("StorageClass", "simulated", "provisioner", "not found")
	c.pod("large", "5", "")
	c.expect("large", "1 node(s) were simulated while the cluster has a real node")
	c.remove("Node", "a1")
	c.expect("large", "on simulated-node-1")

	c.server.Stop()
	c.start()
	c.expectNodes("")
	c.expectField("Pod", "large", "kind", "not found")
	c.expectField("StorageClass", "simulated", "provisioner", "not found")
}
