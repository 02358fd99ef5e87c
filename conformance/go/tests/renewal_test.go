// Gives a server a clock of its own, through libfaketime.

package tests

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const schedulerCredentials = "--component-credentials=kube-scheduler"

func (p *process) componentKubeconfig(name string) string {
	return filepath.Join(p.directory, "components", name, "kubeconfig")
}

// launchIn starts a server in this year, and gives a function that steps its clock to another.
func launchIn(t *testing.T, year string) (*process, func(year string)) {
	libraries := must(filepath.Glob("/usr/lib/*/faketime/libfaketimeMT.so.1"))
	if len(libraries) == 0 {
		t.Fatal("libfaketime is missing: `make test` installs it")
	}
	clock := filepath.Join(t.TempDir(), "clock")
	step := func(year string) {
		check(t, os.WriteFile(clock+".new", []byte("@"+year+"-01-02 00:00:00\n"), 0o600))
		check(t, os.Rename(clock+".new", clock))
	}
	step(year)
	server := &process{t: t, directory: t.TempDir(), environment: []string{
		"LD_PRELOAD=" + libraries[0], "FAKETIME_TIMESTAMP_FILE=" + clock, "FAKETIME_NO_CACHE=1", "FAKETIME_DONT_FAKE_MONOTONIC=1",
	}}
	server.start("0", []string{schedulerCredentials})
	return server, step
}

func (p *process) awaitWorkingCredentials() {
	p.t.Helper()
	awaitState(p.t, "coracle-admin in", func() string { return userOn(p.t, p.config()) })
	scheduler := loadConfig(p.t, p.componentKubeconfig("kube-scheduler"))
	awaitState(p.t, "system:kube-scheduler in", func() string { return userOn(p.t, scheduler) })
}

// credentialFiles gives what must change in a renewal, and at no other time.
func (p *process) credentialFiles() []byte {
	pair := must(os.ReadFile(filepath.Join(p.directory, "components", "kube-scheduler", "client.pem")))
	return append(pair, must(os.ReadFile(p.kubeconfig()))...)
}

func TestAServerThatFirstStartsIn1970FollowsItsClockBothWays(t *testing.T) {
	t.Parallel()
	server, step := launchIn(t, "1970")
	server.awaitWorkingCredentials()
	first, old := server.credentialFiles(), server.config()
	// Made once, as a running component's client is.
	scheduler := clientNamed(loadConfig(t, server.componentKubeconfig("kube-scheduler")), "scheduler")
	schedulerLists := func() bool {
		_, err := scheduler.CoreV1().Nodes().List(deadline(t), metav1.ListOptions{})
		return err == nil
	}
	waitUntil(t, "the scheduler lists", schedulerLists)
	step("2030")
	server.restart(schedulerCredentials)
	if !bytes.Equal(server.credentialFiles(), first) {
		t.Error("credentials from 1970 do not last until the clock is set")
	}

	step("2070")
	expectParts(t, userOn(t, old), "Unauthorized")
	server.awaitWorkingCredentials()
	server.expectExpiry("admin", certificateOf(t, server.config()))
	// client-go would drop its old connection within five minutes. A restart does so at once, but for a second
	// after client-go last read the files it does not read them again.
	time.Sleep(time.Second)
	server.restart(schedulerCredentials)
	waitUntil(t, "the same client lists with the renewed certificate", schedulerLists)
	renewed := server.credentialFiles()
	for _, year := range []string{"2027", "1970"} {
		step(year)
		server.awaitWorkingCredentials()
		server.restart(schedulerCredentials)
		if !bytes.Equal(server.credentialFiles(), renewed) {
			t.Errorf("going back to %s replaces good credentials", year)
		}
	}
}

func TestAStartMendsExpiredAndDamagedCredentials(t *testing.T) {
	t.Parallel()
	server, step := launchIn(t, "2027")
	server.stop()
	step("2050")
	server.restart(schedulerCredentials)
	expectParts(t, userOn(t, server.config()), "coracle-admin in")
	server.awaitWorkingCredentials()

	// What a power cut can leave of a first start, and of a renewal.
	server.stop()
	for _, name := range []string{"admin.kubeconfig", "admin.kubeconfig.new", "components/kube-scheduler/client.pem"} {
		check(t, os.WriteFile(filepath.Join(server.directory, name), []byte("-----BEGIN CERT"), 0o600))
	}
	server.start("0", []string{schedulerCredentials})
	server.awaitWorkingCredentials()
}

func TestAFailedRenewalIsReportedAndTriedAgain(t *testing.T) {
	t.Parallel()
	server, step := launchIn(t, "2027")
	kubeconfig := server.componentKubeconfig("kube-scheduler")
	obstacle := filepath.Join(filepath.Dir(kubeconfig), "client.pem.new")
	check(t, os.Mkdir(obstacle, 0o700))
	first := server.credentialFiles()
	step("2029")
	awaitState(t, "cannot write", server.certificateCheck)
	expectParts(t, string(server.get("/readyz")), "ok")
	if !bytes.Equal(server.credentialFiles(), first) {
		t.Error("a failed renewal changes the files")
	}

	check(t, os.Remove(obstacle))
	awaitState(t, "ok<nil>", server.certificateCheck)
	server.awaitWorkingCredentials()
	renewed := certificateOf(t, loadConfig(t, kubeconfig))
	server.expectExpiry("kube-scheduler", renewed)
	expectParts(t, renewed.NotAfter.Format(time.DateOnly), "2030-01-0")
}
