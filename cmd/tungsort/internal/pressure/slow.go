package pressure

import (
	"context"

	"golang.org/x/time/rate"

	"github.com/tungsort/tungsort/scratch"
)

// burstsPerSecond makes a slow space save up at most 5 ms of its speed while it is idle.
const burstsPerSecond = 200

// A slowSpace holds the reads and writes of all its files together to a speed.
type slowSpace struct {
	scratch.Space
	ctx   context.Context
	bytes *rate.Limiter
}

func newSlowSpace(ctx context.Context, space scratch.Space, bytesPerSecond int64) *slowSpace {
	return &slowSpace{space, ctx, rate.NewLimiter(rate.Limit(bytesPerSecond), int(max(bytesPerSecond/burstsPerSecond, 1)))}
}

func (s *slowSpace) Create() (scratch.File, error) {
	f, err := s.Space.Create()
	if err != nil {
		return nil, err
	}
	return slowFile{f, s}, nil
}

// wait takes as long as a transfer of n bytes would.
func (s *slowSpace) wait(n int) error {
	for burst := s.bytes.Burst(); n > 0; n -= burst {
		if err := s.bytes.WaitN(s.ctx, min(n, burst)); err != nil {
			return err
		}
	}
	return nil
}

type slowFile struct {
	scratch.File
	space *slowSpace
}

func (f slowFile) Write(p []byte) (int, error) {
	if err := f.space.wait(len(p)); err != nil {
		return 0, err
	}
	return f.File.Write(p)
}

func (f slowFile) ReadAt(p []byte, off int64) (int, error) {
	if err := f.space.wait(len(p)); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, off)
}
