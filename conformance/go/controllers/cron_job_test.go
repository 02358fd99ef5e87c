package controllers

import (
	"fmt"
	"testing"
	"time"
)

// dailyCronJob is due at that time of day, by the clock of the time's zone.
func dailyCronJob(due time.Time, image string) string {
	return fmt.Sprintf(`spec: {schedule: "%d %d * * *", timeZone: %s, jobTemplate: {metadata: {labels: {from: cron}, annotations: {note: kept}}, %s}}`,
		due.Minute(), due.Hour(), due.Location(), job("cron", image))
}

// lastRan moves a CronJob's last run into the past, so that it has missed some and nobody waits for the next minute.
func (s *scene) lastRan(name string, ago time.Duration) {
	s.t.Helper()
	s.patch("CronJob/"+name, fmt.Sprintf(`status: {lastScheduleTime: %q}`, time.Now().Add(-ago).UTC().Format(time.RFC3339)), "status")
}

func (s *scene) reschedule(name string, due time.Time, image string) {
	s.t.Helper()
	s.patch("CronJob/"+name, dailyCronJob(due, image))
	// After a change of the schedule alone, the stock controller sleeps until the next run.
	s.nudge("CronJob/" + name)
	// It records these if a write of the status fails, or its cache is stale.
	s.ignore(`UnexpectedJob|MissingJob`)
}

func hoursAgo(hours int) time.Time {
	return started.UTC().Add(-time.Duration(hours) * time.Hour).Truncate(time.Minute)
}

// started gives both sides the same schedules.
var started = time.Now()

func jobAt(name string, due time.Time) string { return fmt.Sprintf("Job/%s-%d", name, due.Unix()/60) }

func TestCronJobMakesUpTheLastMissedRunInItsTimeZone(t *testing.T) {
	scenario(t, func(s *scene) {
		due := hoursAgo(2).In(must(time.LoadLocation("Asia/Kathmandu")))
		s.create("CronJob/daily", dailyCronJob(due, "exit-0"))
		s.allRemain("Job", "")
		s.lastRan("daily", 72*time.Hour)
		s.await(jobAt("daily", due), complete, controlledBy("CronJob", "daily"),
			fmt.Sprintf(`metadata: {labels: {from: cron}, annotations: {note: kept, batch.kubernetes.io/cronjob-scheduled-timestamp: %q}}`, due.Format(time.RFC3339)))
		s.await("CronJob/daily", fmt.Sprintf(`status: {active: [], lastScheduleTime: %q, lastSuccessfulTime: "~."}`, due.UTC().Format(time.RFC3339)))
		s.awaitAll("Job", "", complete)
		s.awaitEvent(`CronJob/daily Normal SawCompletedJob: `)
	})
}

func TestCronJobSkipsRunsWhenLateOrSuspended(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("CronJob/late", dailyCronJob(hoursAgo(2), "one"), `spec: {startingDeadlineSeconds: 60}`)
		s.create("CronJob/held", dailyCronJob(hoursAgo(2), "one"), `spec: {suspend: true}`)
		s.lastRan("late", 24*time.Hour)
		s.lastRan("held", 200*24*time.Hour)
		s.allRemain("Job", "")
		s.patch("CronJob/held", `spec: {suspend: false}`)
		s.awaitAll("Job", "", controlledBy("CronJob", "held"))
		s.awaitEvent(`CronJob/held Warning TooManyMissedTimes: `)
	})
}

func TestCronJobFollowsItsConcurrencyPolicy(t *testing.T) {
	scenario(t, func(s *scene) {
		first, second := hoursAgo(3), hoursAgo(2)
		for name, policy := range map[string]string{"allows": "Allow", "forbids": "Forbid", "replaces": "Replace"} {
			s.create("CronJob/"+name, dailyCronJob(first, "one"), `spec: {concurrencyPolicy: `+policy+`}`)
			s.lastRan(name, 12*time.Hour)
			s.await("CronJob/"+name, `status: {active: [{kind: Job}]}`)
			s.await(jobAt(name, first), `status: {ready: 1}`)
			s.reschedule(name, second, "one")
		}
		s.await("CronJob/allows", `status: {active: [{kind: Job}, {kind: Job}]}`)
		s.await(jobAt("replaces", second))
		s.awaitGone(jobAt("replaces", first))
		s.awaitEvent(`CronJob/forbids Normal JobAlreadyActive: `)
		s.awaitAll("Job", "", named("~^allows"), named("~^allows"), named("~^forbids"), named("~^replaces"))
	})
}

func TestCronJobTrimsItsHistory(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("CronJob/daily", dailyCronJob(hoursAgo(4), "exit-0"), `spec: {successfulJobsHistoryLimit: 1, failedJobsHistoryLimit: 0, jobTemplate: {spec: {backoffLimit: 0}}}`)
		s.lastRan("daily", 12*time.Hour)
		s.await(jobAt("daily", hoursAgo(4)), complete)
		s.reschedule("daily", hoursAgo(3), "exit-0")
		s.awaitGone(jobAt("daily", hoursAgo(4)))
		s.reschedule("daily", hoursAgo(2), "exit-1")
		s.await("CronJob/daily", fmt.Sprintf(`status: {active: [], lastScheduleTime: %q}`, hoursAgo(2).Format(time.RFC3339)))
		s.awaitGone(jobAt("daily", hoursAgo(2)))
		s.await(jobAt("daily", hoursAgo(3)), complete, alive)
	})
}

func TestCronJobWakesForItsNextRun(t *testing.T) {
	scenario(t, func(s *scene) {
		cron := s.create("CronJob/often", `spec: {schedule: "@every 3s", concurrencyPolicy: Forbid, jobTemplate: {`+job("cron", "one")+`}}`)
		s.await("CronJob/often", `status: {active: [{kind: Job}]}`)
		s.patch("CronJob/often", `spec: {suspend: true}`)
		run := s.awaitAll("Job", "", `status: {ready: 1}`)[0]
		if waited := run.GetCreationTimestamp().Sub(cron.GetCreationTimestamp().Time); waited < 3*time.Second {
			s.t.Errorf("the first run comes after %s", waited)
		}
		// The second run may be due before the CronJob is suspended.
		s.ignore(`JobAlreadyActive|UnexpectedJob`)
	})
}

func TestCronJobRunsOnTheMinute(t *testing.T) {
	needsLong(t, "it waits for the next minute")
	scenario(t, func(s *scene) {
		s.create("CronJob/often", `spec: {schedule: "* * * * *", concurrencyPolicy: Forbid, jobTemplate: {`+job("cron", "one")+`}}`)
		s.awaitSlow("CronJob/often", `status: {active: [{kind: Job}]}`)
		s.patch("CronJob/often", `spec: {suspend: true}`)
		s.awaitAll("Job", "", `metadata: {annotations: {batch.kubernetes.io/cronjob-scheduled-timestamp: "~:00(Z|[+-].*)$"}}, status: {ready: 1}`)
	})
}

func TestCronJobDoesNotRepeatARunWhoseJobIsDeleted(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("CronJob/daily", dailyCronJob(hoursAgo(2), "one"))
		s.lastRan("daily", 12*time.Hour)
		s.await("CronJob/daily", `status: {active: [{kind: Job}]}`)
		s.await(jobAt("daily", hoursAgo(2)), `status: {ready: 1}`)
		s.delete(jobAt("daily", hoursAgo(2)))
		s.await("CronJob/daily", `status: {active: []}`)
		s.awaitEvent(`CronJob/daily Normal MissingJob: `)
		s.allRemain("Job", "")
	})
}
