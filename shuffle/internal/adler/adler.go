// Package adler computes Adler-32 (RFC 1950) with vector instructions.
package adler

const (
	// Empty is the checksum of no bytes.
	Empty = 1

	modulus = 65521
	// stride is what sums takes in one step.
	stride = 64
	// maxSpan is the most whole strides whose weighted sum fits 32 bits.
	maxSpan = 5760
)

// Update returns the checksum of what sum covers, followed by p.
func Update(sum uint32, p []byte) uint32 {
	a, b := uint64(sum&0xffff), uint64(sum>>16)
	for len(p) >= stride {
		n := min(len(p)&^(stride-1), maxSpan)
		plain, weighted := sums(p[:n])
		a, b = (a+uint64(plain))%modulus, (b+a*uint64(n)+uint64(weighted))%modulus
		p = p[n:]
	}
	for _, c := range p {
		a += uint64(c)
		b += a
	}
	return uint32(b%modulus<<16 | a%modulus)
}

// sumsGo returns the sum of the bytes, and the sum of each byte times its distance
// from the end. The length is a positive multiple of stride, up to maxSpan.
func sumsGo(p []byte) (plain, weighted uint32) {
	for ; len(p) >= 4; p = p[4:] {
		w, x, y, z := uint32(p[0]), uint32(p[1]), uint32(p[2]), uint32(p[3])
		weighted += 4*(plain+w) + 3*x + 2*y + z
		plain += w + x + y + z
	}
	return plain, weighted
}
