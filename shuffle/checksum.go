package shuffle

import (
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/tungsort/tungsort/shuffle/internal/adler"
)

// A Checksum names an algorithm that sums a block's bytes as they are stored.
type Checksum uint8

// The checksums. The zero value is Spark's default.
const (
	Adler32 Checksum = iota
	CRC32
	CRC32C
	NoChecksum
)

// String returns the algorithm's name as Spark spells it, or "NONE".
func (c Checksum) String() string { return nameOf(c, "ADLER32", "CRC32", "CRC32C", "NONE") }

// UnmarshalText sets c to the checksum with the given name, in either case.
func (c *Checksum) UnmarshalText(text []byte) error {
	for known := Adler32; known <= NoChecksum; known++ {
		if strings.EqualFold(string(text), known.String()) {
			*c = known
			return nil
		}
	}
	return fmt.Errorf("unknown checksum %q: use ADLER32, CRC32, CRC32C or NONE", text)
}

// empty returns the checksum of no bytes.
func (c Checksum) empty() uint32 {
	if c == Adler32 {
		return adler.Empty
	}
	return 0
}

func (c Checksum) update(sum uint32, p []byte) uint32 {
	switch c {
	case Adler32:
		return adler.Update(sum, p)
	case CRC32:
		return crc32.Update(sum, crc32.IEEETable, p)
	case CRC32C:
		return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), p)
	}
	return 0
}
