package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestEveryQueryIsAdmittedAndNothingIsLeft(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, 2<<20, 20))
	for _, line := range []string{
		"# TYPE tungsort_admissions_total counter", "tungsort_admissions_total 20", "tungsort_refusals_total 0",
		"# TYPE tungsort_queued_tasks gauge", "tungsort_memory_reserved_bytes 0", "tungsort_scratch_used_bytes 0",
	} {
		require.Contains(t, out.String(), "\n"+line+"\n")
	}
}

func TestGaugesShowTheMomentOfTheScrape(t *testing.T) {
	manager, err := memory.NewManager(memory.Options{Limit: 1000})
	require.NoError(t, err)
	disk, err := scratch.New(scratch.Options{Dirs: []string{t.TempDir()}})
	require.NoError(t, err)
	registry := prometheus.NewPedanticRegistry()
	require.NoError(t, registry.Register(collector{manager, disk}))

	task, err := manager.Admit(t.Context(), memory.TaskOptions{Reserve: 300})
	require.NoError(t, err)
	file, err := disk.Create()
	require.NoError(t, err)
	_, err = file.Write(make([]byte, 70))
	require.NoError(t, err)

	families, err := registry.Gather()
	require.NoError(t, err)
	gauges := map[string]float64{}
	for _, family := range families {
		gauges[family.GetName()] = family.GetMetric()[0].GetGauge().GetValue()
	}
	require.Subset(t, gauges, map[string]float64{
		"tungsort_memory_limit_bytes": 1000, "tungsort_memory_reserved_bytes": 300,
		"tungsort_admitted_tasks": 1, "tungsort_scratch_used_bytes": 70,
	})
	require.NoError(t, errors.Join(file.Close(), task.Close(), manager.Close()))
}
