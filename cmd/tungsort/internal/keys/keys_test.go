package keys

import (
	"bytes"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func encode(t *testing.T, o *Order, line string) []byte {
	key, value, ok := o.Encode(make([]byte, 1024), []byte(line))
	require.True(t, ok)
	require.Equal(t, line, string(o.Line(key, value)))
	return key
}

func TestNumbersAreExact(t *testing.T) {
	o, err := New(Options{Global: Modifiers{Numeric: true}, Stable: true})
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	digits := func(n int) string {
		var s strings.Builder
		for range n {
			s.WriteByte("0019"[random.IntN(4)])
		}
		return s.String()
	}
	number := func() (string, *big.Rat) {
		s := "-"[:random.IntN(2)] + digits([]int{1, 2, 3, 17, 18, 19, 20, 300}[random.IntN(8)]) + "." + digits(random.IntN(4))
		r, ok := new(big.Rat).SetString(s)
		require.True(t, ok)
		return s, r
	}
	for range 10_000 {
		a, x := number()
		b, y := number()
		require.Equal(t, x.Cmp(y), o.Compare([]byte(a), []byte(b)), "%s %s", a, b)
		require.Equal(t, x.Cmp(y), bytes.Compare(encode(t, o, a), encode(t, o, b)), "%s %s", a, b)
	}
	assert.Len(t, encode(t, o, "-9999999999999999"), 8, "16 digits fit the first word")
}

func TestEncodeStaysInsideItsBuffer(t *testing.T) {
	o, err := New(Options{Keys: []string{"2,2n", "1f", "1,1r"}})
	require.NoError(t, err)
	line := []byte("a\x00\x01b 123456789012345678901234.5")
	want := encode(t, o, string(line))
	fits := 0
	for size := range 200 {
		buf := make([]byte, size)
		if key, value, ok := o.Encode(buf, line); ok {
			fits++
			require.Equal(t, want, key)
			require.Same(t, &buf[0], &key[0])
			require.Same(t, &buf[len(key)], &value[0])
		}
	}
	assert.Greater(t, fits, 200-len(want)-20)

	buf := make([]byte, 200)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		o.Encode(buf, line)
		o.Compare(line, line)
	}))
}
