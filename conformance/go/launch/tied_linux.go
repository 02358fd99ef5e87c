package launch

import (
	"os/exec"
	"syscall"
)

// StartTied is Start for a program that gets its signal too if the caller dies without cleaning up.
func StartTied(command *exec.Cmd, ending syscall.Signal, log string) (*Process, error) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: ending}
	return Start(command, ending, log)
}
