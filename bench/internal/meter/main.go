// Meter runs a command and writes its seconds, CPU seconds and peak resident bytes to a file.
//
//	meter FILE COMMAND [ARG...]
//
// It is a program of its own because Linux starts a child's peak at that of the
// process that spawned it, and the harness is larger than some contenders.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/tungsort/tungsort/bench/internal/host"
)

func main() {
	if err := meter(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func meter(file string, argv []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	_ = host.DieFirst() // where it can: a contender that runs the machine out of memory is to be the one that pays
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	wall, state := time.Since(start), cmd.ProcessState
	cpu := state.UserTime() + state.SystemTime()
	return os.WriteFile(file, fmt.Appendln(nil, wall.Seconds(), cpu.Seconds(), peakResident(state)), 0o666)
}
