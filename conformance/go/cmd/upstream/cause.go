package main

import "regexp"

// hopeless matches the output of a test that has asked a simulated node for what it lacks, and would only keep asking.
var hopeless = regexp.MustCompile(`:10250/exec/|error dialing backend|failed to get output for container|is running right image but validator function failed`)

const (
	lacksExec    = "runs a command in a pod"
	lacksLog     = "reads a container's log"
	lacksServer  = "calls a server that is in a container"
	lacksProgram = "depends on what a container's program does"
	lacksKubelet = "tests what the kubelet or the runtime does"
)

// lacks are the known reasons for a failure in one rig. The first that matches both the test and its failure holds.
// A rule for any failure is only for tests that are about nothing else, or it would hide one caused by load.
type lacks []struct{ test, failure, why string }

var realLacks = lacks{
	{`^\[sig-node\] ImageVolume `, ``, "needs containerd 2.1, and Debian 12 has 1.6"},
}

var simulatedLacks = lacks{
	{``, `:10250/exec/|error dialing backend|/exec\?command=`, lacksExec},
	{``, `failed to get logs from|failed to get output for container|getting pod logs|GetPodLogs|:10250/containerLogs/|/log\?container=`, lacksLog},
	{``, `an error on the server \("unknown"\) has prevented the request from succeeding \(get pods `, lacksLog},
	{`^\[sig-storage\] .* (updates should be reflected in volume|should update (labels|annotations) on modification|binary data should be reflected)`, ``, lacksLog},
	{`^\[sig-node\] Kubelet when scheduling a (read only busybox container|busybox command in a pod)`, ``, lacksLog},
	{`^\[sig-node\] Pod InPlace Resize `, `Test Panicked`, lacksKubelet},
	{`^\[sig-auth\] Projected PodCertificate `, `no valid pod fixture found`, lacksKubelet},
	{`^\[sig-network\] HostPort `, `Failed to connect to exposed host ports`, lacksExec},
	{`Update Demo|Guestbook|PreStop should call prestop`, ``, lacksServer},
	{`^\[sig-network\] Services should be able to change the type from \w+ to ExternalName`, `context deadline exceeded|out of time at: changing`, lacksExec},
	{`^\[sig-apps\] Job `, `job completed while waiting for its failure`, lacksProgram},
	{`^\[sig-apps\] Job .*(DisruptionTarget condition|sometimes fail and are locally restarted)`, ``, lacksProgram},
	{`^\[sig-node\] (Probing container (should be restarted|should have|with readiness)|Container Runtime|InitContainer|Variable Expansion)|should have an terminated reason|should support sysctls|Should recreate evicted statefulset|should prevent a pod from starting if`, ``, lacksKubelet},
}

// cause gives "" for a failure that the rig does not explain.
func (known lacks) cause(t test, failure string) string {
	for _, lack := range known {
		if regexp.MustCompile(lack.test).MatchString(string(t)) && regexp.MustCompile(lack.failure).MatchString(failure) {
			return lack.why
		}
	}
	return ""
}
