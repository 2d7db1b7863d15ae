package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// endOfAnswer is the line that ends each of a peer's answers.
const endOfAnswer = "done"

// A peer is a process that has the table in its memory, and sorts it when it is asked to.
type peer struct {
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Scanner
	version string
}

func (b *bench) startPeer(cmd *exec.Cmd) (*peer, error) {
	cmd.Dir, cmd.Stderr = b.dir, os.Stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &peer{cmd: cmd, in: in, out: bufio.NewScanner(out)}
	b.peers = append(b.peers, p)
	return p, nil
}

// ask sends a request, and returns the answer.
func (p *peer) ask(request string) (string, error) {
	if _, err := fmt.Fprintln(p.in, request); err != nil {
		return "", err
	}
	var lines []string
	for p.out.Scan() {
		if p.out.Text() == endOfAnswer {
			return strings.Join(lines, "\n"), nil
		}
		lines = append(lines, p.out.Text())
	}
	return "", errors.Join(fmt.Errorf("%s ended without an answer", p.cmd.Path), p.out.Err())
}

func (p *peer) close() error { return errors.Join(p.in.Close(), p.cmd.Wait()) }
