package tungsort_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/tungsort/tungsort"

// layers lists the public packages. Each may depend only on those before it.
var layers = []string{
	"/pointer", "/page", "/radix", "/sortkey", "/codec", "/scratch", "/memory", "/spillwriter", "/insorter",
	"/extsorter", "", "/join", "/row", "/partition", "/shuffle", "/exchange", "/cmd/tungsort", "/fuzz",
}

// outside lists the modules that the library may link, and the first layer that may.
var outside = map[string]string{
	"golang.org/x/sys":                  "/page",
	"github.com/klauspost/compress":     "/codec",
	"github.com/pierrec/lz4/v4":         "/codec",
	"github.com/cespare/xxhash/v2":      "/partition",
	"github.com/dgraph-io/ristretto/v2": "/shuffle",
	"github.com/dustin/go-humanize":     "/shuffle", // for ristretto
}

func TestImportOrder(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	require.NoError(t, err)
	layerOf := func(pkg string) int { return slices.Index(layers, strings.TrimPrefix(pkg, module)) }
	seen := 0
	for line := range strings.Lines(string(out)) {
		pkg, deps, _ := strings.Cut(line, " ")
		if strings.Contains(pkg, "/internal/") {
			continue // checked through the packages that use it
		}
		layer := layerOf(pkg)
		require.GreaterOrEqual(t, layer, 0, "%s has no layer", pkg)
		seen++
		for _, dep := range strings.Fields(deps) {
			host, _, _ := strings.Cut(dep, "/")
			if strings.HasPrefix(dep, module) {
				require.Less(t, layerOf(dep), layer, "%s depends on %s", pkg, dep)
			} else if strings.Contains(host, ".") && layer < layerOf("/cmd/tungsort") {
				allowed := false
				for prefix, first := range outside {
					allowed = allowed || strings.HasPrefix(dep, prefix) && layer >= layerOf(first)
				}
				require.True(t, allowed, "%s depends on %s", pkg, dep)
			}
		}
	}
	require.GreaterOrEqual(t, seen, len(layers)-1)
}
