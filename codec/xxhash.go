package codec

import (
	"encoding/binary"
	"math/bits"
)

const (
	xxPrime1 uint32 = 0x9e3779b1
	xxPrime2 uint32 = 0x85ebca77
	xxPrime3 uint32 = 0xc2b2ae3d
	xxPrime4 uint32 = 0x27d4eb2f
	xxPrime5 uint32 = 0x165667b1
)

// xxHash32 returns the 32-bit xxHash of p.
func xxHash32(p []byte, seed uint32) uint32 {
	h := seed + xxPrime5
	length := uint32(len(p))
	if len(p) >= 16 {
		a, b, c, d := seed+xxPrime1+xxPrime2, seed+xxPrime2, seed, seed-xxPrime1
		for i := 0; i <= len(p)-16; i += 16 {
			stripe := (*[16]byte)(p[i : i+16])
			a = xxRound(a, binary.LittleEndian.Uint32(stripe[0:]))
			b = xxRound(b, binary.LittleEndian.Uint32(stripe[4:]))
			c = xxRound(c, binary.LittleEndian.Uint32(stripe[8:]))
			d = xxRound(d, binary.LittleEndian.Uint32(stripe[12:]))
		}
		p = p[len(p)&^15:]
		h = bits.RotateLeft32(a, 1) + bits.RotateLeft32(b, 7) + bits.RotateLeft32(c, 12) + bits.RotateLeft32(d, 18)
	}
	h += length
	for ; len(p) >= 4; p = p[4:] {
		h = bits.RotateLeft32(h+binary.LittleEndian.Uint32(p)*xxPrime3, 17) * xxPrime4
	}
	for _, b := range p {
		h = bits.RotateLeft32(h+uint32(b)*xxPrime5, 11) * xxPrime1
	}
	h = (h ^ h>>15) * xxPrime2
	h = (h ^ h>>13) * xxPrime3
	return h ^ h>>16
}

func xxRound(lane, word uint32) uint32 {
	return bits.RotateLeft32(lane+word*xxPrime2, 13) * xxPrime1
}
