package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// A sandbox is the ID of an idle process that holds a pod's address and host name.
type sandbox string

// newSandbox links a new network namespace to this one. Both it and the link last as long as ctx.
func newSandbox(ctx context.Context, name, address, gateway string) (sandbox, error) {
	holder := exec.CommandContext(ctx, "sleep", "infinity")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS}
	if err := holder.Start(); err != nil {
		return "", err
	}
	go func() { _ = holder.Wait() }() // It only ever ends by being killed.
	s := sandbox(strconv.Itoa(holder.Process.Pid))
	link := "pod" + string(s)
	for _, command := range []*exec.Cmd{
		exec.Command("ip", "link", "add", "name", link, "up", "type", "veth", "peer", "name", "eth0", "netns", string(s)),
		s.command(ctx, "hostname", fmt.Sprintf("%.63s", name)),
		s.command(ctx, "ip", "address", "add", address, "dev", "eth0"),
		s.command(ctx, "ip", "link", "set", "lo", "up"),
		s.command(ctx, "ip", "link", "set", "eth0", "up"),
		s.command(ctx, "ip", "route", "add", gateway, "dev", "eth0"),
		exec.Command("ip", "route", "replace", address, "dev", link, "src", gateway),
	} {
		if output, err := command.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%v: %w: %s", command, err, output)
		}
	}
	return s, nil
}

func (s sandbox) command(ctx context.Context, line ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "nsenter", slices.Concat([]string{"--target", string(s), "--net", "--uts"}, line)...)
}

// keepRunning starts a program again whenever it ends. The sample API server does, if it is there before its rights are.
// The program sees the directory's own run/ as /var/run.
func (s sandbox) keepRunning(ctx context.Context, directory string, line, variables []string) {
	line = slices.Concat([]string{"unshare", "--mount", "sh", "-c", `mount --no-mtab --bind run /var/run && exec "$@"`, "-"}, line)
	for ctx.Err() == nil {
		process := s.command(ctx, line...)
		process.Dir, process.Env = directory, append(os.Environ(), variables...)
		process.Stdout, process.Stderr = os.Stderr, os.Stderr
		if err := process.Run(); ctx.Err() == nil {
			log.Printf("%v ended: %v", line, err)
			time.Sleep(3 * time.Second)
		}
	}
}
