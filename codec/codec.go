package codec

import (
	"errors"
	"fmt"
)

// ErrCorrupt is matched by every error that reports damaged or cut data.
var ErrCorrupt = errors.New("corrupt data")

// A Codec names a compression algorithm and its framing. The zero value is
// None.
type Codec uint8

// The codecs. Their text forms are "none", "lz4", "snappy" and "zstd".
const (
	None Codec = iota
	LZ4
	Snappy
	Zstd
)

// blockSize is the most that one lz4 block or snappy chunk decodes to. It is
// Spark's default for both.
const blockSize = 32 << 10

// String returns the codec's name, as Spark spells it.
func (c Codec) String() string {
	switch c {
	case None:
		return "none"
	case LZ4:
		return "lz4"
	case Snappy:
		return "snappy"
	case Zstd:
		return "zstd"
	}
	return fmt.Sprintf("Codec(%d)", uint8(c))
}

// MarshalText returns the codec's name, or an error if it has none.
func (c Codec) MarshalText() ([]byte, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	return []byte(c.String()), nil
}

// UnmarshalText sets c to the codec with the given name.
func (c *Codec) UnmarshalText(text []byte) error {
	for known := None; known <= Zstd; known++ {
		if string(text) == known.String() {
			*c = known
			return nil
		}
	}
	return fmt.Errorf("unknown codec %q: use none, lz4, snappy or zstd", text)
}

func (c Codec) validate() error {
	if c > Zstd {
		return fmt.Errorf("unknown codec %d: use None, LZ4, Snappy or Zstd", uint8(c))
	}
	return nil
}

// EncoderMemory returns an upper bound on the heap that an Encoder holds,
// whatever it is given. It is 0 for None, which has no tables or buffers.
func (c Codec) EncoderMemory() int64 {
	// TestMemoryBounds holds these figures and DecoderMemory's to the heap.
	switch c {
	case LZ4:
		return 220 << 10 // the match table, and a block before and after
	case Snappy:
		return 164 << 10 // the same, with a table for each of four input sizes
	case Zstd:
		return 1184 << 10 // the match table, the window, and a block's sequences
	}
	return 0
}

// DecoderMemory returns an upper bound on the heap that a Decoder holds,
// whatever it is given. It is 0 for None, which has no tables or buffers.
func (c Codec) DecoderMemory() int64 {
	switch c {
	case LZ4, Snappy:
		return 76 << 10 // a block before and after
	case Zstd:
		return 1344 << 10 // Spark's window, and five blocks of 128 KiB
	}
	return 0
}

// MaxEncodedLen returns the room that Encoder.Append needs for n bytes. No
// stream of n bytes is longer.
func (c Codec) MaxEncodedLen(n int) int {
	blocks := (n + blockSize - 1) / blockSize
	switch c {
	case LZ4:
		return n + (blocks+1)*lz4HeaderLen
	case Snappy:
		return n + len(snappyHeader) + blocks*snappyChunkOverhead
	case Zstd:
		return n + zstdFrameOverhead + (n/zstdEncoderWindow+1)*zstdBlockHeaderLen + zstdTrialRoom
	}
	return n
}
