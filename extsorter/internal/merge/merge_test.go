package merge_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/extsorter/internal/gate"
	"github.com/tungsort/tungsort/extsorter/internal/merge"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/extsorter/internal/workers"
	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
)

// A rig is some runs, every third of them in memory, and the records that their merge must give.
type rig struct {
	*testing.T
	shared merge.Shared
	config merge.Config
	want   []record.Record
}

// A kind says what the records of a rig are like, and how it is merged.
type kind struct {
	name            string
	runs, keys      int
	wideEvery       int
	compare, chains bool
}

var kinds = []kind{
	{name: "one run", runs: 1, keys: 1 << 30},
	{name: "distinct keys", runs: 7, keys: 1 << 30},
	{name: "one key", runs: 7, keys: 1},
	{name: "many runs", runs: 60, keys: 500},
	{name: "wide records", runs: 7, keys: 500, wideEvery: 1000},
	{name: "a comparator", runs: 7, keys: 500, compare: true},
	{name: "chains", runs: 8, keys: 500, chains: true},
}

func sortStably(records []record.Record) {
	slices.SortStableFunc(records, func(a, b record.Record) int { return bytes.Compare(a.Key, b.Key) })
}

func newRig(t *testing.T, k kind) *rig {
	mem, err := testutil.Manager(t, 64<<20, nil).NewTask("test").NewConsumer(t.Context(), memory.ConsumerOptions{})
	require.NoError(t, err)
	order := &record.Order{ByKey: !k.compare}
	if k.compare {
		order.Compare = bytes.Compare
	}
	var writing, reading run.BufferPool
	parts := make(buffer.Parts, 256<<10)
	writing.Init(mem, run.Use{Writing: true}, &parts)
	reading.Init(mem, run.Use{}, &parts)
	g := &rig{T: t, config: merge.Config{Context: t.Context()}}
	g.shared = merge.Shared{
		Order: order, Mem: mem, Pool: &workers.Pool{Size: 2}, Readers: &workers.Pool{Size: 2}, Buffers: &reading,
		Stop: t.Context().Err, Panicked: func(err error) { t.Error(err) },
	}
	format := run.Format{Order: order, Mem: mem, Pool: &writing, Space: testutil.NewSpace(t, nil), Compact: true, Stop: t.Context().Err}
	t.Cleanup(func() {
		g.shared.Pool.Close()
		g.shared.Readers.Close()
		for _, r := range g.config.Runs {
			require.NoError(t, r.Free())
		}
		require.Zero(t, mem.Usage().Held)
		require.NoError(t, writing.CloseFiles())
		require.NoError(t, mem.Close())
	})

	r, each := rand.New(rand.NewPCG(1, 2)), testutil.Scaled(30_000)/k.runs
	for i := range each * k.runs {
		key, value := fmt.Appendf(nil, "key %d", r.IntN(k.keys)), fmt.Appendf(nil, "%080d", i)
		if k.wideEvery > 0 && i%k.wideEvery == 0 {
			value = append(value, make([]byte, 40_000)...)
		}
		g.want = append(g.want, record.Record{Prefix: keys.Prefix(key), Key: key, Value: value})
	}
	for i := range k.runs {
		if k.chains && i%2 == 0 {
			sortStably(g.want[i*each:][:2*each])
		}
		g.addRun(&format, g.want[i*each:][:each], i%3 == 1, k.chains && i%2 == 1)
	}
	sortStably(g.want)
	return g
}

func (g *rig) addRun(format *run.Format, records []record.Record, inMemory, follows bool) {
	sortStably(records)
	block := record.Block{Count: len(records)}
	for _, r := range records {
		entry := make([]byte, record.Header+r.Size())
		block.Data = append(block.Data, entry[:r.Put(entry)]...)
	}
	pageSize := 0
	if inMemory {
		pageSize = 64 << 10
	}
	w := run.NewWriter(format, run.Shape{Records: int64(block.Count), Bytes: int64(len(block.Data))}, pageSize)
	defer w.Close()
	require.NoError(g, w.AddBlock(block))
	runs, err := w.Finish()
	require.NoError(g, err)
	require.Len(g, runs, 1)
	r := runs[0]
	size := r.Size()
	size.Follows = follows
	g.config.Runs, g.config.Sizes = append(g.config.Runs, r), append(g.config.Sizes, size)
}

// sizes returns the least merge, and those that the planner makes of 16 MiB for fast and slow reads.
func (g *rig) sizes() []plan.Merge {
	sizes := []plan.Merge{plan.SmallestMerge(g.config.Sizes)}
	for _, slow := range []bool{false, true} {
		const share = 16 << 20
		state := plan.State{Rules: plan.Rules{Workers: 3}, Memory: plan.Memory{Share: share, Available: share}, Slow: slow}
		state.Open(0)
		for _, r := range g.config.Sizes {
			state.Append(0, r)
		}
		step := plan.Next(&state, &plan.Need{Kind: plan.Read, Share: share})
		require.Equal(g, plan.Grant, step.Kind)
		sizes = append(sizes, step.Merge)
	}
	return sizes
}

// read opens a merge, takes up to most records that must be the first of want, and suspends it. It
// returns the rest of want. The merge must keep to its planned memory.
func (g *rig) read(config merge.Config, want []record.Record, most int) ([]record.Record, merge.Outcome) {
	before := g.shared.Mem.Usage().Held
	m, err := merge.Open(&g.shared, config)
	require.NoError(g, err)
	defer m.Drain()
	defer m.Suspend()
	require.NoError(g, m.Use(func() error {
		for most > 0 {
			s, err := m.Next()
			if s == nil {
				require.Empty(g, want)
				return err
			}
			require.LessOrEqual(g, g.shared.Mem.Usage().Held-before, config.Size.Memory)
			n := min(most, len(s.Pairs))
			for i := range n {
				if key, value := s.KeyValue(i); !bytes.Equal(key, want[i].Key) || !bytes.Equal(value, want[i].Value) {
					g.Fatalf("%d from the end is %s=%.80s, not %s=%.80s", len(want)-i, key, value, want[i].Key, want[i].Value)
				}
			}
			s.Skip(n)
			want, most = want[n:], most-n
		}
		return nil
	}))
	outcome := m.Suspend()
	require.ErrorIs(g, m.Use(nil), gate.ErrClosed)
	return want, outcome
}

func eachKind(t *testing.T, test func(*rig)) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) { test(newRig(t, k)) })
	}
}

func TestAMergeOfAnySizeIsAStableSort(t *testing.T) {
	eachKind(t, func(g *rig) {
		for _, g.config.Size = range g.sizes() {
			g.read(g.config, g.want, len(g.want)+1)
		}
	})
}

func TestAMergeOfAnotherSizeGoesOnWhereOneWasSuspended(t *testing.T) {
	eachKind(t, func(g *rig) {
		r, sizes := rand.New(rand.NewPCG(3, 4)), g.sizes()
		for want := g.want; len(want) > 0; {
			var outcome merge.Outcome
			g.config.Size = sizes[r.IntN(len(sizes))]
			want, outcome = g.read(g.config, want, 1+r.IntN(1<<r.IntN(14)))
			g.config.Resume = outcome.Positions
		}
	})
}

func TestFromIsInAndToIsOut(t *testing.T) {
	eachKind(t, func(g *rig) {
		g.config.From, g.config.To = &g.want[len(g.want)/3], &g.want[len(g.want)/2]
		want := slices.DeleteFunc(slices.Clone(g.want), func(r record.Record) bool {
			return bytes.Compare(r.Key, g.config.From.Key) < 0 || bytes.Compare(r.Key, g.config.To.Key) >= 0
		})
		for _, g.config.Size = range g.sizes() {
			g.read(g.config, want, len(want)+1)
		}
	})
}

func TestOpenTakesAllItsMemoryOrNone(t *testing.T) {
	g := newRig(t, kinds[1])
	g.config.Size = plan.SmallestMerge(g.config.Sizes)
	mem := g.shared.Mem
	for _, left := range []int64{0, g.config.Size.Memory / 8, g.config.Size.Memory - 1} {
		taken := mem.Available() - left
		require.True(t, mem.TryAcquire(taken))
		m, err := merge.Open(&g.shared, g.config)
		require.NoError(t, err)
		require.Nil(t, m)
		require.Equal(t, left, mem.Available())
		mem.Release(taken)
	}
}
