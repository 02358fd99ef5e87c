package controllers

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	indexed = `spec: {completionMode: Indexed}`
	tracked = `metadata: {finalizers: [batch.kubernetes.io/job-tracking]}`
	counted = `metadata: {finalizers: []}`
)

var complete = condition("Complete", "True", "CompletionsReached")

// endIndex ends the one running pod of an index of the scene's only Job.
func (s *scene) endIndex(index, code int) {
	s.t.Helper()
	selector := fmt.Sprint("batch.kubernetes.io/job-completion-index=", index)
	eventually(s.t, func() error {
		for _, pod := range s.list("Pod", selector) {
			if field(pod, "status.phase") == "Running" && pod.GetAnnotations()["test/state"] == "" {
				return s.tryPatch(referenceTo(pod), inState(fmt.Sprint("exit-", code)))
			}
		}
		return fmt.Errorf("no pod runs index %d", index)
	})
}

func TestJobRunsToCompletion(t *testing.T) {
	scenario(t, func(s *scene) {
		pods := s.record("Pod")
		s.create("Job/work", job("work", "exit-0"), `spec: {completions: 5, parallelism: 2}`)
		s.await("Job/work", complete, condition("SuccessCriteriaMet", "True", "CompletionsReached"),
			`status: {succeeded: 5, active: 0, ready: 0, startTime: "~.", completionTime: "~.", uncountedTerminatedPods: {succeeded: []}}`)
		s.awaitAll("Pod", "batch.kubernetes.io/job-name=work", times(5, counted)...)
		if _, most := pods.extremes(0, isActive); most > 2 || len(pods.namesOf(watch.Added)) != 5 {
			s.t.Errorf("%d pods ran at once, of %q", most, pods.namesOf(watch.Added))
		}
		s.awaitEvent(`Job/work Normal Completed: Job completed`)
	})
}

func TestJobWithoutCompletionsStartsNothingAfterASuccess(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Job/work", job("work", "one"), `spec: {parallelism: 2}`)
		pods := s.awaitAll("Pod", "", times(2, tracked)...)
		s.await("Job/work", `status: {active: 2, ready: 2}`)
		s.patch(referenceTo(pods[0]), inState("exit-0"))
		s.await("Job/work", `status: {active: 1, succeeded: 1, conditions: []}`)
		s.patch(referenceTo(pods[1]), inState("exit-1"))
		s.await("Job/work", complete, `status: {succeeded: 1, failed: 1}`)
		s.awaitAll("Pod", "", counted, counted)
	})
}

func TestIndexedJobRunsEachIndex(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Job/work", job("work", "one"), indexed, `spec: {completions: 5, parallelism: 5}`)
		s.awaitAll("Pod", "batch.kubernetes.io/job-completion-index=3", `metadata: {name: "~^work-3-", annotations: {batch.kubernetes.io/job-completion-index: "3"}},
			spec: {hostname: work-3, containers: [{env: [{name: JOB_COMPLETION_INDEX}]}]}`)
		for _, index := range []int{0, 1, 2, 4} {
			s.endIndex(index, 0)
		}
		s.await("Job/work", `status: {completedIndexes: "0-2,4", succeeded: 4, active: 1}`)
		s.endIndex(3, 1)
		s.endIndex(3, 0)
		s.await("Job/work", complete, `status: {completedIndexes: "0-4", succeeded: 5, failed: 1}`)
	})
}

func TestJobFailsAtItsLimits(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Job/retried", job("retried", "exit-1"), `spec: {backoffLimit: 1}`)
		s.create("Job/slow", job("slow", "one"), `spec: {activeDeadlineSeconds: 4}`)
		s.await("Job/retried", condition("FailureTarget", "True", "BackoffLimitExceeded"), condition("Failed", "True", "BackoffLimitExceeded"), `status: {failed: 2}`)
		s.await("Job/slow", condition("Failed", "True", "DeadlineExceeded"), `status: {failed: 1, active: 0, terminating: 0}`)
		s.awaitAll("Pod", "app=retried", counted, counted)
		s.awaitAll("Pod", "app=slow")
	})
}

func TestJobFollowsItsFailurePolicy(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Job/work", job("work", "one"), indexed, `spec: {completions: 2, parallelism: 2, backoffLimit: 0, podFailurePolicy: {rules: [
			{action: Ignore, onExitCodes: {operator: In, values: [3]}},
			{action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]},
			{action: FailJob, onExitCodes: {containerName: main, operator: In, values: [42]}}]}}`)
		s.endIndex(0, 3)
		evicted := s.awaitAll("Pod", "batch.kubernetes.io/job-completion-index=1", running("one"))[0]
		check(s.t, s.evict(evicted.GetName()))
		s.awaitGone(referenceTo(evicted))
		s.awaitAll("Pod", "", running("one"), running("one"), counted)
		s.await("Job/work", `status: {active: 2, failed: 0, conditions: []}`)
		s.endIndex(0, 42)
		s.await("Job/work", `status: {active: 0, conditions: [{type: FailureTarget},
			{type: Failed, reason: PodFailurePolicy, message: "~exit code 42 matching FailJob rule at index 2"}]}`)
	})
}

func TestJobLimitsRetriesPerIndex(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Job/work", job("work", "one"), indexed, `spec: {completions: 3, parallelism: 3, backoffLimitPerIndex: 1,
			podFailurePolicy: {rules: [{action: FailIndex, onExitCodes: {operator: In, values: [42]}}]}}`)
		s.endIndex(0, 1)
		s.awaitAll("Pod", "batch.kubernetes.io/job-completion-index=0", ``, `metadata: {annotations: {batch.kubernetes.io/job-index-failure-count: "1"}}`)
		s.endIndex(0, 1)
		s.endIndex(2, 42)
		s.await("Job/work", `status: {failedIndexes: "0,2", active: 1, conditions: []}`)
		s.endIndex(1, 0)
		s.await("Job/work", condition("Failed", "True", "FailedIndexes"), `status: {completedIndexes: "1", failed: 3, succeeded: 1}`)
	})
}

func TestJobStopsAtMaxFailedIndexes(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Job/work", job("work", "exit-1"), indexed, `spec: {completions: 4, parallelism: 1, backoffLimitPerIndex: 0, maxFailedIndexes: 1}`)
		s.await("Job/work", condition("Failed", "True", "MaxFailedIndexesExceeded"), `status: {failedIndexes: "0,1", failed: 2}`)
	})
}

func TestJobSucceedsByItsSuccessPolicy(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Job/work", job("work", "one"), indexed, `spec: {completions: 3, parallelism: 3, successPolicy: {rules: [{succeededIndexes: "1-2", succeededCount: 1}]}}`)
		s.endIndex(0, 0)
		s.await("Job/work", `status: {succeeded: 1, ready: 2, conditions: []}`)
		slow := referenceTo(s.list("Pod", "batch.kubernetes.io/job-completion-index=1")[0])
		s.patch(slow, lingers)
		s.endIndex(2, 0)
		s.await("Job/work", `status: {terminating: 1, conditions: [{type: SuccessCriteriaMet, reason: SuccessPolicy}]}`)
		s.release(slow)
		s.await("Job/work", condition("Complete", "True", "SuccessPolicy"), `status: {completedIndexes: "0,2", terminating: 0}`)
	})
}

func TestJobIsSuspendedAndResumed(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Job/work", job("work", "one"), `spec: {suspend: true, completions: 2, parallelism: 2}`)
		s.await("Job/work", condition("Suspended", "True", "JobSuspended"), `status: {startTime: null}`)
		s.allRemain("Pod", "")
		s.patch("Job/work", `spec: {suspend: false}`)
		s.await("Job/work", condition("Suspended", "False", "JobResumed"), `status: {ready: 2, startTime: "~."}`)
		s.patch("Job/work", `spec: {suspend: true}`)
		s.awaitAll("Pod", "")
		s.await("Job/work", condition("Suspended", "True", "JobSuspended"), `status: {active: 0, failed: 0, terminating: 0}`)
	})
}

func TestJobReplacesATerminatingPodByItsPolicy(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Job/patient", job("patient", "one"), `spec: {podReplacementPolicy: Failed}`)
		s.create("Job/eager", job("eager", "one"))
		pods := s.awaitAll("Pod", "", running("one"), running("one"))
		for _, pod := range pods {
			s.patch(referenceTo(pod), lingers)
			s.delete(referenceTo(pod))
		}
		s.await("Job/eager", `status: {active: 1, terminating: 1, failed: 1}`)
		s.await("Job/patient", `status: {active: 0, terminating: 1, failed: 0}`)
		s.allRemain("Pod", "app=patient", terminating)
		for _, pod := range pods {
			s.release(referenceTo(pod))
		}
		s.await("Job/patient", `status: {ready: 1, terminating: 0, failed: 1}`)
	})
}

func TestJobShrinksAndFreesItsPodsWhenDeleted(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Job/work", job("work", "one"), indexed, `spec: {completions: 3, parallelism: 3}`)
		s.await("Job/work", `status: {ready: 3}`)
		s.patch("Job/work", `spec: {completions: 2, parallelism: 2}`)
		s.awaitAll("Pod", "", named("~^work-0-"), named("~^work-1-"))
		s.await("Job/work", `status: {active: 2, failed: 0}`)
		s.delete("Job/work")
		s.awaitAll("Pod", "")
	})
}

func TestJobOfAnotherManagerIsLeftAlone(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Job/work", job("work", "one"), `spec: {managedBy: example.com/other}`)
		s.remains("Job/work", `status: {startTime: null, active: 0}`)
		s.awaitAll("Pod", "")
	})
}

func TestFinishedJobIsDeletedAfterItsTTL(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Job/brief", job("brief", "exit-0"), `spec: {ttlSecondsAfterFinished: 2}`)
		s.create("Job/failed", job("failed", "exit-1"), `spec: {ttlSecondsAfterFinished: 600, backoffLimit: 0}`)
		s.create("Job/running", job("running", "one"), `spec: {ttlSecondsAfterFinished: 0}`)
		s.awaitGone("Job/brief")
		s.await("Job/failed", condition("Failed", "True", ""), alive)
		s.patch("Job/failed", `spec: {ttlSecondsAfterFinished: 0}`)
		s.awaitAll("Job", "", named("running"))
		s.awaitAll("Pod", "", running("one"))
	})
}

func TestJobCountsRestartsOfItsContainers(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Job/work", job("work", "one"), podSpec(`restartPolicy: OnFailure`), `spec: {backoffLimit: 2}`)
		pod := referenceTo(s.awaitAll("Pod", "", running("one"))[0])
		restarted := func(count int) string {
			return fmt.Sprintf(`status: {containerStatuses: [{name: main, image: one, ready: true, restartCount: %d, state: {running: {}}}]}`, count)
		}
		s.patch(pod, restarted(1), "status")
		s.remains("Job/work", `status: {conditions: []}`)
		s.patch(pod, restarted(2), "status")
		s.await("Job/work", condition("Failed", "True", "BackoffLimitExceeded"), `status: {failed: 1}`)
		s.awaitAll("Pod", "")
	})
}

func TestJobWithNothingToRunAndJobThatOrphansItsPods(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("Job/empty", job("empty", "one"), `spec: {completions: 0}`)
		s.create("Job/stalled", job("stalled", "one"), `spec: {completions: 1, parallelism: 0}`)
		s.create("Job/leaving", job("leaving", "one"))
		s.await("Job/empty", complete)
		s.await("Job/stalled", `status: {startTime: "~.", active: 0, conditions: []}`)
		pod := s.awaitAll("Pod", "", running("one"))[0]
		s.deleteWith("Job/leaving", metav1.DeletePropagationOrphan)
		s.awaitGone("Job/leaving")
		s.await(referenceTo(pod), alive, unowned, counted)
	})
}
